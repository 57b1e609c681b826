import asyncio
import logging
import math
from contextlib import asynccontextmanager

import pytest

from notify.slack.api import SlackApi
from notify.slack.socket_mode import SocketMode
from tests.support.fake_slack import FakeSlack
from tests.support.waiting import eventually


@asynccontextmanager
async def listening(slack, token=FakeSlack.app_token):
    received = []
    mode = SocketMode(
        SlackApi(token, slack.api_url, None, "SLACK_APP_TOKEN"), received.append, ping=1, first_retry=0.01
    )
    task = asyncio.create_task(mode.run())
    try:
        yield mode, received
    finally:
        task.cancel()
        await asyncio.wait([task])
    assert task.cancelled()


@pytest.mark.parametrize(
    "trouble",
    [
        FakeSlack.drop_connections,
        FakeSlack.go_silent,
        FakeSlack.disconnect,
        lambda slack: slack.disconnect("warning"),
        lambda slack: slack.disconnect("link_disabled"),
    ],
)
async def test_a_new_connection_takes_over(trouble, caplog):
    caplog.set_level(logging.DEBUG, "notify")
    with FakeSlack() as slack:
        async with listening(slack) as (mode, received):
            await eventually(lambda: mode.is_connected)
            trouble(slack)
            await eventually(lambda: slack.connects == 2)
            exchange = slack.command("help")
            await eventually(lambda: exchange.acknowledged)
            assert [payload["text"] for payload in received] == ["help"]
    assert "ticket" not in caplog.text


async def test_a_connection_that_is_about_to_close_is_still_read():
    with FakeSlack() as slack:
        async with listening(slack) as (mode, received):
            await eventually(lambda: mode.is_connected)
            slack.fail("apps.connections.open", "service_unavailable", times=math.inf)
            slack.disconnect()
            slack.command("help")
            await eventually(lambda: received)
            assert slack.connects == 1


async def test_a_wrong_token_is_said_once_and_tried_again(caplog):
    with FakeSlack() as slack:
        async with listening(slack, slack.token):
            await eventually(lambda: len(slack.calls) >= 3)
    assert ["Set SLACK_APP_TOKEN to an app-level token" in each.getMessage() for each in caplog.records] == [True]
