import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.queue import SignalQueue
from ingest.signals import Gone, Ref, Tick
from tests.support.waiting import eventually


def batch(name, times):
    return [Gone(at, Ref("", "Pod", "ns", name), str(index)) for index, at in enumerate(times)]


async def test_a_full_queue_holds_the_producer_back_until_there_is_room():
    queue = SignalQueue(capacity=3)
    await queue.put(batch("a", [1, 2]))
    assert not queue.backed_up
    waiting = asyncio.create_task(queue.put(batch("b", [3, 4])))
    await eventually(lambda: queue.backed_up)
    assert len(queue) == 2
    assert await queue.get() == batch("a", [1, 2])
    await waiting
    assert queue.get_nowait() == batch("b", [3, 4])
    assert queue.get_nowait() == []


async def test_a_cancelled_put_adds_nothing_and_blocks_nobody():
    queue = SignalQueue(capacity=1)
    await queue.put([Tick(1)])
    first, second = (asyncio.create_task(queue.put([Tick(at)])) for at in (2, 3))
    await asyncio.sleep(0)
    first.cancel()
    assert await queue.get() == [Tick(1)]
    await second
    assert await queue.get() == [Tick(3)]
    assert not queue.backed_up


async def test_time_stands_still_while_the_clock_is_behind():
    queue = SignalQueue()
    await queue.put([Tick(100), Tick(40)])
    await queue.put([Tick(41), Tick(101)])
    assert await queue.get() == [Tick(100), Tick(100), Tick(100), Tick(101)]


def test_the_capacity_must_be_positive():
    with pytest.raises(ValueError, match="at least 1"):
        SignalQueue(capacity=0)


@given(st.lists(st.lists(st.lists(st.floats(0, 1e9), max_size=8), max_size=4), max_size=5), st.integers(1, 6))
def test_many_producers_lose_nothing_keep_their_order_and_never_turn_time_back(producers, capacity):
    batches = [[batch(f"{who}.{n}", times) for n, times in enumerate(own)] for who, own in enumerate(producers)]
    sent = [(signal.ref.name, signal.uid) for own in batches for each in own for signal in each]

    async def exchange():
        queue, received = SignalQueue(capacity), []

        async def produce(own):
            for each in own:
                await queue.put(each)

        async with asyncio.TaskGroup() as tasks:
            for own in batches:
                tasks.create_task(produce(own))
            while len(received) < len(sent):
                got = await queue.get()
                assert len(got) <= capacity or len({signal.ref for signal in got}) == 1
                received += got
        return received

    received = asyncio.run(exchange())
    assert [signal.at for signal in received] == sorted(signal.at for signal in received)
    by_producer = sorted(received, key=lambda signal: signal.ref.name[0])
    assert [(signal.ref.name, signal.uid) for signal in by_producer] == sent
