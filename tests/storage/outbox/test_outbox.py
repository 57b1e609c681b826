from notify.routing.router import Router
from notify.routing.settings import Policy, Route
from notify.routing.targets import Targets
from storage.outbox.delivery import Message, MessageRef
from storage.outbox.delivery_log import Delivery
from tests.support.incidents import T0, opened, then

HERE = MessageRef("C1", "1.000001")
NAME = opened().incident.id


def route(store, *changes, cluster="prod"):
    """To the targets `slack` and `slack:#b`."""
    store.commit(cluster, changes, watched_until=T0)
    policy = Policy(routes=(Route(to=("default", "#b")),), recording=True)
    Router(store, cluster, policy, Targets(channel="a")).route(T0)
    return store.outbox(cluster, "slack")


def posted(topic):
    message = Message(topic, "Slack #a", "marker", HERE, "print", covers=1, written_at=T0, told="open")
    return message, Delivery(T0, "Slack #a", "posted")


def test_waiting_sums_up_each_topic_of_one_cluster_and_target(store):
    ended, urgent = opened("ended"), opened("urgent", severity="critical")
    route(store, opened("elsewhere"), cluster="lab")
    route(store, ended, urgent)
    outbox = route(store, then(ended, "resolved"), then(urgent, "updated"))
    found = {one.topic: (one.news, one.severity) for one in outbox.waiting(T0)}
    assert found == {ended.incident.id: (2, -1), urgent.incident.id: (1, 2)}
    assert {key: each.rows for key, each in store.cluster_outbox("prod").backlog(T0).items()} == {
        "slack": 4,
        "slack:#b": 4,
    }


def test_an_update_that_arrives_during_a_delivery_is_not_lost(store):
    first = then(opened(), "updated", summary="one")
    route(store, opened())
    outbox = route(store, first)
    topic = outbox.load(NAME)
    route(store, then(first, "updated", summary="two"))
    outbox.settle(NAME, topic.entries)
    assert [entry.kind for entry in outbox.load(NAME).entries] == ["updated"]


def test_a_message_belongs_to_its_target(store):
    outbox = route(store, opened())
    outbox.save(Message(NAME, "Slack #a", "marker", doubted_since=T0))
    assert outbox.channel_of("Slack #a") is None
    outbox.settle(NAME, [], *posted(NAME))
    assert outbox.load(NAME).message == posted(NAME)[0]
    assert outbox.channel_of("Slack #a") == "C1"
    assert store.outbox("prod", "slack:#b").load(NAME).message is None


def test_deliveries_go_from_queued_through_each_targets_latest_failure_to_posted(store):
    outbox, other = route(store, opened()), Delivery(T0, "Slack #b", "failing", "down")
    assert [one.outcome for one in store.deliveries(NAME)] == ["queued"]
    store.outbox("prod", "slack:#b").settle(NAME, [], delivery=other)
    for why in ("first", "second"):
        outbox.settle(NAME, [], delivery=Delivery(T0, "Slack #a", "failing", why))
    assert store.deliveries(NAME) == [other, Delivery(T0, "Slack #a", "failing", "second")]
    outbox.settle(NAME, outbox.load(NAME).entries, *posted(NAME))
    assert store.deliveries(NAME) == [other, posted(NAME)[1]]


def test_posting_a_parent_queues_the_messages_that_point_to_it(store):
    parent = opened("parent").incident.id
    route(store, opened(), opened("unposted"), opened("parent"))
    outbox = route(store, *(then(opened(name), "absorbed", parent=parent) for name in ("mnist", "unposted")))
    outbox.save(posted(NAME)[0])
    outbox.settle("", [entry for each in outbox.waiting(T0) for entry in outbox.load(each.topic).entries])
    outbox.settle(parent, [], *posted(parent))
    assert [one.topic for one in outbox.waiting(T0)] == [NAME]
    assert outbox.load(NAME).parent.address == HERE


def test_an_inventory_is_one_topic_whose_delivery_shows_for_each_member(store):
    changes = [opened(name, "inventory") for name in "ab"]
    outbox = route(store, *changes)
    (waiting,) = outbox.waiting(T0)
    topic = outbox.load(waiting.topic)
    assert (topic.digest, [each.incident for each in topic.members]) == ("inventory", [c.incident for c in changes])
    outbox.settle(topic.name, topic.entries, *posted(topic.name))
    assert [one.outcome for one in store.deliveries(changes[1].incident.id)] == ["listed", "listed", "posted"]
