"""Prints incidents to a terminal."""
