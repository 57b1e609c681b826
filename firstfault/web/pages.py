"""Answers with the HTML pages. Each handler gathers what its template shows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aiohttp import web

from correlate.incident import SEVERITIES, Incident, Part
from firstfault.errors import UsageError
from firstfault.oncall import attempts
from firstfault.oncall.filters import UnknownDiagnosis, alternatives, groups_in, unknown_place
from firstfault.oncall.queries import MOST_COUNTED
from firstfault.settings.routing import known_causes
from firstfault.web.rendering import page
from firstfault.web.request import HISTORY, MATCHING, PageRequest, error_text
from notify.presenter import note_without_logs
from storage.errors import NotFound
from storage.history.grouping import GROUPINGS
from storage.incidents.timeline import TimelineEntry

_STALE = 180
"""A running `watch` records that it runs twice a minute."""
_MOST_LISTED = 200


class Branch(NamedTuple):
    part: Part
    children: list["Branch"]


class Changed(NamedTuple):
    words: str
    at: float | None = None


def open_incidents(visit: PageRequest) -> web.Response:
    queries = visit.queries
    retired = queries.store.retired()
    watched = {name: queries.store.watched_until(name) for name in queries.store.clusters() if name not in retired}
    return page(
        visit,
        "open.html",
        views=queries.open(),
        most=_MOST_LISTED,
        severities=SEVERITIES[::-1],
        silences=queries.silences(visit.now),
        clusters=list(watched),
        unwatched={name: until for name, until in watched.items() if _is_stale(until, visit.now)},
    )


def history(visit: PageRequest) -> web.Response:
    query, queries = visit.query(HISTORY), visit.queries
    visit.redirect_if_untidy("incidents", query)
    found: dict[str, Any] = {"page": None, "groups": None, "problem": "", "unknown": None, "within": [], "hint": None}
    try:
        found["within"] = groups_in(query.get("group"))
        if "by" in query:
            found["groups"] = visit.groups(query)
        else:
            found["page"], found["total"] = visit.page(query)
        if not (found["groups"] or found.get("total", 0) != 0):
            found["hint"] = unknown_place(
                queries.store, queries.access, *(alternatives(query.get(name)) for name in ("cluster", "namespace"))
            )
    except UnknownDiagnosis as error:
        found |= {"problem": error.problem, "unknown": error}
    except UsageError as error:
        found["problem"] = error_text(error)
    return page(
        visit,
        "history.html",
        status=400 if found["problem"] else 200,
        query=query,
        filters=visit.query(MATCHING),
        most_counted=MOST_COUNTED,
        most=_MOST_LISTED,
        groupings=GROUPINGS,
        severities=SEVERITIES[::-1],
        clusters=queries.store.clusters(),
        causes=sorted(set(known_causes(visit.settings.signatures))),
        **found,
    )


def incident(visit: PageRequest) -> web.Response:
    view, queries, store = visit.incident(), visit.queries, visit.queries.store
    one = view.incident
    timeline, watched_until = store.timeline(one.id), store.watched_until(one.cluster)
    return page(
        visit,
        "incident.html",
        view=view,
        parent=_parent(visit, one),
        absorbed=queries.views(store.children(one.id)),
        similar=queries.similar(one),
        tree=_nested(one.tree),
        changes=what_changed(one, timeline),
        timeline=timeline,
        attempts=attempts.lines(queries.attempts(one)),
        deliveries=store.deliveries(one.id),
        gpu_hours=store.gpu_hours([one.id])[one.id],
        watched_until=watched_until,
        unwatched=_is_stale(watched_until, visit.now),
    )


def _is_stale(watched_until: float | None, now: float) -> bool:
    return watched_until is None or now - watched_until > _STALE


def _parent(visit: PageRequest, one: Incident) -> Incident | None:
    try:
        return visit.queries.store.get(one.parent) if one.parent else None
    except NotFound:
        return None


def _nested(parts: Sequence[Part]) -> list[Branch]:
    levels: list[list[Branch]] = [[]]
    for part in parts:
        del levels[part.depth + 1 :]
        levels[-1].append(branch := Branch(part, []))
        levels.append(branch.children)
    return levels[0]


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
