"""The delivery service in its threads, on the real clock."""

import math
import threading
from contextlib import contextmanager

import pytest

from notify.delivery import service, target_worker
from notify.delivery.service import DeliveryService
from notify.routing import router
from notify.routing.route_incident import IncidentRouting
from storage.errors import StorageError
from storage.outbox.delivery import Outbox
from storage.outbox.placements import RoutingState
from storage.outbox.routing import ClusterOutbox, Routed
from tests.support.fake_receiver import FakeReceiver
from tests.support.fake_slack import FakeSlack
from tests.support.incidents import T0, opened
from tests.support.waiting import wait_until
from tests.support.wiring import wire


@pytest.fixture
def live():
    with FakeSlack() as slack:
        yield slack


@contextmanager
def running(store, slack, **settings):
    sinks, policy = wire(slack.token, slack.channel, api_url=slack.api_url, **settings)
    one, stop = DeliveryService(store, "prod", policy, sinks), threading.Event()
    thread = threading.Thread(target=one.run, args=(stop,), daemon=True)
    thread.start()
    try:
        yield one
    finally:
        stop.set()
        one.wake()
        slack.mend()
        thread.join(60)
    assert not thread.is_alive()


def commit(store, *changes):
    store.commit("prod", changes, watched_until=T0)


def test_it_sends_the_backlog_and_then_what_another_process_commits(store, live):
    commit(store, opened("backlog"))
    with running(store, live):
        wait_until(lambda: live.messages)
        commit(store, opened("new"))
        wait_until(lambda: len(live.messages) == 2)


def test_it_looks_again_when_a_silence_a_snooze_or_a_row_is_due(store, live):
    sinks, policy = wire(live.token, live.channel, api_url=live.api_url)
    routing, minute = router.Router(store, "prod", policy, sinks.targets), T0 // 60 * 60
    routing.route(minute)
    assert routing.next_due(minute) == minute + 60
    commit(store, change := opened("web"))
    store.silences.add(("namespace=other",), "why", by="ana", at=minute, until=minute + 40, key="one")
    routing.route(minute)
    assert routing.next_due(minute) == minute + 40
    with store.cluster_outbox("prod").transaction() as transaction:
        transaction.save_routing_state(change.incident.id, RoutingState(hold="snooze", due=minute + 30))
    assert routing.next_due(minute) == minute + 30
    with store.cluster_outbox("prod").transaction() as transaction:
        transaction.enqueue(change.incident, "target", "topic", Routed("updated", "", minute), due=minute + 20)
    assert routing.next_due(minute) == minute + 20


def test_it_stops_in_the_middle_of_a_long_pause(store, live):
    live.fail("chat.postMessage", "ratelimited", retry_after=3_000)
    commit(store, opened())
    with running(store, live):
        wait_until(lambda: live.calls)
    assert [one.outcome for one in store.deliveries(opened().incident.id)] == ["queued"]


@pytest.mark.parametrize("transient", [True, False])
@pytest.mark.parametrize("method", ["waiting", "load", "save", "settle", "transaction", "backlog"])
def test_it_outlives_a_failing_database_without_repeating_itself(store, live, monkeypatch, caplog, method, transient):
    owner = Outbox if hasattr(Outbox, method) else ClusterOutbox
    failures, works, backlog = iter(range(2)), getattr(owner, method), ClusterOutbox.backlog

    def flaky(*arguments, **keywords):
        if next(failures, None) is not None:
            raise StorageError("The database is locked.", transient=transient)
        return works(*arguments, **keywords)

    monkeypatch.setattr(owner, method, flaky)
    for module in (target_worker, service):
        monkeypatch.setattr(module, "FIRST_RETRY", 0.01)
        monkeypatch.setattr(module, "LONGEST_RETRY", 0.01)
    commit(store, opened())
    with running(store, live):
        wait_until(lambda: not backlog(store.cluster_outbox("prod"), math.inf))
    assert len(live.messages) == 1
    assert "The database is locked." in caplog.text


def test_a_sink_or_a_channel_that_hangs_holds_up_no_other(store, live):
    stuck = live.add_channel("stuck")
    live.fail("chat.postMessage", "hang", times=math.inf, containing="#stuck")
    with FakeReceiver() as receiver:
        receiver.hang()
        sinks = [{"type": "webhook", "name": "hook", "url_env": "URL", "secret_env": "SECRET"}]
        env = {"URL": receiver.url, "SECRET": receiver.secret}
        with running(store, live, sinks=sinks, env=env, routes=[{"to": ["hook", "#stuck", "default"]}]) as one:
            commit(store, opened("a"), opened("b"))
            wait_until(lambda: len(live.messages) == 2 and live.hanging)
            assert (receiver.bodies, stuck.messages, one.failures.total()) == ([], [], 0)
            receiver.mend()
            live.mend()
            wait_until(lambda: len(stuck.messages) == len(set(receiver.ids)) == 2)


def test_drain_stops_at_its_timeout_and_says_what_is_left(bot, slack):
    bot.commit(*(opened(f"job-{number}") for number in range(5)))
    assert bot.delivery.drain(2.5) == 2
    assert len(slack.messages) == 3


def test_an_incident_that_cannot_be_routed_holds_up_no_other_and_is_not_lost(bot, slack, monkeypatch, caplog):
    class Buggy(IncidentRouting):
        def run(self, plan, mutes):
            super().run(plan, mutes)
            assert self._incident.subject.name != "a"

    with monkeypatch.context() as patch:
        patch.setattr(router, "IncidentRouting", Buggy)
        assert bot.send(opened("a"), opened("b")) > 0
    assert (len(slack.messages), "cannot be routed" in caplog.text) == (1, True)
    assert bot.after(300) == 0
    assert len(slack.messages) == 2
