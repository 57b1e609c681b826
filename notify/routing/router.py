"""Copies one cluster's unrouted outbox rows to their targets, and keeps the times of snoozes and escalations."""

import logging

from notify.errors import NotifyError
from notify.routing.holds import Quiet
from notify.routing.review import Review
from notify.routing.settings import Policy
from notify.routing.targets import SHADOW, Targets
from storage.desk import DatabaseFailure, Unroutable
from storage.store import Store

log = logging.getLogger(__name__)

_AT_ONCE = 100
"""Incidents in one transaction, for which the correlator and people's clicks have to wait."""
_SET_ASIDE = 300


class Router:
    def __init__(self, store: Store, cluster: str, policy: Policy, targets: Targets) -> None:
        self._silences = store.silences
        self._intray = store.intray(cluster)
        self._policy = policy
        self._targets = targets
        self._quiet: Quiet | None = None
        self._set_aside: dict[str, float] = {}
        if targets.shadow and any(not key.startswith((SHADOW, "terminal")) for key in self._intray.placed_at()):
            raise NotifyError(
                f"{store.name} has open incidents that were really announced, and a shadow run would use up their "
                "news and escalations. Give it a database of its own with --db."
            )

    def route(self, now: float) -> None:
        """Returns when nothing is left to route."""
        quiet = Quiet() if self._policy.recording else Quiet.at(now, self._policy, self._silences.active(now))
        if quiet != self._quiet and not self._policy.recording:
            self._review_all(now, starting=self._quiet is None)
        self._quiet = quiet
        self._set_aside = {id: until for id, until in self._set_aside.items() if until > now}
        while self._intray.needs_routing(now):
            try:
                if not self._route_some(quiet, now):
                    return
            except Unroutable as error:
                log.error("Incident %s cannot be routed. %s", error.id, error, exc_info=error.__cause__)
                self._set_aside[error.id] = now + _SET_ASIDE

    def _review_all(self, now: float, *, starting: bool) -> None:
        """The last run may have had other settings: people try the terminal before Slack."""
        unknown = [key for key in self._intray.targets() if self._targets.get(key) is None] if starting else []
        with self._intray.desk() as desk:
            # A shadow run leaves alone what is waiting for the real targets.
            for key in (key for key in unknown if key.startswith(SHADOW) or not self._targets.shadow):
                desk.retire(key, reroute=not key.startswith(SHADOW), now=now)
            if starting:
                desk.review_unclosed(now)
            desk.review_open(now)

    def _route_some(self, quiet: Quiet, now: float) -> bool:
        with self._intray.desk() as desk:
            cases = desk.take(now, _AT_ONCE, in_order=not self._targets.default.has_digests, skipping=self._set_aside)
            for case in cases:
                try:
                    Review(desk, case, self._policy, self._targets, now).run(quiet)
                except Exception as error:
                    if isinstance(error, DatabaseFailure):
                        raise
                    # A bug costs one message, not all of them.
                    raise Unroutable(case.incident.id, f"Internal error: {type(error).__name__}.") from error
            return bool(cases)
