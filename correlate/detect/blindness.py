"""The cluster itself, when firstfault cannot see it."""

from correlate.finding import Finding
from correlate.scene import Scene
from correlate.words import listing, one_line
from ingest.signals import ANY, Ref


def examine(scene: Scene) -> Finding | None:
    losses = scene.sight.blinding()
    if not losses:
        return None
    lead = min(losses, key=lambda each: (each.scope.kind != "Pod", each.at))
    since = scene.began(scene.cluster, "blind", min(each.at for each in losses))
    kinds = listing(dict.fromkeys(each.scope.kind for each in (lead, *losses)))
    why = "access is denied" if lead.cause == "access-denied" else "the API server does not answer"
    scope = lead.scope
    return Finding(
        about=scene.cluster,
        pattern="blind",
        cause=lead.cause,
        since=since,
        due=since + scene.timing.blind,
        what=f"firstfault cannot watch {kinds} objects: {why}.",
        evidence=(one_line(lead.detail),) if lead.detail else (),
        facts={
            "watched": scene.kind(Ref(scope.group, scope.kind, "", "")).resource,
            "where": "--all-namespaces" if scope.namespace == ANY else f"--namespace={scope.namespace}",
        },
    )
