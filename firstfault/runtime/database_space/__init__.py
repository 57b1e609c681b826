"""Warns before the database is full."""
