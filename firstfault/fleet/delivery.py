"""What `serve` does for a fleet besides the web page: delivery, ChatOps, the weekly report, pruning and room checks.

One replica at a time holds a cluster's lease and delivers for it. Each of its transactions checks the lease, so one
that was paused and has lost it can send nothing new.
"""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from correlate.own.silent_cluster import subject_of
from firstfault.chatops.service import ChatOps
from firstfault.errors import ServiceError
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.rate_limit import SharedRateLimiter
from firstfault.runtime import destinations
from firstfault.runtime.database_space.monitor import RoomMonitor
from firstfault.runtime.health import unheard
from firstfault.runtime.readiness import STUCK
from firstfault.runtime.report_schedule import scheduled
from firstfault.runtime.retention import keep_pruning
from firstfault.settings import Settings
from notify.clock import Clock
from notify.delivery.service import DeliveryService
from notify.log_throttle import ThrottledLog
from storage.coordination.leases import Lease, fed_clusters
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

_UNJUDGED_AFTER = 600

Job = Callable[[threading.Event], None]
"""Runs until the event is set."""


class _Threads:
    """Threads that stop together."""

    def __init__(self, *jobs: Job) -> None:
        self.stop = threading.Event()
        self._threads = [threading.Thread(target=self._work, args=(job,)) for job in jobs]
        for thread in self._threads:
            thread.start()

    @property
    def is_whole(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def join(self) -> None:
        self.stop.set()
        for thread in self._threads:
            thread.join()

    def _work(self, job: Job) -> None:
        try:
            job(self.stop)
        except Exception:
            log.exception("A bug in firstfault has stopped a part of delivery. Please report it.")


class _Post(NamedTuple):
    """The delivery for one cluster."""

    delivery: DeliveryService
    threads: _Threads
    is_recording: bool


class FleetDelivery:
    def __init__(self, store: Store, settings: Settings) -> None:
        """Raises for a setting or a secret that is wrong."""
        self.store, self._settings = store, settings
        app_token, redis = destinations.app_token(), Redis(settings.redis)
        self._policy = settings.policy(buttons=bool(app_token))
        self._sinks = destinations.sinks(settings, buttons=bool(app_token))
        self._sinks.check()
        self.targets = self._sinks.targets
        self._rate_limiter_for = cache(partial(SharedRateLimiter, redis, clock=Clock()))
        self._schedule = scheduled(store, settings, self._sinks)
        self.chatops = None
        if app_token and self._sinks.slack is not None:
            self.chatops = ChatOps(store, settings, self._sinks.slack, app_token, self._wake)
        self._complaints = ThrottledLog(log)
        self._leases: dict[str, Lease] = {}
        self._posts: dict[str, _Post] = {}
        self._looked_at = time.monotonic()
        self.calls: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()

    @property
    def clusters(self) -> list[str]:
        """Those that this replica delivers for."""
        return sorted(self._posts.copy())

    def run(self, stop: threading.Event) -> None:
        log.info("Incidents go to %s%s.", self.targets.default.description, " or as routed" * bool(self._policy.routes))
        monitor = RoomMonitor(self.store, self._settings, self._live_clusters)
        others = _Threads(*(job.run for job in (self.chatops, self._schedule, monitor) if job is not None))
        try:
            while others.is_whole:
                try:
                    self._look()
                except StorageError as error:
                    self._complaints.make(logging.ERROR, f"Delivery is held up. {error}")
                self._looked_at = time.monotonic()
                if stop.wait(min(2.0, self._settings.redis.lease / 6)):
                    return
            raise ServiceError("ChatOps, the weekly report or the room check has stopped. The log has the reason.")
        finally:
            self._looked_at = -math.inf
            others.stop.set()
            self._leave(self.clusters)
            others.join()

    def dead(self) -> list[str]:
        looks = [self._looked_at, *(post.delivery.looked_at for post in self._posts.copy().values())]
        return ["Delivery has stopped."] if time.monotonic() - min(looks) > STUCK else []

    def unheard(self) -> list[str]:
        """Why a fault might not reach anyone. One silent cluster is an incident, but only a worker can say so."""
        try:
            feeds = fed_clusters(self.store.database)
            live = [name for name, is_recording in feeds.items() if not is_recording]
            stale = [
                name for name in live if (self.store.watched_until(name) or math.inf) < time.time() - _UNJUDGED_AFTER
            ]
            untold = [name for name in stale if not self._is_known_silent(name)]
        except StorageError:
            return ["The database cannot be read."]
        if untold or (stale and stale == live):
            return [f"{(untold or stale)[0]} has not been judged for ten minutes. Check Kafka and the workers."]
        return self.dead() + unheard(self.store, feeds, self.targets)

    def _live_clusters(self) -> list[str]:
        """Leaves out recordings, whose incidents page nobody."""
        return sorted(name for name, post in self._posts.copy().items() if not post.is_recording)

    def _is_known_silent(self, cluster: str) -> bool:
        return any(each.subject == subject_of(cluster) for each in self.store.recent(cluster, math.inf))

    def _look(self) -> None:
        for cluster, is_recording in fed_clusters(self.store.database).items():
            new = Lease(self.store.database, f"the messages of {cluster}", self._settings.redis.lease)
            is_ours, post = self._leases.setdefault(cluster, new).claim(), self._posts.get(cluster)
            if post is not None and not (is_ours and post.threads.is_whole and post.is_recording == is_recording):
                self._leave([cluster])
            elif post is None and is_ours:
                self._take_on(cluster, is_recording)

    def _take_on(self, cluster: str, is_recording: bool) -> None:
        store = Store(self.store.database.guarded(self._leases[cluster].check))
        policy = self._settings.recording_policy(has_page=True) if is_recording else self._policy
        retention = self._settings.retention
        delivery = DeliveryService(store, cluster, policy, self._sinks, rate_limiter_for=self._rate_limiter_for)
        delivery.calls, delivery.failures = self.calls, self.failures
        pruning = [partial(keep_pruning, store, cluster, retention)] if retention else []
        self._posts[cluster] = _Post(delivery, _Threads(delivery.run, *pruning), is_recording)
        log.info("This replica delivers for %s.", cluster)

    def _leave(self, clusters: list[str]) -> None:
        posts = [self._posts.pop(cluster) for cluster in clusters]
        for post in posts:
            post.threads.stop.set()
            post.delivery.wake()
        for cluster, post in zip(clusters, posts, strict=True):
            post.threads.join()
            with suppress(StorageError):
                self._leases[cluster].release()
            log.info("This replica no longer delivers for %s.", cluster)

    def _wake(self) -> None:
        for post in self._posts.copy().values():
            post.delivery.wake()
