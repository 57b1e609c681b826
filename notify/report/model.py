"""Defines a report's figures, which are also its JSON form. docs/history.md explains them. Names are untrusted."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from notify.report.period import Period


class Scope(Struct, frozen=True, kw_only=True):
    cluster: str | None = None
    namespace: str | None = None
    """A glob. Both can be several, with commas."""
    within: tuple[str, ...] | None = None
    """Globs for the namespaces that the reader may see."""
    routed: bool = False
    """It lacks incidents that are not routed to the reader."""

    def has(self, cluster: str, namespace: str) -> bool:
        return self.has_cluster(cluster) and self._is_asked(namespace) and self.may_see(namespace)

    def has_cluster(self, cluster: str) -> bool:
        return self.cluster in (None, cluster) or cluster in (self.cluster or "").split(",")

    def _is_asked(self, namespace: str) -> bool:
        return _matches(namespace, (self.namespace or "*").lower().split(","))

    def may_see(self, namespace: str) -> bool:
        return self.within is None or _matches(namespace, self.within)


def _matches(namespace: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(namespace, glob.replace("[", "[[]")) for glob in globs)


class Durations(Struct, frozen=True):
    count: int
    median_seconds: float | None
    p90_seconds: float | None


class Totals(Struct, frozen=True, kw_only=True):
    incidents: int
    critical: int
    platform: int
    owner: int
    absorbed: int
    gpu_hours: float
    acknowledge: Durations
    resolve: Durations
    closed_unfixed: int
    night_pages: int
    still_open: int
    events: int
    warning_events: int
    messages: int
    watched_seconds: float
    blind_seconds: float


class Day(Struct, frozen=True):
    start: float
    platform: int
    owner: int
    previous: int | None
    """None where nothing was watched."""
    watched: bool


class Share(Struct, frozen=True):
    """Holds the figures of one cause, namespace or family."""

    name: str
    incidents: int
    previous: int | None
    gpu_hours: float


class Offender(Struct, frozen=True):
    cluster: str
    subject: str
    incidents: int
    cause: str
    gpu_hours: float
    incident: str


class Node(Struct, frozen=True):
    cluster: str
    name: str
    incidents: int
    platform: int
    cause: str
    incident: str


class Open(Struct, frozen=True):
    incident: str
    cluster: str
    subject: str
    cause: str
    severity: str
    fixer: str
    opened_at: float
    acknowledged: bool


class Blind(Struct, frozen=True):
    cluster: str
    start: float
    end: float
    reason: str


class Fix(Struct, frozen=True, kw_only=True):
    kind: str
    """`workload`, `node`, `image` or `namespace`."""
    cluster: str
    action: str
    advice: str
    cause: str
    fixer: str
    incidents: int
    gpu_hours: float
    incident: str


class Report(Struct, frozen=True, kw_only=True):
    period: Period
    scope: Scope
    clusters: list[str]
    generated_at: float
    night: str
    has_data: bool
    """False if nothing was watched or recorded. The totals then mean nothing."""
    totals: Totals
    previous: Totals | None
    """None if nothing was watched then."""
    larger_faults: int = 0
    """Opened outside the scope, such as on a node, with victims inside it. They are in no other figure."""
    fixes: list[Fix]
    days: list[Day]
    causes: list[Share]
    namespaces: list[Share]
    families: list[Share]
    offenders: list[Offender]
    nodes: list[Node]
    open: list[Open]
    blind: list[Blind]
