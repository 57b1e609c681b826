"""Defines the signals that every source produces and the correlator consumes, and exports the objects in them.

Times are seconds since the epoch. A signal's `at` is when it was received and never decreases within a stream; any
other time comes from the cluster, gives an age, and never advances the clock. Text is already redacted and bounded.

The structs are immutable and hold no cycles, so they opt out of garbage collection. Pods of one template share one
`PodSpec`, and their label dictionaries may be shared too: treat every dictionary as read-only.

Tags and field names are stored in recordings and in Kafka, so they never change. An older release skips a signal whose
tag it does not know, so a new type may only add evidence: it must not replace `Seen`, `Gone` or `LostSight`.
"""

from typing import Literal

from msgspec import Struct

from ingest.signals.common import ANY as ANY
from ingest.signals.common import Address as Address
from ingest.signals.common import Condition as Condition
from ingest.signals.common import Ref as Ref
from ingest.signals.common import Requirement as Requirement
from ingest.signals.common import Scope as Scope
from ingest.signals.objects import Accessory as Accessory
from ingest.signals.objects import Autoscaler as Autoscaler
from ingest.signals.objects import Backend as Backend
from ingest.signals.objects import Claim as Claim
from ingest.signals.objects import Devices as Devices
from ingest.signals.objects import Ingress as Ingress
from ingest.signals.objects import Node as Node
from ingest.signals.objects import Object as Object
from ingest.signals.objects import PodDefault as PodDefault
from ingest.signals.objects import Service as Service
from ingest.signals.objects import ServicePort as ServicePort
from ingest.signals.objects import State as State
from ingest.signals.objects import Taint as Taint
from ingest.signals.objects import Tenant as Tenant
from ingest.signals.objects import WorkflowStep as WorkflowStep
from ingest.signals.objects import Workload as Workload
from ingest.signals.pods import KATIB_COLLECTOR as KATIB_COLLECTOR
from ingest.signals.pods import RESTARTING_ALL as RESTARTING_ALL
from ingest.signals.pods import Container as Container
from ingest.signals.pods import ContainerPort as ContainerPort
from ingest.signals.pods import ContainerSpec as ContainerSpec
from ingest.signals.pods import Exit as Exit
from ingest.signals.pods import FirstError as FirstError
from ingest.signals.pods import Pod as Pod
from ingest.signals.pods import PodSpec as PodSpec
from ingest.signals.pods import RestartRule as RestartRule
from ingest.signals.pods import Toleration as Toleration

WINDOW = 120
"""The seconds of samples that a report from metrics covers. They hold two at Prometheus' default interval."""
SECOND_LOOK = 10.0
"""The most seconds that a snapshot waits, to see whether a run that seems silent prints another line."""

AnyObject = Pod | Node | Claim | Devices | Workload | Tenant | Service | Ingress | Autoscaler | PodDefault


class _Signal(Struct, frozen=True, gc=False):
    at: float


class Seen(_Signal, frozen=True, gc=False, tag="Seen"):
    """Reports an object's current state."""

    obj: AnyObject


class Gone(_Signal, frozen=True, gc=False, tag="Gone"):
    """Reports a deletion. With a `uid`, a newer object of the same name is left alone."""

    ref: Ref
    uid: str = ""


class Link(_Signal, frozen=True, gc=False, tag="Link"):
    """Names the owner of an object that was not seen, as inferred from a paste's Events or generated names."""

    child: Ref
    owner: Ref


class Event(_Signal, frozen=True, gc=False, tag="Event"):
    """Reports a Kubernetes Event that was added or updated. An Event's expiry is not reported."""

    about: Ref
    uid: str
    """The uid of the object in `about`. Unreliable for nodes, and sometimes empty."""
    reason: str
    message: str
    warning: bool = True
    container: str = ""
    count: int = 1
    first: float | None = None
    last: float | None = None


class LogTail(_Signal, frozen=True, gc=False, tag="LogTail"):
    """Carries the last lines of a container's failed run. Empty text means that the log is empty."""

    pod: Ref
    uid: str
    container: str
    text: str
    finished: float | None = None
    """The `Exit.finished` of the run that wrote the log, where known."""
    first_error: FirstError | None = None
    """Found in far more of the log than `text` keeps."""
    is_searched: bool = False
    """False from a release that did not look for the first error."""
    last_words: str = ""
    """A message near the end that may be why the run failed, where the log has no error of the program's own."""


class Progress(_Signal, frozen=True, gc=False, omit_defaults=True, tag="Progress"):
    """Says when a running job last showed progress, and how often it did before. Times are by the poller's clock."""

    run: Ref
    """The owner of the pods that work together, such as a PyTorchJob or a Trial, or else the one pod."""
    pod: Ref
    """The pod that printed last."""
    uid: str
    container: str
    last_output: float
    silent_until: float
    """Up to when none of the run's pods has printed again. It is early, or 0, while only one of them is read."""
    valid_until: float
    """From then on the run's progress is unknown."""
    watched: float = 0
    """For how many seconds the poller has itself seen no new output."""
    usual_gap: float = 0
    longest_gap: float | None = None
    """None while the run has shown no rhythm."""
    last_step: float = 0
    """The last output that was like earlier ones, and no error."""
    may_pause: bool = False
    """Its last output begins or ends a phase of the work, or too little of its past is known."""
    likely_pause: float = 0
    """For how long it may evaluate or save, where its last step has a round number."""
    line: str = ""
    source: Literal["log", "status"] = "log"
    percent: int | None = None
    """How far the run says that it is."""
    stepped_for: float = 0
    """The seconds from the first step that was read to the last."""

    @property
    def time_to_confirm(self) -> float:
        """Returns how long to watch before a silence is believed. On a node with a slow clock, all lines look old."""
        return 1.5 * self.usual_gap


class Gpu(Struct, frozen=True, gc=False, omit_defaults=True):
    index: str
    """Its number on its node, such as `3`, or `3/1` for a MIG slice."""
    state: Literal["working", "spinning", "idle", "empty", "unclear"]
    """A GPU spins in a kernel that only waits. An empty one is idle, and has nothing in its memory."""
    power: float | None = None
    """The share of its usual power that it draws while it spins."""

    @property
    def is_idle(self) -> bool:
        return self.state in ("idle", "empty")


class GpuUse(_Signal, frozen=True, gc=False, omit_defaults=True, tag="GpuUse"):
    """Says what a pod's GPUs did in the last `WINDOW`. `cores` and `transfers` are set only if none works."""

    pod: Ref
    valid_until: float = 0
    """From then on their use is unknown. A report that has already expired withdraws the last one."""
    gpus: tuple[Gpu, ...] = ()
    cores: float = 0
    transfers: bool | None = None
    """Whether it moves much data to or from a disk or the network, if that is measured."""
    idle_since: float | None = None
    """All its GPUs but `used` have been idle since then at the latest."""
    used: int = 0
    worked_at: float | None = None

    @property
    def works(self) -> bool:
        return any(gpu.state == "working" for gpu in self.gpus)


class Requests(_Signal, frozen=True, gc=False, omit_defaults=True, tag="Requests"):
    """Says how a model server's pod has dealt with its requests in the last minutes. It expires as `GpuUse` does."""

    pod: Ref
    valid_until: float = 0
    state: Literal["serving", "failing", "stalled", "unclear"] = "unclear"
    """It is `unclear` with no traffic, and with errors that are too few or too new."""
    failed_percent: int = 0
    held: int = 0
    """The requests that a stalled engine holds."""


class MetricsStatus(_Signal, frozen=True, gc=False, tag="MetricsStatus"):
    """Says that there is a Prometheus, and whether it answers. If it does, a pod with no `GpuUse` has no series."""

    is_up: bool


class Unreadable(_Signal, frozen=True, gc=False, tag="Unreadable"):
    """Replaces an object's state that a worker or a replay could not decode, until the object is next seen.

    Without a `ref`, any object's state or deletion may have been lost, and only a new session makes up for that.
    """

    ref: Ref | None = None


class Listed(_Signal, frozen=True, gc=False, tag="Listed"):
    """Says that every object in the scope has been reported, and that changes follow. Ends a `LostSight`."""

    scope: Scope
    unreadable: tuple[Ref, ...] = ()
    """Objects that exist too, but could not be decoded. The signal is repeated when there are more."""


class LostSight(_Signal, frozen=True, gc=False, tag="LostSight"):
    """Says that the scope cannot be watched, so its objects may be out of date until its next `Listed`."""

    scope: Scope
    cause: Literal["api-unreachable", "access-denied"]
    detail: str = ""


class Tick(_Signal, frozen=True, gc=False, tag="Tick"):
    """Says that everything up to `at` has been reported, except in scopes that are lost.

    The correlator judges only on a tick. So a source sends none during a listing, or while it is behind.
    """


Signal = (
    Seen
    | Gone
    | Link
    | Event
    | LogTail
    | Progress
    | GpuUse
    | Requests
    | MetricsStatus
    | Unreadable
    | Listed
    | LostSight
    | Tick
)


def ref_of(signal: Signal) -> Ref | None:
    """Returns the object that a signal is about, if there is one."""
    match signal:
        case Seen():
            return signal.obj.ref
        case Gone(ref=ref) | Event(about=ref) | Link(child=ref) | LogTail(pod=ref) | Progress(run=ref):
            return ref
        case GpuUse(pod=ref) | Requests(pod=ref):
            return ref
    return None


def namespace_shown(signal: Signal) -> str:
    """Returns the namespace of the object that a signal is about, or "" if there is none."""
    return ref.namespace if (ref := ref_of(signal)) else ""
