"""Runs a watcher in a test, and builds the objects that it watches."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from ingest.cluster.connection import connect
from ingest.cluster.options import LogOptions, Tuning
from ingest.cluster.watcher import Watcher
from ingest.kind_entry import Kind
from ingest.kinds import POD, Catalog
from ingest.queue import SignalQueue
from ingest.signals import Gone, Scope, Seen, Signal, Tick
from tests.support.api_proxy import entries
from tests.support.control_plane import ControlPlane
from tests.support.kube_servers import write_kubeconfig
from tests.support.waiting import eventually

QUICK = Tuning(tick=0.02, settle=0.3, first_retry=0.02, last_retry=0.2, forbidden_retry=0.3, logs_per_second=200)


class Only(Catalog):
    tenants = ()

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._kinds = {(kind.group, kind.kind): kind for kind in kinds}


class Watching:
    def __init__(self, watcher: Watcher, queue: SignalQueue) -> None:
        self.watcher = watcher
        self.queue = queue
        self.signals: list[Signal] = []
        self.task = asyncio.create_task(watcher.run())

    def of(self, kind: type, scope: Scope | None = None) -> list:
        self.signals += self.queue.get_nowait()
        return [each for each in self.signals if type(each) is kind and (scope is None or each.scope == scope)]

    def seen(self, kind: str = "Pod") -> set[str]:
        return {each.obj.ref.name for each in self.of(Seen) if each.obj.ref.kind == kind}

    def gone(self) -> list[str]:
        return [each.ref.name for each in self.of(Gone)]

    async def until(self, probe: Callable[[], object], what: str = "a signal"):
        def checked() -> object:
            if self.task.done():
                self.task.result()
            return probe()

        return await eventually(checked, what, timeout=30)

    async def ticks(self, count: int = 1) -> None:
        wanted = len(self.of(Tick)) + count
        await self.until(lambda: len(self.of(Tick)) >= wanted, "ticks")


@asynccontextmanager
async def watching(
    kubeconfig: Path,
    *namespaces: str,
    kinds: Iterable[Kind] = (POD,),
    logs: LogOptions | None = None,
    capacity: int = 10_000,
    **tuning: float,
) -> AsyncIterator[Watching]:
    queue = SignalQueue(capacity)
    async with connect(kubeconfig, None) as connection:
        options = {"namespaces": namespaces, "logs": logs or LogOptions(), "tuning": replace(QUICK, **tuning)}
        run = Watching(Watcher(connection, queue, Only(kinds), **options), queue)
        try:
            yield run
        finally:
            run.task.cancel()
            await asyncio.wait([run.task], timeout=30)
        assert run.task.cancelled(), run.task.exception()


def pod(namespace: str, name: str, **metadata: object) -> dict:
    """No scheduler takes it, so it stays as it is and can be deleted at once."""
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, **metadata},
        "spec": {"schedulerName": "nobody", "containers": [{"name": "main", "image": "trainer:v1"}]},
    }


def allow(cluster: ControlPlane, namespace: str, *resources: str, verbs: tuple[str, ...] = ("list", "watch")) -> None:
    """Sets what the namespace's default ServiceAccount may read there."""
    group = "rbac.authorization.k8s.io"
    common = {"apiVersion": f"{group}/v1", "metadata": {"name": "reader", "namespace": namespace}}
    cluster.apply(
        {**common, "kind": "Role", "rules": [{"apiGroups": [""], "resources": resources, "verbs": verbs}]},
        {
            **common,
            "kind": "RoleBinding",
            "roleRef": {"apiGroup": group, "kind": "Role", "name": "reader"},
            "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}],
        },
    )


def token(cluster: ControlPlane, namespace: str) -> str:
    return cluster.kubectl("create", "token", "default", "-n", namespace).stdout.strip()


def kubeconfig_for(cluster: ControlPlane, directory: Path, user: dict, **changes: object) -> Path:
    """The real server, as another user or with `changes` to its cluster entry."""
    entry = entries(cluster.kubeconfig)[0] | {key.replace("_", "-"): value for key, value in changes.items()}
    return write_kubeconfig(directory / "kubeconfig", entry, user)
