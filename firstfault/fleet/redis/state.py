"""Keeps workers' snapshots in Redis, and passes their requests to `ingest`. An outage only makes calls do nothing."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from firstfault.errors import ServiceError
from firstfault.fleet.redis import ingest_lease
from firstfault.fleet.redis.client import Redis
from notify.log_throttle import Outage

log = logging.getLogger(__name__)

_SNAPSHOT_TTL = 86400
_BACK_OFF = 10
"""Seconds without a call after one has failed, since each may hold up every partition until it times out."""
_Result = TypeVar("_Result")


class RedisState:
    def __init__(self, redis: Redis) -> None:
        self._redis, self._outage, self._skip_until = redis, Outage(log, "Redis"), 0.0

    def snapshot(self, cluster: str) -> bytes | None:
        def get() -> object:
            with self._redis.using() as client:
                return client.get(self._redis.key("snapshot", cluster))

        return packed if isinstance(packed := self._try(get), bytes) else None

    def save_snapshot(self, cluster: str, dump: Callable[[], bytes]) -> bool:
        def put() -> object:
            packed = dump()
            with self._redis.using() as client:
                return client.set(self._redis.key("snapshot", cluster), packed, ex=_SNAPSHOT_TTL)

        return bool(self._try(put))

    def ask_to_list(self, cluster: str) -> bool:
        return bool(self._try(lambda: ingest_lease.ask_to_list(self._redis, cluster)))

    def is_alive(self, cluster: str) -> bool:
        return bool(self._try(lambda: ingest_lease.is_alive(self._redis, cluster)))

    def _try(self, call: Callable[[], _Result]) -> _Result | None:
        if time.monotonic() < self._skip_until:
            return None
        try:
            result = call()
        except ServiceError as error:
            self._outage.failed(error)
            self._skip_until = time.monotonic() + _BACK_OFF
            return None
        self._outage.ended()
        return result
