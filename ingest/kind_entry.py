"""Defines the fields that describe a kind, in the built-in table and in the settings file alike."""

import re
from typing import Literal

from msgspec import Struct

PATH = r"(?:spec|status)(?:\.[A-Za-z]\w*)+"
Role = Literal["server", "notebook", "run", "schedule", "part", "core"]
"""A server should stay up, a notebook is one person's server, a run should finish, and a schedule starts runs.
A part only links others into an owner chain. Core kinds have decoders of their own."""
ALIASES = {
    "ev": "event",
    "kservice": "service.serving.knative.dev",
    "rev": "revision",
    "cronwf": "cronworkflow",
    "swf": "scheduledworkflow",
    "scheduledsparkapp": "scheduledsparkapplication",
    "vcjob": "job.batch.volcano.sh",
    "vj": "job.batch.volcano.sh",
    "pg": "podgroup",
    "wl": "workload",
    "kwl": "workload",
    "js": "jobset",
}
"""The abbreviations that kubectl takes besides each kind's `short_name`."""


class Controller(Struct, frozen=True, forbid_unknown_fields=True):
    """Describes the operator that drives a kind. It is found by label; the namespace and name are its defaults."""

    title: str
    namespace: str
    name: str
    labels: tuple[str, ...] = ()
    """`key=value` pairs, any one of which marks its pods."""
    advice: str = ""
    """What helps when it is behind."""
    webhooks: tuple[str, ...] = ()
    """The names of the admission webhooks that it serves, as globs."""
    admits_pods: bool = False
    """Its own pods pass a webhook of its, whose name other operators use too: `mpod.kb.io`."""
    database: tuple[str, ...] = ()
    """The Deployments or StatefulSets in its namespace that hold its data, each before those that depend on it."""


class Kind(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Says how to read one kind of object. Paths are dotted and start at the object: `status.phase`."""

    group: str
    kind: str
    plural: str
    role: Role = "run"
    family: str = ""
    """The heading under which `status` and the report count it, such as `training` or `serving`."""
    namespaced: bool = True
    pod_labels: tuple[str, ...] = ()
    """Labels whose value, on a pod, is this object's name. Newest first."""
    main_containers: tuple[str, ...] = ()
    phase: str = ""
    """The path of the state word. Without one, the words are the conditions: `Failed` if true, else `Failed=False`."""
    numbered_phases: tuple[str, ...] = ()
    """The words for a phase that is a number, from 0."""
    reason: str = ""
    message: str = ""
    ended: str = ""
    """The paths of the phase's reason and message, and of the time at which it ended."""
    succeeded: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    suspended: tuple[str, ...] = ()
    """The words that mean each of these three states."""
    started: tuple[str, ...] = ()
    """If given, the object is `new` until one of these words appears."""
    started_by: tuple[str, ...] = ()
    """Paths which, when set, also mean that it has started."""
    wraps: bool = False
    """It is started by making one job, and ends with it."""
    submits: bool = False
    """A Job of its own name submits its program and relays the output. That Job succeeds even if the program fails."""
    problems: tuple[str, ...] = ()
    """Words, as globs, that tell of a fault while the object is not failed. Their messages are read for its cause."""
    stopped_by: tuple[str, ...] = ()
    """Paths which, when set and not false, mean that someone stopped it on purpose."""
    stopped_reasons: tuple[str, ...] = ()
    """Reasons that mean the same on any condition that is false."""
    applications: tuple[str, ...] = ()
    """Paths of maps from a name to a `status` and a `message`. Those words may be `problems` too."""
    counts: dict[str, str] = {}
    """Paths for `Workload.counts`."""
    details: dict[str, str] = {}
    """Paths for `steps`, `compressed_steps`, `parameters`, `runtime`, `stage`, `failure`, `paused`, `active`,
    `collector`, `keeps_job`, `reported`, `percent`, `result` and `mode`, and for a schedule's `cron`, `crons`,
    `zone`, `last_run`, `next_run`, `not_before` and `conditional`."""
    suspend_patch: str = ""
    """A merge patch that stops it."""
    controller: Controller | None = None
    controller_by_version: dict[str, Controller] = {}
    """Replaces `controller` for the API versions that another operator serves."""
    component_label: str = "component"
    """The pod label that tells a server's components apart. It needs a ready pod of each."""
    serves_in_groups: bool = False
    """One ready pod serves nothing alone, so only its own count of `ready` says that it serves."""
    spare_unless: str = ""
    """A `key=value` pair. Its pods that lack this label stay unready, by design, while they have nothing to serve."""
    short_name: str = ""
    """kubectl's abbreviation, such as `deploy`."""
    owner_kind: str = ""
    """The kind in the same group whose `pod_labels`, on this object, name its owner where a paste shows none."""
    indexed: bool = False
    """A rule needs the list of all objects of this kind."""
    sweep: bool = False
    """It starts many runs, and does not fail when some of them do."""
    helper: bool = False
    """It serves its owner, and is none of that owner's runs. Its health says nothing about the work."""
    template: bool = False
    """Other workloads' pods are made from it, so editing it can break them all."""

    def __post_init__(self) -> None:
        for path in self.paths:
            if not re.fullmatch(PATH, path):
                raise ValueError(f"{path!r} is not a path like `status.phase`")

    @property
    def paths(self) -> list[str]:
        """Returns every path that the entry names."""
        single = (self.phase, self.reason, self.message, self.ended)
        listed = (*self.started_by, *self.stopped_by, *self.applications, *self.counts.values(), *self.details.values())
        return [path for path in (*single, *listed) if path]

    @property
    def resource(self) -> str:
        """Returns the name that kubectl resolves without doubt."""
        return f"{self.plural}.{self.group}" if self.group else self.plural
