"""Holds everything that a detector may read."""

from functools import lru_cache
from itertools import islice

from msgspec.structs import replace

from correlate.attempt import History
from correlate.finding import NEVER
from correlate.rules import Rules
from correlate.signatures import Signatures
from correlate.state.attempts import Attempts
from correlate.state.attempts.holds import Holds
from correlate.state.controller_activity import ControllerActivity
from correlate.state.events import EventCache
from correlate.state.findings import FindingIndex
from correlate.state.namespace_contacts import NamespaceContacts
from correlate.state.node_fit_cache import NodeFitCache
from correlate.state.node_history import NodeHistory
from correlate.state.objects import ObjectCache
from correlate.state.objects.accessories import AccessoryIndex
from correlate.state.progress import ProgressCache
from correlate.state.visibility import Visibility
from correlate.timing import Timing
from ingest.kind_entry import Kind, Role
from ingest.kinds import Catalog
from ingest.signals import AnyObject, Pod, Ref, Workload

_ROLES: tuple[Role, ...] = ("server", "notebook", "run")
"""The roles that an owner can take from its parts, in order of precedence."""
_MOST_PARTS = 16
_DEEPEST = 3


class ClusterState:
    def __init__(
        self,
        cluster: str,
        catalog: Catalog,
        timing: Timing,
        rules: Rules,
        *,
        is_snapshot: bool,
        history: History | None = None,
        watched_until: float | None = 0.0,
    ) -> None:
        self.cluster = Ref("", "Cluster", "", cluster)
        self.watcher = Ref("", "Watcher", "", cluster)
        self.own_subjects = (self.cluster, self.watcher)
        """The subjects of incidents about lost watches. They stand for no object."""
        self.timing = timing
        self.grace = min(
            timing.misconfigured,
            timing.transient,
            timing.unschedulable,
            timing.waiting,
            timing.not_ready,
            timing.never_started,
        )
        """No pod is at fault merely for not being ready when it is younger than this."""
        self.rules = rules
        self.own_output = Signatures(*((signature.cause, signature.match) for signature in rules.signatures))
        """The user's signatures, which come before the built-in `OUTPUT`."""
        self.edited: dict[Ref, float] = {}
        """When a schedule's next run became known, or a training runtime was seen to change."""
        self.is_snapshot = is_snapshot
        """The input is one moment, so there is no waiting to see whether an error lasts."""
        self.kinds_shown: set[tuple[str, str]] = set()
        """For a snapshot, each kind and namespace of which it holds a workload."""
        self.now = 0.0
        self.started = NEVER
        """The time of the first tick."""
        self.objects = ObjectCache(catalog)
        self.accessories = AccessoryIndex(self.objects.live)
        self.findings = FindingIndex()
        self.events = EventCache(self.findings.by_object)
        self.visibility = Visibility()
        self.progress = ProgressCache()
        self.watched_until = watched_until or 0.0
        """When the last process stopped."""
        self.attempts = Attempts(None if history is None else history.attempts, watched_until)
        self.holds = Holds(None if history is None else history.holds, self.watched_until)
        self.node_history = NodeHistory(history)
        self.unreported: dict[Ref, AnyObject] = {}
        """Subjects that failed for good, and were deleted, replaced or retried before their incident could open."""
        self.controllers = ControllerActivity(timing.stuck)
        self.repaired: dict[Ref, float] = {}
        """When each node was last seen to be rebooted, or put back in service."""
        self.contacts = NamespaceContacts()
        self.shared_errors: dict[Ref, tuple[float, float]] = {}
        """For each error that many workloads die of, when the first began to and when the last did."""
        self.has_autoscaler = False
        """Something has shown that nodes are added on demand."""
        self.node_fit = NodeFitCache()
        self.catalog = catalog

    def kind(self, ref: Ref) -> Kind:
        """Returns the entry of the object's kind. An object of an unlisted kind takes the role of what it owns."""
        kind = self.catalog.find(ref.group, ref.kind)
        if kind is None:
            return _with_role(self.catalog, ref.group, ref.kind, self._role_of_parts(ref, _DEEPEST))
        if kind.controller_by_version and type(obj := self.objects.last_seen(ref)) is Workload:
            return replace(kind, controller=kind.controller_by_version.get(obj.version, kind.controller))
        return kind

    def _role_of_parts(self, ref: Ref, depth: int) -> Role:
        """Returns `server` if any of the newest parts should stay up. A DaemonSet only helps, and gives no role."""
        roles = set()
        for child in islice(reversed(self.objects.below(ref)), _MOST_PARTS if depth else 0):
            obj, listed = self.objects.last_seen(child), self.catalog.find(child.group, child.kind)
            if type(obj) is Pod:
                roles.add({"Always": "server", "": "part"}.get(obj.spec.restart_policy, "run"))
            elif child.kind != "DaemonSet":
                roles.add(listed.role if listed else self._role_of_parts(child, depth - 1))
        return next((role for role in _ROLES if role in roles), "part")

    def ends_its_parts(self, workload: Workload) -> bool:
        """Says whether the workload is over or suspended, so that whatever is left below it is no fault.

        A schedule's runs go on. So do the servers of an unlisted kind, whose words may be about installing them.
        """
        if workload.state in ("new", "active"):
            return False
        ref = workload.ref
        role = self.kind(ref).role
        return role != "schedule" and (role != "server" or self.catalog.find(ref.group, ref.kind) is not None)

    def is_gone(self, ref: Ref) -> bool:
        """Says whether the object is known not to exist, as opposed to not having been seen."""
        return ref not in self.objects.live and (
            self.objects.last_seen(ref) is not None or self.visibility.complete(ref)
        )

    def began(self, ref: Ref, pattern: str, *hints: float | None) -> float:
        """Returns when a symptom began: as already found, or else the first hint that is known, or else now."""
        prior = self.findings.by_object.get(ref)
        known = min(next((hint for hint in hints if hint is not None), self.now), self.now)
        return prior.since if prior and prior.pattern == pattern else known

    def after(self, since: float, grace: float) -> float:
        """Returns when an explicit error becomes a fault: after `grace`, or at once in a snapshot."""
        return since if self.is_snapshot else since + grace


@lru_cache(maxsize=256)
def _with_role(catalog: Catalog, group: str, kind: str, role: Role) -> Kind:
    return replace(catalog.get(group, kind), role=role)
