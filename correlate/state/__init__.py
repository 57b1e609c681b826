"""Holds what is known of the cluster, and what is still to be examined."""
