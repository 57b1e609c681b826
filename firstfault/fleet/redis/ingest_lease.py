"""What Redis knows of each cluster's watcher. Every call blocks, and may raise `ServiceError`."""

import uuid

from firstfault.fleet.redis.client import Redis

_ASKED_FOR = 3600
_HOLD = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class Lease:
    """The right to watch a cluster. Its renewal is the watcher's heartbeat."""

    def __init__(self, redis: Redis, cluster: str, seconds: float) -> None:
        self._redis, self._key = redis, redis.key("watcher", cluster)
        self._token, self._milliseconds = uuid.uuid4().hex, round(seconds * 1000)

    def hold(self) -> bool:
        """Takes or renews it, unless someone else has it."""
        with self._redis.using() as client:
            return bool(client.eval(_HOLD, 1, self._key, self._token, self._milliseconds))

    def release(self) -> None:
        with self._redis.using() as client:
            client.eval(_RELEASE, 1, self._key, self._token)


def is_alive(redis: Redis, cluster: str) -> bool:
    """Whether a watcher holds the lease. An emptied Redis says no until the next renewal, about a second later."""
    with redis.using() as client:
        return bool(client.exists(redis.key("watcher", cluster)))


def ask_to_list(redis: Redis, cluster: str) -> None:
    """Asks for a new session. The request is lost with Redis, so repeat it until one begins."""
    with redis.using() as client:
        client.set(redis.key("list", cluster), 1, ex=_ASKED_FOR)


def take_request(redis: Redis, cluster: str) -> bool:
    """Whether anyone has asked to list since the last call."""
    with redis.using() as client:
        return bool(client.delete(redis.key("list", cluster)))
