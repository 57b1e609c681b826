"""Prints stored incidents."""

import time
from dataclasses import asdict, replace
from functools import cache

from correlate.incident import Incident, as_json, rfc3339
from firstfault.output import console, print_json, print_lines, remark
from notify import wording
from notify.terminal import render_incident
from storage.store import IncidentFilter, Store


def list_incidents(db: str, wanted: IncidentFilter, *, json: bool) -> None:
    with Store.open(db, create=False) as store:
        found = store.search(replace(wanted, limit=wanted.limit and wanted.limit + 1))
        shown = found[: wanted.limit]
        if json:
            print_json({"incidents": _as_json(store, shown)})
        else:
            print_lines(_table(shown) if shown else ["No incident matches."])
    if len(found) > len(shown):
        remark(f"These are the newest {len(shown):,}. Narrow the filters, or give --limit 0 for all.")


def show_incident(db: str, id: str, *, json: bool) -> None:
    with Store.open(db, create=False) as store:
        incident = store.get(id)
        timeline, deliveries = store.timeline(incident.id), store.deliveries(incident.id)
        children = store.children(incident.id)
        if json:
            print_json(
                _as_json(store, [incident])[0]
                | {
                    "timeline": [asdict(each) | {"at": rfc3339(each.at)} for each in timeline],
                    "deliveries": [asdict(each) | {"at": rfc3339(each.at)} for each in deliveries],
                    "absorbed": [each.id for each in children],
                }
            )
            return
    console().print(render_incident(incident, full=True))
    sections = {
        "Absorbed": [f"{each.id}  {wording.headline(each)}" for each in children],
        "Timeline": [f"{wording.moment(each.at, seconds=True)} {each.kind}: {each.note}" for each in timeline],
        "Deliveries": [
            f"{wording.moment(each.at, seconds=True)} {each.outcome}: {each.destination} {each.detail}"
            for each in deliveries
        ],
    }
    for title, lines in sections.items():
        if lines:
            print_lines(["", f"{title}:", *(f"  {wording.one_line(line)}" for line in lines)])


def _as_json(store: Store, incidents: list[Incident]) -> list[dict[str, object]]:
    """An open incident's GPU-hours run on only for as long as its cluster was watched."""
    watched_until = cache(store.watched_until)
    return [as_json(each, watched_until(each.cluster) or time.time()) for each in incidents]


def _table(incidents: list[Incident]) -> list[str]:
    """Plain columns, as kubectl prints them, so that nothing is cut and grep works."""
    rows = [("ID", "OPENED (UTC)", "STATE", "SEVERITY", "CAUSE", "CLUSTER", "SUBJECT")]
    for each in incidents:
        opened = wording.moment(each.opened_at).removesuffix(" UTC")
        rows.append((each.id, opened, each.state, each.severity, each.cause, each.cluster, str(each.subject)))
    cells = [[wording.one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
