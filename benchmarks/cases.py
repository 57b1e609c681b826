"""Measures how late messages are, and how many, on the recorded cases in their own time with default timings."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from benchmarks.figure import Figure
from correlate.finding import PATTERNS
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
_URGENT = ("crash-loop", "image-not-found", "failed")


def figures() -> Iterator[Figure]:
    delays: dict[str, list[float]] = defaultdict(list)
    # The whole cluster's faults are those of the other cases over again.
    for case in (case for case in CASES if case.name != "whole-cluster"):
        for pattern, cause, delay in _delays(case):
            delays[pattern].append(delay)
            if cause == "image-not-found":
                delays[cause].append(delay)
    for name in dict.fromkeys((*_URGENT, *PATTERNS)):
        if found := delays[name]:
            note = f"longest {max(found):,.0f} s, of {len(found)}"
            most = 60 if name in _URGENT else None
            yield Figure(f"first sign to message, median, {name}", statistics.median(found), "s", most, note=note)
    yield from map(_noise, map(Case, _CROWDED))


def _delays(case: Case) -> Iterator[tuple[str, str, float]]:
    """Yields each incident's pattern, cause and seconds to open. Skips a fault that is older than its recording."""
    playback = Playback([case.input], Catalog(), lambda _: None)
    if not playback.is_recording:
        return
    start = next(Playback([case.input], Catalog(), lambda _: None).signals()).at
    for commit in play(playback.signals(case.now), pipeline_for(playback, Settings())):
        for incident in (change.incident for change in commit.changes if change.kind == "opened"):
            if incident.onset >= start - 1:
                yield incident.pattern, incident.cause, incident.opened_at - incident.onset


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
