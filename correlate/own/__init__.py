"""Builds firstfault's incidents about itself."""
