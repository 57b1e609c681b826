"""What the probes and the heartbeat make of each kind of trouble."""

import time
from types import SimpleNamespace

import pytest

from firstfault.errors import UsageError
from firstfault.roles.watch import WatchHealth
from firstfault.runtime import destinations
from firstfault.runtime.cluster_watch import ClusterWatch
from firstfault.runtime.delivery import Delivery
from firstfault.runtime.heartbeat import Heartbeat
from firstfault.runtime.probes import address_of
from firstfault.settings import Settings
from ingest.signals import Scope
from storage.store import Store
from tests.support.heartbeats import Heartbeats
from tests.support.incidents import opened


@pytest.fixture
def store():
    with Store.open(":memory:") as store:
        yield store


@pytest.fixture
def health(store):
    delivery = Delivery(store, Settings(), destinations.sinks(Settings()))
    delivery.services["prod"] = SimpleNamespace(looked_at=time.monotonic())
    watch = ClusterWatch.__new__(ClusterWatch)
    watch.watcher = SimpleNamespace(staleness=59, lost=())
    return WatchHealth("prod", watch, delivery, committed_at=time.monotonic())


@pytest.mark.parametrize(
    ("staleness", "lost", "problem"),
    [
        (59, (), ""),
        (900, (), "Nothing has been heard from the API server for minutes."),
        (900, (Scope("", "Pod"),), "Pods cannot be watched."),
        (900, (Scope("kubeflow.org", "TFJob"),), ""),
    ],
)
def test_blindness_makes_it_unready_but_not_dead(health, staleness, lost, problem):
    health.watch.watcher.staleness, health.watch.watcher.lost = staleness, lost
    assert ("".join(health.readiness_problems()), health.probes().liveness()) == (problem, [])


def test_it_is_unready_until_listed_or_when_nothing_is_stored_and_dead_when_delivery_stops(health):
    health.committed_at = None
    assert health.readiness_problems() == ["The cluster is not listed yet."]
    health.committed_at = health.delivery.services["prod"].looked_at = time.monotonic() - 1_000
    assert (
        health.readiness_problems()
        == [*health.probes().liveness(), "Nothing has been stored for minutes."]
        != health.readiness_problems()[1:]
    )


async def test_the_heartbeat_stops_when_a_fault_would_not_reach_anyone(health, store, caplog):
    with Heartbeats() as beats:
        heartbeat = Heartbeat(beats.url, None)
        assert await heartbeat.beat(await health.heartbeat_problems())
        beats.status = 404
        assert not await heartbeat.beat(await health.heartbeat_problems())
        store.commit("prod", [opened(updated_at=time.time() - 700)], watched_until=time.time())
        assert (await heartbeat.beat(await health.heartbeat_problems()), beats.count) == (False, 2)
    assert ("Check FIRSTFAULT_HEARTBEAT_URL" in caplog.text, "waiting for ten minutes" in caplog.text) == (True, True)
    assert "secret" not in caplog.text


def test_an_address_is_loopback_unless_it_says_otherwise():
    given = [9464, ":9464", "0.0.0.0:1", "[::]:1"]
    assert list(map(address_of, given)) == [("127.0.0.1", 9464), ("127.0.0.1", 9464), ("0.0.0.0", 1), ("::", 1)]
    for wrong in ("http://a:1", "70000", "host"):
        with pytest.raises(UsageError, match="not an address"):
            address_of(wrong)
