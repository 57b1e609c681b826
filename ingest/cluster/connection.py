"""Makes authenticated GET requests to one API server. It has no other method, so it cannot change a cluster."""

import asyncio
import copy
import os
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self
from urllib.request import getproxies

import aiohttp
import msgspec
from yarl import URL

from ingest.cluster.auth.credentials import Credentials, Profile
from ingest.cluster.auth.locate import find_files
from ingest.cluster.auth.login import Login
from ingest.cluster.auth.restrictions import is_loopback
from ingest.cluster.errors import ClusterError, RequestError
from ingest.decode import wire
from ingest.decode.objects import UNREADABLE

JSON = "application/json"
_LONGEST_RETRY_AFTER = 300
_LARGEST_ANSWER = 64 << 20
_ONE_YEAR = 365 * 86400

Query = Mapping[str, str | int]


class Status(msgspec.Struct):
    """Describes a failure as the API server does, in an answer or in a watch's ERROR line."""

    code: int = 0
    message: str = ""


class Version(msgspec.Struct):
    """Names the answer that the caller has. A request updates it, or fails with 304 if that is still current."""

    etag: str = ""


class TooLargeError(RequestError):
    pass


class Connection:
    def __init__(self, session: aiohttp.ClientSession, credentials: Credentials, login: Login) -> None:
        self._session = session
        self._credentials = credentials
        self._url = _address(login.server, "server").with_user(None)
        self._proxy = proxy_for(self._url, login.proxy)
        self.context = login.context
        """The context in use, or None inside a pod."""
        self.server = str(self._url).rstrip("/")
        self.identities: tuple[str, ...] = (f"server:{self.server}",)
        """Stable names for this cluster, best first."""
        self._watches: dict[aiohttp.StreamReader, socket.socket | None] = {}
        self._is_dedicated = False
        self._kept_tls: ssl.SSLContext | None = None

    @asynccontextmanager
    async def dedicated(self) -> AsyncIterator[Self]:
        """Opens a copy of this connection on sockets of its own, which are kept open and never silently replaced."""
        clone = copy.copy(self)
        clone._is_dedicated = True
        async with _session(_without_retry, idle=_ONE_YEAR) as clone._session:
            yield clone

    def break_watches(self, why: str) -> None:
        """Fails every answer that is being read with `quiet`."""
        for stream in self._watches:
            stream.set_exception(RequestError(why))

    def socket_of(self, stream: aiohttp.StreamReader) -> socket.socket | None:
        """Returns the socket of an answer that is being read with `quiet`, unless all of it has arrived."""
        return None if stream.is_eof() else self._watches[stream]

    @asynccontextmanager
    async def open(
        self,
        path: str,
        query: Query | None = None,
        *,
        timeout: float,
        quiet: float = 0,
        accept: str = JSON,
        known: Version | None = None,
    ) -> AsyncIterator[aiohttp.StreamReader]:
        """Yields the body of a 200 answer. Any other outcome, also while the body is read, raises `RequestError`.

        The answer must begin within `timeout`, and may then pause for `quiet` longer than that.
        """
        answered = False
        headers = [("Accept", accept), *([("If-None-Match", known.etag)] if known and known.etag else ())]
        try:
            async with await self._authenticated(path, query, timeout, quiet, headers) as response:
                if response.status != 200:
                    raise await _refusal(response, timeout)
                answered = True
                if known:
                    known.etag = response.headers.get("ETag", "")
                if quiet:
                    transport = response.connection and response.connection.transport
                    self._watches[response.content] = transport.get_extra_info("socket") if transport else None
                try:
                    yield response.content
                finally:
                    self._watches.pop(response.content, None)
        except ClusterError as error:
            raise RequestError(str(error), 401) from None
        except TimeoutError:
            if answered and quiet:
                raise RequestError(f"the connection was silent for {timeout + quiet:g} s") from None
            raise RequestError(f"no answer in {timeout:g} s", hung=True) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise RequestError(describe_error(error)) from error

    async def get(
        self,
        path: str,
        query: Query | None = None,
        *,
        timeout: float,
        accept: str = JSON,
        most: int = _LARGEST_ANSWER,
        known: Version | None = None,
    ) -> bytearray:
        body = bytearray()
        # The overall limit is for an answer that trickles in for ever.
        opened = self.open(path, query, timeout=timeout, accept=accept, known=known)
        async with opened as stream, asyncio.timeout(3 * timeout):
            async for chunk in stream.iter_any():
                body += chunk
                if len(body) > most:
                    raise TooLargeError(f"the answer is larger than {most} bytes")
        return body

    async def _authenticated(
        self, path: str, query: Query | None, timeout: float, quiet: float, wanted: list[tuple[str, str]]
    ) -> aiohttp.ClientResponse:
        async def send(profile: Profile) -> aiohttp.ClientResponse:
            headers = [*wanted, *profile.login.impersonation]
            headers += [("Authorization", profile.authorization)] if profile.authorization else []
            # A renewal may bring a new TLS context, and aiohttp has separate sockets for each. A socket that is to be
            # kept therefore stays with its context until that fails.
            tls, self._kept_tls = self._kept_tls or profile.tls, None
            async with asyncio.timeout(timeout):
                response = await self._session.get(
                    self.server + path,
                    params=query,
                    headers=headers,
                    allow_redirects=False,
                    proxy=self._proxy,
                    ssl=tls,
                    server_hostname=profile.login.tls_server_name if self._url.scheme == "https" else None,
                    timeout=aiohttp.ClientTimeout(total=None, sock_read=timeout + quiet),
                )
            if self._is_dedicated and response.status != 401:
                self._kept_tls = tls
            return response

        used = await self._credentials.current()
        response = await send(used)
        if response.status != 401:
            return response
        response.close()
        self._credentials.refused(used)
        renewed = await self._credentials.current()
        if renewed is used:
            raise RequestError("HTTP 401: Unauthorized", 401)
        return await send(renewed)


@asynccontextmanager
async def connect(
    kubeconfig: Path | None = None,
    context: str | None = None,
    *,
    timeout: float = 15,
    plugin_timeout: float = 30,
    login: Login | None = None,
) -> AsyncIterator[Connection]:
    """Connects to the cluster. Raises `ClusterError` unless the server answers and accepts the credentials.

    With `login`, a reading of that kubeconfig, the kubernetes client is loaded only if the files change.
    """
    credentials = Credentials(find_files(kubeconfig, context), context, plugin_timeout, login)
    profile = await credentials.current()
    async with _session() as session:
        connection = Connection(session, credentials, profile.login)
        if uid := await _cluster_uid(connection, timeout):
            connection.identities = (f"uid:{uid}", *connection.identities)
        yield connection


def _session(*middlewares: aiohttp.ClientMiddlewareType, idle: float = 15) -> aiohttp.ClientSession:
    # Each watch keeps a connection, so a limit on them would starve the last kinds.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=idle)
    return aiohttp.ClientSession(connector=connector, headers={"User-Agent": "firstfault"}, middlewares=middlewares)


async def _without_retry(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Keeps aiohttp from silently repeating a request on a new socket, which it does after these two errors."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError from error


async def _cluster_uid(connection: Connection, timeout: float) -> str:
    server = connection.server
    try:
        body = await connection.get("/api/v1/namespaces/kube-system", timeout=timeout)
        return msgspec.json.decode(body, type=wire.Item).metadata.uid
    except UNREADABLE:
        problem = f"{server} does not answer as a Kubernetes API server does. Check the address in the kubeconfig."
    except RequestError as error:
        if error.status == 401 or "system:anonymous" in str(error):
            problem = f"{server} refused the credentials ({error}). Log in again, or fetch a new kubeconfig."
        elif error.status == 403 and "cannot impersonate" in str(error):
            problem = f"{server} refused the kubeconfig's impersonation ({error}). Grant it, or change `as`."
        elif error.status == 403:
            return ""  # known, but confined to some namespaces
        elif isinstance(error.__cause__, aiohttp.ClientSSLError):
            problem = f"Cannot trust {server}: {error}. Check certificate-authority and server in the kubeconfig."
        else:
            problem = f"Cannot reach {server}: {error}. Check that the cluster is up, and the network, VPN or proxy."
    raise ClusterError(problem)


async def _refusal(response: aiohttp.ClientResponse, timeout: float) -> RequestError:
    body = b""
    with suppress(TimeoutError, aiohttp.ClientError):  # the status says enough
        async with asyncio.timeout(timeout):
            while len(body) < 8192 and (chunk := await response.content.read(8192)):
                body += chunk
    try:
        message = msgspec.json.decode(body, type=Status).message
    except UNREADABLE:
        message = ""
    header = response.headers.get("Retry-After", "")
    wait = min(float(header), _LONGEST_RETRY_AFTER) if header.isdecimal() else 0
    return RequestError(f"HTTP {response.status}: {message or response.reason}", response.status, retry_after=wait)


def describe_error(error: Exception) -> str:
    """Describes a network error in our own words, since aiohttp's can quote the proxy's password."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"bad certificate ({getattr(error.certificate_error, 'verify_message', 'not verified')})"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered HTTP {error.status}"
    if isinstance(error, OSError) and error.errno:
        reason = os.strerror(error.errno) if error.errno > 0 else error.strerror
        return f"{reason} at the proxy" if isinstance(error, aiohttp.ClientProxyConnectionError) else str(reason)
    return f"the connection broke ({type(error).__name__})"


def proxy_for(server: URL, proxy: str | None = None) -> URL | None:
    """Returns the given proxy, or else the environment's. As in kubectl, the latter skips loopback."""
    ambient = getproxies()
    if not proxy and server.scheme in ambient and not is_loopback(server.host or ""):
        from kubernetes.client.rest import should_bypass_proxies

        proxy = None if should_bypass_proxies(str(server), ambient.get("no", "")) else ambient[server.scheme]
    return _address(proxy if "://" in str(proxy) else f"http://{proxy}", "proxy") if proxy else None


def _address(text: str, what: str) -> URL:
    with suppress(ValueError):
        url = URL(text)
        if url.host and url.scheme in ("http", "https"):
            return url
    raise ClusterError(f"The {what} address is missing, or is not an http or https URL. Mend it in the kubeconfig.")
