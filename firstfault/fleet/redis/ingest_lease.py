"""Elects each cluster's `ingest`, and passes it requests to list again. Calls block, and may raise `ServiceError`."""

import uuid

from firstfault.fleet.redis.client import Redis

_REQUEST_TTL = 3600
_HOLD = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class Lease:
    """Gives one process the right to watch a cluster. Its renewal shows that the process is alive."""

    def __init__(self, redis: Redis, cluster: str, seconds: float) -> None:
        self._redis, self._key = redis, redis.key("watcher", cluster)
        self._token, self._milliseconds = uuid.uuid4().hex, round(seconds * 1000)

    def hold(self) -> bool:
        """Takes or renews the lease. Returns False if another process has it."""
        with self._redis.using() as client:
            return bool(client.eval(_HOLD, 1, self._key, self._token, self._milliseconds))

    def release(self) -> None:
        with self._redis.using() as client:
            client.eval(_RELEASE, 1, self._key, self._token)


def is_alive(redis: Redis, cluster: str) -> bool:
    """Returns whether a watcher holds the lease. An emptied Redis says no for about a second, until a renewal."""
    with redis.using() as client:
        return bool(client.exists(redis.key("watcher", cluster)))


def ask_to_list(redis: Redis, cluster: str) -> bool:
    """Asks for a new session. The request is lost with Redis, so repeat it until one begins."""
    with redis.using() as client:
        return bool(client.set(redis.key("list", cluster), 1, ex=_REQUEST_TTL))


def take_request(redis: Redis, cluster: str) -> bool:
    """Returns whether a worker has asked for a new listing since the last call."""
    with redis.using() as client:
        return bool(client.delete(redis.key("list", cluster)))
