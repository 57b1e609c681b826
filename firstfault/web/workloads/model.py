"""Defines what the workloads pages show."""

from typing import Literal, NamedTuple

from correlate.attempt import Attempt
from correlate.status.model import WorkloadHealth
from firstfault.commands.status.views import Detail
from ingest.signals import LostSight

Source = Literal["correlator", "database"]
"""The database knows only the workloads with an incident or an ended attempt."""


class ClusterWorkloads(NamedTuple):
    cluster: str
    source: Source
    as_of: float
    workloads: list[WorkloadHealth]
    unreadable: dict[str, list[LostSight]]
    """For each family that is watched, the kinds that cannot be read."""


class OneWorkload(NamedTuple):
    source: Source
    detail: Detail
    running: list[Attempt]
    """The pods that have not finished."""
