"""Writes healthy Deployments, and then updates of their pods, to a real API server whose controllers are stopped."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import aiohttp
import msgspec

from benchmarks.load import manifests
from benchmarks.load.manifests import Json, Life, Template, Thing
from ingest.cluster.auth.kubeconfig import read_login

_Item = TypeVar("_Item")
_REPLICAS, _PODS_PER_NODE = 10, 30
_AT_ONCE = 8
_TEMPLATE = Template("main", "registry.example/ml/server:1", "4Gi", 0, True)


class Deployments:
    def __init__(self, kubeconfig: Path, namespace: str) -> None:
        self._login, self._namespace = read_login([kubeconfig], None), namespace
        self.pods: list[tuple[Thing, str]] = []
        """Each with its node."""

    async def create(self, pods: int) -> None:
        born, nodes = time.time() - 86400, -(-pods // _PODS_PER_NODE)

        async def put(thing: Thing, raw: Json) -> Thing:
            root = "/api/v1" if raw["apiVersion"] == "v1" else f"/apis/{raw['apiVersion']}"
            path = f"{root}{thing.namespace and '/namespaces/'}{thing.namespace}/{thing.kind.lower()}s"
            stored = await self._send("POST", path, raw)
            await self._send("PUT", f"{path}/{thing.name}/status", stored | {"status": raw["status"]})
            return replace(thing, uid=stored["metadata"]["uid"])

        async def add_node(number: int) -> None:
            node = Thing("Node", "", f"node-{number}", f"{number:036x}", born)
            await put(node, manifests.node(node, born))

        async def add_deployment(number: int) -> None:
            owner = None
            for kind, name in (("Deployment", f"app-{number}"), ("ReplicaSet", f"app-{number}-5d8f7c6b9")):
                thing = Thing(kind, self._namespace, name, f"{number:036x}", born, owner)
                raw = manifests.server(thing, _TEMPLATE, _REPLICAS, _REPLICAS)
                raw["status"]["availableReplicas"] = _REPLICAS
                raw["status"] |= {"updatedReplicas": _REPLICAS} if kind == "Deployment" else {}
                owner = await put(thing, raw)
            for serial in range(number * _REPLICAS, (number + 1) * _REPLICAS):
                pod = Thing("Pod", self._namespace, f"{name}-{serial:05x}", f"{serial:05x}{0:031}", born, owner)
                node = f"node-{serial % nodes}"
                self.pods.append((await put(pod, manifests.pod(pod, _TEMPLATE, Life("ready", born, node), 0)), node))

        async with self._connected():
            await _for_each(add_node, range(nodes))
            await _for_each(add_deployment, range(pods // _REPLICAS))

    async def churn(self, per_second: float) -> None:
        """Gives each pod a new start time, which firstfault has to take in, and an Event about that."""
        root, began = f"/api/v1/namespaces/{self._namespace}", time.time()

        async def update(number: int) -> None:
            await asyncio.sleep(began + number / per_second - time.time())
            (pod, node), now = self.pods[number], time.time()
            status = manifests.pod(pod, _TEMPLATE, Life("ready", now, node), 0)["status"]
            await self._send("PATCH", f"{root}/pods/{pod.name}/status", {"status": status})
            event = Thing("Event", pod.namespace, f"{pod.name}.{time.time_ns():x}", "", now, pod)
            raw = manifests.event(event, "Started", "Started container main", False, 1, now)
            await self._send("POST", f"{root}/events", raw)

        async with self._connected():
            await _for_each(update, range(len(self.pods)))

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        connector = aiohttp.TCPConnector(ssl=self._login.new_tls())
        async with aiohttp.ClientSession(self._login.server, connector=connector) as self._session:
            yield

    async def _send(self, method: str, path: str, raw: Json) -> Json:
        for key in ("managedFields", "uid") if method == "POST" else ():
            del raw["metadata"][key]  # The server writes its own.
        form = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
        async with self._session.request(method, path, data=msgspec.json.encode(raw), headers=form) as answer:
            body = await answer.read()
        assert answer.status < 300, f"{method} {path}: {body.decode()}"
        return msgspec.json.decode(body)


async def _for_each(work: Callable[[_Item], Awaitable[None]], items: Sequence[_Item]) -> None:
    left = iter(items)

    async def worker() -> None:
        for item in left:
            await work(item)

    await asyncio.gather(*(worker() for _ in range(_AT_ONCE)))
