"""Finds the attempts that `status NAME` lists, and says how a workload that is gone ended."""

from collections.abc import Collection, Sequence
from datetime import tzinfo
from typing import Any

from msgspec import to_builtins

from correlate.attempt import Attempt, as_allowed
from correlate.causes import cause_named
from correlate.incident import rfc3339
from correlate.spellings import qualifies
from correlate.status.families import is_within
from firstfault.commands.output import remark
from firstfault.oncall import attempts as presented
from firstfault.settings import Settings
from ingest.signals import Ref
from notify.wording import duration, moment
from storage.commit import Commit
from storage.errors import StorageError

ENDINGS = {
    "succeeded": "succeeded",
    "failed": "failed",
    "stopped": "was stopped",
    "lost": "was lost with its node",
    "blocked": "never started",
}


class KnownAttempts:
    """Holds the attempts that an input shows. For a live cluster, it adds those that `watch` or a fleet has stored."""

    def __init__(self, settings: Settings, identities: Sequence[str] = ()) -> None:
        self._settings, self._identities = settings, identities
        self._seen: dict[str, Attempt] = {}

    def add(self, commit: Commit, *, of: Ref | None = None) -> None:
        self._seen |= {one.key: one for one in commit.history.attempts if of in (None, one.workload)}

    def named(self, names: Collection[str]) -> dict[Ref, list[Attempt]]:
        """Returns the attempts of each workload that has one of these names."""
        found: dict[Ref, dict[str, Attempt]] = {}
        # The stored ones come last and win, since they were diagnosed while their logs and Events were there.
        for attempt in (*self._seen.values(), *self._stored(names)):
            if attempt.workload.name in names:
                found.setdefault(attempt.workload, {})[attempt.key] = attempt
        return {workload: list(attempts.values()) for workload, attempts in found.items()}

    def matching(self, text: str, namespaces: Collection[str]) -> dict[Ref, list[Attempt]]:
        """Returns the workloads that `[NAMESPACE/][KIND/]NAME` names, itself or as one of their pods or runs."""
        *qualifiers, name = text.split("/")
        catalog, parts = self._settings.catalog, name.split("-")

        def is_named(attempt: Attempt) -> bool:
            refs = (attempt.workload, attempt.run, Ref("", "Pod", attempt.workload.namespace, attempt.pod))
            named = (ref for ref in refs if ref and ref.name == name)
            return any(
                all(qualifies(word, ref, catalog.get(ref.group, ref.kind)) for word in qualifiers) for ref in named
            )

        owners = self.named({"-".join(parts[: length + 1]) for length in range(len(parts))})
        return {
            ref: some
            for ref, some in owners.items()
            if is_within(ref.namespace, namespaces) and any(map(is_named, some))
        }

    def _stored(self, names: Collection[str]) -> list[Attempt]:
        if not self._identities:
            return []
        from storage.db import engines
        from storage.store import Store

        settings = self._settings
        try:
            if (path := engines.file_of(engines.parse(settings.db))) and not path.exists():
                return []
            with Store.open_unchanged(settings.db) as store:
                cluster = (
                    None
                    if store.pending_migration()
                    else settings.cluster or store.known_cluster_name(self._identities)
                )
                if cluster is None:
                    return []
                workloads = store.attempts.workloads_named(cluster, names)
                stored = [one for ref in workloads for one in store.attempts.of(cluster, ref, most=presented.MOST_READ)]
        except StorageError as error:
            remark(f"Earlier attempts are left out. {error}")
            return []
        return as_allowed(stored, settings.logs.allows)


def ending(attempts: Sequence[Attempt]) -> Attempt:
    """Returns the record that says how a workload ended: that of its last run, unless a pod was created after that."""
    last = max(attempts, key=lambda attempt: attempt.end)
    run = max((attempt for attempt in attempts if not attempt.pod), key=lambda attempt: attempt.end, default=None)
    return run if run and (last.created or 0) <= run.end else last


def gone_as_text(attempts: Sequence[Attempt], now: float, zone: tzinfo) -> str:
    last = ending(attempts)
    who = f"Its last pod, {last.pod}," if last.pod else f"Its last run, {last.run.name}," if last.run else "It"
    when = f"at {moment(last.end, zone)} ({duration(max(0, now - last.end))} ago)"
    why = f" Cause: it {cause_named(last.cause).title} ({last.cause})." if last.cause not in ("", "failed") else ""
    return f"{last.workload}: gone. {who} {ENDINGS[last.outcome]} {when}.{why}"


def gone_as_json(attempts: Sequence[Attempt], cluster: str, now: float) -> dict[str, Any]:
    last = ending(attempts)
    ended = {"health": "gone", "reason": last.outcome, "cause": last.cause or None, "since": rfc3339(last.end)}
    return {"cluster": cluster, "as_of": rfc3339(now), "workload": to_builtins(last.workload) | ended}
