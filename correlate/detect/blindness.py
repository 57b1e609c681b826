"""Reports lost watches. Without Pods the whole cluster is unwatched, and without another kind only that kind."""

from correlate.finding import Finding, unsettled
from correlate.state.cluster import ClusterState
from correlate.text import excerpt, listing
from ingest.signals import ANY, Ref


def examine(view: ClusterState, subject: Ref) -> Finding | None:
    everything = view.visibility.blinding()
    pods = [loss for loss in everything if loss.scope.kind == "Pod"]
    losses = pods if subject == view.cluster else [loss for loss in everything if loss not in pods]
    if not losses:
        return None
    lead = min(losses, key=lambda loss: loss.at)
    if subject == view.watcher and pods:
        return unsettled(subject, lead.at)
    # After an outage the kinds come back one by one, so the others' time counts from the return of Pods.
    since = lead.at if subject == view.cluster else max(lead.at, view.visibility.pods_regained)
    if lead.cause == "access-denied":
        cause, why = "access-denied", "access is denied"
    elif subject == view.cluster:
        cause, why = "api-unreachable", "the API server does not answer"
    else:
        cause, why = "kind-unreadable", "the API server does not serve them"
    scope = lead.scope
    return Finding(
        about=subject,
        pattern="blind",
        cause=cause,
        since=since,
        due=since + view.timing.blind,
        what=f"firstfault cannot watch {listing(dict.fromkeys(loss.scope.kind for loss in losses))} objects: {why}.",
        evidence=(excerpt(lead.detail),) if lead.detail else (),
        facts={
            "watched": view.kind(Ref(scope.group, scope.kind, "", "")).resource,
            "where": "--all-namespaces" if scope.namespace == ANY else f"--namespace={scope.namespace}",
        },
    )
