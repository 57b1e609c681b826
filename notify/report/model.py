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
    absorbed_later: int
    """Those of `incidents` that were absorbed after the period, and that the history therefore no longer lists."""
    gpu_hours: float
    """The sum of the next three."""
    failed_gpu_hours: float
    held_gpu_hours: float
    idle_gpu_hours: float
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
    onset: float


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


class LeftOut(Struct, frozen=True):
    cluster: str
    seconds: float
    """Of each period."""


class Mover(Struct, frozen=True):
    cause: str
    incidents: int
    previous: int


class Trend(Struct, frozen=True, kw_only=True):
    """Holds the figures of the hours in which a cluster was watched in both periods."""

    compared_seconds: float
    """For the best watched cluster."""
    left_out: list[LeftOut]
    incidents: int
    previous_incidents: int
    gpu_hours: float
    previous_gpu_hours: float
    mover: Mover | None
    """The cause that has changed most in the direction of the whole."""


class Reconciliation(Struct, frozen=True):
    """Leads from the history's GPU-hours to the report's: the first, less the second, plus the other two."""

    history: float
    """All that the incidents which were opened in the period have cost."""
    outside: float
    """Their hours in other periods or namespaces."""
    other_incidents: float
    no_incident: float


class Team(Struct, frozen=True):
    """Holds the GPU time of a namespace's jobs whose pods ended in the period."""

    name: str
    gpu_hours: float
    succeeded_gpu_hours: float
    failed_gpu_hours: float
    stopped_gpu_hours: float
    success_share: float


class UnreliableNode(Struct, frozen=True):
    cluster: str
    name: str
    failed_pods: int
    gpu_hours: float
    """Lost on it in the period."""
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
    """Opened outside the scope, such as on a node, with victims inside it. Only their cost to it counts."""
    trend: Trend | None
    reconciliation: Reconciliation
    fixes: list[Fix]
    days: list[Day]
    causes: list[Share]
    namespaces: list[Share]
    families: list[Share]
    teams: list[Team]
    offenders: list[Offender]
    more_offenders: int
    nodes: list[Node]
    more_nodes: int
    unreliable: list[UnreliableNode]
    open: list[Open]
    blind: list[Blind]
