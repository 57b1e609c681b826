"""Implements `firstfault status`."""
