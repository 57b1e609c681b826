"""Builds firstfault's incidents about itself. The correlator does not see them, since no signal tells of them."""

from hashlib import sha256

from msgspec.structs import replace

from correlate.causes.cause import platform
from correlate.incident import SEVERITIES, Change, Command, Incident, Resolution, Severity, TextWithoutLogs
from ingest.signals import Ref

INGEST = "Ingest"
DATABASE = Ref("", "Database", "", "firstfault")

_MEANWHILE = "No fault in this cluster is noticed, and none resolves,"
OWN_CAUSES = {
    "watcher-silent": platform(
        "has fallen silent",
        f"{_MEANWHILE} until its firstfault ingest is heard again. Look at that process and its log.",
    ),
    "kafka-unreachable": platform(
        "cannot be heard without Kafka",
        f"{_MEANWHILE} until the workers reach Kafka again. Look at the brokers, and the way to them.",
    ),
    "database-full": platform(
        "is running out of room",
        "Once it is full, no alert is sent for any cluster that uses it. Delete old history or give it more room. "
        "The retention setting deletes old history every hour.",
    ),
}


def is_own(subject: Ref) -> bool:
    return not subject.group and subject.kind in (INGEST, DATABASE.kind)


def failing(
    cluster: str,
    subject: Ref,
    known: Incident | None,
    *,
    pattern: str,
    cause: str,
    severity: Severity,
    summary: str,
    commands: tuple[Command, ...],
    since: float,
    now: float,
) -> Change:
    """Opens an incident, or reopens or updates the `known` one. An open incident's severity never falls."""
    if known is not None:
        # Storage ignores an update that is older than what it has, as after the clock is set back.
        now = max(now, known.updated_at)
        if known.state == "open":
            severity = max(severity, known.severity, key=SEVERITIES.index)
    words = OWN_CAUSES[cause]
    incident = Incident(
        id=known.id if known else sha256(f"{cluster}\0{subject}\0{now}".encode()).hexdigest()[:10],
        cluster=cluster,
        subject=subject,
        pattern=pattern,
        cause=cause,
        severity=severity,
        fixer=words.fixer,
        onset=known.onset if known else since,
        opened_at=known.opened_at if known else now,
        updated_at=now,
        critical_since=(known and known.critical_since) or (now if severity == "critical" else None),
        reopenings=known.reopenings + (known.state == "resolved") if known else 0,
        title=words.title,
        summary=summary,
        explanation=words.explanation,
        commands=commands,
        bare=TextWithoutLogs(),
    )
    if known is None:
        return Change("opened", incident, summary)
    if known.state == "resolved":
        return Change("reopened", incident, f"It is back. {summary}")
    if cause != known.cause:
        return Change.refined(incident, f"The cause is now {cause}.")
    if severity != known.severity:
        return Change.refined(incident, f"It is now {severity}.")
    return Change("updated", incident)


def resolved(known: Incident, note: str, now: float, resolution: Resolution = "recovered") -> Change:
    now = max(now, known.updated_at)
    return Change("resolved", replace(known, updated_at=now, resolved_at=now, resolution=resolution), note)
