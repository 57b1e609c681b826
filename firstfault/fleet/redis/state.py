"""What workers keep in Redis and ask through it. Without Redis they only go without."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from firstfault.errors import ServiceError
from firstfault.fleet.redis import ingest_lease
from firstfault.fleet.redis.client import Redis
from notify.log_throttle import Outage

log = logging.getLogger(__name__)

_KEPT = 86400
_REST = 10
"""Seconds without a call after one has failed, since each may hold up every partition until it times out."""
_Result = TypeVar("_Result")


class RedisBoard:
    def __init__(self, redis: Redis) -> None:
        self._redis, self._outage, self._resting_until = redis, Outage(log, "Redis"), 0.0

    def snapshot(self, cluster: str) -> bytes | None:
        def get() -> object:
            with self._redis.using() as client:
                return client.get(self._redis.key("snapshot", cluster))

        return packed if isinstance(packed := self._tried(get), bytes) else None

    def keep_snapshot(self, cluster: str, dump: Callable[[], bytes]) -> bool:
        def put() -> object:
            packed = dump()
            with self._redis.using() as client:
                return client.set(self._redis.key("snapshot", cluster), packed, ex=_KEPT)

        return bool(self._tried(put))

    def ask_to_list(self, cluster: str) -> bool:
        def ask() -> bool:
            ingest_lease.ask_to_list(self._redis, cluster)
            return True

        return bool(self._tried(ask))

    def is_alive(self, cluster: str) -> bool:
        return bool(self._tried(lambda: ingest_lease.is_alive(self._redis, cluster)))

    def _tried(self, call: Callable[[], _Result]) -> _Result | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            result = call()
        except ServiceError as error:
            self._outage.failed(error)
            self._resting_until = time.monotonic() + _REST
            return None
        self._outage.ended()
        return result
