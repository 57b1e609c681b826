"""A new type of sink needs only its settings, its class and a row in `SINK_TYPES`."""

import json

import pytest
from rich.console import Console

from notify.alerts import content
from notify.alerts.build import SINK_TYPES
from notify.alerts.markup import defused
from notify.alerts.settings import _Settings
from notify.alerts.transport import Transport, encoded
from notify.delivery.service import DeliveryService
from notify.network import checked_url
from notify.routing.settings import Policy, Route
from notify.routing.targets import Targets
from notify.sink import MessageSink
from notify.sinks import Sinks
from notify.views import DigestView
from storage.outbox.delivery import MessageRef
from tests.support.fake_receiver import FakeService
from tests.support.incidents import opened, then


class ChatSettings(_Settings, frozen=True, kw_only=True, tag="chat"):
    service = "Chat"

    url: str


class ChatSink(MessageSink):
    def __init__(self, settings, environ, *, ca_file):
        self._name = name = settings.describe()
        self._url = checked_url(settings.url, f"The url of {name}", "https://chat.example.com/hooks/ml")
        self._transport = Transport(name, ca_file=ca_file, address="its url", credentials="its url")

    def describe(self):
        return self._name

    def post(self, view, *, marker, plain):
        incidents = view.incidents if isinstance(view, DigestView) else [view.incident]
        self._say([content.summary(incident) for incident in incidents])
        return MessageRef()

    def reply(self, address, view, news, *, marker, plain):
        self._say([f"{item.kind}: {content.summary(item.incident)}" for item in news])

    def _say(self, lines):
        body = encoded({"text": defused("\n".join(lines))})
        self._transport.require_success(self._transport.request(self._url, body))


@pytest.fixture
def chat(terminal, monkeypatch):
    """Routes everything to a chat sink, and yields the server behind it."""
    monkeypatch.setitem(SINK_TYPES, ChatSettings, ChatSink)
    with FakeService() as server:
        sinks = Sinks(Targets(sinks=[ChatSettings(name="ml", url=server.url)]), {}, Console)
        policy = Policy(routes=(Route(to="ml"),))
        terminal.delivery = DeliveryService(terminal.store, "prod", policy, sinks, clock=terminal.clock)
        yield server


def texts(server):
    return [json.loads(request.body)["text"] for request in server.requests]


def test_a_chat_sink_gets_a_message_and_then_its_end(terminal, chat):
    change = opened("train")
    assert terminal.send(change) == terminal.send(then(change, "resolved")) == 0
    summary = content.summary(change.incident)
    assert texts(chat) == [summary, f"resolved: {summary}"]


def test_a_chat_sink_gets_a_digest_in_a_storm(terminal, chat):
    assert terminal.send(*(opened(f"job-{number}") for number in range(20))) == 0
    assert [len(text.splitlines()) for text in texts(chat)] == [1, 1, 1, 1, 1, 15]


def test_a_chat_sink_is_retried(terminal, chat):
    chat.fail(503, times=1)
    change = opened("train")
    assert terminal.send(change) == 0
    assert texts(chat) == [content.summary(change.incident)] * 2
    assert [delivery.outcome for delivery in terminal.deliveries(change)] == ["posted"]
