"""Lets several processes share a database, through locks, leases and fencing."""
