"""The embedded mode: watcher, queue, correlator, database and courier in one process."""

import asyncio
import contextlib
import logging
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import Any

from correlate.correlator import Correlator
from correlate.incident import Change
from firstfault.output import configured_sink
from firstfault.settings import Settings
from ingest.cluster import Connection, Watcher, connect
from ingest.queue import SignalQueue
from ingest.signals import Ref, Seen, Signal, Tick
from notify.courier import Courier
from notify.sinks import Sink
from notify.terminal_sink import TerminalSink
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

_HEARTBEAT = 30
"""Seconds between records that the cluster is still watched, when nothing else is written."""
_LONGEST_RETRY = 15


def watch(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    sink = configured_sink(settings)
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(_watch(settings, sink))
    log.info("Stopped.")


async def _watch(settings: Settings, sink: Sink) -> None:
    main = asyncio.current_task()
    assert main is not None
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, main.cancel)
    async with connect(settings.kubeconfig_path, settings.context) as connection:
        await asyncio.to_thread(sink.check)
        with Store.open(settings.db) as store, store.sole_watcher(connection.identities[0]):
            await _run(settings, connection, store, sink)


async def _run(settings: Settings, connection: Connection, store: Store, sink: Sink) -> None:
    proposed = settings.cluster or connection.context or "cluster"
    cluster = store.cluster_name(connection.identities, proposed, chosen=settings.cluster is not None)
    catalog, queue, timing = settings.catalog, SignalQueue(), settings.timing
    watcher = Watcher(connection, queue, catalog, namespaces=settings.namespaces, logs=settings.logs)
    watched_until = store.watched_until(cluster)
    known = store.recent(cluster, (watched_until or time.time()) - max(timing.final, timing.reopen))
    correlator = Correlator(
        cluster,
        catalog=catalog,
        timing=timing,
        rules=settings.rules,
        kubectl_flags=settings.command_flags(connection.context, here=isinstance(sink, TerminalSink)),
        known=known,
        watched_until=watched_until,
        on_bug=_BugLog(),
    )
    courier = Courier(store, sink, cluster)
    courier.catch_up()
    where = f" in {', '.join(settings.namespaces)}" if settings.namespaces else ""
    log.info("Watching %s%s. Incidents go to %s and are kept in %s.", cluster, where, sink.describe(), store.name)
    if still_open := sum(each.state == "open" and each.parent is None for each in known):
        log.info("Open from before: %d. firstfault incidents --state open lists them.", still_open)
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(watcher.run())
            tasks.create_task(_correlate(_batches(queue, settings.namespaces), correlator, store, cluster, courier))
            tasks.create_task(_deliver(courier))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors


class _BugLog:
    """One odd object must not end the watch over all the others, since a restart would only meet it again."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, ref: Ref, error: Exception) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + 60
            log.error("A bug in firstfault keeps %s from being judged. Please report it.", ref, exc_info=error)


async def _batches(queue: SignalQueue, namespaces: Sequence[str]) -> AsyncIterator[list[Signal]]:
    """Also says when the first listing is over. The API server lists a mistyped namespace as an empty one."""
    empty, listed = set(namespaces), False
    while not listed:
        signals = await queue.get()
        empty -= {each.obj.ref.namespace for each in signals if type(each) is Seen}
        listed = any(type(each) is Tick for each in signals)
        yield signals
    for namespace in sorted(empty):
        log.warning("No workload was found in the namespace %s. Check its name; it is watched all the same.", namespace)
    log.info("The cluster is listed. Faults are now being judged.")
    while True:
        yield await queue.get()


async def _correlate(
    batches: AsyncIterator[list[Signal]], correlator: Correlator, store: Store, cluster: str, courier: Courier
) -> None:
    recorded = None
    async for signals in batches:
        changes = correlator.feed(signals)
        judged = next((each.at for each in reversed(signals) if type(each) is Tick), None)
        if judged is None:
            continue
        if changes or recorded is None or judged >= recorded + _HEARTBEAT:
            await _commit(store, cluster, changes, judged)
            recorded = judged
            courier.wake()


async def _commit(store: Store, cluster: str, changes: Sequence[Change], at: float) -> None:
    """Waits out a locked or full database. The queue fills meanwhile and holds the watcher back, so nothing is lost."""
    delay = 0.5
    while True:
        try:
            return await _finishing(asyncio.to_thread(store.commit, cluster, changes, watched_until=at))
        except StorageError as error:
            if not error.transient:
                raise
            log.error("%s Trying again in %g s.", error, delay)
        await asyncio.sleep(delay)
        delay = min(2 * delay, _LONGEST_RETRY)


async def _deliver(courier: Courier) -> None:
    stop = threading.Event()

    def interrupt() -> None:
        stop.set()
        courier.wake()

    await _finishing(asyncio.to_thread(courier.run, stop), interrupt)


async def _finishing(work: Coroutine[Any, Any, None], interrupt: Callable[[], None] = lambda: None) -> None:
    """A thread cannot be cancelled, so a stop waits for it before the database is closed."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        interrupt()
        await asyncio.gather(task, return_exceptions=True)
        raise
