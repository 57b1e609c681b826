import asyncio
import logging
import math
from contextlib import asynccontextmanager

import pytest

from notify import network
from notify.slack.api import SlackApi
from notify.slack.socket_mode import SocketMode
from tests.support.certificates import certificates
from tests.support.fake_slack import FakeSlack
from tests.support.http_proxy import HttpProxy
from tests.support.slack_sockets import Connection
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


async def test_the_old_connection_serves_until_a_new_one_is_open(monkeypatch):
    issue, issued = SlackApi.socket_url, []

    def spoil(api):
        issued.append(issue(api).replace("ticket=", "ticket=expired"))
        return issued[-1]

    with FakeSlack() as slack:
        async with listening(slack) as (mode, received):
            await eventually(lambda: mode.is_connected)
            monkeypatch.setattr(SlackApi, "socket_url", spoil)
            slack.disconnect()
            await eventually(lambda: len(issued) >= 2)
            assert mode.is_connected
            exchange = slack.command("help")
            await eventually(lambda: exchange.acknowledged)
            assert (len(received), slack.connects) == (1, 1)


async def test_a_connection_that_is_never_greeted_is_replaced(monkeypatch):
    send, greetings = Connection.send, []

    async def lose_the_first_hello(connection, frame):
        greetings.append(frame)
        if len(greetings) > 1:
            await send(connection, frame)

    monkeypatch.setattr(Connection, "send", lose_the_first_hello)
    monkeypatch.setattr(network, "TIMEOUT", 0.5)
    with FakeSlack() as slack:
        async with listening(slack) as (mode, _):
            await eventually(lambda: mode.is_connected)
    assert slack.connects >= 2


async def test_a_url_that_is_refused_is_reported_and_replaced(caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    issue, issued = SlackApi.socket_url, []

    def spoil_the_first(api):
        issued.append(issue(api))
        return issued[-1].replace("ticket=", "ticket=expired") if len(issued) == 1 else issued[-1]

    monkeypatch.setattr(SlackApi, "socket_url", spoil_the_first)
    with FakeSlack() as slack:
        async with listening(slack) as (mode, _):
            await eventually(lambda: mode.is_connected)
    logged = [record.getMessage() for record in caplog.records if record.name.startswith(("notify", "slack"))]
    assert [line.partition(".")[0] for line in logged] == [
        "Buttons and commands do not work for now",
        "Connected to Slack for buttons and commands",
    ]
    assert "ticket" not in "".join(logged)


async def test_a_socket_whose_certificate_is_not_trusted_names_ca_file(caplog, monkeypatch, tmp_path):
    with FakeSlack(tls=certificates(tmp_path)[1]) as slack:
        monkeypatch.setattr(SlackApi, "socket_url", lambda api: slack.api_url.replace("https", "wss") + "?ticket=1")
        async with listening(slack):
            await eventually(lambda: "ca_file" in caplog.text)
    assert "ticket" not in caplog.text


async def test_a_proxy_is_bypassed_for_the_hosts_in_no_proxy(monkeypatch):
    with FakeSlack() as slack, HttpProxy() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        async with listening(slack) as (mode, _):
            await eventually(lambda: mode.is_connected)
    assert proxy.requests == []


async def test_a_wrong_token_is_said_once_and_tried_again(caplog):
    with FakeSlack() as slack:
        async with listening(slack, slack.token):
            await eventually(lambda: len(slack.calls) >= 3)
    assert ["Set SLACK_APP_TOKEN to an app-level token" in line for line in caplog.messages] == [True]
