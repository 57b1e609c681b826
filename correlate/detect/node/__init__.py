"""Detects the faults of nodes."""
