"""The settings under `web:`."""

from msgspec import Struct


class WebSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str | None = None
    """Where people reach the page. Messages link to it."""
