"""Sends to Slack, through a bot that edits its messages or an incoming webhook that cannot."""
