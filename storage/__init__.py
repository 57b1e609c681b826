"""Incidents, their timeline and the outbox, in SQL."""
