"""Writes a history for the report. Times are hours from Monday 14 December 2026 00:00 UTC, the start of 2026-W51."""

from datetime import UTC, datetime

import msgspec

from correlate.incident import Change, Ref
from firstfault.oncall.access import NamespaceAccess
from firstfault.oncall.report import report_for
from firstfault.settings import Settings
from storage.commit import Commit, CoverageUpdate
from storage.incidents.actions import Action
from storage.outbox import delivery_log
from storage.tables import outbox
from tests.support.incidents import held, incident

MONDAY = datetime(2026, 12, 14, tzinfo=UTC).timestamp()
NOW = 200


def at(hours):
    return MONDAY + hours * 3600


class Weeks:
    def __init__(self, store, cluster="prod", since=-168, until=NOW):
        self.store, self.cluster = store, cluster
        self._until = at(until)
        self.cover(began=at(since), namespaces=["vision", "nlp", "ml", "ads"])

    def cover(self, **coverage):
        self.store.apply(Commit(self.cluster, watched_until=self._until, coverage=CoverageUpdate(**coverage)))

    def commit(self, *changes):
        self.store.apply(Commit(self.cluster, changes, self._until, history=held(changes)))
        with self.store.database.write() as connection:
            connection.execute(outbox.delete())  # As if all had been delivered.

    def add(self, name, start, end=None, how="recovered", *, kind="TFJob", namespace="vision", **fields):
        times = {"onset": at(start), "opened_at": at(start), "updated_at": at(start if end is None else end)}
        if end is not None:
            times |= {"resolved_at": at(end), "resolution": how}
        one = incident(f"{self.cluster}{name}{start}", subject=Ref("", kind, namespace, name), **times | fields)
        self.commit(Change("opened", one))
        return one

    def change(self, one, kind, when, **fields):
        one = msgspec.structs.replace(one, updated_at=at(when), **fields)
        self.commit(Change(kind, one))
        return one

    def resolve(self, one, when, how="recovered", **fields):
        return self.change(one, "resolved", when, resolved_at=at(when), resolution=how, gpus=0, **fields)

    def act(self, one, kind, when):
        assert self.store.act(one.id, kind, Action("dana", at(when)), via="a test", key=f"{kind}{when}")

    def sent(self, one, when, outcome="posted", alert_state=None):
        with self.store.database.write() as connection:
            delivery = delivery_log.Delivery(at(when), "Slack #ml", outcome, alert_state=alert_state)
            delivery_log.add(connection, one.id, delivery)

    def report(self, now=NOW, settings=None, **options):
        options["access"] = NamespaceAccess(options.pop("within")) if "within" in options else None
        return report_for(self.store, msgspec.convert(settings or {}, Settings), now=at(now), **options)
