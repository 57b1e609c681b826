"""Serves the read-only web page and JSON API."""
