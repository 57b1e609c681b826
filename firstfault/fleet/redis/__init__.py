"""Keeps a fleet's leases, snapshots and rate limits in Redis."""
