"""Lists a live cluster once, or records it for a while, without a database."""

import asyncio
import contextlib
import gzip
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from signal import SIGINT, SIGTERM
from typing import IO

from correlate.text import count, listing
from firstfault.commands import progress
from firstfault.commands.output import remark
from firstfault.errors import UsageError
from firstfault.runtime.cluster_watch import ClusterWatch
from firstfault.runtime.supervisor import run
from firstfault.settings import Settings
from ingest.cluster.connection import Connection, connect
from ingest.cluster.errors import ClusterError
from ingest.cluster.namespaces import find_namespaces
from ingest.files import recording
from ingest.signals import LostSight, Signal, Tick, namespace_shown

_WAIT_FOR_LOGS = 15
"""Seconds that a snapshot waits for log tails after the listing."""


class Listing:
    """Lists a live cluster once, and offers the result as a `Source` of signals."""

    is_recording = False

    def __init__(self, settings: Settings) -> None:
        connection, self._signals = run(_list(settings))
        self.context, self.identities = connection.context, connection.identities
        self.name = settings.cluster or self.context or "cluster"
        self.now = self._signals[-1].at

    def signals(self, until: float | None = None) -> Iterator[Signal]:
        return iter(self._signals)


async def _list(settings: Settings) -> tuple[Connection, list[Signal]]:
    signals: list[Signal] = []
    async with watching(settings) as (connection, watch, unconfirmed):
        with progress.showing("Listing the cluster", lambda: f"{len(signals):,} objects"):
            await _gather(watch, signals)
    check_pods(signals)
    if empty := sorted(unconfirmed - set(map(namespace_shown, signals))):
        raise ClusterError(
            f"Nothing was found in {listing(empty)}, and there may be no such namespace: this account cannot read "
            "Namespaces. Check the name, or grant it get on that Namespace."
        )
    return connection, signals


async def _gather(watch: ClusterWatch, signals: list[Signal]) -> None:
    """Adds the listing and its log tails to `signals`, with one tick at the end."""
    deadline = None
    while True:
        batch = await watch.queue.get()
        signals += [signal for signal in batch if type(signal) is not Tick]
        if any(type(signal) is Tick for signal in batch):
            deadline = deadline or time.monotonic() + _WAIT_FOR_LOGS
            if type(batch[-1]) is Tick and (not watch.watcher.logs_pending or time.monotonic() > deadline):
                break
    signals.append(batch[-1])
    if watch.watcher.logs_pending:
        remark("Not every log was read in time, so a hang or a cause may be missing. Narrow it with -n.")


def check_pods(signals: Sequence[Signal]) -> None:
    """Raises if the signals of a first listing say that Pods could not be read."""
    if lost := next((signal for signal in signals if type(signal) is LostSight and signal.scope.kind == "Pod"), None):
        raise ClusterError(f"Cannot list Pods: {lost.detail}. Name a namespace that you may read with -n.")


@contextlib.asynccontextmanager
async def watching(settings: Settings) -> AsyncIterator[tuple[Connection, ClusterWatch, set[str]]]:
    """Runs a watcher. Also yields the namespaces of which the account cannot tell whether they exist."""
    async with connect(settings.kubeconfig_path, settings.context) as connection:
        found = await find_namespaces(connection, settings.namespaces)
        if missing := [name for name in found if found[name] == "missing"]:
            raise ClusterError(f"There is no such namespace: {listing(missing)}. kubectl get namespaces lists them.")
        watch = ClusterWatch(connection, settings)
        async with asyncio.TaskGroup() as tasks:
            watcher = tasks.create_task(watch.watcher.run())
            yield connection, watch, {name for name in found if found[name] == "unknown"}
            watcher.cancel()


def record(path: Path, settings: Settings, *, seconds: float | None) -> None:
    """Saves a snapshot, or with `seconds` a recording, which SIGTERM or Ctrl-C ends early."""
    if str(path) != "-" and path.exists():
        raise UsageError(f"{path} exists already. Remove it, or name another file.")
    # The file is for sharing, so it does not carry the context's name, which often holds an account's.
    name = f"recording-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
    try:
        if seconds is None:
            signals = list(Listing(settings).signals())
            with _create(path) as file:
                file.write(recording.header(name, snapshot=True) + recording.encode(signals))
            objects = recording.objects_in(signals)
        else:
            objects = run(_stream(path, name, settings, seconds))
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
    remark(f"Saved {count(objects, 'object state')}. Secrets are masked by pattern; read the file before you share it.")


async def _stream(path: Path, name: str, settings: Settings, seconds: float) -> int:
    objects = 0
    async with watching(settings) as (_, watch, unconfirmed):
        for namespace in sorted(unconfirmed):
            remark(f"There may be no such namespace as {namespace}: this account cannot read Namespaces.")
        with _create(path) as file:
            file.write(recording.header(name, snapshot=False))
            idle: list[Signal] = []
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds) as timer:
                    for number in (SIGTERM, SIGINT):
                        asyncio.get_running_loop().add_signal_handler(number, timer.reschedule, 0)
                    remark("Recording. Ctrl-C stops it.")
                    judged = False
                    while True:
                        batch = await watch.queue.get()
                        # Of a run of ticks only the first and the last mean anything.
                        if judged and all(type(signal) is Tick for signal in batch):
                            idle = batch[-1:]
                            continue
                        file.write(recording.encode(idle + batch))
                        file.flush()
                        idle, judged = [], type(batch[-1]) is Tick
                        objects += recording.objects_in(batch)
            file.write(recording.encode(idle))
    return objects


@contextlib.contextmanager
def _create(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    path.touch(mode=0o600, exist_ok=False)
    with gzip.open(path, "wb") if path.suffix == ".gz" else path.open("wb") as file:
        yield file
