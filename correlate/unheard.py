"""The incident of a cluster from which no signals come. It stands outside the fold, which has no time without them."""

from hashlib import sha256
from typing import Literal

from msgspec.structs import replace

from correlate.describe.causes.entry import platform
from correlate.incident import Bare, Change, Command, Incident, rfc3339
from ingest.signals import Ref

Reason = Literal["gone", "mute", "unlisted", "kafka"]

_MEANWHILE = "No fault in this cluster is noticed, and none resolves,"
UNHEARD_CAUSES = {
    "watcher-silent": platform(
        "has fallen silent",
        f"{_MEANWHILE} until its firstfault ingest is heard again. Look at that process and its log.",
    ),
    "kafka-unreachable": platform(
        "cannot be heard without Kafka",
        f"{_MEANWHILE} until the workers reach Kafka again. Look at the brokers, and the way to them.",
    ),
}
_SUMMARIES: dict[Reason, str] = {
    "gone": "Nothing has come from this cluster's firstfault ingest since {}.",
    "mute": "This cluster's firstfault ingest runs, but nothing has come from it since {}. It may not reach Kafka.",
    "unlisted": "This cluster has not been judged since {}. It must be listed again, which is asked through Redis.",
    "kafka": "The worker cannot reach Kafka, and has read nothing from this cluster since {}.",
}


def subject_of(cluster: str) -> Ref:
    return Ref("", "Ingest", "", cluster)


def silent(cluster: str, reason: Reason, since: float, now: float, known: Incident | None) -> Change | None:
    """Opens it, or moves the blame from Kafka to the watcher. A watcher that was silent first stays the cause."""
    cause = "kafka-unreachable" if reason == "kafka" else "watcher-silent"
    if known is not None and known.cause in (cause, "watcher-silent"):
        return None
    words = UNHEARD_CAUSES[cause]
    incident = Incident(
        id=known.id if known else sha256(f"{cluster}\0silent\0{now}".encode()).hexdigest()[:10],
        cluster=cluster,
        subject=subject_of(cluster),
        pattern="blind",
        cause=cause,
        severity="critical",
        fixer=words.fixer,
        onset=since,
        opened_at=known.opened_at if known else now,
        updated_at=now,
        critical_since=known.critical_since if known else now,
        title=words.title,
        summary=_SUMMARIES[reason].format(rfc3339(since)),
        explanation=words.explanation,
        commands=_commands("worker" if reason == "kafka" else "ingest"),
        bare=Bare(),
    )
    if known is None:
        return Change("opened", incident, incident.summary)
    return Change("refined", incident, f"The cause is now {cause}. {incident.summary}")


def _commands(role: str) -> tuple[Command, ...]:
    """By the labels that the Helm chart gives."""
    pods = f"-l app.kubernetes.io/name=firstfault,app.kubernetes.io/component={role}"
    return (
        Command(f"kubectl get pods {pods} --all-namespaces", f"Where firstfault {role} runs, see its pods"),
        Command(f"kubectl logs {pods} --tail=50 -n <NAMESPACE>", "Read their log"),
    )


def heard(known: Incident, now: float) -> Change:
    now = max(now, known.updated_at)
    return Change(
        "resolved", replace(known, updated_at=now, resolved_at=now, resolution="recovered"), "It is heard again."
    )
