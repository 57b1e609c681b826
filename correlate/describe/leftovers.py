"""Finished and unused objects that are part of the trouble, as facts for the commands that remove them."""

from correlate.finding import Finding
from correlate.scene import Scene
from correlate.words import count
from ingest.signals import Ref, Workload

_MANY = 20
_SERVICE, _ROUTING = "serving.knative.dev/service", "serving.knative.dev/routingState"


def facts(scene: Scene, subject: Ref, lead: Finding, affected: tuple[Ref, ...]) -> dict[str, str]:
    """They load a controller, and count against a quota on the number of objects."""
    counted = lead.cause == "quota-exceeded" and any(
        word in " ".join(lead.evidence) for word in ("count/", "pods=", "services=")
    )
    if not counted and lead.cause != "controller-backlog":
        return {}
    found: dict[str, str] = {}
    for workload in affected[:1] or (subject,):
        if workload.kind == "Workflow" or scene.kind(workload).family == "pipelines":
            done = _finished(scene, "argoproj.io", "Workflow", workload.namespace)
            if len(done) >= _MANY:
                found |= {"done_workflows": count(len(done), "Workflow"), "done_namespace": workload.namespace}
        elif workload.kind == "Experiment" and (
            done := _finished(scene, "kubeflow.org", "Experiment", workload.namespace)
        ):
            oldest = min(done, key=lambda each: (each.ended or 0, each.ref))
            found |= {"done_experiment": oldest.ref.name, "done_namespace": workload.namespace}
    parts = (scene.world.objects.get(each) for each in scene.world.descendants(subject) if each.kind == "Revision")
    services = sorted(
        each.labels.get(_SERVICE, "") for each in parts if each and each.labels.get(_ROUTING) == "reserve"
    )
    if services and services[0]:
        found |= {"service": services[0], "reserve": count(services.count(services[0]), "Revision")}
    return found


def _finished(scene: Scene, group: str, kind: str, namespace: str) -> list[Workload]:
    everywhere = scene.world.of_kind(group, kind)
    return [each for each in everywhere if each.ref.namespace == namespace and each.state == "succeeded"]
