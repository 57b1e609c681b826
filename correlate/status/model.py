"""Defines the results of a health report. All of their text may quote the cluster, and is untrusted."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import astuple

from correlate.incident import Incident
from ingest.signals import LostSight, Ref

Health = Literal["broken", "failed", "suspect", "unknown", "waiting", "no-fault-seen", "stopped", "finished"]
HEALTHS: tuple[Health, ...] = get_args(Health)
"""The worst first."""

State = Literal[
    "erroring",
    "queued",
    "suspended",
    "gated",
    "volume",
    "scale-up",
    "node",
    "controller",
    "pulling",
    "init",
    "starting",
    "parallelism",
    "finishing",
    "terminating",
    "recovering",
    "stopped",
    "scaled-to-zero",
    "idle",
    "finished",
    "failed",
    "unseen",
]
STATES: tuple[State, ...] = get_args(State)
"""The most telling first."""


class Reason(Struct, frozen=True):
    """Says why a workload, or a part of it, is not simply running."""

    state: State
    about: Ref
    text: str
    since: float | None = None
    count: int = 1
    """How many objects of that kind are in this state. `about` has been in it the longest."""
    capacity: str = ""
    """For a pod with no node, its request beside what the nodes have."""
    next_run: float | None = None
    """For an idle schedule, when it is due."""


class Usage(Struct, frozen=True):
    """Sums up the pods that have not finished, whether or not they have a node."""

    pods: int = 0
    ready: int = 0
    restarts: int = 0
    cpu: float = 0
    memory: float = 0
    gpus: float = 0


def total(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*map(astuple, usages), strict=True)))


class WorkloadHealth(Struct, frozen=True, kw_only=True):
    """Describes the health of one top-level workload."""

    ref: Ref
    family: str
    health: Health
    claimed: str
    status_disagrees: bool
    """Its own status is better than its health."""
    created: float | None
    usage: Usage
    runs: dict[str, int]
    """How many of the runs directly below it have `succeeded`, `failed` or been `stopped`."""
    reasons: tuple[Reason, ...]
    incident: Incident | None
    """Its own fault."""
    part_of: Incident | None
    """The larger fault of which it is a victim."""
    is_past: bool
    """It is over, holds nothing, and did not fail lately."""


class Family(Struct, frozen=True):
    name: str
    workloads: tuple[WorkloadHealth, ...]
    """The worst first."""
    unreadable: tuple[LostSight, ...]


class Branch(Struct, frozen=True):
    """Describes one object of an owner tree."""

    ref: Ref
    state: str
    created: float | None = None
    failing: bool = False
    cause: str = ""
    node: str = ""
    node_state: str = ""
    restarts: int | None = None
    children: tuple["Branch", ...] = ()
    more: int = 0
    """How many alike siblings after it are left out."""
