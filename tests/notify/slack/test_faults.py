"""Whatever goes wrong, the channel ends with one message per incident, in its final state."""

import logging
import math

import pytest

from notify.slack.render import messages
from storage.outbox.delivery import Outbox
from tests.support.incidents import LOGS, opened, then


class Killed(BaseException):
    """Nothing catches it, so nothing is tidied up, as with SIGKILL."""


def test_retry_after_is_honoured(bot, slack):
    slack.fail("chat.postMessage", "ratelimited", retry_after=90)
    bot.commit(opened("a"), opened("b"))
    assert bot.delivery.drain(60) == 2
    assert bot.send() == 0
    assert slack.calls == ["chat.postMessage"] * 3


def test_a_pause_on_edits_does_not_hold_up_posts(bot, slack):
    bot.send(opened())
    slack.fail("chat.update", "ratelimited", retry_after=600)
    bot.commit(then(opened(), "updated", summary="More."), opened("a"), opened("b"))
    assert bot.delivery.drain(60) == 1
    assert len(slack.messages) == 3


@pytest.mark.parametrize("arrived", [True, False])
@pytest.mark.parametrize(("error", "status"), [("drop", 200), ("internal_error", 200), ("bad gateway", 502)])
def test_a_doubtful_post_or_reply_appears_once(bot, slack, error, status, arrived):
    for change in (opened(), then(opened(), "resolved")):
        slack.fail("chat.postMessage", error, status=status, after_effect=arrived)
        assert bot.send(change) == 0
    (message,) = slack.messages
    assert len(message.replies) == 1
    assert [one.outcome for one in bot.deliveries(opened())] == ["posted", "replied"]


def test_a_post_that_is_found_again_catches_up_with_later_news(bot, slack):
    bot.restart(channel=slack.channel_id)
    slack.page_size = 2
    slack.fail("chat.postMessage", "drop", after_effect=True)
    slack.fail("conversations.history", "service_unavailable", times=math.inf)
    bot.send(opened(), *(opened(f"job-{number}") for number in range(4)))
    bot.commit(then(opened(), "resolved"))
    slack.mend()
    assert bot.later() == 0
    assert len(slack.messages) == 5
    assert (slack.messages[0].text.startswith("✅"), len(slack.messages[0].replies)) == (True, 1)


@pytest.mark.parametrize("lacking", ["channels:history", "channels:read"])
def test_without_history_a_duplicate_is_preferred_to_a_loss(bot, slack, caplog, lacking):
    slack.scopes.remove(lacking)
    slack.fail("chat.postMessage", "drop", after_effect=True)
    assert bot.send(opened()) == 0
    assert len(slack.messages) == 2
    assert "may appear twice" in caplog.text


@pytest.mark.parametrize("after_writing", [False, True])
@pytest.mark.parametrize("writes", range(6))
def test_a_kill_around_any_write_neither_loses_nor_repeats(bot, slack, monkeypatch, writes, after_writing):
    countdown = iter(range(writes, -99, -1))
    kills = []

    def mortal(write):
        def wrapper(*arguments, **keywords):
            dies = next(countdown) == 0
            if after_writing or not dies:
                write(*arguments, **keywords)
            if dies:
                raise Killed

        return wrapper

    monkeypatch.setattr(Outbox, "save", mortal(Outbox.save))
    monkeypatch.setattr(Outbox, "settle", mortal(Outbox.settle))
    bot.restart(channel=slack.channel_id)
    for change in (opened(), then(opened(), "resolved")):
        try:
            bot.send(change)
        except Killed:
            kills.append(change)
            bot.restart()
        assert bot.send() == 0
    (message,) = slack.messages
    assert (len(kills), message.text.startswith("✅"), len(message.replies)) == (1, True, 1)


def test_an_edit_whose_answer_was_lost_is_not_trusted(bot, slack):
    bot.send(opened())
    slack.fail("chat.update", "drop", after_effect=True)
    bot.commit(worse := then(opened(), "updated", summary="For a moment."))
    bot.delivery.drain(0.5)
    bot.send(then(worse, "updated", summary=opened().incident.summary))
    assert "For a moment." not in slack.messages[0].visible_text()


def test_an_hours_outage_ends_with_each_message_in_its_final_state(bot, slack, caplog):
    bot.send(opened("before"))
    slack.fail("*", "service_unavailable", times=math.inf, status=503)
    bot.commit(opened("brief"), opened("lasting"), then(opened("before"), "resolved"))
    for _ in range(12):
        bot.clock.time += 270
        assert bot.later() == 3
    bot.commit(then(opened("brief"), "resolved"))
    assert [one.outcome for one in bot.deliveries(opened("lasting"))] == ["failing"]
    slack.mend()
    assert bot.later() == 0
    states = sorted((message.text[0], len(message.replies)) for message in slack.messages)
    assert states == [("✅", 0), ("✅", 1), ("🟠", 0)]
    assert 1 < len(caplog.records) <= 13


def test_a_rejected_payload_goes_as_plain_text(bot, slack):
    slack.fail("*", "invalid_blocks", times=math.inf, containing="rich_text")
    assert bot.send(opened()) == 0
    (message,) = slack.messages
    assert message.blocks == []
    assert "runs out of memory" in message.text
    assert f"```{LOGS}```" in message.visible_text()
    assert bot.send(then(opened(), "resolved")) == 0
    assert (message.text.startswith("✅"), len(message.replies)) == (True, 1)


@pytest.mark.parametrize("error", ["msg_too_long", "internal_error", "a_new_error"])
def test_a_message_that_always_fails_is_kept_and_blocks_no_other(bot, slack, error):
    slack.fail("chat.postMessage", error, times=math.inf, containing="poison")
    assert bot.send(opened("poison", severity="critical"), opened("a"), opened("b")) == 1
    assert len(slack.messages) == 2
    assert error in bot.deliveries(opened("poison"))[-1].detail


def test_a_bug_in_rendering_costs_one_message(bot, slack, monkeypatch, caplog):
    render = messages.render
    monkeypatch.setattr(
        messages, "render", lambda view, **more: render(view, **more) if "/b" in str(view.incident.subject) else 1 / 0
    )
    assert bot.send(opened("a"), opened("b")) == 1
    assert len(slack.messages) == 1
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize("kind", ["updated", "refined"])
@pytest.mark.parametrize("summary", ["Changed.", opened().incident.summary])
def test_a_deleted_message_is_posted_afresh_when_there_is_something_to_say(bot, slack, kind, summary):
    bot.send(opened())
    slack.delete(slack.messages[0])
    assert bot.send(then(opened(), kind, summary=summary)) == 0
    expected = 0 if kind == "updated" and summary != "Changed." else 1
    assert [summary in message.visible_text() for message in slack.messages] == [True] * expected


def test_a_wrong_setting_is_loud_and_keeps_the_message(bot, slack, caplog):
    slack.is_member = False
    assert bot.send(opened("a"), opened("b")) == 2
    (record,) = caplog.records
    assert record.levelno == logging.ERROR
    assert "/invite @firstfault in #ml-alerts" in record.getMessage()
    assert "not_in_channel" in bot.deliveries(opened("a"))[0].detail
    slack.is_member = True
    assert bot.later() == 0
    assert len(slack.messages) == 2


def test_a_message_for_a_mistyped_channel_goes_to_the_corrected_one(bot, slack):
    bot.restart(channel="typo")
    assert bot.send(opened()) == 1
    bot.restart(channel=slack.channel)
    assert bot.send() == 0
    assert [one.destination for one in bot.deliveries(opened())] == ["Slack #ml-alerts"]


@pytest.mark.parametrize("sink", ["bot", "webhook"])
def test_secrets_reach_neither_the_log_nor_the_database(request, sink, slack, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    pipeline = request.getfixturevalue(sink)
    pipeline.commit(opened())
    for error, status in [("drop", 200), (f"no {slack.token} at {slack.webhook_url}", 404), ("invalid_auth", 403)]:
        slack.fail("*", error, status=status, times=math.inf)
        assert pipeline.later() == 1
        slack.mend()
    assert pipeline.later() == 0
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir()).decode(errors="replace")
    assert "invalid_auth" in caplog.text
    assert "secret" not in caplog.text + stored + pipeline.sinks.targets.default.description
