"""The embedded mode: watcher, queue, correlator, database, delivery and ChatOps in one process."""

import asyncio
import contextlib
import logging
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from firstfault.errors import UsageError
from firstfault.pipeline import Pipeline
from firstfault.pipeline.stored import resume, retry_storage
from firstfault.runtime import destinations, logs
from firstfault.runtime.database_space.monitor import RoomMonitor
from firstfault.runtime.health import Health
from firstfault.runtime.heartbeat import Heartbeat
from firstfault.runtime.retention import keep_pruning
from firstfault.settings import Settings
from ingest.cluster import Connection, Watcher, connect
from ingest.queue import SignalQueue
from ingest.signals import Seen, Signal, Tick
from notify.delivery.service import DeliveryService
from notify.sinks import Sinks
from storage.coordination.watch_lock import WatchLock
from storage.db import engines, reserve
from storage.store import Store

log = logging.getLogger(__name__)

_THREADS = 24
"""Seven are taken for good. On one core, the default would leave a single one for commits and the web page."""


def watch(settings: Settings, *, shadow: bool = False) -> None:
    """Runs until SIGTERM or SIGINT."""
    logs.set_format(settings.log_format, settings.zone)
    if settings.web.enabled and settings.listen is None:
        raise UsageError("web.enabled needs an address to serve the page on. Give one with --listen, such as 8080.")
    sinks = destinations.sinks(settings, shadow=shadow, buttons=bool(destinations.app_token()))
    heartbeat = None if shadow else Heartbeat.from_environment(settings.ca_file)
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(_watch(settings, sinks, heartbeat))
    log.info("Stopped.")


async def _watch(settings: Settings, sinks: Sinks, heartbeat: Heartbeat | None) -> None:
    main = asyncio.current_task()
    assert main is not None
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, main.cancel)
    async with connect(settings.kubeconfig_path, settings.context) as connection:
        await asyncio.to_thread(sinks.check)
        if path := engines.file_of(engines.parse(settings.db)):
            reserve.adjust(path)  # On a disk that has filled meanwhile, SQLite could not open it.
        with Store.open(settings.db) as store, _claimed(settings, connection, store) as claim:
            try:
                await _run(settings, connection, claim, sinks, heartbeat)
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from errors


class _Claim(NamedTuple):
    cluster: str
    store: Store
    """It writes only while the cluster's name is locked."""
    locks: tuple[WatchLock, ...]


@contextlib.contextmanager
def _claimed(settings: Settings, connection: Connection, store: Store) -> Iterator[_Claim]:
    """Locks the name as well as the identity: other credentials may find another identity for the same cluster, and
    two clusters under one name would resolve each other's incidents."""
    identities, chosen = connection.identities, settings.cluster
    with store.watch_lock(identities[0]) as by_identity:
        name = chosen or store.cluster_name(identities, connection.context or "cluster")
        with store.watch_lock(f"name:{name}") as by_name:
            # A chosen name is stored only now, so that a watch that is refused leaves no trace.
            cluster = store.cluster_name(identities, name, chosen=True) if chosen else name
            yield _Claim(cluster, Store(store.database.guarded(by_name.check)), (by_identity, by_name))


async def _run(
    settings: Settings, connection: Connection, claim: _Claim, sinks: Sinks, heartbeat: Heartbeat | None
) -> None:
    cluster, store, locks = claim
    queue, targets, app_token = SignalQueue(), sinks.targets, destinations.app_token()
    watcher = Watcher(connection, queue, settings.catalog, namespaces=settings.namespaces, logs=settings.logs)
    delivery = DeliveryService(store, cluster, settings.policy(buttons=bool(app_token)), sinks)
    health = Health(cluster, store, watcher, queue, delivery, targets, settings.storage.capacity_bytes)
    where = f" in {', '.join(settings.namespaces)}" if settings.namespaces else ""
    to = targets.default.description + (" or as routed" if settings.routes else "")
    to = f"would go to {to}, but in shadow mode are not sent," if targets.shadow else f"go to {to}"
    log.info("Watching %s%s. Incidents %s and are kept in %s.", cluster, where, to, store.name)
    is_here = targets.default.service == "terminal" and not targets.sinks
    pipeline = _pipeline(settings, store, cluster, settings.command_flags(connection.context, here=is_here))
    schedule = None
    if settings.report.schedule is not None:
        from firstfault.runtime.report_schedule import scheduled

        schedule = scheduled(store, settings, sinks)
    async with contextlib.AsyncExitStack() as stack:
        if settings.listen is not None:
            from firstfault.runtime.probes import serving

            url = await stack.enter_async_context(serving(health, settings, settings.listen))
            log.info("/healthz, /readyz and /metrics are at %s.", url)
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        for lock in locks:
            tasks.create_task(_in_thread(lock.keep))
        if app_token and sinks.slack is not None:
            from firstfault.chatops.service import ChatOps

            chatops = ChatOps(store, settings, sinks.slack, app_token, delivery.wake)
            health.is_chatting = lambda: chatops.socket.is_connected
            tasks.create_task(_in_thread(chatops.run))
        if heartbeat is not None:
            tasks.create_task(heartbeat.run(health.unwell))
        if schedule is not None:
            tasks.create_task(_in_thread(schedule.run))
        if settings.retention is not None:
            tasks.create_task(_in_thread(partial(keep_pruning, store, cluster, settings.retention)))
        # A watch that sends nothing must not take a shared database's one incident from a watch that does.
        if not targets.shadow or store.clusters() == [cluster]:
            tasks.create_task(_in_thread(RoomMonitor(store, settings, lambda: [cluster]).run))
        tasks.create_task(watcher.run())
        tasks.create_task(_correlate(_batches(queue, settings.namespaces), pipeline, health))
        tasks.create_task(_in_thread(delivery.run, delivery.wake))


def _pipeline(settings: Settings, store: Store, cluster: str, kubectl_flags: Sequence[str]) -> Pipeline:
    if still_open := sum(store.open_counts(cluster).values()):
        log.info("Open from before: %d. firstfault incidents --state open lists them.", still_open)
    return resume(store, cluster, settings, kubectl_flags)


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


async def _correlate(batches: AsyncIterator[list[Signal]], pipeline: Pipeline, health: Health) -> None:
    async for signals in batches:
        pipeline.feed(signals)
        health.signals += len(signals)
        if pipeline.is_due:
            await _in_thread(partial(retry_storage, partial(health.store.apply, pipeline.pending())))
            pipeline.committed()
            health.recorded_at = time.monotonic()
            health.delivery.wake()


async def _in_thread(run: Callable[[threading.Event], None], wake: Callable[[], None] = lambda: None) -> None:
    stop = threading.Event()

    def interrupt() -> None:
        stop.set()
        wake()

    await _finishing(asyncio.to_thread(run, stop), interrupt)


async def _finishing(work: Coroutine[Any, Any, None], interrupt: Callable[[], None] = lambda: None) -> None:
    """A thread cannot be cancelled, so a stop waits for it before the database is closed."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        interrupt()
        await asyncio.gather(task, return_exceptions=True)
        raise
