"""Sinks show times in the reader's zone, and what is stored for them holds no formatted time."""

import math
import re

import pytest
from sqlalchemy import select

from notify.presenter import Presenter
from notify.slack.render import details
from storage import tables
from tests.support.fake_pagerduty import FakePagerDuty
from tests.support.incidents import T0, opened, then
from tests.support.slack_rules import alerts_in, check_content, nodes, visible_text

ONSET = int(T0 - 120)


@pytest.fixture
def tokyo(bot):
    bot.restart(timezone="Asia/Tokyo")
    bot.clock.time = T0
    return bot


def dates_in(blocks):
    """Returns the times that Slack shows in each reader's own zone, each with its fallback."""
    dates = [node for node in nodes(blocks) if node["type"] == "date" and "timezone" not in node]
    return [(date["timestamp"], date["fallback"]) for date in dates]


def test_a_channels_message_leaves_each_time_to_slack(tokyo, slack):
    tokyo.send(opened())
    tokyo.clock.time = T0 + 60
    tokyo.act(opened(), "snoozed", lasting=3_600, by="<!channel> {time}")
    (message,) = slack.messages
    assert dates_in(message.blocks) == [(ONSET, "2026-12-21 18:12 JST"), (T0 + 3_660, "2026-12-21 19:15 JST")]
    assert "Snoozed by <!channel> {time} until 2026-12-21 19:15 JST" in visible_text("", message.blocks)
    assert alerts_in({"blocks": message.blocks}) == []


def test_so_do_digests_and_replies_in_the_channel(tokyo, slack):
    tokyo.send(opened("a", "inventory"), opened("b", "inventory"), own := opened("own"))
    tokyo.send(then(own, "refined", severity="critical", critical_since=T0 + 60))
    (digest,) = [message for message in slack.messages if "already there" in message.text]
    (reply,) = [reply for message in slack.messages for reply in message.replies]
    assert dates_in(digest.blocks) + dates_in(reply.blocks) == [(ONSET, "2026-12-21 18:12 JST")] * 3


@pytest.mark.parametrize(("onset", "shown"), [(1e18, "an unknown time"), (-86_400, "1969-12-31 09:00 JST")])
def test_an_onset_that_slack_might_refuse_goes_as_text(tokyo, slack, onset, shown):
    tokyo.send(opened(onset=onset))
    (message,) = slack.messages
    assert (dates_in(message.blocks), f"since {shown}" in visible_text("", message.blocks)) == ([], True)


def test_the_details_have_dates_in_their_timeline_too(tokyo, store):
    tokyo.commit(change := opened())
    tokyo.act(change, "snoozed", lasting=3_600, note="see {until} and {0}")
    presenter, id = Presenter(zone=tokyo.policy.zone), change.incident.id
    view = presenter.incident(change.incident, store.actions([id])[id])
    payload = details.answer(view, presenter.timeline(store.timeline(id)))
    check_content(payload.fields(plain=False))
    assert [at for at, _ in dates_in(payload.blocks)] == [ONSET, T0 + 3_600, T0, T0, T0 + 3_600]
    entry = "2026-12-21 18:14 JST: Snoozed by dana until 2026-12-21 19:14 JST (a test): see {until} and {0}"
    assert entry in visible_text("", payload.blocks)


def test_the_terminal_sink_uses_the_settings_zone(terminal):
    terminal.restart(timezone="Asia/Tokyo")
    terminal.send(opened(), opened("old", "inventory"))
    terminal.send(then(opened(), "resolved"))
    times = re.findall(r"(\d\d):\d\d(?::\d\d)? (\w+)", terminal.output.getvalue())
    assert times == [("18", "JST")] * 5


def test_a_pagers_text_uses_the_settings_zone_and_its_timestamp_utc(tokyo, clock):
    with FakePagerDuty(clock=clock.now) as pager:
        sinks = [{"type": "pagerduty", "name": "pager", "url": pager.url}]
        tokyo.restart(env={"PAGERDUTY_ROUTING_KEY": pager.routing_key}, sinks=sinks, routes=[{"to": ["pager"]}])
        tokyo.send(opened())
        payload = pager.events[0]["payload"]
    assert payload["custom_details"]["status"] == "since 2026-12-21 18:12 JST"
    assert payload["timestamp"] == "2026-12-21T09:12:07Z"


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_hold_stores_a_formatted_time(tokyo, store, slack):
    changes = [opened(name) for name in ("snoozed", "silenced", "quiet")]
    slack.fail("chat.postMessage", "service_unavailable", times=math.inf)
    tokyo.send(*changes[:2])
    tokyo.restart(quiet_hours=[{"from": "18:00", "to": "07:00"}])
    silence, snoozed_until = tokyo.silence("name=silenced", lasting=86_400), tokyo.clock.time + 86_400
    tokyo.act(changes[0], "snoozed", lasting=86_400)
    tokyo.send(changes[2])
    tokyo.later()

    ends = [{one.until for one in tokyo.deliveries(change) if one.outcome == "withheld"} for change in changes]
    morning = T0 - (9 * 3_600 + 14 * 60 + 7) + 22 * 3_600
    assert ends[0] - {morning} == {snoozed_until}
    assert ends[1] - {morning} == {silence.until}
    assert ends[2] == {morning}
    with store.database.read() as connection:
        rows = [row for table in tables.metadata.sorted_tables for row in connection.execute(select(table))]
    texts = [value for row in rows for value in row if isinstance(value, str)]
    assert [text for text in texts if re.search(r"\b\d\d:\d\d\b", text)] == []


def test_a_longer_snooze_is_recorded_though_its_words_are_the_same(tokyo):
    tokyo.send(opened())
    for lasting in (3_600, 7_200):
        tokyo.act(opened(), "snoozed", lasting=lasting)
    tokyo.restart()
    tokyo.send()
    first, second = [delivery for delivery in tokyo.deliveries(opened()) if delivery.outcome == "withheld"]
    assert second.until >= first.until + 3_600
