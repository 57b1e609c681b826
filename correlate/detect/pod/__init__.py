"""Detects the faults of pods."""
