"""Measures how late messages are, and how many, on the recorded cases in their own time with default timings."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from benchmarks.figure import Figure
from correlate.causes import cause_named
from correlate.finding import PATTERNS
from correlate.incident import Incident
from firstfault.pipeline.sources import pipeline_for, play
from firstfault.settings import Settings
from ingest.files.source import Playback
from ingest.kinds import Catalog
from storage.store import Store
from storage.tables import event_counts
from tests.support.cases import CASES, Case
from tests.support.fake_slack import FakeSlack
from tests.support.program import run

_CROWDED = ("whole-cluster", "katib-controller-backlog")
_QUICK_LOOP = 120
"""A loop that takes longer to open is made of long runs, or of pods that are replaced."""


def figures(quick: bool) -> Iterator[Figure]:
    if quick:
        return
    yield from delays()
    yield from map(_noise, map(Case, _CROWDED))


def delays() -> Iterator[Figure]:
    # The whole cluster's faults are those of the other cases over again.
    incidents = [incident for case in CASES if case.name != "whole-cluster" for incident in _opened(case)]
    groups: dict[str, list[float]] = {pattern: [] for pattern in PATTERNS}
    conclusive = []
    for incident in incidents:
        groups[incident.pattern].append(incident.opened_at - incident.onset)
        if kind := _conclusive_kind(incident):
            conclusive.append(incident.opened_at - (incident.failed_at or incident.onset))
            groups.setdefault(kind, []).append(conclusive[-1])
    for name, found in groups.items():
        if found:
            note = f"longest {max(found):,.0f} s, of {len(found)}"
            yield Figure(f"first sign to message, median, {name}", statistics.median(found), "s", note=note)
    name, note = "first sign to message, conclusive faults", f"of {len(conclusive)}"
    yield Figure(f"{name}, median", statistics.median(conclusive), "s", 5, note=note)
    yield Figure(f"{name}, p95", statistics.quantiles(conclusive, n=20, method="inclusive")[-1], "s", 30, note=note)


def _conclusive_kind(incident: Incident) -> str:
    """Returns the kind of conclusive fault that opened the incident, or "" if it had a reason to wait."""
    if incident.final:
        return "a failed run"
    if cause_named(incident.cause).conclusive:
        return "a refused spec"
    if incident.cause in ("image-not-found", "image-never-pull"):
        return "a missing image"
    if "; the largest node" in incident.summary:
        return "a request larger than every node"
    if incident.pattern != "crash-loop":
        return ""
    if incident.cause == "oom-killed" and incident.impact.desired and not incident.impact.ready:
        return "an OOM kill that leaves no replica"
    return "a second identical crash" if incident.opened_at < incident.onset + _QUICK_LOOP else ""


def _opened(case: Case) -> Iterator[Incident]:
    """Yields each incident as it opens. Skips a fault that is older than its recording."""
    playback = Playback([case.input], Catalog(), lambda _: None)
    if not playback.is_recording:
        return
    start = next(Playback([case.input], Catalog(), lambda _: None).signals()).at
    for commit in play(playback.signals(case.now), pipeline_for(playback, Settings())):
        opened = (change.incident for change in commit.changes if change.kind == "opened")
        yield from (incident for incident in opened if incident.onset >= start - 1)


def _noise(case: Case) -> Figure:
    """Counts the messages for each fault. Digests are turned off, since they would hide a repeat."""
    with TemporaryDirectory() as folder, FakeSlack() as slack:
        config, db = Path(folder, "firstfault.yaml"), f"{folder}/firstfault.db"
        config.write_text(json.dumps({"slack": {"channel": slack.channel, "api_url": slack.api_url, "budget": 10_000}}))
        replay = ("replay", case.input, "--send", "--config", config, "--db", db)
        run(*replay, env={"SLACK_BOT_TOKEN": slack.token}, timeout=900).check_returncode()
        with Store.open(db) as store, store.database.read() as connection:
            warnings = connection.scalar(select(func.sum(event_counts.c.warnings))) or 0
        messages, faults = len(slack.messages), len(case.expected)
    note = f"{messages} for {faults}; {warnings / messages:,.0f} Warning Events per message"
    return Figure(f"top-level messages per fault, {case.name}", messages / faults, most=1, note=note)
