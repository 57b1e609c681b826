"""The command line's own error."""


class UsageError(Exception):
    """A bad flag or setting. Reads as one line with the cause and the remedy."""
