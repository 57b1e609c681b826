"""Makes one HTTP request with requests. It is a module of its own so that requests loads only when it is needed.

No `Session` is used, so no redirect is followed, no cookie is kept, and ~/.netrc is not read.
"""

import ssl
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from requests import Request
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from notify import network


class _Adapter(HTTPAdapter):
    """Verifies servers with the given TLS context, instead of requests' own list of authorities."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        super().__init__()
        self._tls = tls

    def build_connection_pool_key_attributes(self, *arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        host, _ = super().build_connection_pool_key_attributes(*arguments, **keywords)
        return host, {"ssl_context": self._tls}

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """Does nothing, because the original would add certifi's authorities to the context."""


def fetch(
    url: str, body: bytes | None, headers: Mapping[str, str], tls: ssl.SSLContext, read: int
) -> tuple[int, Mapping[str, str], bytes]:
    """Returns the status, the headers and at most `read` bytes of the body, which is never decompressed."""
    request = Request("GET" if body is None else "POST", url, headers=dict(headers), data=body).prepare()
    proxies = {scheme: proxy for scheme, proxy in get_environ_proxies(url).items() if scheme != "all"}
    with (
        closing(_Adapter(tls)) as adapter,
        adapter.send(request, stream=True, timeout=network.TIMEOUT, proxies=proxies) as response,
    ):
        return response.status_code, response.headers, response.raw.read(read) if read else b""
