"""Defines the results of a health report. All of their text may quote the cluster, and is untrusted."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import astuple

from correlate.health.model import Reason
from correlate.incident import Incident
from ingest.signals import LostSight, Ref

Health = Literal["broken", "failed", "suspect", "unknown", "waiting", "no-fault-seen", "stopped", "finished"]
HEALTHS: tuple[Health, ...] = get_args(Health)
"""The worst first."""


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
    queue: str = ""
    """The Kueue or Volcano queue that it was submitted to."""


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
