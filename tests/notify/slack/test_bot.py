"""An incident's life in the channel, while Slack behaves."""

from tests.support.incidents import LOGS, RAISE, T0, opened, then
from tests.support.slack_rules import code_blocks


def subjects(slack):
    return [message.text.split("vision/")[1].split()[0] for message in slack.messages]


def test_the_message_gives_workload_cause_evidence_and_commands(bot, slack):
    assert bot.send(opened()) == 0
    (message,) = slack.messages
    assert message.visible_text().splitlines() == [
        "🟠 TFJob vision/mnist runs out of memory",
        "warning · owner · prod · since 2026-12-21 09:12 UTC",
        "2 of 3 pods are killed at their limit of 2Gi.",
        "worker-0 exited with 137 (OOMKilled)",
        "5 restarts",
        "limit 2Gi",
        "epoch 1",
        "Killed",
        "The container needs more memory than its limit allows.",
        "Read the last run's output:",
        LOGS,
        "⚠️ Changes the cluster. Raise the limit:",
        RAISE,
        "Not shown: 1 more fact. See firstfault show 63af3a9e54",
    ]
    assert message.text == (
        "🟠 TFJob vision/mnist runs out of memory (warning, prod). 2 of 3 pods are killed at their limit of 2Gi."
    )
    assert [(one.destination, one.outcome) for one in bot.deliveries(opened())] == [("Slack #ml-alerts", "posted")]


def test_news_edits_the_one_message_and_goes_into_its_thread(bot, slack):
    refined = then(opened(), "refined", title="exits with 1", cause="exit-code", note="The cause is now known.")
    resolved = then(refined, "resolved", after=3_600, note="Healthy for 5 minutes.")
    for change in (opened(), refined, resolved):
        bot.send(change)
        bot.restart()
    (message,) = slack.messages
    assert message.visible_text().splitlines() == [
        "✅ Resolved: TFJob vision/mnist exits with 1",
        "recovered after 1 h 3 min · prod · firstfault show 63af3a9e54",
    ]
    bot.send(then(resolved, "reopened", note="It is back."))
    assert "came back once" in message.visible_text()
    assert code_blocks(message.blocks) == [LOGS, RAISE]
    replies = [reply.visible_text() for reply in message.replies]
    assert replies == ["🟠 The cause is now known.", "✅ Healthy for 5 minutes.", "🟠 It is back."]
    assert len(slack.messages) == 1


def test_updates_merge_into_one_edit_and_only_if_they_show(bot, slack):
    bot.send(opened())
    change = then(opened(), "updated", gpu_hours=3.0)
    assert bot.send(change) == 0
    assert slack.calls == ["chat.postMessage"]
    for number in range(5):
        bot.commit(change := then(change, "updated", summary=f"Restart {number}."))
    bot.send()
    (message,) = slack.messages
    assert (message.edits, message.replies) == (1, [])
    assert "Restart 4." in message.visible_text()


def test_what_ended_before_it_was_sent_is_posted_once_as_resolved(bot, slack):
    bot.send(opened(), then(opened(), "resolved", resolution="deleted"))
    assert slack.calls == ["chat.postMessage"]
    assert "was deleted after 3 min" in slack.messages[0].text


def test_the_most_severe_go_first(bot, slack):
    bot.restart(routes=[{"digest": False}])
    changes = [opened(name, severity=name) for name in ("info", "warning", "critical")]
    bot.send(opened("over"), then(opened("over"), "resolved"), *changes)
    assert subjects(slack) == ["critical", "warning", "info", "over"]


def test_a_storm_of_edits_keeps_to_the_budget_and_delays_no_new_incident(bot, slack):
    changes = [opened(f"job-{number}") for number in range(55)]
    bot.restart(slack={"budget": 100})
    bot.send(*changes)
    bot.clock.time += 5
    slack.calls.clear()
    assert bot.send(*(then(change, "updated", summary="Worse.") for change in changes), opened("new")) == 0
    assert slack.calls == ["chat.postMessage"] + ["chat.update"] * 55
    assert slack.refusals == []


def test_other_clusters_rows_are_left_alone(bot, slack):
    bot.store.commit("lab", [opened()], watched_until=T0)
    assert bot.send() == 0
    assert (slack.calls, bot.store.cluster_outbox("lab").backlog(T0)[""].rows) == ([], 1)


def test_an_absorbed_incident_points_to_its_parent_until_it_is_released(bot, slack):
    parent = opened("node", title="is not ready")
    absorbed = then(opened(), "absorbed", parent=parent.incident.id)
    bot.send(opened())
    # The channel is still paced, so the edit is ready before the parent is posted.
    bot.send(absorbed, parent)
    child, theirs = slack.messages
    assert "is part of a larger fault: TFJob vision/node is not ready" in child.visible_text()
    assert child.alerts == [f"https://fake.slack.com/archives/{slack.channel_id}/p{theirs.ts.replace('.', '')}"]
    assert (child.replies, code_blocks(child.blocks)) == ([], [])

    bot.send(then(absorbed, "released", note="Still broken by itself."))
    assert code_blocks(child.blocks) == [LOGS, RAISE]
    assert [reply.visible_text() for reply in child.replies] == ["🟠 Still broken by itself."]


def test_an_absorbed_incident_is_not_posted_unless_it_is_released(bot, slack):
    parent = opened("node")
    mended, stuck = (then(opened(name), "absorbed", parent=parent.incident.id) for name in ("mended", "stuck"))
    bot.send(opened("mended"), opened("stuck"), parent, mended, stuck)
    assert bot.send(then(mended, "resolved")) == 0
    assert subjects(slack) == ["node"]
    (delivery,) = bot.deliveries(mended)
    assert delivery.outcome == "withheld"
    assert parent.incident.id in delivery.detail
    bot.send(then(stuck, "released"))
    assert subjects(slack) == ["node", "stuck"]


def test_what_was_long_broken_shares_one_message_that_stays_current(bot, slack):
    first, second = opened("a", "inventory"), opened("b", "inventory", severity="critical")
    bot.send(first, second, opened("victim", "inventory", parent=second.incident.id))
    (message,) = slack.messages
    assert (
        message.text
        == "🔴 2 faults were already there when firstfault began to watch (prod); 2 still open, 1 critical."
    )
    assert message.visible_text().splitlines()[2].startswith("🔴 TFJob vision/b runs out of memory")
    assert first.incident.id in message.visible_text()

    bot.restart()
    bot.send(refined := then(first, "refined", cause="exit-code", title="exits with 1"), then(second, "resolved"))
    assert "1 still open" in message.text
    assert "vision/a exits with 1" in message.visible_text()
    bot.send(then(refined, "resolved"))
    assert "none is still open" in message.text
    assert (slack.messages, message.replies) == ([message], [])


def test_an_inventory_line_that_reopens_or_gets_worse_earns_its_own_message(bot, slack):
    back, worse, other = (opened(name, "inventory") for name in ("back", "worse", "other"))
    bot.send(back, worse, other)
    bot.send(back := then(back, "resolved"))
    worse = then(worse, "refined", severity="critical")
    bot.send(then(back, "reopened"), worse, then(other, "refined", pattern="image-pull"))
    inventory, *own = slack.messages
    assert [message.text.split()[2] for message in own] == ["vision/worse", "vision/back", "vision/other"]
    bot.send(then(worse, "resolved"))
    assert "2 still open" in inventory.text
    assert (own[0].text.startswith("✅"), len(own[0].replies)) == (True, 1)


def test_the_last_lines_of_the_log_are_shown(bot, slack):
    bot.send(opened(log="one\ntwo\nthree\n\nfour\nfive"))
    shown = slack.messages[0].visible_text()
    assert ("three\nfour\nfive" in shown, "two" in shown, "2 more log lines" in shown) == (True, False, True)


def test_only_news_that_makes_something_critical_shows_in_the_channel(bot, slack):
    changes = [opened()]
    changes.append(then(changes[-1], "refined", cause="segfault"))
    changes.append(then(changes[-1], "refined", severity="critical", critical_since=T0 + 120))
    for kind in ("refined", "resolved", "reopened"):
        changes.append(then(changes[-1], kind))
    for change in changes:
        bot.send(change)
    (message,) = slack.messages
    assert [reply.broadcast for reply in message.replies] == [False, True, False, False, True]
    assert "TFJob vision/mnist" in message.replies[-1].visible_text()


def test_slack_catches_up_with_what_the_terminal_was_told(bot, terminal, slack):
    first = opened("first")
    bot.send(first)
    terminal.send(then(first, "resolved"), opened("second"))
    for _ in range(2):
        bot.restart()
        bot.send()
    assert ["Resolved" in message.text for message in slack.messages] == [True, False]
