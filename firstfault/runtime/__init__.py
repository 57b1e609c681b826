"""Holds what the long-running processes share: probes, metrics, logs and background jobs."""
