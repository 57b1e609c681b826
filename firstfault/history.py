"""Prints stored incidents."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache

from correlate.incident import as_json, rfc3339
from firstfault.lookups import Lookups
from firstfault.output import console, print_json, print_lines, print_sections, print_table, remark
from firstfault.settings import Settings
from notify import wording
from notify.presenter import Presenter
from notify.terminal import render_incident
from notify.views import IncidentView
from storage.store import IncidentFilter, Store


def list_incidents(db: str, wanted: IncidentFilter, *, json: bool) -> None:
    with Store.open(db, create=False) as store:
        found = Lookups(store).search(replace(wanted, limit=wanted.limit and wanted.limit + 1))
        shown = found[: wanted.limit]
        if json:
            print_json({"incidents": _as_json(store, shown)})
        elif shown:
            _print_table(shown)
        else:
            print_lines(["No incident matches."])
    if len(found) > len(shown):
        remark(f"These are the newest {len(shown):,}. Narrow the filters, or give --limit 0 for all.")


def show_incident(settings: Settings, id: str, *, json: bool) -> None:
    with Store.open(settings.db, create=False) as store:
        _show(store, Lookups(store, Presenter(links=settings.links)).get(id), json=json)


def print_why(settings: Settings, name: str, *, json: bool) -> None:
    with Store.open(settings.db, create=False) as store:
        view, preface = Lookups(store, Presenter(links=settings.links)).why(name)
        if preface:
            remark(preface)
        _show(store, view, json=json)


def print_handover(settings: Settings, *, json: bool) -> None:
    with Store.open(settings.db, create=False) as store:
        shift = Lookups(store).handover(time.time())
        if json:
            incidents = {name: _as_json(store, getattr(shift, name)) for name in ("open", "snoozed", "resolved")}
            print_json(incidents | {"silences": [each.as_json() for each in shift.ending + shift.lasting]})
            return
    print_lines([shift.summary])
    print_sections(
        {title: [_line(view) for view in views] for title, views in shift.incidents.items()}
        | {title: [wording.silence(each) for each in silences] for title, silences in shift.silences.items()}
    )


def _show(store: Store, view: IncidentView, *, json: bool) -> None:
    incident = view.incident
    timeline, deliveries, children = (
        store.timeline(incident.id),
        store.deliveries(incident.id),
        store.children(incident.id),
    )
    if json:
        print_json(
            _as_json(store, [view])[0]
            | {
                "timeline": [asdict(each) | {"at": rfc3339(each.at)} for each in timeline],
                "deliveries": [asdict(each) | {"at": rfc3339(each.at)} for each in deliveries],
                "absorbed": [each.id for each in children],
                "recurrence": view.recurrence,
            }
        )
        return
    console().print(render_incident(incident, full=True))
    print_sections(
        {
            "Links": [f"{title}: {url}" for title, url in view.links],
            "Handling": wording.handled(view.handling, incident),
            "Absorbed": [f"{each.id}  {wording.headline(each)}" for each in children],
            "Timeline": [f"{wording.moment(each.at, seconds=True)} {each.kind}: {each.note}" for each in timeline],
            "Deliveries": [
                f"{wording.moment(each.at, seconds=True)} {each.outcome}: {each.destination} {each.detail}"
                for each in deliveries
            ],
        }
    )


def _line(view: IncidentView) -> str:
    incident = view.incident
    phrases = [wording.headline(incident), wording.facts(incident), *wording.handled(view.handling, incident)]
    return f"{incident.id} {' · '.join(phrases)}"


def _as_json(store: Store, views: Sequence[IncidentView]) -> list[dict[str, object]]:
    """An open incident's GPU-hours run on only for as long as its cluster was watched."""
    watched_until = cache(store.watched_until)
    return [as_json(v.incident, watched_until(v.incident.cluster) or time.time()) | v.handling.as_json() for v in views]


def _print_table(views: Sequence[IncidentView]) -> None:
    rows = [("ID", "OPENED (UTC)", "STATE", "SEVERITY", "CAUSE", "CLUSTER", "SUBJECT")]
    for each in (view.incident for view in views):
        opened = wording.moment(each.opened_at).removesuffix(" UTC")
        rows.append((each.id, opened, each.state, each.severity, each.cause, each.cluster, str(each.subject)))
    print_table(rows)
