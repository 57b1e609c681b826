"""Turns a verdict into the words and commands of an incident."""
