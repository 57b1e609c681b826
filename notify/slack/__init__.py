"""Slack: a bot that edits its messages, and an incoming webhook that cannot."""
