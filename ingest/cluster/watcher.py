"""Follows every kind in the catalog that the cluster serves, as kinds come and go."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from ingest.cluster.connection import Connection
from ingest.cluster.discovery import Resource, Served, discover
from ingest.cluster.errors import RequestError
from ingest.cluster.keepalive import probe_connection
from ingest.cluster.list_watch import ListWatcher, Retry, Shared
from ingest.cluster.logs import LogTails
from ingest.cluster.options import LogOptions, Tuning
from ingest.cluster.scopes import kinds_to_read, path_of, scopes_of
from ingest.cluster.stream import Reader
from ingest.cluster.sync_state import SyncState, is_optional
from ingest.container_output import OutputFilter
from ingest.decode.objects import Decoder
from ingest.kind_entry import Kind
from ingest.kinds import POD, Catalog
from ingest.queue import SignalQueue
from ingest.signals import Scope

log = logging.getLogger(__name__)

_SKIPS = {
    "objects_unreadable": "unreadable objects",
    "logs_skipped_for_owner": "logs beyond their owner's share",
    "logs_skipped_for_load": "logs for load",
    "logs_forbidden": "forbidden logs",
    "logs_failed": "logs that could not be read",
    "logs_gone": "logs that were gone",
}
_REPORT_EVERY = 600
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
    ) -> None:
        self.counts: Counter[str] = Counter()
        """Running totals of what was read, and of what was skipped and why."""
        self._namespaces = namespaces
        self._kinds = kinds_to_read(catalog)
        self._started: float | None = None
        self._undiscovered = [scope for kind in self._kinds for scope in scopes_of(kind, kind.namespaced, namespaces)]
        self._discovery_due = asyncio.Event()
        sight, output_filter = SyncState(queue, tuning, namespaces), OutputFilter(logs, catalog)
        self._shared = Shared(
            connection, queue, sight, tuning, self.counts, self._discovery_due.set, namespaces, output_filter
        )
        self._log_tails = LogTails(self._shared, logs) if logs.enabled else None
        self._followers: dict[Scope, ListWatcher] = {}
        self._decoders: dict[str, Decoder] = {}
        self._absent: set[str] = set()
        self._reported: dict[str, int] = {}
        self._next_report = 0.0

    @property
    def logs_pending(self) -> int:
        """Log tails still to come. Ticks do not wait for them, but someone who takes a single look may want to."""
        return self._log_tails.pending if self._log_tails else 0

    @property
    def staleness(self) -> float:
        """Seconds since the longest-silent scope heard from the server, or if never listed, since the start.

        Forbidden scopes do not count. A quiet, healthy watch reaches `Tuning.watch` before it is renewed.
        """
        if self._started is None:
            return 0.0
        now, forbidden = time.monotonic(), self._shared.sight.forbidden
        heard = dict.fromkeys(self._undiscovered, self._started)
        heard |= {scope: follower.heard for scope, follower in self._followers.items()}
        return now - min((at for scope, at in heard.items() if scope not in forbidden), default=now)

    @property
    def lost(self) -> tuple[Scope, ...]:
        """The scopes that are out of sight, but for forbidden Namespaces and Profiles, which are no loss."""
        sight = self._shared.sight
        return tuple(sorted(each for each in sight.lost if not (each in sight.forbidden and is_optional(each))))

    async def run(self) -> None:
        """Runs until cancelled. Trouble with the cluster becomes `LostSight`; an exception from here is a bug."""
        self._started = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(probe_connection(self._shared))
            if self._log_tails:
                tasks.create_task(self._log_tails.run())
            retry = Retry(self._shared.tuning)
            ticking = False
            while True:
                pause, settled = await self._discover(tasks, retry)
                self._report_skips()
                if settled and not ticking:
                    ticking = True
                    tasks.create_task(self._shared.sight.send_ticks())
                await self._rest(pause, early=not retry.failures)

    def _report_skips(self) -> None:
        skipped = {what: self.counts[name] for name, what in _SKIPS.items() if self.counts[name]}
        if skipped != self._reported and time.monotonic() >= self._next_report:
            self._reported, self._next_report = skipped, time.monotonic() + _REPORT_EVERY
            log.info("Skipped so far: %s", ", ".join(f"{number} {what}" for what, number in skipped.items()))

    async def _discover(self, tasks: asyncio.TaskGroup, retry: Retry) -> tuple[float, bool]:
        """The time until the next round, and whether every kind is now followed, absent or reported lost."""
        shared = self._shared
        self._discovery_due.clear()
        served = await discover(shared.connection, {kind.group for kind in self._kinds}, shared.tuning.answer)
        not_yet_due: dict[Scope, RequestError] = {}
        for kind in self._kinds:
            not_yet_due |= await self._reconcile(kind, served, tasks)
        self._undiscovered = list(not_yet_due)
        if not not_yet_due:
            retry.succeeded()
            return shared.tuning.discovery, True
        pause, give_up = retry.failed(next(iter(not_yet_due.values())))
        if give_up:
            for scope, error in not_yet_due.items():
                await shared.sight.lose(scope, error)
        return pause, give_up

    async def _reconcile(self, kind: Kind, served: Served, tasks: asyncio.TaskGroup) -> dict[Scope, RequestError]:
        """Gives the scopes of which nothing is known, because discovery has never worked for them."""
        resource = served.resources.get((kind.group, kind.plural))
        scopes = scopes_of(kind, kind.namespaced, self._namespaces)
        if resource is None and (error := served.unknown.get(kind.group)):
            known = kind.resource in self._absent or kind.resource in self._decoders
            return {} if known else dict.fromkeys(scopes, error)
        if resource is None:
            self._absent.add(kind.resource)
        else:
            for scope in scopes_of(kind, resource.namespaced, self._namespaces):
                self._follow(kind, resource, scope, tasks)
        for scope, follower in self._followers.items():
            if (scope.group, scope.kind) == (kind.group, kind.kind):
                follower.served = resource is not None
        for scope in scopes:
            if scope in self._shared.sight.lost and scope not in self._followers:
                await self._shared.sight.listed(scope)  # there turns out to be nothing to see
        return {}

    def _follow(self, kind: Kind, resource: Resource, scope: Scope, tasks: asyncio.TaskGroup) -> None:
        path = path_of(resource, scope)
        if scope in self._followers:
            self._followers[scope].path = path
            return
        if kind.resource not in self._decoders:
            self._decoders[kind.resource] = Decoder(kind)
        observe = self._log_tails.observe if self._log_tails and kind.resource == POD.resource else None
        follower = ListWatcher(self._shared, scope, path, Reader(self._decoders[kind.resource], self.counts), observe)
        if self._started is not None and scope in self._undiscovered:
            follower.heard = self._started
        self._followers[scope] = follower
        self._shared.sight.hold(scope)
        tasks.create_task(follower.run()).add_done_callback(lambda _: self._followers.pop(scope))

    async def _rest(self, pause: float, *, early: bool) -> None:
        """With `early`, a follower that meets a 404 can cut the pause short."""
        least = min(self._shared.tuning.first_retry, pause) if early else pause
        await asyncio.sleep(least)
        with suppress(TimeoutError):
            async with asyncio.timeout(pause - least):
                await self._discovery_due.wait()
