import math

import pytest

from tests.support.incidents import LOGS, RAISE, opened, then
from tests.support.slack_rules import code_blocks


def test_only_real_news_follows_the_post_and_each_piece_stands_alone(webhook, slack):
    change = opened()
    webhook.send(change)
    for kind, fields in [
        ("updated", {"summary": "More."}),
        ("refined", {"title": "exits with 1", "cause": "exit-code"}),
        ("absorbed", {"parent": "aaaaaaaaaa"}),
        ("resolved", {}),
    ]:
        change = then(change, kind, **fields)
        assert webhook.send(change) == 0
    first, refined, resolved = slack.messages
    assert code_blocks(first.blocks) == [LOGS, RAISE]
    assert refined.visible_text().startswith("🟠 Update: TFJob vision/mnist exits with 1\nIt is refined.")
    assert code_blocks(refined.blocks) == [LOGS]
    assert resolved.visible_text().startswith("✅ Resolved: TFJob vision/mnist exits with 1\nIt is resolved.")
    assert resolved.text == "✅ TFJob vision/mnist: It is resolved."


def test_an_inventory_is_posted_once_and_what_it_listed_is_closed(webhook, slack):
    listed = opened("a", "inventory")
    victim = opened("victim", "inventory", parent=listed.incident.id)
    webhook.send(listed, victim, opened("b", "inventory"))
    webhook.send(then(listed, "resolved"), then(victim, "resolved"))
    assert [message.text[:18] for message in slack.messages] == ["🟠 2 faults were al", "✅ TFJob vision/a: "]


@pytest.mark.parametrize(("error", "status"), [("ratelimited", 429), ("drop", 200), ("rollup_error", 500)])
def test_a_passing_failure_is_retried(webhook, slack, error, status):
    slack.fail("webhook", error, status=status, retry_after=20)
    assert webhook.send(opened("a"), opened("b")) == 0
    assert len(slack.messages) == 2


def test_a_rejected_payload_goes_as_plain_text(webhook, slack):
    slack.fail("webhook", "invalid_blocks", times=math.inf, containing="rich_text")
    assert webhook.send(opened()) == 0
    assert [message.blocks for message in slack.messages] == [[]]


def test_a_revoked_webhook_is_loud_and_keeps_the_message(webhook, slack, caplog):
    webhook.restart(webhook_url=slack.webhook_url + "old")
    assert webhook.send(opened()) == 1
    assert "no_service" in caplog.text
    assert "SLACK_WEBHOOK_URL" in caplog.text
