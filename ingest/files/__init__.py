"""Reads recordings, dumps and snapshots as a source of signals."""
