"""When ticks are sent, and how a watch's lines are held between them."""

import asyncio
import select
import socket
import sys
import time
from math import inf

import pytest

from ingest.cluster.batching import BATCH_BYTES, Batching
from ingest.cluster.options import Tuning
from ingest.cluster.sync_state import SyncState
from ingest.queue import SignalQueue
from ingest.signals import Gone, Ref, Scope, Tick

TICK = 0.01


@pytest.fixture
async def resting():
    """A source whose consumer has read a tick, and needs no other."""
    queue = SignalQueue()
    state = SyncState(queue, Tuning(tick=TICK, rest=600), ())
    ticking = asyncio.create_task(state.send_ticks())
    await queue.get()
    queue.needs_no_tick_until = inf
    await asyncio.sleep(10 * TICK)
    yield state, queue
    ticking.cancel()


async def arrive(state, queue):
    news = Gone(time.time(), Ref("", "Pod", "ml", "web"))
    await state.end_rest()
    await queue.put([news])
    return news


async def test_a_rest_has_no_ticks_and_a_signal_ends_it_between_two(resting):
    state, queue = resting
    assert not len(queue)
    news = await arrive(state, queue)
    before, same = queue.get_nowait()
    assert (type(before), same) == (Tick, news)
    assert type((await queue.get())[0]) is Tick


async def test_no_tick_is_made_up_for_a_rest_while_a_scope_is_listed(resting):
    state, queue = resting
    state.hold(Scope("", "Pod"))
    news = await arrive(state, queue)
    await asyncio.sleep(10 * TICK)
    assert queue.get_nowait() == [news]


async def test_a_rest_ends_at_the_consumers_deadline(resting):
    state, queue = resting
    await arrive(state, queue)
    while type((await queue.get())[-1]) is not Tick:
        pass
    deadline = queue.needs_no_tick_until = time.time() + 20 * TICK
    async with asyncio.timeout(60):
        [tick] = await queue.get()
    assert tick.at > deadline - TICK


@pytest.mark.skipif(sys.platform != "linux", reason="other systems may ignore a low-water mark")
async def test_lines_are_held_until_they_fill_a_batch_or_a_tick_is_due():
    def is_readable(within):
        return bool(select.select([watch], [], [], within)[0])

    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as watch:
        batching = Batching()
        batching.resume()
        batching.hold(watch)
        with server.accept()[0] as sending:
            sending.sendall(b"line\n")
            assert not is_readable(0.05)
            await batching.let_through()
            assert is_readable(30)
            assert watch.recv(100) == b"line\n"
            batching.resume()
            batching.hold(watch)
            sending.sendall(b"x" * BATCH_BYTES)
            assert is_readable(30)


@pytest.mark.parametrize(("system", "release"), [("Linux", "4.15.0-213-generic"), ("Darwin", "24.1.0")])
def test_nothing_is_held_where_lowering_the_mark_may_not_wake_the_reader(monkeypatch, system, release):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.release", lambda: release)
    with socket.socket() as watch:
        batching = Batching()
        batching.resume()
        batching.hold(watch)
        assert watch.getsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT) == 1
