"""Serves the simulated cluster over TLS on loopback, as far as `watch` asks: discovery, lists, watches and logs.

A real API server cannot hold 150,000 pods on a small machine, nor send faster than firstfault reads.
"""

import asyncio
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from aiohttp import web

from benchmarks.load.cluster import Change, Cluster
from benchmarks.load.manifests import TRACEBACK, Json
from benchmarks.load.pipeline import KINDS, page
from ingest.cluster.scopes import kinds_to_read
from ingest.kinds import Catalog
from tests.support.certificates import certificates
from tests.support.kube_servers import write_kubeconfig
from tests.support.slack_server import Server

_GONE = b'{"type":"ERROR","object":{"kind":"Status","code":410,"message":"too old resource version"}}\n'
_BOOKMARK = b'{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"%d"}}}\n'
_SIMULATED = {(kind.group, kind.plural): name for name, kind in KINDS.items()}
_PAUSE = 0.01


class Line(NamedTuple):
    version: int
    kind: str
    data: bytes


class ApiServer:
    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self._cluster = cluster
        authority, tls = certificates(folder / "tls")
        self._server = Server(self._handle, tls)
        address = {"server": self._server.url, "certificate-authority": authority}
        self.kubeconfig = write_kubeconfig(folder / "kubeconfig", address, {"token": "bench"})
        self._history: dict[str, list[Line]] = defaultdict(list)
        self._news: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._listings: dict[str, tuple[int, list[Change]]] = {}
        self._version, self._oldest = cluster.version, 0
        self.unlisted: set[str] = set()
        """The kinds that have not been listed again since `compact`."""

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._server.stop()

    def send(self, lines: Iterable[Line], per_second: int) -> None:
        """Offers the lines at a steady rate. A slower client falls behind, as it would in a cluster."""

        async def offer() -> None:
            loop = asyncio.get_running_loop()
            began = loop.time()
            for number, line in enumerate(lines):
                if (early := began + number / per_second - loop.time()) > 0:
                    await asyncio.sleep(max(early, _PAUSE))
                elif not number % 100:
                    await asyncio.sleep(0)  # On a slow machine it is always late, and must still answer requests.
                self._history[line.kind].append(line)
                self._version = line.version
                self._news[line.kind].set()

        self._server.run(offer())

    def compact(self) -> None:
        """Ends every watch with 410."""

        async def forget() -> None:
            self._cluster.version += 1
            self._version = self._oldest = self._cluster.version
            self.unlisted = set(self._cluster.live)
            self._history.clear()
            for news in self._news.values():
                news.set()

        self._server.run(forget())

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        root, *path = request.path.strip("/").split("/")
        if not path:
            return web.json_response(_discovery(core=root == "api"))
        if path[-1] == "kube-system":
            return web.json_response({"metadata": {"name": "kube-system", "uid": "bench"}})
        if path[-1] == "log":
            return web.Response(text=TRACEBACK)
        kind = _SIMULATED.get(("" if root == "api" else path[0], path[-1]), "")
        return await self._watch(request, kind) if "watch" in request.query else self._list(request, kind)

    def _list(self, request: web.BaseRequest, kind: str) -> web.Response:
        start = int(request.query.get("continue", 0))
        if not start:
            self._listings[kind] = self._version, self._cluster.listing(kind)
        (version, changes), end = self._listings[kind], start + int(request.query.get("limit", 500))
        if end >= len(changes):
            self.unlisted.discard(kind)
        return web.Response(body=page(changes[start:end], version, str(end) if end < len(changes) else ""))

    async def _watch(self, request: web.BaseRequest, kind: str) -> web.StreamResponse:
        """Sends each line as a chunk and a TLS record of its own, which is the most work for the client."""
        response, version = web.StreamResponse(), int(request.query.get("resourceVersion", self._version))
        await response.prepare(request)
        with suppress(ConnectionError):
            with suppress(TimeoutError):
                async with asyncio.timeout(int(request.query["timeoutSeconds"])):
                    while version >= self._oldest:
                        history = self._history[kind]
                        if unsent := history[bisect_right(history, version, key=lambda line: line.version) :]:
                            for line in unsent:
                                version = line.version
                                await response.write(line.data)
                        else:
                            self._news[kind].clear()
                            await self._news[kind].wait()
            await response.write(_GONE if version < self._oldest else _BOOKMARK % version)
        return response


def _discovery(*, core: bool) -> Json:
    groups: dict[str, list[Json]] = defaultdict(list)
    for kind in kinds_to_read(Catalog()):
        scope = "Namespaced" if kind.namespaced else "Cluster"
        groups[kind.group].append({"resource": kind.plural, "scope": scope, "verbs": ["list", "watch"]})
    items = [
        {"metadata": {"name": group}, "versions": [{"version": "v1", "resources": resources}]}
        for group, resources in groups.items()
        if core != bool(group)
    ]
    return {"kind": "APIGroupDiscoveryList", "items": items}
