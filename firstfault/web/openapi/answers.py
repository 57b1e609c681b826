"""Declares the answers that are put together as dictionaries. The report and the nodes are structs, and need no more.

The choices and the nested records are the program's own types. A test holds the rest against real answers.
"""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_type_hints

from msgspec import Struct, defstruct

from correlate import attempt, incident
from correlate.health.model import State
from correlate.status.model import Health
from firstfault.web.workloads.model import Source
from ingest.signals import Ref
from storage.history import grouping
from storage.outbox import delivery_log

if TYPE_CHECKING:
    Group = grouping.Group
else:
    Group = defstruct("Group", list(get_type_hints(grouping.Group).items()))


class Error(Struct):
    """Says what went wrong, in a sentence for a person."""

    error: str


class Impact(incident.Impact, frozen=True, kw_only=True):
    """Says what a fault has stopped. For a shared fault, the replicas may be those of a victim."""

    was_serving: bool


class Incident(Ref, frozen=True):
    """Describes one fault of the subject that `group`, `kind`, `namespace` and `name` give. Its text is untrusted."""

    id: str
    cluster: str
    pattern: str
    cause: str
    severity: incident.Severity
    fixer: incident.Fixer
    state: Literal["open", "resolved"]
    onset: datetime
    opened_at: datetime
    resolved_at: datetime | None
    resolution: incident.Resolution | None
    outcome: incident.Outcome
    run_seconds: int | None
    run_gpu_hours: float | None
    parent: str | None
    title: str
    summary: str
    explanation: str
    evidence: list[str]
    log: str
    commands: list[incident.Command]
    affected: list[Ref]
    gpu_hours: float
    impact: Impact


class Action(Struct):
    """Says who acted on an incident, and when."""

    by: str
    at: datetime
    note: str


class Snooze(Action):
    """Holds an incident's messages until a time."""

    until: datetime


class MarkedWrong(Action):
    """Says that someone holds this cause to be wrong."""

    cause: str


class Silence(Struct):
    """Holds the messages of the incidents that match."""

    id: str
    matchers: list[str]
    reason: str
    by: str
    at: datetime
    until: datetime


class StoredIncident(Incident, frozen=True):
    """Describes an incident with the actions that are in force on it."""

    nodes: list[str]
    images: list[str]
    acknowledged: Action | None
    snoozed: Snooze | None
    manually_resolved: Action | None
    marked_wrong: MarkedWrong | None
    silences: list[Silence]


class TimelineEntry(Struct):
    """Describes one update of an incident."""

    at: datetime
    kind: str
    note: str
    actor: str
    until: datetime | None


class Delivery(Struct):
    """Says where an incident was sent, or why not."""

    at: datetime
    destination: str
    outcome: delivery_log.Outcome
    detail: str
    until: datetime | None


class Attempt(Struct):
    """Describes one ended run of a pod, or without `pod`, of a whole job. `error` is a container's output."""

    run: Ref | None
    step: str | None
    rank: str | None
    pod: str | None
    container: str | None
    restart: int
    node: str | None
    start: datetime | None
    end: datetime
    gpus: float
    image: str | None
    revision: str | None
    outcome: attempt.Outcome
    cause: str | None
    exit_code: int | None
    error: str | None


class IncidentDetail(StoredIncident, frozen=True):
    """Describes an incident with its history. `absorbed` and `similar` hold ids."""

    timeline: list[TimelineEntry]
    deliveries: list[Delivery]
    attempts: list[Attempt]
    absorbed: list[str]
    recurrence: int
    similar: list[str]


class IncidentPage(Struct):
    """Holds some incidents. Give `next` as `after` for more. `total` is null if they are too many to count."""

    incidents: list[StoredIncident]
    next: str | None
    total: int | None


class FigurePage(IncidentPage):
    """Holds the incidents behind a figure of the report, and by id what each adds to it."""

    unit: Literal["gpu_hours", "seconds_to_acknowledge", "seconds_to_resolve"] | None
    amounts: dict[str, float]
    without_incident: float


class Groups(Struct):
    """Counts the incidents for each value of `by`."""

    by: str
    groups: list[Group]


class Pods(Struct):
    """Counts the pods that have not finished."""

    live: int
    ready: int
    restarts: int


class Requests(Struct):
    """Sums up what the unfinished pods ask for, in cores, bytes and GPUs."""

    cpu: float
    memory: int
    gpu: float


class Reason(Struct):
    """Says why a workload, or `count` of its parts, is not simply running."""

    state: State
    text: str
    since: datetime | None
    about: Ref
    count: int
    room: str | None
    next_run: datetime | None


class LargerFault(Ref, frozen=True):
    """Names the subject of a fault that explains a workload's."""

    cause: str
    title: str


class Workload(Ref, frozen=True):
    """Describes a top-level workload's health. `claimed` is what its own status says."""

    family: str | None
    health: Health
    reason: str
    since: datetime | None
    claimed: str | None
    claim_differs: bool
    created: datetime | None
    queue: str | None
    pods: Pods
    requests: Requests
    finished_runs: dict[str, int]
    why: list[Reason]
    incident: Incident | None
    part_of: LargerFault | None


class ListedWorkload(Workload, frozen=True):
    """Describes a workload in a list that may span clusters."""

    cluster: str


class Unreadable(Struct):
    """Names a kind that cannot be watched in a namespace, or with `*` in any."""

    group: str
    kind: str
    namespace: str
    cause: str
    detail: str


class Family(Struct):
    """Holds one page of a family's workloads, the worst first. The figures cover all that match."""

    name: str
    total: int
    healths: dict[Health, int]
    queued: int
    past: int
    pods: Pods
    requests: Requests
    unreadable: list[Unreadable]
    workloads: list[ListedWorkload]


class Cluster(Struct):
    """Says where a cluster's workloads were read. The database knows only those with an incident or an attempt."""

    name: str
    source: Source
    as_of: datetime


class WorkloadList(Struct):
    """Holds the ML workloads by family."""

    clusters: list[Cluster]
    families: list[Family]


class Branch(Ref, frozen=True):
    """Describes one object of an owner tree. `more_alike` siblings after it are left out."""

    state: str
    created: datetime | None
    failing: bool
    cause: str | None
    node: str | None
    node_state: str | None
    restarts: int | None
    more_alike: int
    children: list["Branch"]


class NamedPart(Ref, frozen=True):
    """Describes the part of a workload that was asked for."""

    why: list[Reason]


class PodDefault(Struct):
    """Says whether a PodDefault was applied to these pods, and why."""

    name: str
    applied: bool
    reason: str
    text: str
    pods: list[str]


class Change(Struct):
    """Describes an edit, and the first pod that had it."""

    at: datetime
    pod: str
    text: str


class WorkloadDetail(Struct):
    """Describes one workload. `incidents` holds the ids of its latest."""

    cluster: str
    source: Source
    as_of: datetime
    workload: Workload
    named: NamedPart | None
    tree: Branch
    pod_defaults: list[PodDefault]
    larger_fault: Incident | None
    unreadable: list[Unreadable]
    attempts: list[Attempt]
    changes: list[Change]
    incidents: list[str]
