"""Detects the faults that a workload shows apart from any one pod."""
