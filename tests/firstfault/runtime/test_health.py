"""What the probes and the heartbeat make of each kind of trouble."""

import time
from types import SimpleNamespace

import pytest

from firstfault.errors import UsageError
from firstfault.runtime.endpoints import address_of
from firstfault.runtime.health import Health
from firstfault.runtime.heartbeat import Heartbeat
from ingest.signals import Scope
from notify.routing.targets import Targets
from storage.store import Store
from tests.support.heartbeats import Heartbeats
from tests.support.incidents import opened


@pytest.fixture
def health():
    with Store.open(":memory:") as store:
        watcher, delivery = SimpleNamespace(staleness=59, lost=()), SimpleNamespace(looked_at=time.monotonic())
        yield Health("prod", store, watcher, [], delivery, Targets(), recorded_at=time.monotonic())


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
    health.watcher.staleness, health.watcher.lost = staleness, lost
    assert ("".join(health.unready()), health.dead()) == (problem, [])


def test_it_is_unready_until_listed_or_when_nothing_is_stored_and_dead_when_delivery_stops(health):
    health.recorded_at = None
    assert health.unready() == ["The cluster is not listed yet."]
    health.recorded_at = health.delivery.looked_at = time.monotonic() - 1_000
    assert health.unready() == [*health.dead(), "Nothing has been stored for minutes."] != health.unready()[1:]


async def test_the_heartbeat_stops_when_a_fault_would_not_reach_anyone(health, caplog):
    with Heartbeats() as beats:
        heartbeat = Heartbeat(beats.url, None)
        assert await heartbeat.beat(await health.unwell())
        beats.status = 404
        assert not await heartbeat.beat(await health.unwell())
        health.store.commit("prod", [opened(updated_at=time.time() - 700)], watched_until=time.time())
        assert (await heartbeat.beat(await health.unwell()), beats.count) == (False, 2)
    assert ("Check FIRSTFAULT_HEARTBEAT_URL" in caplog.text, "waiting for ten minutes" in caplog.text) == (True, True)
    assert "secret" not in caplog.text


def test_an_address_is_loopback_unless_it_says_otherwise():
    given = [9464, ":9464", "0.0.0.0:1", "[::]:1"]
    assert list(map(address_of, given)) == [("127.0.0.1", 9464), ("127.0.0.1", 9464), ("0.0.0.0", 1), ("::", 1)]
    for wrong in ("http://a:1", "70000", "host"):
        with pytest.raises(UsageError, match="not an address"):
            address_of(wrong)
