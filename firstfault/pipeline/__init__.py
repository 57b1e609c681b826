"""Correlates signals and commits the changes."""
