"""Recordings as batches, what the embedded mode makes of them, and a fleet of real processes."""

import asyncio
import json
import re
import urllib.request
from functools import cache
from pathlib import Path

from aiokafka import AIOKafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from firstfault.fleet import consumer
from firstfault.pipeline import Pipeline
from firstfault.pipeline.sources import play
from firstfault.settings import Settings
from ingest.kafka import batches
from ingest.kafka.batches import Batch
from storage.store import IncidentFilter, Store
from tests.support.cases import Case
from tests.support.program import start
from tests.support.waiting import wait_until

PARTS = 12


def batches_of(name, *, cluster=None, session="first", recording=True):
    """A case in `PARTS` batches. Its cluster has its name."""
    signals = Case(name).signals()
    return [
        Batch(
            cluster=cluster or name,
            session=session,
            sequence=number,
            recording=recording,
            last=recording and number == PARTS - 1,
            signals=signals[number * len(signals) // PARTS : (number + 1) * len(signals) // PARTS],
        )
        for number in range(PARTS)
    ]


def outcome(store):
    """Every top-level incident, with the news that it has had."""
    return sorted(
        (each.cluster, str(each.subject), each.cause, each.state, [entry.kind for entry in store.timeline(each.id)])
        for each in store.search(IncidentFilter())
    )


@cache
def embedded(*names):
    with Store.open(":memory:") as store:
        for name in names:
            for commit in play(Case(name).signals(), Pipeline.start(name, Settings())):
                store.apply(commit)
        return outcome(store)


def queue_little():
    """Leaves a worker only the room that each partition always has."""
    consumer._MOST_WAITING = 0


class Role:
    """A `firstfault` process that serves its probes."""

    def __init__(self, log, arguments, env, **how):
        self._log = log
        self.process = start([*arguments, "--listen", "0"], log, env, **how)

    @property
    def output(self):
        return self._log.read_text()

    def get(self, path):
        def address():
            assert self.process.poll() is None, self.output
            return re.search(r" at (http://127\.0\.0\.1:\d+)", self.output)

        with urllib.request.urlopen(wait_until(address, "its address")[1] + path, timeout=30) as answer:
            return answer.read().decode()

    def metric(self, name):
        families = text_string_to_metric_families(self.get("/metrics"))
        return sum(each.value for family in families for each in family.samples if each.name == f"firstfault_{name}")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Fleet:
    """Has a topic and Redis keys of its own."""

    PARTITIONS = 4

    def __init__(self, kafka, redis, db, slack):
        self.kafka, self.slack, self.topic, self.roles = kafka, slack, kafka.new_topic(), []
        self.store = Store.open(db)
        self.env = {"FIRSTFAULT_DB": db, "SLACK_BOT_TOKEN": slack.token}
        self._settings = {
            "kafka": {"brokers": kafka.brokers, "topic": self.topic, "partitions": self.PARTITIONS}
            | {"session_timeout": 4},
            "redis": {"url": redis.url, "prefix": self.topic, "lease": 3, "relist_interval": 0},
            "slack": {"channel": slack.channel, "api_url": slack.api_url, "budget": 1000},
        }
        self.configure()

    def configure(self, **more):
        """For the processes that are started from now on."""
        sections = {name: self._settings[name] | more[name] for name in more.keys() & self._settings.keys()}
        (Path.home() / "firstfault.yaml").write_text(json.dumps(self._settings | more | sections))

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        for role in self.roles:
            role.kill()
            print(role.process.args[1], role.output, sep="\n")
        self.store.close()

    def start(self, *arguments, **how):
        self.roles.append(Role(Path.home() / f"{len(self.roles)}.log", arguments, self.env, **how))
        return self.roles[-1]

    def shared_by(self, *workers):
        def is_shared():
            owned = [each.metric("worker_partitions") for each in workers]
            return all(owned) and sum(owned) == self.PARTITIONS

        wait_until(is_shared, "the workers to share the partitions")

    def send(self, *records):
        """Each is a partition, and a batch or bytes."""

        async def send():
            async with AIOKafkaProducer(bootstrap_servers=self.kafka.brokers, enable_idempotence=True) as producer:
                sent = [
                    await producer.send(self.topic, batches.encode(each) if type(each) is Batch else each, partition=to)
                    for to, each in records
                ]
                await asyncio.gather(*sent)

        asyncio.run(send())
