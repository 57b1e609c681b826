"""Tells a mistake in the settings from an outage."""

from firstfault.errors import ServiceError


class Refusal(ServiceError):
    """The server is there, and trying again will not help: a login, a certificate or a permission is wrong."""
