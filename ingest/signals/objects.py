"""Defines what every object has, and all but pods: nodes, claims, workloads, tenants and accessories."""

from typing import Literal

from msgspec import Struct

from ingest.signals.common import Address, Condition, Ref, Requirement


class Object(Struct, frozen=True, gc=False, kw_only=True, omit_defaults=True):
    ref: Ref
    uid: str = ""
    created: float | None = None
    deleting: float | None = None
    """The deletion timestamp: when the grace period ends."""
    owner: Ref | None = None
    labels: dict[str, str] = {}
    finalizers: tuple[str, ...] = ()


class Taint(Struct, frozen=True, gc=False):
    key: str = ""
    value: str = ""
    effect: str = ""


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
    """The condition that explains a suspension, a pause or a stop, or why the workload is Pending."""
    version: str = ""
    """Its API version, such as `v2beta1`, where that decides which operator drives it."""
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
