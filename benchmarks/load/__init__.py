"""Simulates a cluster from a seed: its objects, their life cycles, and an API server that streams them."""
