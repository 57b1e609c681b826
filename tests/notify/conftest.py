import io

import pytest
from rich.console import Console

from notify.clock import Clock
from notify.courier import Courier
from notify.sinks import choose_sink
from storage.store import Store
from tests.support.fake_slack import FakeSlack
from tests.support.incidents import T0


class VirtualClock(Clock):
    """Waiting moves it on at once."""

    def __init__(self):
        self.time = T0

    def now(self):
        return self.time

    elapsed = now

    def wait(self, event, seconds):
        if seconds is None:
            event.wait()
        else:
            self.time += seconds


class Pipeline:
    """A store and a courier, wired as `watch` wires them."""

    def __init__(self, store, clock, **settings):
        self.store, self.clock, self.output = store, clock, io.StringIO()
        nothing = dict.fromkeys(["bot_token", "channel", "webhook_url", "api_url"])
        self._settings = {**nothing, "console": Console(file=self.output, width=100), **settings}
        self.restart()

    def restart(self, **settings):
        self.clock.time += 2
        self._settings |= settings
        self.sink = choose_sink(**self._settings)
        self.courier = Courier(self.store, self.sink, "prod", clock=self.clock)

    def commit(self, *changes):
        self.store.commit("prod", changes, watched_until=T0)

    def send(self, *changes):
        """Commits and delivers. Returns the number of rows left."""
        self.commit(*changes)
        return self.courier.drain(3_600)

    def later(self):
        """Delivers once every retry is due."""
        self.clock.time += 30
        return self.send()

    def deliveries(self, change):
        return self.store.deliveries(change.incident.id)


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "firstfault.db")) as store:
        yield store


@pytest.fixture
def slack(clock):
    with FakeSlack(clock=clock.now) as slack:
        yield slack
    assert "ratelimited" not in slack.refusals, "the courier outran Slack's limits or ignored Retry-After"


@pytest.fixture
def bot(store, clock, slack):
    return Pipeline(store, clock, bot_token=slack.token, channel=slack.channel, api_url=slack.api_url)


@pytest.fixture
def webhook(store, clock, slack):
    return Pipeline(store, clock, webhook_url=slack.webhook_url)


@pytest.fixture
def terminal(store, clock):
    return Pipeline(store, clock)
