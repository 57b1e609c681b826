"""What people see and may do in Slack when the settings say nothing about it."""

import re
import threading
import time
from datetime import datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import msgspec
import pytest

from correlate.incident import Change, Contact, Ref
from firstfault.chatops.service import ChatOps
from firstfault.settings import Settings
from notify.delivery.service import DeliveryService
from storage.store import Store
from tests.support.fake_slack import FakeSlack
from tests.support.incidents import incident, then
from tests.support.on_call import shows
from tests.support.waiting import wait_until
from tests.support.wiring import wire

ROUTES = [{"match": {"namespace": "nlp"}, "to": "#nlp"}, {"match": {"namespace": "user-*"}, "to": "owner"}]


def fault(namespace, name, audience="alert", **fields):
    now = time.time()
    subject = Ref("batch", "Job", namespace, name)
    one = incident(name, subject=subject, tree=(), onset=now, opened_at=now, updated_at=now, log="zebra", **fields)
    return Change("opened", one.with_bare(one.summary, one.evidence, one.commands), "Opened.", audience)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """dana is in the default channel, lee in #nlp, kim owns a namespace, and guest has nothing to do with any."""
    with FakeSlack() as slack, Store.open(str(tmp_path_factory.mktemp("access") / "test.db")) as store:
        lee, kim = slack.add_user("lee", tz="Asia/Tokyo"), slack.add_user("kim", email="Kim@corp.example")
        slack.add_channel("nlp", private=True).people.append(lee)
        file = {"routes": ROUTES, "slack": {"channel": slack.channel, "api_url": slack.api_url, "logs": False}}
        sinks, policy = wire(slack.token, slack.channel, api_url=slack.api_url, buttons=True, **file)
        faults = {
            "mnist": fault("vision", "mnist"),
            "bert": fault("nlp", "bert"),
            "ancient": fault("nlp", "ancient", "history", resolved_at=time.time(), resolution="recovered"),
            "notebook": fault("user-kim", "notebook", contact=Contact(profile_owner="kim@corp.example")),
        }
        store.commit("prod", list(faults.values()), watched_until=time.time())
        delivery, stop = DeliveryService(store, "prod", policy, sinks), threading.Event()
        chatops = ChatOps(store, msgspec.convert(file, Settings), sinks.slack, slack.app_token, delivery.wake)
        threads = [threading.Thread(target=part.run, args=(stop,)) for part in (delivery, chatops)]
        for thread in threads:
            thread.start()
        try:
            wait_until(lambda: slack.messages and slack.channels["nlp"].messages and kim.messages)
            people = {"dana": slack.user, "lee": lee, "kim": kim, "guest": slack.add_user("guest")}
            ids = {name: change.incident.id for name, change in faults.items()}
            yield SimpleNamespace(slack=slack, store=store, people=people, ids=ids)
        finally:
            stop.set()
            delivery.wake()
            for thread in threads:
                thread.join()


@pytest.fixture
def world(shared):
    shared.slack.forget_rates()
    yield shared
    shared.slack.mend()
    for silence in shared.store.silences.active(time.time()):
        shared.store.silences.end(silence.id, by="the test", at=time.time())


def answer(world, who, text):
    """Asks in the person's direct messages with the app."""
    return world.slack.command(text, user=world.people[who], channel=world.people[who].dm).answer()


def ask(world, who, text):
    return answer(world, who, text).visible_text()


def silences(world):
    return world.store.silences.active(time.time())


@pytest.mark.parametrize(
    ("who", "theirs"), [("dana", ["mnist"]), ("lee", ["ancient", "bert"]), ("kim", ["notebook"]), ("guest", [])]
)
def test_a_person_sees_what_is_routed_to_them_or_their_channels(world, who, theirs):
    def named(text):
        return sorted(name for name in world.ids if f"/{name}" in text)

    assert named(ask(world, who, "history")) == named(ask(world, who, "history memory --by name")) == theirs
    assert named(ask(world, who, "handover")) == theirs
    assert named(ask(world, who, "")) == [name for name in theirs if name != "ancient"]
    for name, id in world.ids.items():
        expected = [name] * (name in theirs)
        assert named(ask(world, who, f"show {id}")) == named(ask(world, who, f"why {name}")) == expected
    report = ask(world, who, "report this")
    assert set(named(report)) <= set(theirs)
    assert (f"{len(theirs)} incident" if theirs else "nothing to report") in report


def test_nobody_acts_on_what_is_not_theirs(world):
    for verb in ("ack", "snooze", "resolve", "wrong"):
        assert ask(world, "lee", f"{verb} {world.ids['mnist']}").startswith("No incident has the id")
    message = world.slack.messages[0]
    assert "Join this channel" in world.slack.click(message, "Resolve", user=world.people["guest"]).answer().text
    assert [entry.kind for entry in world.store.timeline(world.ids["mnist"])] == ["opened"]
    world.slack.click(message, "Acknowledge")
    shows(message, "Acknowledged by dana")
    own = world.people["kim"].messages[0]
    world.slack.click(world.slack.click(own, "Details", user=world.people["kim"]).view(), "Acknowledge")
    shows(own, "Acknowledged by kim")


def test_leaving_a_channel_counts_at_once_even_for_an_earlier_answer(world):
    members, lee = world.slack.channels["nlp"].people, world.people["lee"]
    earlier = answer(world, "lee", "")
    members.remove(lee)
    try:
        assert "No incident has the id" in world.slack.click(earlier, "Details", "bert", user=lee).answer().text
    finally:
        members.append(lee)


def test_without_the_scope_for_memberships_only_the_present_channel_counts(world):
    world.slack.scopes.remove("channels:read")
    try:
        assert "Slack does not say which others" in (elsewhere := ask(world, "lee", ""))
        here = world.slack.command("", user=world.people["lee"], channel=world.slack.channels["nlp"]).answer()
        assert ("bert" in elsewhere, "bert" in here.visible_text(), "mnist" in here.visible_text()) == (
            False,
            True,
            False,
        )
    finally:
        world.slack.scopes.add("channels:read")


def test_search_does_not_tell_what_a_hidden_log_holds(world):
    assert ask(world, "dana", "history zebra") == ask(world, "dana", "history okapi").replace("okapi", "zebra")
    assert ask(world, "dana", "history zebra --by cause").startswith("0 incidents")


def test_an_unknown_cause_is_named_with_the_choices(world):
    answer = ask(world, "dana", "history --cause OOMKilled")
    assert "There is no cause 'OOMKilled'. Did you mean oom-killed? The causes are: aborted" in answer


def test_a_hidden_namespace_or_id_reads_as_one_that_does_not_exist(world):
    for command in ("history -n", "report -n"):
        hidden, absent = (ask(world, "lee", f"{command} {glob}") for glob in ("vis?on", "vis?ox"))
        assert ("no such namespace" in hidden, hidden) == (True, absent.replace("vis?ox", "vis?on"))
    hidden, absent = (ask(world, "lee", f"history --after {id}") for id in (world.ids["mnist"], "0000000000"))
    assert hidden == absent.replace("0000000000", world.ids["mnist"])


def test_a_victim_is_listed_for_those_who_cannot_see_the_larger_fault(world):
    node, victim = fault("", "gpu-7"), fault("nlp", "victim")
    world.store.commit(
        "prod", [node, victim, then(victim, "absorbed", after=0, parent=node.incident.id)], watched_until=0
    )
    wait_until(lambda: world.store.is_routed_to(["#nlp"], victim.incident.id))
    assert ["nlp/victim" in ask(world, who, "") for who in ("lee", "dana")] == [True, False]
    assert "gpu-7" not in ask(world, "lee", "handover")
    ends = [then(change, "resolved", after=1) for change in (node, victim)]
    world.store.commit("prod", ends, watched_until=0)


def test_a_silence_that_covers_other_channels_is_not_theirs_to_end(world):
    now = time.time()
    wide = world.store.silences.add(("node=gpu-9",), "", by="sam", at=now, until=now + 60, key="wide")
    assert "Ask sam to end it" in ask(world, "lee", f"silence end {wide.id}")
    own = world.store.silences.add(("namespace=nlp",), "", by="sam", at=now, until=now + 60, key="own")
    assert "was ended by lee" in ask(world, "lee", f"silence end {own.id}")


def test_a_silence_hides_only_its_authors_incidents_and_is_announced_there(world):
    assert "you can silence only those" in ask(world, "lee", "silence namespace=vision 2h")
    said = ask(world, "lee", "silence kind=Job 2h upgrade")
    assert "It covers 1 open incident, and hides only incidents routed to you" in said
    wait_until(lambda: any("by lee" in message.text for message in world.slack.channels["nlp"].messages))
    world.store.commit("prod", [fault("nlp", "hushed"), fault("vision", "heard")], watched_until=time.time())
    wait_until(lambda: any("/heard" in message.text for message in world.slack.messages))
    assert not any("/hushed" in message.text for message in world.slack.channels["nlp"].messages)
    assert not any("by lee" in message.text for message in world.slack.messages)
    assert "nlp/hushed" in ask(world, "lee", "")
    (silence,) = silences(world)
    assert (silence.id in ask(world, "lee", "silence list"), silence.id in ask(world, "dana", "handover")) == (
        True,
        False,
    )
    assert ask(world, "dana", f"silence end {silence.id}").startswith("No silence has the id")
    assert "was ended by lee" in ask(world, "lee", f"silence end {silence.id}")
    wait_until(lambda: any("ended by lee" in message.text for message in world.slack.channels["nlp"].messages))


def test_a_silence_that_can_hide_a_critical_incident_for_over_a_day_must_be_confirmed(world):
    question = answer(world, "dana", "silence severity=critical 365d")
    assert ("can hide critical incidents for 365 d" in question.text, silences(world)) == (True, [])
    world.slack.click(question, "Cancel")
    shows(question, "Nothing was changed")
    question = answer(world, "dana", "silence node=gpu-7 2d")
    world.slack.fail("response_url", "drop")
    world.slack.click(question, "Silence anyway").wait()
    wait_until(lambda: silences(world))
    world.slack.click(question, "Silence anyway")
    shows(question, "on node=gpu-7, by dana")
    for text in ("node=gpu-8 1d", "node=gpu-9 severity!=critical 7d"):
        assert answer(world, "dana", f"silence {text}").buttons() == []
    assert sorted(silence.matchers[0] for silence in silences(world)) == ["node=gpu-7", "node=gpu-8", "node=gpu-9"]


def test_times_are_read_and_echoed_in_the_persons_zone(world):
    tokyo = ZoneInfo("Asia/Tokyo")
    day = f"{datetime.now(tokyo) + timedelta(days=3):%Y-%m-%d}"
    said = ask(world, "lee", f"silence node=x severity=info {day} 09:00 disk swap")
    (silence,) = silences(world)
    assert (f"until {day} 09:00 JST: disk swap" in said, silence.reason) == (True, "disk swap")
    assert f"{datetime.fromtimestamp(silence.until, tokyo):%Y-%m-%d %H:%M}" == f"{day} 09:00"
    assert re.search(r"until \S+ 22:00 JST", ask(world, "lee", f"snooze {world.ids['bert']} 22:00 after dinner"))
    assert world.store.actions([world.ids["bert"]])[world.ids["bert"]].snoozed.note == "after dinner"


def test_a_renamed_channels_members_still_see_its_incidents_and_whoever_takes_its_name_does_not(world):
    channels = world.slack.channels
    ours = channels["nlp"]
    ours.name, channels["language"] = "language", ours
    world.slack.add_channel("nlp", member=False).people.append(world.people["guest"])
    try:
        assert ["/bert" in ask(world, who, "") for who in ("lee", "guest")] == [True, False]
    finally:
        ours.name, channels["nlp"] = "nlp", channels.pop("language")
