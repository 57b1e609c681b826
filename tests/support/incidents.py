"""Sample incidents for the tests of storage and delivery."""

import hashlib
from typing import Any

from msgspec.structs import replace

from correlate.attempt import History, Hold
from correlate.incident import Change, ChangeKind, Command, Incident, Part, Ref

T0 = 1_797_844_447.0
"""2026-12-21 09:14:07 UTC."""
LOGS = "kubectl --context prod -n vision logs mnist-worker-0 -c tensorflow --previous --tail=100 --timestamps=true"
RAISE = 'kubectl -n vision patch tfjobs.kubeflow.org mnist --type=merge -p \'{"memory": "<LIMIT>"}\' && echo done'


def incident(name: str = "mnist", **fields: Any) -> Incident:
    subject = Ref("kubeflow.org", "TFJob", "vision", name)
    sample = Incident(
        id=hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10],
        cluster="prod",
        subject=subject,
        pattern="crash-loop",
        cause="oom-killed",
        severity="warning",
        fixer="owner",
        onset=T0 - 120,
        opened_at=T0,
        updated_at=T0,
        title="runs out of memory",
        summary="2 of 3 pods are killed at their limit of 2Gi.",
        explanation="The container needs more memory than its limit allows.",
        evidence=("worker-0 exited with 137 (OOMKilled)", "5 restarts", "limit 2Gi", "the chief is healthy"),
        log="epoch 1\nKilled",
        commands=(Command(LOGS, "Read the last run's output"), Command(RAISE, "Raise the limit", mutates=True)),
        labels={"team": "vision"},
        tree=(Part(subject, 0), Part(Ref("", "Pod", "vision", "mnist-worker-0"), 1, failing=True)),
    )
    return replace(sample, **fields)


def opened(name: str = "mnist", audience: Any = "alert", **fields: Any) -> Change:
    return Change("opened", incident(name, **fields), "Opened.", audience)


def then(before: Change, kind: ChangeKind, *, after: float = 60, note: str | None = None, **fields: Any) -> Change:
    """The change that follows `before`, with the fields that its kind implies."""
    old = before.incident
    at = old.updated_at + after
    implied: dict[str, Any] = {
        "resolved": {"resolved_at": at, "resolution": "recovered"},
        "reopened": {"resolved_at": None, "resolution": None, "reopenings": old.reopenings + 1},
        "released": {"parent": None},
    }.get(kind, {})
    if note is None:
        note = "" if kind == "updated" else f"It is {kind}."
    return Change(kind, replace(old, updated_at=at, **implied | fields), note)


def held(changes):
    """Returns the holds of one pod for each incident: its `gpu_hours` since its onset, or else its `gpus` for good."""
    holds = []
    for one in (change.incident for change in changes):
        end = one.failed_at or max(one.updated_at, one.onset + 1) if one.gpu_hours else None
        if gpus := one.gpu_hours * 3600 / (end - one.onset) if end else one.gpus:
            times = {"start": one.onset, "end": end, "incident": one.id, "cause": one.cause}
            holds.append(Hold(workload=one.subject, family=one.family, pod=one.id, gpus=gpus, **times))
    return History(holds=holds)
