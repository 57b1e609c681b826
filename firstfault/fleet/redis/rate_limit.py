"""Shares the rate limits among all replicas of `serve`. Without Redis, each replica keeps to them by itself."""

import hashlib
import logging
import math

from firstfault.errors import ServiceError
from firstfault.fleet.redis.client import Redis
from notify.clock import Clock
from notify.delivery.rate_limit import Gate, RateLimiter
from notify.log_throttle import ThrottledLog

log = logging.getLogger(__name__)

_RETRY = 10
# A gate is a key that lives for as long as it is closed. ARGV has a mode, and then each gate's milliseconds.
_CLOSE = """
local left, closed = {}, false
for n, key in ipairs(KEYS) do
  left[n] = math.max(redis.call('PTTL', key), 0)
  closed = closed or left[n] > 0
end
if not (closed and ARGV[1] == 'if open') then
  for n, key in ipairs(KEYS) do
    if tonumber(ARGV[n + 1]) > left[n] then redis.call('SET', key, '', 'PX', ARGV[n + 1]) end
  end
end
return left
"""


class SharedRateLimiter(RateLimiter):
    def __init__(self, redis: Redis, service: str, clock: Clock) -> None:
        super().__init__(clock)
        self._redis = redis
        self._service = service
        self._throttled_log = ThrottledLog(log, clock)
        self._down_until = -math.inf

    def _close_elsewhere(self, gates: dict[Gate, float], *, if_open: bool) -> dict[Gate, float]:
        if self._clock.elapsed() < self._down_until or not any(gates.values()):
            return {}
        # A target's name can be someone's address.
        names = [hashlib.sha256(repr(gate).encode()).hexdigest()[:16] for gate in gates]
        keys = [self._redis.key("pace", self._service, name) for name in names]
        lengths = [math.ceil(seconds * 1000) for seconds in gates.values()]
        try:
            with self._redis.using() as client:
                left = client.eval(_CLOSE, len(keys), *keys, "if open" if if_open else "anyway", *lengths)
        except ServiceError as error:
            self._throttled_log.log(logging.WARNING, f"{error} Meanwhile each replica paces its own messages.")
            self._down_until = self._clock.elapsed() + _RETRY
            return {}
        return {gate: milliseconds / 1000 for gate, milliseconds in zip(gates, left, strict=True) if milliseconds}
