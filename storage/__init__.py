"""Stores incidents, their timeline and the outbox in SQL."""
