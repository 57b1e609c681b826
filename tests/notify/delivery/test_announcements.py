"""A silence is announced, once, in each channel whose incidents it can hide."""

import pytest

from correlate.incident import Contact, Ref
from notify.delivery.service import DeliveryService
from notify.routing import match
from notify.routing.reach import Reach
from storage.store import IncidentFilter
from tests.support.incidents import opened, then
from tests.support.wiring import wire

ROUTES = [
    {"match": {"severity": "critical"}, "to": "#on-call", "continue": True},
    {"match": {"namespace": "nlp"}, "to": "#nlp"},
    {"match": {"namespace": "team-*", "labels": {"tier": "!test"}}, "to": "#teams"},
    {"match": {"kind": "Notebook"}, "to": []},
]


@pytest.mark.parametrize(
    ("matchers", "limit", "channels"),
    [
        ("node=gpu-7", None, "ml-alerts nlp on-call teams"),
        ("namespace=nlp", None, "nlp on-call"),
        ("namespace=nlp severity!=critical", None, "nlp"),
        ("namespace=nlp,team-a label.tier=prod severity=info", None, "nlp teams"),
        ("namespace=team-a label.tier=test severity=info", None, "ml-alerts"),
        ("namespace=*-prod severity=warning", None, "ml-alerts teams"),
        ("namespace!=nlp,team-* severity=warning", None, "ml-alerts"),
        ("namespace=vision kind=Notebook severity=info", None, ""),
        ("namespace=vision kind=notebooks severity=info", None, ""),
        ("cluster=lab", None, ""),
        ("node=gpu-7", ["#nlp"], "nlp on-call"),
        ("namespace=vision", ["#nlp"], ""),
    ],
)
def test_the_routes_say_where_a_silence_can_reach(matchers, limit, channels):
    sinks, policy = wire("xoxb-1", "ml-alerts", routes=ROUTES)
    found = Reach(policy, sinks.targets).addresses(match.parse(tuple(matchers.split())), limit, cluster="prod")
    assert sorted(found) == [f"#{name}" for name in channels.split()]


def told(slack):
    return {name: [one.text for one in channel.messages] for name, channel in slack.channels.items() if channel.posts}


@pytest.fixture
def routed(bot, slack):
    for name in ("on-call", "nlp", "teams", "team-x"):
        slack.add_channel(name)
    bot.restart(routes=ROUTES, annotations={"channels": "team-*"})
    return bot


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_its_start_and_its_early_end_are_posted_once_whatever_restarts(routed, slack):
    silence = routed.silence("namespace=nlp", announce=True)
    routed.send()
    routed.restart()
    routed.send()
    routed.store.commit("lab", [], watched_until=routed.clock.time)
    DeliveryService(routed.store, "lab", routed.policy, routed.sinks, clock=routed.clock).drain(60)
    for _ in range(2):
        routed.store.silences.end(silence.id, by="kim", at=routed.clock.time)
        routed.after(1)
    start, end = told(slack)["nlp"]
    assert told(slack) == {"nlp": [start, end], "on-call": [start, end]}
    assert ("on namespace=nlp, by lee until" in start, "upgrade" in start, "ended by kim" in end) == (True, True, True)


def test_a_channel_that_an_annotation_names_is_told_when_its_first_incident_is_hidden(routed, slack):
    routed.silence("namespace=vision", "severity=warning", announce=True)
    routed.send()
    assert list(told(slack)) == ["ml-alerts"]
    routed.send(*(opened(name, contact=Contact(channel="team-x")) for name in ("a", "b")))
    assert told(slack)["team-x"] == told(slack)["ml-alerts"]


def test_a_lost_answer_repeats_nothing_and_a_closed_channel_holds_up_no_other(routed, slack):
    slack.channels["nlp"].is_member = False
    slack.fail("chat.postMessage", "drop", after_effect=True)
    routed.silence("node=gpu-7", announce=True)
    for _ in range(4):
        routed.later()
    assert {name: len(texts) for name, texts in told(slack).items()} == {"ml-alerts": 1, "on-call": 1, "teams": 1}
    slack.channels["nlp"].is_member = True
    routed.after(600)
    assert len(told(slack)["nlp"]) == 1


def test_a_silence_that_is_limited_to_a_channel_hides_nothing_of_another(routed, slack):
    routed.silence("kind=Job", "severity=warning", recipients=("#nlp",), announce=True)
    routed.send(*(opened(name, subject=Ref("batch", "Job", name, "etl")) for name in ("nlp", "vision")))
    ((announcement,), (incident,)) = told(slack)["nlp"], told(slack)["ml-alerts"]
    assert (announcement.startswith("Silence"), "vision/etl" in incident) == (True, True)


def test_an_incoming_webhook_is_told_too(webhook, slack):
    webhook.silence("node=gpu-7", announce=True)
    webhook.send()
    assert ["on node=gpu-7" in message.text for message in slack.messages] == [True]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_history_follows_the_routes_to_a_new_channel(webhook, slack):
    def seen_in(channel):
        return len(webhook.store.search(IncidentFilter(recipients=(channel,))))

    webhook.send(change := opened(), then(change, "resolved"))
    for channel in ("ml-alerts", "new", "newer", "newest"):
        assert seen_in(f"#{channel}") == 0
        webhook.restart(bot_token=slack.token, channel=channel, api_url=slack.api_url)
        webhook.send()
        assert seen_in(f"#{channel}") == 1
