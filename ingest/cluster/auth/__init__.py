"""Finds the cluster and logs in to it, as kubectl would."""
