"""The command line's own errors."""


class UsageError(Exception):
    """A bad flag or setting. Reads as one line with the cause and the remedy."""


class ServiceError(Exception):
    """Kafka or Redis cannot be used. Reads as one line with the cause and the remedy, and never holds a password."""
