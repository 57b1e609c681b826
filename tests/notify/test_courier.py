"""The courier in its thread."""

import threading
from contextlib import contextmanager

import pytest

from notify.courier import Courier
from storage.errors import StorageError
from storage.outbox import Outbox
from tests.support.incidents import opened
from tests.support.waiting import wait_until


@contextmanager
def running(courier):
    stop = threading.Event()
    thread = threading.Thread(target=courier.run, args=(stop,), daemon=True)
    thread.start()
    yield
    stop.set()
    courier.wake()
    thread.join(60)
    assert not thread.is_alive()


def test_it_sends_the_backlog_then_sleeps_until_woken(bot, slack, monkeypatch):
    waits, wait = [], bot.clock.wait
    monkeypatch.setattr(bot.clock, "wait", lambda event, seconds: (waits.append(seconds), wait(event, seconds)))
    bot.commit(opened("backlog"))
    with running(bot.courier):
        wait_until(lambda: waits)
        assert (waits, len(slack.messages)) == ([None], 1)
        bot.commit(opened("new"))
        bot.courier.wake()
        wait_until(lambda: len(slack.messages) == 2)


def test_it_stops_in_the_middle_of_a_long_pause(bot, slack):
    slack.fail("chat.postMessage", "ratelimited", retry_after=3_000)
    bot.commit(opened())
    with running(Courier(bot.store, bot.sink, "prod")):
        wait_until(lambda: slack.calls)
    assert [one.outcome for one in bot.deliveries(opened())] == ["queued"]


@pytest.mark.parametrize("transient", [True, False])
@pytest.mark.parametrize("method", ["waiting", "load", "save", "settle"])
def test_it_outlives_a_failing_database_without_repeating_itself(bot, slack, monkeypatch, caplog, method, transient):
    failures, works = iter(range(3)), getattr(Outbox, method)

    def flaky(*arguments, **keywords):
        if next(failures, None) is not None:
            raise StorageError("The database is locked.", transient=transient)
        return works(*arguments, **keywords)

    monkeypatch.setattr(Outbox, method, flaky)
    bot.restart(channel=slack.channel_id)
    bot.commit(opened())
    with running(bot.courier):
        wait_until(lambda: bot.store.outbox("prod", "slack").size() == 0)
    assert len(slack.messages) == 1
    assert "The database is locked." in caplog.text


def test_drain_stops_at_its_timeout_and_says_what_is_left(bot, slack):
    bot.commit(*(opened(f"job-{number}") for number in range(10)))
    assert bot.courier.drain(3.5) == 6
    assert len(slack.messages) == 4
