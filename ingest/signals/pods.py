"""Defines a pod, with its spec, its containers and how they ended."""

from typing import Literal

from msgspec import Struct

from ingest.signals.common import Address, Condition, Requirement
from ingest.signals.objects import Object

KATIB_COLLECTOR = "metrics-logger-and-collector"
"""Katib sends a Trial's output to a file, and the sidecar of this name prints it."""
RESTARTING_ALL = "RestartingAllContainers"
"""The reason of a wait, and of an exit with 137 and no times, while a restart rule restarts a whole pod in place."""


class Toleration(Struct, frozen=True, gc=False):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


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
