"""Defines the signals that every source produces and the correlator consumes.

Times are seconds since the epoch. A signal's `at` is when it was received and never decreases within a stream; any
other time comes from the cluster, gives an age, and never advances the clock. Text is already redacted and bounded.

The structs are immutable and hold no cycles, so they opt out of garbage collection. Pods of one template share one
`PodSpec`, and their label dictionaries may be shared too: treat every dictionary as read-only.

Tags and field names are stored in recordings and in Kafka, so they never change. An older release skips a signal whose
tag it does not know, so a new type may only add evidence: it must not replace `Seen`, `Gone` or `LostSight`.
"""

from typing import Literal

from msgspec import Struct

ANY = "*"
KATIB_COLLECTOR = "metrics-logger-and-collector"
"""Katib sends a Trial's output to a file, and the sidecar of this name prints it."""
RESTARTING_ALL = "RestartingAllContainers"
"""The reason of a wait, and of an exit with 137 and no times, while a restart rule restarts a whole pod in place."""
WINDOW = 120
"""The seconds of samples that a report from metrics covers. They hold two at Prometheus' default interval."""
SECOND_LOOK = 10.0
"""The most seconds that a snapshot waits, to see whether a run that seems silent prints another line."""


class Ref(Struct, frozen=True, gc=False, order=True, cache_hash=True):
    """Names an object. The core group and a cluster-scoped object's namespace are empty."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Scope(Struct, frozen=True, gc=False, order=True):
    """Names one kind in one namespace. `ANY` stands for every namespace, or as group and kind, for every kind."""

    group: str
    kind: str
    namespace: str = ANY


class Condition(Struct, frozen=True, gc=False):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    since: float | None = None


class Taint(Struct, frozen=True, gc=False):
    key: str = ""
    value: str = ""
    effect: str = ""


class Toleration(Struct, frozen=True, gc=False):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class Requirement(Struct, frozen=True, gc=False):
    """Tests a label, or a node's name where `key` is `metadata.name`."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def allows(self, value: str | None) -> bool:
        if self.operator in ("Gt", "Lt"):
            try:
                difference = int(value or "") - int(self.values[0])
            except (ValueError, IndexError):
                return False
            return difference > 0 if self.operator == "Gt" else difference < 0
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        return (value is not None) == (self.operator == "Exists")


class Address(Struct, frozen=True, gc=False, omit_defaults=True):
    """Holds the contacts that one object's annotations name. A field that is not set is empty, or None."""

    channel: str = ""
    owner: str = ""
    opt_out: bool | None = None
    profile_owner: str = ""


class RestartRule(Struct, frozen=True, gc=False):
    """Says what the kubelet does when a container ends with certain codes, whatever its restart policy."""

    action: str
    """`Restart`, or `RestartAllContainers`."""
    operator: str = "In"
    codes: tuple[int, ...] = ()

    def matches(self, code: int) -> bool:
        return (code in self.codes) == (self.operator == "In")


class ContainerSpec(Struct, frozen=True, gc=False):
    name: str
    image: str = ""
    init: bool = False
    sidecar: bool = False
    """An init container that keeps running."""
    memory_limit: float | None = None
    readiness_delay: float = 0
    has_startup_probe: bool = False
    command: str = ""
    """A digest of the command and its arguments, which may hold secrets."""
    restart_policy: str = ""
    """Its own, which overrides the pod's."""
    restart_rules: tuple[RestartRule, ...] = ()
    """The first that matches an exit code overrides both policies."""
    has_devices: bool = False
    """It asks for an extended resource, such as a GPU."""


class ContainerPort(Struct, frozen=True, gc=False):
    name: str
    number: int


class PodSpec(Struct, frozen=True, gc=False):
    containers: tuple[ContainerSpec, ...] = ()
    restart_policy: str = "Always"
    """Empty where a paste does not show it."""
    requests: dict[str, float] = {}
    """What the scheduler reserves for the whole pod, in cores, bytes or pieces."""
    node_selector: dict[str, str] = {}
    node_affinity: tuple[tuple[Requirement, ...], ...] = ()
    """Required terms: a node must meet every requirement of any one."""
    tolerations: tuple[Toleration, ...] = ()
    claims: tuple[str, ...] = ()
    runtime_class: str = ""
    gates: tuple[str, ...] = ()
    fingerprint: str = ""
    """Changes with the images, commands or resources."""
    address: Address | None = None
    """From the pod's annotations. Kept in the spec so that sibling pods share one copy."""
    memory_limit: float | None = None
    """The limit that all its containers share."""
    volume_images: tuple[str, ...] = ()
    """The images that it mounts as volumes."""
    device_requests: tuple[str, ...] = ()
    """The ResourceClaims and ResourceClaimTemplates through which it asks for devices."""
    ports: tuple[ContainerPort, ...] = ()
    pod_defaults: tuple[tuple[str, str], ...] = ()
    """The name and resourceVersion of each PodDefault that was applied, from the pod's annotations."""
    skips_pod_defaults: bool = False


class FirstError(Struct, frozen=True, gc=False, omit_defaults=True):
    """Describes the error in a log that the log's other errors follow from. All its text is the container's own."""

    message: str
    """The error as printed, with its type, and with the following lines where they give the reason."""
    type: str = ""
    """The exception's class, such as `KeyError`."""
    role: Literal["root", "peer", "wrapper"] = "root"
    """`peer` if the program only lost another process, and `wrapper` if a launcher only says that something failed."""
    is_fatal: bool = True
    """False for a line that was only logged as an error, with no sign that it ended the program."""
    stream: str = ""
    """Who printed it, such as `rank 3`, where the log has several writers."""
    time: float | None = None
    """When it was printed. A time without a zone is taken as UTC."""
    frame: str = ""
    """The last frame in the user's own code, such as `/app/train.py:42 in forward`."""
    signal: int = 0
    """The signal that killed the process, as its launcher, shell or runtime reported it."""
    excerpt: str = ""
    """A few lines around it, with the exceptions that it was chained to."""


class Exit(Struct, frozen=True, gc=False):
    """Describes how one run of a container ended."""

    code: int
    """-1 where a paste shows a failure and no code."""
    reason: str = ""
    message: str = ""
    started: float | None = None
    finished: float | None = None
    first_error: FirstError | None = None
    """Found in `message`, which may be the end of the log."""

    @property
    def is_placeholder(self) -> bool:
        """Says whether the kubelet wrote this over the real exit, on restarting all of the pod's containers."""
        return self.reason == RESTARTING_ALL


class Container(Struct, frozen=True, gc=False):
    name: str
    state: Literal["waiting", "running", "terminated"]
    init: bool = False
    ready: bool = False
    started: bool | None = None
    """Whether the startup probe has passed."""
    restarts: int = 0
    reason: str = ""
    """Why the container waits."""
    message: str = ""
    running_since: float | None = None
    exit: Exit | None = None
    """How the latest finished run ended: this one when terminated, otherwise the one before."""
    memory_limit: float | None = None
    """The limit in force, where the kubelet reports it. It differs from the spec's until a resize is applied."""


class Object(Struct, frozen=True, gc=False, kw_only=True, omit_defaults=True):
    ref: Ref
    uid: str = ""
    created: float | None = None
    deleting: float | None = None
    """The deletion timestamp: when the grace period ends."""
    owner: Ref | None = None
    labels: dict[str, str] = {}
    finalizers: tuple[str, ...] = ()


class Pod(Object, frozen=True, gc=False, kw_only=True, tag="Pod"):
    spec: PodSpec
    node: str = ""
    nominated_node: str = ""
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    ready: bool = False
    conditions: tuple[Condition, ...] = ()
    """Only those that show a problem: PodScheduled and Ready when not true, DisruptionTarget when true."""
    containers: tuple[Container, ...] = ()
    """Init containers first."""
    step: str = ""
    """The step of an Argo Workflow that it runs. The retries of a step share it."""
    resize: Condition | None = None
    """Why a resize in place has not been applied: its reason is `Infeasible`, `Deferred` or `Error`."""
    device_claims: tuple[str, ...] = ()
    """The names of its ResourceClaims, including those made for it."""
    claimed_gpus: float = 0
    """Its share of the GPUs that those claims hold or held. The correlator fills it in."""

    @property
    def address(self) -> Address | None:
        return self.spec.address


class Node(Object, frozen=True, gc=False, kw_only=True, tag="Node"):
    cordoned: bool = False
    cordoned_since: float | None = None
    taints: tuple[Taint, ...] = ()
    allocatable: dict[str, float] = {}
    devices: dict[str, float] = {}
    """The capacity in extended resources, such as GPUs, of which some may be out of use."""
    conditions: tuple[Condition, ...] = ()
    """Only those that show a problem: a type that ends in Ready when not true, any other when true."""
    address: Address | None = None
    boot_id: str = ""
    """Changes when the machine reboots."""


class Claim(Object, frozen=True, gc=False, kw_only=True, tag="Claim"):
    phase: str = "Pending"
    storage_class: str = ""
    address: Address | None = None


class Devices(Object, frozen=True, gc=False, kw_only=True, tag="Devices"):
    """Describes a ResourceClaim or a ResourceSlice, by which Dynamic Resource Allocation claims and offers devices."""

    gpus: float = 0
    """The whole GPUs that a slice offers, or that a claim holds or else asks for."""
    node: str = ""
    """Where a slice's devices are."""
    classes: tuple[str, ...] = ()
    """The device classes that a claim asks for."""
    is_allocated: bool = False
    users: tuple[str, ...] = ()
    """The pods that share a claim."""
    address: Address | None = None


class WorkflowStep(Struct, frozen=True, gc=False):
    """Describes a workflow's step that has failed for good, or that waits."""

    name: str
    message: str
    failed: bool = True
    since: float | None = None
    """When the step began to wait."""


State = Literal["new", "active", "suspended", "succeeded", "failed"]


class Workload(Object, frozen=True, gc=False, kw_only=True, tag="Workload"):
    """Describes an object of any other kind, read as its entry in `ingest.kinds` says."""

    state: State = "active"
    """`new` until the controller reports work begun, for the kinds that report it. A deliberate stop is `suspended`."""
    reason: str = ""
    message: str = ""
    ended: float | None = None
    counts: dict[str, int] = {}
    """Those that its kind's entry names, such as `desired`, `current`, `ready`, `succeeded`, `failed` and `total`."""
    refusal: Condition | None = None
    """The ReplicaFailure condition, while true."""
    ready: bool | None = None
    """The Ready condition, if that is true or false."""
    selector: dict[str, str] = {}
    revision: str = ""
    """A ReplicaSet's number in its Deployment's rollout history."""
    problems: tuple[Condition, ...] = ()
    """The conditions that its kind's entry, or for a server or an unlisted kind Kubernetes' conventions, call bad."""
    steps: tuple[WorkflowStep, ...] = ()
    parameters: dict[str, str] = {}
    """A Trial's hyperparameters."""
    collector: str = ""
    """The kind of a Trial's metrics collector, such as `StdOut`."""
    keeps_job: bool = False
    """A Trial's job and pods are kept after it has ended."""
    runtime: Ref | None = None
    """The template from which a TrainJob's pods are made."""
    generation: int = 0
    started: float | None = None
    expected_duration: float | None = None
    next_run: float | None = None
    """When a schedule's next run is due, where that is certain."""
    period: float = 0
    """The longest time between two of a schedule's runs."""
    address: Address | None = None
    claimed: str = ""
    """The status in the controller's own word, such as `Running`. Shown to the user, and never judged."""
    hold: Condition | None = None
    """The condition that explains a suspension, or why the workload is Pending."""
    version: str = ""
    """Its API version, such as `v2beta1`, where that decides which operator drives it."""
    """The condition that explains a suspension, a pause or a stop, or why the workload is Pending."""
    is_behind: bool = False
    """Its status is about an earlier generation of its spec."""
    last_activity: float | None = None
    """When a Notebook's kernels or terminals were last in use, where its controller's culler records that."""
    runs_elsewhere: bool = False
    """Its work may need no pod of its own in this cluster."""
    pod_labels: dict[str, str] = {}
    """The labels in the pod template of a Deployment, a StatefulSet or a DaemonSet."""
    reported: float | None = None
    """When the program last wrote its progress to the status."""
    percent: int | None = None


class Tenant(Object, frozen=True, gc=False, kw_only=True, tag="Tenant"):
    """Describes a Namespace, or the Kubeflow Profile of the same name."""

    address: Address | None = None
    owner_digest: str = ""
    """Tells whether the two name the same owner, also in a recording. It is too short to tell who that is."""


class Accessory(Object, frozen=True, gc=False, kw_only=True):
    """Describes an object that runs nothing, and serves the workloads that it selects or names."""

    @property
    def address(self) -> None:
        return None


class ServicePort(Struct, frozen=True, gc=False):
    name: str
    port: int
    target: int | str
    """The number or the name of a container's port."""


class Service(Accessory, frozen=True, gc=False, kw_only=True, tag="Service"):
    selector: dict[str, str] = {}
    ports: tuple[ServicePort, ...] = ()
    is_headless: bool = False
    is_external: bool = False
    edited: float | None = None
    """When it was last written, where `managedFields` shows that."""


class Backend(Struct, frozen=True, gc=False):
    service: str
    port: int | str


class Ingress(Accessory, frozen=True, gc=False, kw_only=True, tag="Ingress"):
    backends: tuple[Backend, ...] = ()


class Autoscaler(Accessory, frozen=True, gc=False, kw_only=True, tag="Autoscaler"):
    """Describes a HorizontalPodAutoscaler."""

    target: Ref | None = None
    problem: Condition | None = None
    """AbleToScale if it cannot find its target, or else ScalingActive if it cannot compute a number of replicas."""


class PodDefault(Accessory, frozen=True, gc=False, kw_only=True, tag="PodDefault"):
    selector: tuple[Requirement, ...] = ()
    version: str = ""
    """Its resourceVersion, which the webhook writes on each pod that gets it."""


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
