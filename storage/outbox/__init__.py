"""Keeps what is still to be routed or sent, and what has been."""
