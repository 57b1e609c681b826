"""Answers queries and takes actions, for the command line, Slack and the web page."""
