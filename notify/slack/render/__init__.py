"""Renders messages, dialogs and answers in Slack's Block Kit."""
