"""Answers people's queries of the database, for the command line, Slack and the web page."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from msgspec import structs

from correlate.attempt import Attempt
from correlate.incident import Incident
from correlate.spellings import qualifies, spells
from correlate.text import count
from firstfault.errors import UsageError
from firstfault.oncall.access import Access
from firstfault.oncall.attempts import MOST_READ
from firstfault.settings import Settings
from ingest.kinds import Catalog
from ingest.signals import Ref
from notify import wording
from notify.presenter import Presenter
from notify.routing.mutes import covers
from notify.views import IncidentView
from storage.errors import NotFound
from storage.history import index
from storage.history.grouping import GROUPINGS, QUARTER_HOUR, Group
from storage.incidents.actions import Silence
from storage.store import IncidentFilter, Store

SHIFT = 12 * 3600
MOST_COUNTED = 10_000
_SIMILAR = 5
_ID = re.compile(r"[0-9a-f]{4,}")


class Page(NamedTuple):
    views: list[IncidentView]
    next: str | None
    """What to give as `after` for the next page, if there is one."""


class Handover(NamedTuple):
    open: list[IncidentView]
    snoozed: list[IncidentView]
    resolved: list[IncidentView]
    ending: list[Silence]
    """Within the next shift."""
    lasting: list[Silence]

    @property
    def summary(self) -> str:
        waiting = sum(not view.handling.acknowledged for view in self.open)
        return (
            f"{len(self.open):,} open ({waiting:,} not acknowledged), {len(self.snoozed):,} snoozed, "
            f"{len(self.resolved):,} resolved in the last 12 hours; "
            f"{count(len(self.ending), 'silence')} about to end."
        )

    @property
    def incidents(self) -> dict[str, list[IncidentView]]:
        return {"Open": self.open, "Snoozed": self.snoozed, "Resolved in the last 12 hours": self.resolved}

    @property
    def silences(self) -> dict[str, list[Silence]]:
        return {"Silences that end within 12 hours": self.ending, "Other silences": self.lasting}


@dataclass(frozen=True)
class IncidentQueries:
    store: Store
    presenter: Presenter = Presenter()  # noqa: RUF009 (it is frozen)
    access: Access = Access()  # noqa: RUF009 (it has no state)

    def get(self, id: str) -> IncidentView:
        """Returns an incident by its id. One that the reader may not see is reported as missing."""
        try:
            incident = self.store.get(id)
            if self.access.sees(incident):
                return self.whole(incident)
        except NotFound:
            if not self.bounds:
                raise
        raise NotFound(f"No incident has the id {id!r}{self.bounds}.")

    def whole(self, incident: Incident) -> IncidentView:
        return replace(self.views([incident])[0], recurrence=self.store.recurrence(incident))

    def views(self, incidents: Sequence[Incident]) -> list[IncidentView]:
        """Returns the incidents with the actions and silences that are in force on them."""
        now, acts = time.time(), self.store.actions([incident.id for incident in incidents])
        views = [self.presenter.incident(incident, acts[incident.id]) for incident in incidents]
        silences = self.silences(now) if any(view.incident.state == "open" for view in views) else []
        return [self._as_of(now, view, silences) for view in views]

    def search(self, wanted: IncidentFilter) -> list[IncidentView]:
        return self.views(self.store.search(self._narrowed(wanted)))

    def page(self, wanted: IncidentFilter) -> Page:
        found = self.search(replace(wanted, limit=wanted.limit and wanted.limit + 1))
        shown = found[: wanted.limit]
        return Page(shown, shown[-1].incident.id if len(found) > len(shown) else None)

    def total(self, wanted: IncidentFilter, page: Page) -> int | None:
        """Counts the matches on this page and all others. Returns None for more than `MOST_COUNTED`."""
        if page.next is None and wanted.after is None:
            return len(page.views)
        found = self.store.count(self._narrowed(replace(wanted, after=None, limit=MOST_COUNTED + 1)))
        return found if found <= MOST_COUNTED else None

    def groups(self, wanted: IncidentFilter, by: str) -> list[Group]:
        """Counts the matches by a field, the largest group or the latest day first. Ignores `limit`."""
        if by not in GROUPINGS:
            raise UsageError(f"--by {by!r} is not one of {', '.join(GROUPINGS)}.")
        found = self.store.groups(self._narrowed(replace(wanted, limit=None)), by)
        if by != "day":
            return sorted(found, key=lambda group: (-group.incidents, group.value))
        days: dict[str, Group] = {}
        for quarter, opened, still, hours in found:
            day = f"{datetime.fromtimestamp(int(quarter) * QUARTER_HOUR, self.presenter.zone):%Y-%m-%d}"
            so_far = days.get(day, Group(day, 0, 0, 0.0))
            days[day] = Group(day, so_far.incidents + opened, so_far.open + still, so_far.gpu_hours + hours)
        return sorted(days.values(), reverse=True)

    def similar(self, incident: Incident) -> list[IncidentView]:
        """Returns earlier incidents like this one, all from its namespace."""
        return self.views(self.store.similar(incident, _SIMILAR))

    def attempts(self, incident: Incident) -> list[Attempt]:
        """Returns the subject's latest attempts up to the incident's end, newest first."""
        found = self.store.attempts.of(incident.cluster, incident.subject, most=MOST_READ, until=incident.resolved_at)
        return found if self.presenter.logs else [attempt.without_logs() for attempt in found]

    def open(self) -> list[IncidentView]:
        return sorted(self.search(IncidentFilter(state="open")), key=lambda view: wording.urgency(view.incident))

    def why(self, asked: str) -> tuple[IncidentView, str]:
        """Finds the incident that `[NAMESPACE/][KIND/]NAME` is a part of, preferring an open one to a newer one.

        Returns it with a preface on how the name leads to it, where that is not plain.
        """
        *qualifiers, name = asked.strip().split("/")
        found = [view for view in self._involving(name) if _fits(view.incident, qualifiers, name)]
        how = f"{name} is a part of this incident."
        stem = name
        while not found and "-" in stem:
            stem = stem.rpartition("-")[0]
            found = self.search(IncidentFilter(state="open", involving=stem))
            found = [view for view in found if view.incident.subject.name == stem]
            found = [view for view in found if _fits(view.incident, qualifiers, name)]
            how = f"No incident names {name}, but by its name it may belong to this one."
        if not found:
            raise NotFound(f"No incident involves {asked.strip()!r}{self.bounds}. That does not prove it healthy.")
        view = min(found, key=lambda view: (view.incident.state != "open", view.incident.subject.name != name))
        return self._to_the_top(view.incident, "" if view.incident.subject.name == name else how, found)

    def handover(self, now: float) -> Handover:
        still, silences = self.open(), self.silences(now)
        return Handover(
            [view for view in still if not view.handling.at(now).snoozed],
            [view for view in still if view.handling.at(now).snoozed],
            self.search(IncidentFilter(resolved_since=now - SHIFT)),
            [silence for silence in silences if silence.until <= now + SHIFT],
            [silence for silence in silences if silence.until > now + SHIFT],
        )

    def silences(self, now: float) -> list[Silence]:
        return list(filter(self.access.sees_silence, self.store.silences.active(now)))

    @property
    def bounds(self) -> str:
        return self.access.bounds

    def _narrowed(self, wanted: IncidentFilter) -> IncidentFilter:
        """Limits a search to the incidents and the words that the reader may see, and looks up the ids among them."""
        theirs = IncidentFilter(
            within=self.access.namespaces, recipients=self.access.recipients, logs=self.presenter.logs
        )
        wanted = replace(wanted, within=theirs.within, recipients=theirs.recipients, logs=theirs.logs)
        words = index.words(wanted.text or "")[: index.MOST_WORDS]
        found = [one.id for word in words if _ID.fullmatch(word) for one in self.store.starting_with(word)]
        ids = [id for id in found if id in words]
        # The start of an id can also be a number or a part of a name, which then wins.
        if found and not ids and len(words) == 1 and not self.store.count(replace(theirs, text=wanted.text, limit=1)):
            ids = found
        return replace(wanted, text=None, ids=tuple(ids)) if ids else wanted

    def _as_of(self, now: float, view: IncidentView, silences: Sequence[Silence]) -> IncidentView:
        incident, acts = view.incident, view.handling
        is_open = incident.state == "open"
        muting = (
            silence
            for silence in (silences if is_open else ())
            if covers(silence, incident)
            if silence.recipients is None or self.store.is_routed_to(silence.recipients, incident.id)
        )
        # A snooze outlives a resolve by hand, which lapses if the fault goes on.
        acts = structs.replace(acts, snoozed=acts.at(now).snoozed if is_open or acts.resolved else None)
        return replace(view, handling=acts, silences=tuple(muting))

    def _involving(self, name: str) -> list[IncidentView]:
        """Returns the latest incidents that involve a name, and the open ones however old."""
        either = (IncidentFilter(involving=name, state="open", limit=50), IncidentFilter(involving=name, limit=50))
        return list({view.incident.id: view for wanted in either for view in self.search(wanted)}.values())

    def _to_the_top(self, incident: Incident, how: str, found: list[IncidentView]) -> tuple[IncidentView, str]:
        others = [view.incident.id for view in found if view.incident.id not in (incident.id, incident.parent)]
        also = f"Others that involve it: {', '.join(others[:5])}." if others else ""
        try:
            top = self.get(incident.parent or incident.id)
        except NotFound:
            top = self.get(incident.id)
        if top.incident.id != incident.id:
            how = f"{how} {wording.headline(incident)} ({incident.id}), because of this larger fault."
        return top, f"{how} {also}".strip()


@contextmanager
def open_queries(settings: Settings, *, logs: bool = True) -> Iterator[IncidentQueries]:
    """Opens the settings' database, which must exist, for the command line."""
    with Store.open(settings.db, create=False) as store:
        yield IncidentQueries(store, Presenter(links=settings.all_links, logs=logs, zone=settings.zone))


def _fits(incident: Incident, qualifiers: Sequence[str], name: str) -> bool:
    """Returns whether the incident's `name` is of that kind and namespace. A part that has gone fits any kind."""
    subject, catalog = incident.subject, Catalog()
    refs = [subject, *(part.ref for part in incident.tree), *incident.affected]
    refs += [Ref("", "Node", "", node) for node in incident.nodes]
    refs += [Ref("", "Pod", subject.namespace, pod) for pod in incident.pods if subject.namespace]
    if named := [ref for ref in refs if ref.name == name]:
        return any(all(qualifies(word, ref, catalog.get(ref.group, ref.kind)) for word in qualifiers) for ref in named)
    namespaces = {ref.namespace for ref in refs}
    return all(word in namespaces or any(spells(word, kind) for kind in catalog) for word in qualifiers)
