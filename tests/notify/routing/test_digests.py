"""Storms and lesser faults share a message."""

import pytest

from tests.support.incidents import T0, opened, then


def storm(count, critical=lambda number: False):
    return [opened(f"job-{n:03}", severity="critical" if critical(n) else "warning") for n in range(count)]


def worsened(change):
    return then(change, "refined", severity="critical", critical_since=T0 + 60, note="It is now critical.")


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_500_at_once_make_five_messages_and_a_digest_that_stays_current(bot, slack):
    changes = storm(500, lambda number: number >= 490)
    assert bot.send(*changes) == 0
    *own, digest = slack.messages
    assert [message.text[0] for message in own] == ["🔴"] * 5
    assert (
        digest.text
        == "🔴 495 more faults, listed here to keep the channel readable (prod); 495 still open, 5 critical."
    )
    lines = digest.visible_text().splitlines()
    assert [line[0] for line in lines[2:8]] == ["🔴"] * 5 + ["🟠"]
    assert ("495 oom-killed" in lines[1], "Not shown: 470 more" in lines[-1]) == (True, True)
    assert [one.outcome for one in bot.deliveries(changes[0])] == ["listed", "posted"]

    bot.restart()
    assert bot.send(*(then(change, "resolved") for change in changes[100:])) == 0
    assert digest.text.endswith("; 100 still open.")
    assert (len(slack.messages), digest.edits, digest.replies) == (6, 1, [])


def test_lesser_faults_cannot_crowd_out_a_critical_one_and_the_budget_comes_back(bot, slack):
    bot.send(*storm(20))
    bot.send(opened("urgent", severity="critical"), opened("late"))
    bot.after(300)
    bot.send(opened("calm"))
    assert [message.text.split()[2] for message in slack.messages[6:]] == ["vision/urgent", "vision/calm"]
    assert "16 still open" in slack.messages[5].text


def test_each_channel_has_its_own_budget(bot, slack):
    team = slack.add_channel("team")
    bot.restart(routes=[{"match": {"name": "theirs"}, "to": "#team"}])
    bot.send(*storm(20), opened("theirs"))
    assert ["vision/theirs" in message.text for message in team.messages] == [True]


def test_a_line_that_turns_critical_earns_a_message(bot, slack):
    changes = storm(8)
    bot.send(*changes)
    bot.send(worsened(changes[-1]))
    digest, own = slack.messages[5:]
    assert (own.text.split()[:3], own.replies, digest.replies) == (["🔴", "TFJob", "vision/job-007"], [], [])


def test_critical_faults_that_join_a_digest_are_called_out_together_once_in_a_while(bot, slack):
    changes = storm(12, lambda number: True)
    bot.send(*changes[:6])
    digest = slack.messages[5]
    for change in changes[6:]:
        bot.clock.time += 10
        assert bot.send(change) == 0
    bot.act(changes[-1], "acknowledged")
    assert ("7 still open" in digest.text, digest.replies) == (True, [])
    slack.fail("chat.postMessage", "drop", after_effect=True)
    bot.after(300)
    (call,) = digest.replies
    assert (call.broadcast, call.text) == (True, "🔴 5 critical faults in the digest are waiting for someone (prod).")


def test_the_days_digest_takes_the_lesser_faults_without_a_sound(bot, slack):
    bot.restart(routes=[{"mention": "@here"}])
    first = opened("first", severity="info")
    bot.send(first)
    bot.after(20 * 3_600)
    bot.send(opened("second", severity="info"), then(first, "resolved"))
    (digest,) = slack.messages
    assert digest.text == "🔵 The day's digest: 2 faults that can wait (prod); 1 still open."
    assert (digest.alerts, digest.replies) == ([], [])
    bot.after(5 * 3_600)
    bot.send(opened("third", severity="info"))
    assert len(slack.messages) == 2


def test_a_lesser_fault_that_gets_worse_in_a_storm_moves_to_the_storms_digest(bot, slack):
    bot.send(lesser := opened("lesser", severity="info"))
    bot.send(*storm(6))
    assert bot.send(then(lesser, "refined", severity="warning")) == 0
    assert ["vision/lesser" in message.visible_text() for message in slack.messages] == [False] * 6 + [True]


def test_a_webhook_sums_up_a_digests_news_since_it_cannot_edit(webhook, slack):
    changes = storm(50)
    webhook.send(*changes)
    for change in changes[5:45]:
        webhook.send(then(change, "resolved"))
    assert len(slack.messages) == 6
    webhook.after(300)
    assert [each.text for each in slack.messages[6:]] == [
        "✅ News of 40 faults in the digest: 0 open, 40 resolved (prod)."
    ]


def test_the_terminal_prints_every_incident(terminal):
    terminal.send(*storm(20), opened("lesser", severity="info"))
    assert terminal.output.getvalue().count("runs out of memory") == 21


def test_a_silence_stops_a_call_that_was_waiting_its_turn(bot, slack):
    changes = storm(9, lambda number: True)
    bot.send(*changes[:6])
    bot.send(*changes[6:])
    bot.silence("namespace=vision")
    assert (bot.after(300), slack.messages[5].replies) == (0, [])


def test_a_webhook_does_not_repeat_a_digest_each_morning(webhook, slack):
    webhook.restart(quiet_hours=[{"from": "10:00", "to": "12:00"}])
    webhook.send(opened("a", severity="info"), opened("b", severity="info"))
    for _ in range(6):
        webhook.after(3_600)
    assert len(slack.messages) == 1
