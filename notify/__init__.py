"""Delivers the outbox to Slack or the terminal."""
