"""Reads the tables that `kubectl get` prints."""
