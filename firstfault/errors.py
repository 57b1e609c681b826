"""Defines the errors of the command line and of fleet mode."""


class UsageError(Exception):
    """Reports a bad flag or setting, in one line with the cause and the remedy."""


class ServiceError(Exception):
    """Reports that Kafka or Redis cannot be used, in one line with the cause and the remedy and no password."""


class Refusal(ServiceError):
    """Reports a wrong login, certificate or permission, which trying again will not mend."""
