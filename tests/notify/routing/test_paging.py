"""Pagers and other systems that keep a state, from the commit onwards."""

import time

import pytest

from storage.commit import Commit
from tests.support.alertmanager import alertmanager
from tests.support.fake_pagerduty import FakePagerDuty
from tests.support.fake_receiver import FakeReceiver
from tests.support.incidents import held, opened, then

URGENT = opened(severity="critical")


@pytest.fixture
def pagerduty(bot, clock):
    with FakePagerDuty(clock=clock.now) as fake:
        bot.restart(
            buttons=True,
            env={"PAGERDUTY_ROUTING_KEY": fake.routing_key},
            sinks=[{"type": "pagerduty", "name": "pager", "url": fake.url}],
            routes=[{"match": {"severity": "critical"}, "to": ["pager", "default"]}],
        )
        yield fake


def states(pagerduty):
    return [(each.status, each.pages) for each in pagerduty.alerts.values()]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_pager_follows_the_incident_under_one_key_and_escalates_by_itself(bot, slack, pagerduty):
    bot.send(URGENT, opened("lesser"))
    bot.send(refined := then(URGENT, "refined", cause="segfault", title="crashes"))
    bot.after(3_600)
    assert (states(pagerduty), len(slack.messages[0].replies)) == ([("triggered", 1)], 1)
    bot.act(URGENT, "acknowledged")
    assert states(pagerduty) == [("acknowledged", 1)]
    bot.send(over := then(refined, "resolved"))
    assert states(pagerduty) == [("resolved", 1)]
    sent = len(pagerduty.events)
    bot.restart()
    bot.act(over, "wrong")
    assert len(pagerduty.events) == sent
    paged = [one.detail for one in bot.deliveries(URGENT) if one.outcome == "sent"]
    assert paged == ["As firing. Route 1.", "As acknowledged.", "As resolved."]


def test_a_snooze_quiets_the_pager_and_its_end_pages_again(bot, pagerduty):
    bot.send(URGENT)
    bot.act(URGENT, "snoozed", lasting=3_600)
    assert states(pagerduty) == [("acknowledged", 1)]
    bot.after(3_600)
    assert states(pagerduty) == [("triggered", 2)]


def test_a_manual_resolve_or_a_silence_does_not_page_again(bot, pagerduty):
    other = opened("other", severity="critical")
    bot.send(URGENT, other)
    bot.act(URGENT, "resolved")
    bot.silence("name=other")
    bot.send(then(URGENT, "refined", cause="segfault"), over := then(other, "resolved"))
    bot.send(then(over, "reopened"))
    assert states(pagerduty) == [("resolved", 1), ("resolved", 1)]
    bot.after(3_600)
    assert states(pagerduty) == [("resolved", 1), ("triggered", 2)]


@pytest.mark.parametrize(("severity", "status"), [("critical", "resolved"), ("warning", "triggered")])
def test_an_absorbed_alert_ends_only_if_the_larger_fault_pages_too(bot, pagerduty, severity, status):
    bot.send(URGENT)
    parent = opened("node", severity=severity)
    bot.send(parent, then(URGENT, "absorbed", parent=parent.incident.id))
    assert states(pagerduty)[0] == (status, 1)


def test_what_was_over_before_the_pager_answered_wakes_nobody(bot, pagerduty):
    pagerduty.fail(503)
    bot.send(URGENT)
    bot.send(then(URGENT, "resolved"))
    pagerduty.mend()
    assert (bot.later(), states(pagerduty)) == (0, [])


def test_a_trigger_whose_answer_was_lost_is_still_resolved(bot, pagerduty):
    pagerduty.fail(503, after_effect=True)
    bot.send(URGENT)
    bot.commit(then(URGENT, "resolved"))
    pagerduty.mend()
    assert (bot.later(), states(pagerduty)) == (0, [("resolved", 1)])


@pytest.mark.parametrize(("status", "wait"), [(503, 300), (403, 0)])
def test_when_the_pager_fails_slack_is_told_and_escalates_and_the_page_is_kept(bot, slack, pagerduty, status, wait):
    bot.restart(routes=[{"to": "pager"}])
    pagerduty.fail(status)
    bot.send(URGENT)
    assert len(slack.messages) == (not wait)
    bot.after(wait)
    (message,) = slack.messages
    assert "could not be delivered to PagerDuty (pager)" in message.visible_text()
    bot.after(900)
    assert ["Nobody has acknowledged" in reply.text for reply in message.replies] == [True]
    pagerduty.mend()
    assert (bot.later(), states(pagerduty)) == (0, [("triggered", 1)])


def test_an_escalation_can_end_at_the_pager(bot, pagerduty):
    bot.restart(routes=[], escalation={"steps": [{"after": "30m", "to": "pager"}]})
    bot.send(URGENT)
    bot.after(1_700)
    assert states(pagerduty) == []
    bot.after(100)
    assert states(pagerduty) == [("triggered", 1)]
    bot.send(then(URGENT, "resolved"))
    assert states(pagerduty) == [("resolved", 1)]


@pytest.mark.parametrize(("retry_after", "waits"), [(30, [100, 100, 100]), (3_600, [0])])
def test_a_pager_that_keeps_asking_for_pauses_is_stood_in_for(bot, slack, monkeypatch, pagerduty, retry_after, waits):
    monkeypatch.setattr("notify.network.retry_after", lambda *_: retry_after)
    bot.restart(routes=[{"to": "pager"}])
    pagerduty.fail(429)
    bot.commit(URGENT, opened("behind"))
    for wait in waits:
        assert slack.messages == []
        bot.delivery.drain(wait + 10)
    assert ["keeps asking for pauses" in message.visible_text() for message in slack.messages] == [True, True]


def test_a_snooze_that_ends_in_quiet_hours_lasts_until_they_do(bot, slack, pagerduty):
    bot.restart(routes=[{"to": ["pager", "default"]}], quiet_hours=[{"from": "10:00", "to": "12:00"}])
    bot.send(opened())
    bot.act(opened(), "snoozed", lasting=3_600)
    bot.after(3_700)
    assert (states(pagerduty), slack.messages[0].replies) == ([("acknowledged", 1)], [])
    bot.after(7_200)
    assert (states(pagerduty), len(slack.messages[0].replies)) == ([("triggered", 2)], 1)


def test_turning_critical_under_a_silence_does_not_page(bot, pagerduty):
    bot.restart(routes=[{"to": "pager"}])
    bot.send(opened())
    bot.silence("kind=TFJob")
    bot.send(then(opened(), "refined", severity="critical"))
    assert states(pagerduty) == [("acknowledged", 1)]


def test_what_comes_back_pages_only_if_it_is_routed_to_the_pager_again(bot, pagerduty):
    bot.send(URGENT)
    bot.send(over := then(URGENT, "resolved"), back := then(over, "reopened", severity="warning"))
    bot.send(back := then(back, "updated", summary="More."))
    assert states(pagerduty) == [("resolved", 1)]
    bot.send(then(back, "refined", severity="critical"))
    assert states(pagerduty) == [("triggered", 2)]


def test_a_snoozed_warning_that_comes_back_as_critical_pages_and_shows_however_often_it_flapped(bot, slack, pagerduty):
    bot.send(change := opened())
    for kind in ("resolved", "reopened", "resolved", "reopened"):
        bot.send(change := then(change, kind))
    bot.act(change, "snoozed", lasting=50_000)
    bot.send(change := then(change, "resolved"))
    bot.send(then(change, "reopened", severity="critical"))
    assert (states(pagerduty), slack.messages[0].replies[-1].broadcast) == ([("triggered", 1)], True)


def test_a_webhook_gets_a_retry_under_the_same_id_and_no_log_text_if_told_so(bot, clock):
    clock.time = time.time()
    with FakeReceiver() as receiver:
        sink = {"type": "webhook", "name": "hook", "url_env": "URL", "secret_env": "SECRET", "logs": False}
        bot.restart(sinks=[sink], routes=[{"to": "hook"}], env={"URL": receiver.url, "SECRET": receiver.secret})
        receiver.fail(503, times=1, after_effect=True)
        bot.send(change := opened(log="patient 7"))
        for kind in ("resolved", "reopened"):
            bot.send(change := then(change, kind))
    assert [body["state"] for body in receiver.bodies] == ["firing", "firing", "resolved", "firing"]
    assert [receiver.ids.index(each) for each in receiver.ids] == [0, 0, 2, 3]
    assert "patient" not in str(receiver.bodies)


def test_a_webhook_has_the_cost_that_the_history_shows(bot, clock):
    clock.time = time.time()
    with FakeReceiver() as receiver:
        sink = {"type": "webhook", "name": "hook", "url_env": "URL", "secret_env": "SECRET"}
        bot.restart(sinks=[sink], routes=[{"to": "hook"}], env={"URL": receiver.url, "SECRET": receiver.secret})
        change = opened()
        bot.store.apply(Commit("prod", history=held([then(change, "updated", gpu_hours=12)])))
        bot.send(change)
    assert [body["incident"]["gpu_hours"] for body in receiver.bodies] == [12]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.usefixtures("needs_server")
def test_alertmanager_is_kept_supplied_until_the_end(bot, clock):
    clock.time = time.time() - 150
    first = opened(onset=clock.time - 60, opened_at=clock.time, updated_at=clock.time)
    with alertmanager() as server:
        bot.restart(sinks=[{"type": "alertmanager", "name": "am", "url": server.url}], routes=[{"to": "am"}])
        bot.send(first)
        (before,) = server.alerts()
        bot.after(30)
        assert server.alerts()[0]["endsAt"] == before["endsAt"]
        bot.after(40)
        (after,) = server.alerts()
        assert (after["endsAt"] > before["endsAt"], after["labels"]) == (True, before["labels"])
        bot.send(then(first, "resolved"))
        assert (bot.after(70), server.alerts()) == (0, [])


@pytest.mark.parametrize("to", [["pager"], ["pager", "default"]])
def test_what_was_broken_before_the_first_start_is_listed_and_pages_only_once_it_gets_worse(bot, slack, pagerduty, to):
    bot.restart(
        buttons=True,
        env={"PAGERDUTY_ROUTING_KEY": pagerduty.routing_key},
        sinks=[{"type": "pagerduty", "name": "pager", "url": pagerduty.url}],
        routes=[{"to": to}],
    )
    bot.send(opened("down", "inventory", severity="critical"), old := opened("old", "inventory"))
    bot.after(3_600)
    (digest,) = slack.messages
    assert ("2 faults were already there" in digest.text, digest.replies, states(pagerduty)) == (True, [], [])
    bot.send(then(old, "refined", severity="critical"))
    assert states(pagerduty) == [("triggered", 1)]
