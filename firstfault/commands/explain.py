"""Diagnoses files, or a live cluster as it is now. Stores nothing and sends nothing."""

from collections.abc import Sequence
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from correlate.incident import Incident, as_json
from correlate.status.undecided import Undecided, undecided
from correlate.text import count
from firstfault.commands.output import DATA, Form, console, json_time, print_data, print_lines, remark
from firstfault.pipeline.sources import Source, incidents_from, pipeline_for
from firstfault.settings import Settings
from ingest.files.source import Playback
from notify import wording
from notify.terminal.render import render_incident

_HEADINGS = {"in-grace": "Inside a grace period:", "unknown": "Could not be judged:"}
_MOST_LISTED = 10


def explain(paths: Sequence[Path], settings: Settings, until: float | None, *, form: Form) -> None:
    skipped = 0

    def skip(reason: str) -> None:
        nonlocal skipped
        skipped += 1
        remark(reason)

    source: Source
    if paths:
        source = Playback(paths, settings.catalog, skip)
        pipeline = pipeline_for(source, settings)
    else:
        from firstfault.roles.record import Listing

        source = Listing(settings)
        pipeline = pipeline_for(source, settings, settings.command_flags(source.context, here=True))
    incidents = incidents_from(source.signals(until if paths else None), pipeline)
    if isinstance(source, Playback):
        if source.is_old:
            remark("The files are newer than what is in them, so they are judged as of their last date. See --now.")
        if source.has_only_logs and not incidents and form not in DATA:
            console().print("No failure is seen in the log. If the container has restarted, try logs --previous.")
            return
    show(incidents, undecided(pipeline.correlator.survey()), source.now, skipped, settings.zone, form=form)


def show(
    incidents: Sequence[Incident],
    others: Sequence[Undecided],
    now: float,
    skipped: int,
    zone: tzinfo = UTC,
    *,
    form: Form,
) -> None:
    if form in DATA:
        listed = [as_json(incident, now) for incident in incidents]
        print_data({"incidents": listed, "undecided": list(map(_as_json, others)), "is_partial": skipped > 0}, form)
        return
    out = console()
    for incident in incidents:
        out.print(render_incident(incident, zone))
        out.print()
    for state, heading in _HEADINGS.items():
        if lines := [_line(entry, now) for entry in others if entry.state == state]:
            more = [f"  and {len(lines) - _MOST_LISTED:,} more, which --json lists"] * (len(lines) > _MOST_LISTED)
            print_lines([heading, *lines[:_MOST_LISTED], *more, ""])
    found = count(len(incidents), "incident") if incidents else "No incident" if others or skipped else "No fault seen"
    found += f", and {len(others):,} undecided" if others else ""
    unread = " Part of the input could not be read." if skipped else ""
    out.print(f"{found}, as of {wording.moment(now, zone, seconds=True)}.{unread}", soft_wrap=True)


def _line(entry: Undecided, now: float) -> str:
    due = "" if entry.due is None else f" An incident in {wording.duration(max(entry.due - now, 1))}, if it lasts."
    return "  " + wording.one_line(f"{entry.subject}: {entry.text}{due}")


def _as_json(entry: Undecided) -> dict[str, Any]:
    times = {"since": json_time(entry.since), "due": json_time(entry.due)}
    return {**to_builtins(entry.subject), "state": entry.state, "text": entry.text, **times}
