"""Opens and resolves the incident of a cluster from which no signals come."""

from typing import Literal

from correlate.incident import Change, Command, Incident
from correlate.own import incidents
from ingest.signals import Ref

Reason = Literal["gone", "mute", "unlisted", "kafka"]

_SUMMARIES: dict[Reason, str] = {
    "gone": "Nothing comes from this cluster's firstfault ingest.",
    "mute": "This cluster's firstfault ingest runs, but nothing has come from it. It may not reach Kafka.",
    "unlisted": "This cluster is not being judged. It must be listed again, which is asked through Redis.",
    "kafka": "The worker cannot reach Kafka, and so reads nothing from this cluster.",
}


def subject_of(cluster: str) -> Ref:
    return Ref("", incidents.INGEST, "", cluster)


def silent(cluster: str, reason: Reason, since: float, now: float, known: Incident | None) -> Change | None:
    """Opens the incident, or moves the blame from Kafka to the watcher, but never back."""
    cause = "kafka-unreachable" if reason == "kafka" else "watcher-silent"
    if known is not None and known.cause in (cause, "watcher-silent"):
        return None
    return incidents.failing(
        cluster,
        subject_of(cluster),
        known,
        pattern="blind",
        cause=cause,
        severity="critical",
        summary=_SUMMARIES[reason],
        commands=_commands("worker" if reason == "kafka" else "ingest"),
        since=since,
        now=now,
    )


def _commands(role: str) -> tuple[Command, ...]:
    """Returns commands that find the role's pods by the labels of the Helm chart."""
    pods = f"-l app.kubernetes.io/name=firstfault,app.kubernetes.io/component={role}"
    return (
        Command(f"kubectl get pods {pods} --all-namespaces", f"Where firstfault {role} runs, see its pods"),
        Command(f"kubectl logs {pods} --tail=50 -n <NAMESPACE>", "Read their log"),
    )


def heard(known: Incident, now: float) -> Change:
    return incidents.resolved(known, "It is heard again.", now)
