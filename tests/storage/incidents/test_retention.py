from sqlalchemy import func, insert, select

from notify.routing.router import Router
from notify.routing.settings import Policy
from notify.routing.targets import Targets
from storage import tables
from storage.incidents import retention
from storage.incidents.actions import Action
from storage.outbox.delivery import Message, MessageRef
from storage.outbox.delivery_log import Delivery
from storage.store import IncidentFilter
from tests.support.incidents import T0, opened, then

LATER = T0 + 86_400


def deliver(store, *changes, cluster="prod"):
    store.commit(cluster, changes, watched_until=T0)
    Router(store, cluster, Policy(), Targets(channel="a")).route(T0)
    outbox = store.outbox(cluster, "slack")
    for topic in (outbox.load(each.topic) for each in outbox.waiting(LATER)):
        outbox.settle(
            topic.name, topic.entries, Message(topic.name, "a", "m", MessageRef()), Delivery(T0, "a", "posted")
        )


def left(store):
    with store.database.read() as connection:
        return sorted(connection.scalars(select(tables.incidents.c.name)))


def test_nothing_of_an_old_incident_is_left_in_any_table(store, monkeypatch):
    monkeypatch.setattr(retention, "_AT_ONCE", 3)
    changes = [opened(f"job-{number}", nodes=("gpu-1",)) for number in range(8)]
    deliver(store, *changes, child := opened("child", parent=changes[0].incident.id))
    store.act(changes[0].incident.id, "acknowledged", Action("dana", T0), via="a test", key="1")
    deliver(store, *(then(change, "resolved") for change in [*changes, child]))
    store.silences.add(("kind=Job",), "", by="dana", at=T0, until=T0 + 1, key="1")
    with store.database.write() as connection:
        connection.execute(insert(tables.gaps), {"cluster": "prod", "started": T0, "ended": T0 + 1})
        connection.execute(insert(tables.event_counts).values(at=T0, cluster="prod", namespace="a", seen=1, warnings=1))
    assert [count for count in retention.prune(store.database, "prod", LATER) if count] == [3, 3, 2]
    with store.database.read() as connection:
        rows = {
            name: connection.scalar(select(func.count()).select_from(t)) for name, t in tables.metadata.tables.items()
        }
    assert [name for name, count in rows.items() if count] == ["clusters"]
    deliver(store, opened("new", summary="Other words."))
    assert store.search(IncidentFilter(text="killed at their limit")) == []


def test_what_is_open_recent_unsent_needed_or_another_clusters_stays(store):
    names = ("open", "recent", "unsent", "old", "parent")
    first = {name: opened(name) for name in names}
    children = [
        opened("of-open", parent=first["open"].incident.id),
        opened("lasting", parent=first["parent"].incident.id),
    ]
    deliver(store, *first.values(), *children)
    ended = [then(each, "resolved") for each in (first["old"], first["parent"], children[0])]
    deliver(store, *ended, then(first["recent"], "resolved", after=90_000))
    deliver(store, other := opened("other"), then(other, "resolved"), cluster="lab")
    store.commit("prod", [then(first["unsent"], "resolved")], watched_until=T0)
    assert sum(retention.prune(store.database, "prod", LATER)) == 1
    assert left(store) == ["lasting", "of-open", "open", "other", "parent", "recent", "unsent"]


def test_the_pipeline_can_commit_between_any_two_steps(store, monkeypatch):
    monkeypatch.setattr(retention, "_AT_ONCE", 1)
    deliver(store, *(change for name in "abc" for change in (opened(name), then(opened(name), "resolved"))))
    for number, _ in enumerate(retention.prune(store.database, "prod", LATER)):
        store.commit("prod", [opened(f"new-{number}")], watched_until=T0)
    assert left(store) == ["new-0", "new-1", "new-2"]
