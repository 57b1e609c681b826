"""Wires up each kind of process."""
