from storage.outbox import Address, Delivery, Message
from tests.support.incidents import T0, opened, then

HERE = Address("C1", "1.000001")


def posted(topic):
    message = Message(topic, "Slack #a", "marker", HERE, "print", covers=1, written_at=T0)
    return message, Delivery(T0, "Slack #a", "posted")


def test_waiting_sums_up_each_topic_of_one_cluster(store):
    ended, urgent = opened("ended"), opened("urgent", severity="critical")
    store.commit("prod", [ended, urgent, then(ended, "resolved"), then(urgent, "updated")], watched_until=T0)
    store.commit("lab", [opened("elsewhere")], watched_until=T0)
    outbox = store.outbox("prod", "slack")
    found = {one.topic: (one.news, one.severity) for one in outbox.waiting()}
    assert found == {ended.incident.id: (2, -1), urgent.incident.id: (1, 2)}
    assert outbox.size() == 4


def test_an_update_that_arrives_during_a_delivery_is_not_lost(store):
    first = then(opened(), "updated", summary="one")
    store.commit("prod", [opened(), first], watched_until=T0)
    outbox = store.outbox("prod", "slack")
    topic = outbox.load(first.incident.id)
    store.commit("prod", [then(first, "updated", summary="two")], watched_until=T0)
    outbox.settle(topic.name, topic.entries)
    assert [entry.kind for entry in outbox.load(topic.name).entries] == ["updated"]


def test_a_message_belongs_to_its_sink(store):
    name = opened().incident.id
    store.commit("prod", [opened()], watched_until=T0)
    outbox = store.outbox("prod", "slack")
    outbox.save(Message(name, "Slack #a", "marker", doubted_since=T0))
    assert outbox.channel_of("Slack #a") is None
    outbox.settle(name, [], *posted(name))
    assert outbox.load(name).message == posted(name)[0]
    assert outbox.channel_of("Slack #a") == "C1"
    assert store.outbox("prod", "terminal").load(name).message is None


def test_deliveries_go_from_queued_through_the_latest_failure_to_posted(store):
    name = opened().incident.id
    store.commit("prod", [opened()], watched_until=T0)
    outbox = store.outbox("prod", "slack")
    assert [one.outcome for one in store.deliveries(name)] == ["queued"]
    for why in ("first", "second"):
        outbox.settle(name, [], delivery=Delivery(T0, "Slack #a", "failing", why))
    assert store.deliveries(name) == [Delivery(T0, "Slack #a", "failing", "second")]
    outbox.settle(name, outbox.load(name).entries, *posted(name))
    assert store.deliveries(name) == [posted(name)[1]]


def test_posting_a_parent_queues_the_messages_that_point_to_it(store):
    parent = opened("parent").incident.id
    child = opened("child", parent=parent).incident.id
    changes = [opened("parent"), opened("child", parent=parent), opened("unposted", parent=parent)]
    store.commit("prod", changes, watched_until=T0, send=False)
    outbox = store.outbox("prod", "slack")
    outbox.save(posted(child)[0])
    outbox.settle(parent, [], *posted(parent))
    assert [one.topic for one in outbox.waiting()] == [child]
    assert outbox.load(child).parent_address == HERE


def test_an_inventory_is_one_topic_whose_delivery_shows_for_each_member(store):
    changes = [opened(name, "inventory") for name in "ab"]
    store.commit("prod", changes, watched_until=T0)
    outbox = store.outbox("prod", "slack")
    (waiting,) = outbox.waiting()
    topic = outbox.load(waiting.topic)
    assert topic.is_inventory
    assert topic.incidents == [change.incident for change in changes]
    outbox.settle(topic.name, topic.entries, *posted(topic.name))
    assert [one.outcome for one in store.deliveries(changes[1].incident.id)] == ["posted"]


def test_catching_up_queues_the_open_incidents_that_a_sink_never_heard_of(store):
    over = opened("over")
    store.commit("prod", [opened("open"), over, then(over, "resolved")], watched_until=T0, send=False)
    outbox = store.outbox("prod", "slack")
    outbox.catch_up(T0)
    assert [each.topic for each in outbox.waiting()] == [opened("open").incident.id]
