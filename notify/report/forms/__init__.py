"""Writes a report as text, Markdown, HTML, JSON or a Slack message."""
