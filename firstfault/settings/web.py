"""Defines the settings under `web:`."""

import re
from ipaddress import ip_network
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import force_setattr

_URL = re.compile(r"https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(:[0-9]{1,5})?(/(?!\.\.?(/|$))[\w.~:+-]+)*/?", re.ASCII)


class WebSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = False
    """Whether `watch --listen` serves the page too."""
    url: str | None = None
    """Where people reach the page, without a final slash. Messages link to it."""
    trusted_proxies: tuple[str, ...] = ()
    """Addresses or CIDRs. Any other peer is refused."""

    def __post_init__(self) -> None:
        if self.url is not None:
            if not _is_plain(self.url):
                # It is not quoted, since it may hold a password.
                raise ValueError("url must be like https://host/path, with no login, query, braces or spaces")
            force_setattr(self, "url", self.url.removesuffix("/"))
        for proxy in self.trusted_proxies:
            try:
                ip_network(proxy)
            except ValueError:
                raise ValueError(f"trusted_proxies takes addresses and CIDRs like 10.0.0.0/8, not {proxy!r}") from None

    @property
    def host(self) -> str | None:
        return urlsplit(self.url or "").hostname

    @property
    def prefix(self) -> str:
        """Returns the path of `url`, such as `/firstfault`, or an empty one."""
        return urlsplit(self.url or "").path


def _is_plain(url: str) -> bool:
    try:
        return len(url) <= 400 and _URL.fullmatch(url) is not None and urlsplit(url).port != 0
    except ValueError:
        return False
