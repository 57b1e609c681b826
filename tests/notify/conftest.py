import io
import itertools

import pytest
from rich.console import Console

from notify.delivery.service import DeliveryService
from storage.incidents.actions import Action
from storage.store import Store
from tests.support.clock import VirtualClock
from tests.support.fake_slack import FakeSlack
from tests.support.incidents import T0
from tests.support.wiring import wire


class Pipeline:
    """A store and a delivery service, wired as `watch` wires them."""

    def __init__(self, store, clock, **options):
        self.store, self.clock, self.output = store, clock, io.StringIO()
        self._options = {}
        self._requests = itertools.count()
        self.restart(**options)

    def restart(self, **options):
        """Takes the secrets and the channel, and any key of the settings file."""
        self.clock.time += 2
        self._options |= options
        self.sinks, self.policy = wire(console=Console(file=self.output, width=100), **self._options)
        self.delivery = DeliveryService(self.store, "prod", self.policy, self.sinks, clock=self.clock)

    def act(self, change, kind, *, lasting=None, by="dana", note=""):
        """Acts, delivers, and returns whether the act changed anything."""
        act = Action(by, self.clock.time, lasting and self.clock.time + lasting, note=note)
        changed = self.store.act(change.incident.id, kind, act, via="a test", key=str(next(self._requests)))
        self.send()
        return changed

    def silence(self, *matchers, lasting=3_600, **more):
        now, key = self.clock.time, str(next(self._requests))
        return self.store.silences.add(matchers, "upgrade", by="lee", at=now, until=now + lasting, key=key, **more)

    def after(self, seconds):
        self.clock.time += seconds
        return self.send()

    def commit(self, *changes):
        self.store.commit("prod", changes, watched_until=T0)

    def send(self, *changes):
        """Commits and delivers. Returns the number of rows left."""
        self.commit(*changes)
        return self.delivery.drain(3_600)

    def later(self):
        """Delivers once every retry is due."""
        return self.after(30)

    def deliveries(self, change):
        return self.store.deliveries(change.incident.id)


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def database():
    """A test that is to run on PostgreSQL too is parametrized by this name."""
    return "sqlite"


@pytest.fixture
def store(database, migrated):
    with Store.open(migrated(database)) as store:
        yield store


@pytest.fixture
def slack(clock):
    with FakeSlack(clock=clock.now) as slack:
        yield slack
    assert "ratelimited" not in slack.refusals, "delivery outran Slack's limits or ignored Retry-After"


@pytest.fixture
def bot(store, clock, slack):
    return Pipeline(store, clock, bot_token=slack.token, channel=slack.channel, api_url=slack.api_url)


@pytest.fixture
def webhook(store, clock, slack):
    return Pipeline(store, clock, webhook_url=slack.webhook_url)


@pytest.fixture
def terminal(store, clock):
    return Pipeline(store, clock)
