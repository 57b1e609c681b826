"""Sends to the chat tools, mail servers and pagers that the Apprise library knows."""
