"""The read-only web page and JSON API."""
