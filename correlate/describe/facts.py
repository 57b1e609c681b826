"""The names that commands need, taken from what was actually seen."""

from correlate.detect.containers import main_container
from correlate.finding import Finding
from correlate.scene import Scene
from ingest.kinds import KATIB
from ingest.signals import Pod, Ref, Workload

_EDITABLE = {("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "CronJob")}
"""Kinds whose pod template `kubectl set` can change, and that then make new pods from it."""


def gather(scene: Scene, subject: Ref, lead: Finding, pods: list[Pod], affected: tuple[Ref, ...]) -> dict[str, str]:
    """Leaves out whatever is gone, so that no command names it."""
    kind, obj = scene.kind(subject), scene.world.objects.get(subject)
    facts = {"namespace": subject.namespace, "container": lead.container}
    if subject not in scene.own_subjects and subject.kind not in ("Registry", "Webhook") and not scene.is_gone(subject):
        facts["subject"] = facts["source"] = _named(scene, subject)
    if lead.about in scene.world.objects or (lead.about != subject and not scene.is_gone(lead.about)):
        facts["source"] = _named(scene, lead.about)
    if (subject.group, subject.kind) in _EDITABLE:
        facts["editable"] = _named(scene, subject)
    if type(obj) is Workload and obj.state == "active" and kind.role == "run" and not lead.final:
        # Kueue would only start it again.
        facts["suspend_patch"] = "" if "kueue.x-k8s.io/queue-name" in obj.labels else kind.suspend_patch
    flags = {
        "seen": obj is not None,
        "fixed_template": "editable" not in facts and not lead.final,
        "experiment": subject.kind == "Experiment" and obj is not None,
        "katib": any(scene.kind(each).controller == KATIB for each in (subject, *affected)),
        "queue": lead.about.group == "kueue.x-k8s.io",
    }
    facts |= {name: "yes" for name, holds in flags.items() if holds}
    if kind.controller:
        controller = scene.world.controller(kind.controller)
        if not scene.is_gone(controller):
            facts |= {"controller": _named(scene, controller), "controller_namespace": controller.namespace}
    if affected:
        facts["victim_namespace"] = affected[0].namespace
    facts["selector"] = _selector(scene, subject, pods)
    return facts | _of_pod(scene, lead) | lead.facts


def _named(scene: Scene, ref: Ref) -> str:
    return f"{scene.kind(ref).resource}/{ref.name}"


def _of_pod(scene: Scene, lead: Finding) -> dict[str, str]:
    pod = lead.pod
    if pod is None:
        return {"pod": lead.about.name} if lead.about.kind == "Pod" else {}
    facts = {} if scene.is_gone(Ref("", "Node", "", pod.node)) else {"node": pod.node}
    current = scene.world.objects.get(pod.ref)
    if current is not None and current.uid == pod.uid:
        facts["pod"] = pod.ref.name
    return facts | {"main": main_container(scene, pod)}


def _selector(scene: Scene, subject: Ref, pods: list[Pod]) -> str:
    """Operators have renamed their labels between versions, so the one on the pods decides."""
    for label in scene.kind(subject).pod_labels:
        if any(pod.labels.get(label) == subject.name for pod in pods):
            return f"{label}={subject.name}"
    obj = scene.world.objects.get(subject)
    return ",".join(f"{key}={value}" for key, value in sorted(obj.selector.items())) if type(obj) is Workload else ""
