"""Reads the output of `kubectl describe`."""
