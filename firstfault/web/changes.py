"""What changed, in a workload and in its diagnosis, picked from the correlator's words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from correlate.incident import Incident, bare_note
from storage.incidents.timeline import TimelineEntry

_REVISION = re.compile(r"An earlier revision still runs(?:; this one changes [^\n]+)?\.$")


class Changed(NamedTuple):
    words: str
    at: float | None = None


def what_changed(incident: Incident, timeline: Sequence[TimelineEntry]) -> list[Changed]:
    """The timeline still compares the revisions when the earlier one is gone, and so the summary no longer does."""
    told = [(each.note, each.at) for each in timeline if each.kind in ("opened", "refined", "released", "reopened")]
    revisions: dict[str, float] = {}
    for text, at in (*told, (incident.summary, incident.updated_at)):
        if found := _REVISION.search(text):
            revisions.setdefault(found[0], at)
    changes = [Changed(words, at) for words, at in revisions.items()]
    if incident.earlier_causes:
        changes.append(Changed(f"The cause was first taken to be {incident.earlier_causes[0]}."))
    return changes + [Changed(bare_note("refined", each.note), each.at) for each in timeline if each.kind == "refined"]
