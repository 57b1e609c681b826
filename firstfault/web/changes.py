"""Lists what has changed in an incident's workload and in its diagnosis."""

from collections.abc import Sequence
from typing import NamedTuple

from correlate.incident import Incident
from notify.presenter import note_without_logs
from storage.incidents.timeline import TimelineEntry


class Changed(NamedTuple):
    words: str
    at: float | None = None


def what_changed(incident: Incident, timeline: Sequence[TimelineEntry]) -> list[Changed]:
    """Lists the changes. The timeline keeps each comparison of revisions after the earlier revision has gone."""
    first_seen: dict[str, float] = {}
    for entry in timeline:
        first_seen.setdefault(entry.revision_change, entry.at)
    first_seen.setdefault(incident.revision_change, incident.updated_at)
    changes = [Changed(words, at) for words, at in first_seen.items() if words]
    if incident.earlier_causes:
        changes.append(Changed(f"The cause was first taken to be {incident.earlier_causes[0]}."))
    return changes + [Changed(note_without_logs(entry), entry.at) for entry in timeline if entry.kind == "refined"]
