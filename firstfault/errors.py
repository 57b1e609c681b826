"""The errors of the command line and of fleet mode."""


class UsageError(Exception):
    """A bad flag or setting. Reads as one line with the cause and the remedy."""


class ServiceError(Exception):
    """Kafka or Redis cannot be used. Reads as one line with the cause and the remedy, and never holds a password."""


class Refusal(ServiceError):
    """The server is there, and trying again will not help: a login, a certificate or a permission is wrong."""
