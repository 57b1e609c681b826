import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from firstfault.chatops.caller import SlackCaller
from firstfault.chatops.commands import answer_report
from firstfault.chatops.request import Request
from firstfault.errors import UsageError
from firstfault.oncall.report import report_for
from firstfault.runtime import destinations
from firstfault.runtime.report_schedule import scheduled
from firstfault.settings import Settings, load
from notify.delivery.post_once import IN_FLIGHT
from notify.errors import NotifyError
from storage.commit import Commit, CoverageUpdate
from storage.store import Store
from tests.support.fake_slack import FakeSlack
from tests.support.on_call import OnCall
from tests.support.waiting import wait_until
from tests.support.weeks import Weeks, at

DUE = 168 + 8
"""Monday at 09:00 in Berlin."""
REPORT = {"schedule": "mon 09:00", "timezone": "Europe/Berlin"}


@pytest.fixture
def clock():
    return [at(DUE)]


@pytest.fixture
def slack(clock, monkeypatch):
    with FakeSlack(clock=lambda: clock[0]) as slack:
        monkeypatch.setenv("SLACK_BOT_TOKEN", slack.token)
        yield slack


@pytest.fixture
def look(store, slack, clock):
    """Each call is a process of its own."""
    Weeks(store, since=0, until=1000).add("train", 1, 2)

    def look(when, *, store=store, channel=slack.channel, shadow=False, **report):
        clock[0] = at(when)
        values = {"report": REPORT | report, "slack": {"channel": channel, "api_url": slack.api_url}}
        settings = msgspec.convert(values, Settings)
        if schedule := scheduled(store, settings, destinations.sinks(settings, shadow=shadow), lambda: clock[0]):
            schedule.post_if_due()
        return [message.text[16:24] for message in slack.messages]

    return look


def test_it_is_posted_once_when_due_and_only_the_latest_missed_week_is_made_up(look, slack):
    assert look(DUE - 0.01) == []  # Nothing was watched in the week that was due before.
    assert look(DUE) == look(DUE + 1) == ["2026-W51"]
    assert "Raise the memory limit of TFJob vision/train" in slack.messages[0].visible_text()
    assert look(DUE + 3 * 168 + 30) == ["2026-W51", "2027-W01"]


@pytest.mark.parametrize("arrived", [True, False])
def test_a_lost_answer_ends_with_one_post(look, slack, arrived):
    slack.fail("chat.postMessage", "drop", after_effect=arrived)
    with pytest.raises(NotifyError):
        look(DUE)
    assert len(look(DUE + 0.001)) == arrived
    assert look(DUE + (IN_FLIGHT + 1) / 3600) == look(DUE + 1) == ["2026-W51"]


def test_a_mistyped_namespace_is_posted_as_that_and_not_as_a_quiet_week(look, slack):
    look(DUE, namespace="vision,visoin")
    assert ["no such namespace" in message.text for message in slack.messages] == [True]


def test_a_refusal_is_tried_again_and_rejected_blocks_go_as_text(look, slack):
    slack.fail("chat.postMessage", "not_in_channel", times=2)  # By the channel's ID, and then by its name.
    with pytest.raises(NotifyError, match="invite"):
        look(DUE)
    slack.fail("chat.postMessage", "invalid_blocks")
    assert look(DUE) == ["2026-W51"]
    assert slack.messages[0].blocks == []


def test_processes_that_share_a_database_post_once(look, slack, url):
    def process(_):
        with Store.open(url) as store:
            look(DUE, store=store)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(process, range(6)))
    assert len(slack.messages) == 1


def test_another_channel_gets_its_own_namespace_and_shadow_mode_nothing(look, slack):
    team = slack.add_channel("nlp")
    assert look(DUE, shadow=True) == look(DUE, to="#nlp", namespace="nlp") == []
    (message,) = team.messages
    assert "No new fault was seen." in message.visible_text()


def test_a_webhook_posts_once_and_reaches_no_other_channel(look, slack, monkeypatch):
    monkeypatch.delenv("SLACK_BOT_TOKEN")
    monkeypatch.setenv("SLACK_WEBHOOK_URL", slack.webhook_url)
    assert look(DUE, channel=None) == look(DUE + 1, channel=None) == ["2026-W51"]
    with pytest.raises(UsageError, match="only the Slack bot"):
        look(DUE, channel=None, to="#nlp")


@pytest.mark.parametrize("wrong", ["schedule: monday", "night: late", "timezone: Mars", "to: owner"])
def test_wrong_settings_are_refused(wrong, home):
    (path := home / "settings.yaml").write_text(f"report:\n  {wrong}")
    with pytest.raises(UsageError, match=f"line 2: report.{wrong.split(':')[0]} takes"):
        load(path)


def test_the_slash_command_keeps_to_the_channels_namespaces(store, slack):
    weeks = Weeks(store)
    weeks.add("train", 1, 2)
    weeks.add("llm", 1, 2, namespace="nlp")
    bounds = {"channel": slack.channel, "api_url": slack.api_url, "channel_namespaces": {"*": "nlp"}}
    settings = msgspec.convert({"slack": bounds}, Settings)
    request = Request("command", "key", slack.user.id, "dana", "C0", "/firstfault", "", "", slack.webhook_url)
    caller = SlackCaller(request, store, settings, destinations.sinks(settings).slack)
    answer_report(caller, ["2026-W51", "--cluster=prod"])
    (text,) = (message.visible_text() for message in slack.messages)
    assert "nlp/llm" in text
    assert "vision" not in text
    for words in (["-n", "vision"], ["-n"], ["last", "this"], ["--db", "x"]):
        with pytest.raises(UsageError):
            answer_report(caller, words)


def test_watch_posts_late_and_once_through_sigkill_and_records_events_and_downtime(cluster, home):
    with FakeSlack() as slack:
        on_call, began = OnCall(cluster, slack, home, report=REPORT), time.time()
        about = {"kind": "Pod", "namespace": on_call.namespace, "name": "gone"}
        metadata = {"name": "gone.1", "namespace": on_call.namespace}
        event = {"metadata": metadata, "involvedObject": about, "type": "Normal", "reason": "Pulled", "count": 7}
        cluster.apply({"apiVersion": "v1", "kind": "Event", **event})
        with Store.open(on_call.db) as store:
            store.apply(Commit("prod", coverage=CoverageUpdate(began=began - 30 * 86400)))
            store.commit("prod", [], watched_until=began - 3600)
            slack.fail("chat.postMessage", "hang", after_effect=True)
            with on_call.running():
                wait_until(lambda: slack.hanging and store.watched_until("prod") > began, "the post and a commit")
            slack.mend()
            killed = store.watched_until("prod")
            with on_call.running():
                wait_until(lambda: "is posted" in on_call.watch.output and store.watched_until("prod") > killed)
            report = report_for(store, Settings(), since="1d")
        assert [message.text[:14] for message in slack.messages] == ["Failure report"]
        assert (report.totals.events, report.blind[0].start) == (7, began - 3600)
        assert report.blind[-1].end > killed
