"""Watches every kind in the catalog that the cluster serves, and their owners' kinds, as kinds come and go."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ingest.cluster.connection import Connection
from ingest.cluster.discovery import Documents, Resource, Served, discover
from ingest.cluster.errors import RequestError
from ingest.cluster.list_watch import Backoff, ListWatcher, WatchContext
from ingest.cluster.logs import LogTails
from ingest.cluster.options import LogOptions, Tuning
from ingest.cluster.owner_kinds import OwnerKinds
from ingest.cluster.scopes import kinds_to_read, path_of, scopes_of
from ingest.cluster.stream import Reader
from ingest.cluster.sync_state import SyncState, is_optional
from ingest.container_output import OutputFilter
from ingest.decode.objects import Decoder
from ingest.kind_entry import Kind
from ingest.kinds import EVENT, NODE, POD, Catalog
from ingest.progress import Poller
from ingest.progress.log_poller import LogPoller
from ingest.progress.runs import Runs
from ingest.queue import SignalQueue
from ingest.signals import ANY, Scope, Signal

log = logging.getLogger(__name__)

_SKIPS = {
    "objects_unreadable": "unreadable objects",
    "logs_skipped_for_owner": "logs beyond their owner's share",
    "logs_skipped_for_load": "logs for load",
    "logs_forbidden": "forbidden logs",
    "logs_failed": "logs that could not be read",
    "logs_gone": "logs that were gone",
    "polls_forbidden": "forbidden looks at running jobs' logs",
    "polls_failed": "looks at running jobs' logs that failed",
}
_REPORT_EVERY = 600
_VITAL = frozenset((kind.group, kind.kind) for kind in (POD, NODE, EVENT))
_EVERYTHING = Scope(ANY, ANY, ANY)
_DEFAULT_LOGS, _DEFAULT_TUNING = LogOptions(), Tuning()


class Watcher:
    def __init__(
        self,
        connection: Connection,
        queue: SignalQueue,
        catalog: Catalog,
        *,
        namespaces: Sequence[str] = (),
        logs: LogOptions = _DEFAULT_LOGS,
        tuning: Tuning = _DEFAULT_TUNING,
        pollers: Sequence[Poller] = (),
    ) -> None:
        self.counts: Counter[str] = Counter()
        """Running totals of what was read, and of what was skipped and why."""
        self._namespaces = namespaces
        self._kinds = kinds_to_read(catalog)
        self._started: float | None = None
        self._undiscovered = {scope for kind in self._kinds for scope in scopes_of(kind, kind.namespaced, namespaces)}
        self._discovery_due = asyncio.Event()
        self._documents: Documents = {}
        sync_state, output_filter = SyncState(queue, tuning, namespaces), OutputFilter(logs, catalog)
        self._owner_kinds = OwnerKinds(connection, sync_state, tuning, catalog, namespaces)
        self._runs = Runs(catalog)
        self._context = WatchContext(
            connection,
            queue,
            sync_state,
            tuning,
            self.counts,
            self._discovery_due.set,
            namespaces,
            output_filter,
            self._observe,
        )
        self._log_tails = LogTails(self._context, logs)
        self._log_poller = LogPoller(self._context, logs, self._runs)
        self._pollers: Sequence[Poller] = (self._log_tails, self._log_poller, *pollers)
        self._list_watchers: dict[Scope, ListWatcher] = {}
        self._decoders: dict[str, Decoder] = {}
        self._reported: dict[str, int] = {}
        self._next_report = 0.0

    @property
    def logs_pending(self) -> int:
        """Counts the log tails and first polls still to come. Ticks do not wait for them, but a snapshot may."""
        return sum(poller.pending for poller in self._pollers)

    @property
    def staleness(self) -> float:
        """Returns the seconds since the quietest scope heard from the server, or since the start if it never did.

        Forbidden scopes do not count. A quiet, healthy watch reaches `Tuning.watch` before it is renewed.
        """
        if self._started is None:
            return 0.0
        now, forbidden = time.monotonic(), self._context.sync_state.forbidden
        last_heard_at = dict.fromkeys(self._undiscovered, self._started)
        last_heard_at |= {scope: list_watcher.last_heard_at for scope, list_watcher in self._list_watchers.items()}
        return now - min((at for scope, at in last_heard_at.items() if scope not in forbidden), default=now)

    @property
    def lost(self) -> tuple[Scope, ...]:
        """Returns the scopes that cannot be watched, apart from the lesser kinds that were never granted.

        So a release that reads one more kind sets off no alert on an installation with the old role.
        """
        sync_state = self._context.sync_state
        ungranted = {
            scope
            for scope in sync_state.forbidden
            if is_optional(scope) or not (scope in sync_state.ever_listed or (scope.group, scope.kind) in _VITAL)
        }
        return tuple(sorted(sync_state.lost.keys() - ungranted))

    async def run(self) -> None:
        """Runs until cancelled. Trouble with the cluster becomes `LostSight`; an exception from here is a bug."""
        self._started = time.monotonic()
        # The shared sockets are closed sooner than discovery comes round, and a handshake costs more than all the rest.
        async with self._context.connection.dedicated() as for_discovery, asyncio.TaskGroup() as tasks:
            tasks.create_task(_probe_connection(self._context))
            for poller in self._pollers:
                tasks.create_task(poller.run())
            tasks.create_task(self._owner_kinds.run(partial(self._add_kind, tasks)))
            backoff = Backoff(self._context.tuning)
            ticking = False
            while True:
                pause, settled = await self._discover(for_discovery, tasks, backoff)
                self._report_skips()
                if settled and not ticking:
                    ticking = True
                    tasks.create_task(self._context.sync_state.send_ticks())
                await self._wait_for_discovery(pause, early=not backoff.failures)

    def _observe(self, signals: list[Signal]) -> None:
        self._owner_kinds.observe(signals)
        self._runs.observe(signals)
        if self._runs.ungrouped:
            self._log_poller.wake()

    def _report_skips(self) -> None:
        skipped = {what: self.counts[name] for name, what in _SKIPS.items() if self.counts[name]}
        if skipped != self._reported and time.monotonic() >= self._next_report:
            self._reported, self._next_report = skipped, time.monotonic() + _REPORT_EVERY
            log.info("Skipped so far: %s", ", ".join(f"{number} {what}" for what, number in skipped.items()))

    async def _discover(self, connection: Connection, tasks: asyncio.TaskGroup, backoff: Backoff) -> tuple[float, bool]:
        """Runs discovery once. Returns the pause until the next, and whether each kind is watched, absent or lost."""
        context = self._context
        self._discovery_due.clear()
        kinds = tuple(self._kinds)
        served = await discover(connection, {kind.group for kind in kinds}, context.tuning.answer, self._documents)
        undiscovered: dict[Scope, RequestError] = {}
        for kind in kinds:
            undiscovered |= await self._reconcile(kind, served, tasks)
        self._undiscovered = set(undiscovered)
        if not undiscovered:
            backoff.succeeded()
            return context.tuning.discovery, True
        pause, give_up = backoff.failed(next(iter(undiscovered.values())))
        if give_up:
            for scope, error in undiscovered.items():
                await context.sync_state.lose(scope, error)
        return pause, give_up

    async def _reconcile(self, kind: Kind, served: Served, tasks: asyncio.TaskGroup) -> dict[Scope, RequestError]:
        """Starts or updates a kind's list watchers, and returns the scopes for which discovery has never worked."""
        resource = served.resources.get((kind.group, kind.plural))
        scopes = scopes_of(kind, kind.namespaced, self._namespaces)
        if resource is None and (error := served.unknown.get(kind.group)):
            return {scope: error for scope in scopes if scope in self._undiscovered}
        if resource is not None:
            for scope in scopes_of(kind, resource.namespaced, self._namespaces):
                self._ensure_list_watcher(kind, resource, scope, tasks)
        for scope, list_watcher in self._list_watchers.items():
            if (scope.group, scope.kind) == (kind.group, kind.kind):
                list_watcher.served = resource is not None
        for scope in scopes:
            if scope in self._context.sync_state.lost and scope not in self._list_watchers:
                await self._context.sync_state.listed(scope)  # there turns out to be nothing to see
        return {}

    def _add_kind(self, tasks: asyncio.TaskGroup, kind: Kind, resource: Resource) -> None:
        self._kinds.append(kind)
        for scope in scopes_of(kind, resource.namespaced, self._namespaces):
            self._ensure_list_watcher(kind, resource, scope, tasks)

    def _ensure_list_watcher(self, kind: Kind, resource: Resource, scope: Scope, tasks: asyncio.TaskGroup) -> None:
        path = path_of(resource, scope)
        if scope in self._list_watchers:
            self._list_watchers[scope].path = path
            return
        if kind.resource not in self._decoders:
            self._decoders[kind.resource] = Decoder(kind)
        observe = self._log_tails.observe if kind.resource == POD.resource else None
        reader = Reader(self._decoders[kind.resource], self.counts)
        list_watcher = ListWatcher(self._context, scope, path, reader, observe)
        if self._started is not None and scope in self._undiscovered:
            list_watcher.last_heard_at = self._started
        self._list_watchers[scope] = list_watcher
        self._context.sync_state.hold(scope)
        tasks.create_task(list_watcher.run()).add_done_callback(lambda _: self._list_watchers.pop(scope))

    async def _wait_for_discovery(self, pause: float, *, early: bool) -> None:
        """Sleeps until the next round. With `early`, a list watcher that meets a 404 can cut the sleep short."""
        least = min(self._context.tuning.first_retry, pause) if early else pause
        await asyncio.sleep(least)
        with suppress(TimeoutError):
            async with asyncio.timeout(pause - least):
                await self._discovery_due.wait()


async def _probe_connection(context: WatchContext) -> None:
    """Probes the API server until cancelled, and breaks all watches when a probe first gets no answer.

    A dead watch looks like a quiet one for over a minute, and ticks would open or resolve incidents on stale state.
    This extra connection fails when the watches do, but unlike a watch it must answer at once.
    """
    sync_state, tuning = context.sync_state, context.tuning
    async with context.connection.dedicated() as connection:
        was_alive = False
        while True:
            # Only the first failure counts. From then on the list watchers find out for themselves.
            if was_alive:
                sync_state.hold(_EVERYTHING)
            try:
                await connection.get("/api", timeout=tuning.answer)
                was_alive = True
            except RequestError as error:
                if was_alive and not error.status:
                    context.connection.break_watches("the connection to the API server was lost")
                    await asyncio.sleep(tuning.settle)  # for the list watchers to hold ticks back in their turn
                was_alive = error.status != 0
            sync_state.release(_EVERYTHING)
            await asyncio.sleep(tuning.patience)
