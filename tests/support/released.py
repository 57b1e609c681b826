"""The databases that releases have written, and the pipeline on a virtual clock that writes and continues them."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from firstfault.fleet.cluster_reader import Context
from firstfault.fleet.partition import Extent, Partition
from firstfault.oncall.report import report_for
from firstfault.pipeline.stored import resume
from firstfault.runtime.report_schedule import scheduled
from firstfault.settings import Settings
from ingest.kafka import batches
from ingest.kinds import BUILT_IN
from ingest.signals import Listed, Scope, Tick
from notify.delivery.service import DeliveryService
from notify.report.forms.render import render
from tests.support.clock import VirtualClock
from tests.support.fake_pagerduty import FakePagerDuty
from tests.support.fake_slack import FakeSlack
from tests.support.simulation import decode
from tests.support.slack_workspace import Message
from tests.support.wiring import as_read, wire

DATABASES = Path(__file__).parents[1] / "databases"
IDENTITIES = ["uid:5d0c6f0e", "server:https://prod.example"]
WEEK = "2026-W09"
SETTINGS = {
    "routes": [{"match": {"kind": "Node"}, "to": ["pager", "default"]}],
    "escalation": {"remind_after": "1h"},
    "report": {"schedule": "mon 00:30"},
}
_MINUTE = 60


def listing(objects, at):
    seen = [decode(raw, at) for raw in objects]
    return [*seen, *(Listed(at, Scope(kind.group, kind.kind)) for kind in BUILT_IN), Tick(at)]


def report_of(store, now):
    return json.loads(render(report_for(store, Settings(), week=WEEK, now=now), "json"))


class World(ExitStack):
    """What lies outside the database: the time, Slack and a pager."""

    def __init__(self, store, now):
        super().__init__()
        self.store, self.clock = store, VirtualClock(now)
        self.slack = self.enter_context(FakeSlack(clock=self.clock.now))
        self.pager = self.enter_context(FakePagerDuty())
        file = SETTINGS | {"sinks": [{"type": "pagerduty", "name": "pager", "url": self.pager.url}]}
        self.settings = as_read(file)
        env = {"PAGERDUTY_ROUTING_KEY": self.pager.routing_key}
        slack = {"bot_token": self.slack.token, "channel": self.slack.channel, "api_url": self.slack.api_url}
        self.sinks, self.policy = wire(**slack, env=env, buttons=True, **file)

    @property
    def now(self):
        return self.clock.time

    def delivery(self, cluster):
        return DeliveryService(self.store, cluster, self.policy, self.sinks, clock=self.clock)

    def post_report(self):
        scheduled(self.store, self.settings, self.sinks, self.clock.now).post_if_due()

    def channel(self):
        """As much of each post as it takes to edit it, reply to it or find it."""
        return [{"ts": each.ts, "text": each.text, "metadata": each.metadata} for each in self.slack.messages]

    def restore_channel(self, posts):
        channel = self.slack.default_channel
        channel.posts += [Message(**each, blocks=[], alerts=[], channel=channel) for each in posts]


class Watching:
    """One run of `watch`, given the objects in place of a cluster."""

    def __init__(self, world, objects, *, delivers=True):
        self._world, store = world, world.store
        self.cluster, self.delivers = store.cluster_name(IDENTITIES, "prod"), delivers
        self._pipeline = resume(store, self.cluster, world.settings, ["--context=prod"])
        self.delivery = world.delivery(self.cluster)
        self.feed(listing(objects, world.now))

    def feed(self, signals):
        self._pipeline.feed([*signals, Tick(self._world.now)])
        self._world.store.apply(self._pipeline.pending())
        self._pipeline.committed()
        if self.delivers:
            self.delivery.drain(_MINUTE / 2)

    def put(self, *objects):
        self.feed(decode(raw, self._world.now) for raw in objects)

    def wait(self, minutes):
        for _ in range(minutes):
            self._world.clock.time += _MINUTE
            self.feed([])


class Working:
    """A worker on one partition, without Kafka, and with a Redis that has lost everything."""

    def __init__(self, world, *, earliest):
        self._world = world
        context = Context(world.settings, world.store, self, lambda _record, why: pytest.fail(why), world.clock.now)
        self.partition = Partition(context, 0, Extent(earliest, earliest, world.now), lambda work: work())

    def take(self, name, objects, minutes):
        """A session of the cluster `lab`, in which nothing changes after the listing."""
        for sequence in range(minutes + 1):
            signals = [Tick(self._world.now)] if sequence else listing(objects, self._world.now)
            batch = batches.Batch(cluster="lab", session=name, sequence=sequence, signals=signals)
            self.partition.handle(batches.Record(0, self.partition.position, None, batches.encode(batch)))
            assert self.partition.failure is None
            self._world.clock.time += _MINUTE
        self.partition.hand_over()

    def snapshot(self, _cluster):
        return None

    def save_snapshot(self, _cluster, _dump):
        return False
