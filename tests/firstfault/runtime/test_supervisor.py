import asyncio
import signal
import threading

import pytest

from firstfault.errors import ServiceError
from firstfault.runtime.supervisor import in_thread, run_until_signal


@pytest.fixture(autouse=True)
def _keep_handlers():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_threads_first_and_a_second_one_does_not_cut_the_clean_up_short(number):
    steps, stopping = [], threading.Event()

    def job(stop):
        stop.wait()
        steps.append("thread")

    async def main():
        try:
            signal.raise_signal(number)
            await in_thread(job)
        finally:
            signal.raise_signal(number)
            await asyncio.sleep(0.02)
            steps.append("clean-up")

    run_until_signal(main(), stopping)
    assert (steps, stopping.is_set()) == (["thread", "clean-up"], True)


def test_a_failing_job_stops_the_others_and_its_own_error_is_raised():
    woken = threading.Event()

    def fail(_stop):
        raise ServiceError("Kafka is gone.")

    async def main():
        async with asyncio.TaskGroup() as tasks, asyncio.TaskGroup() as nested:
            tasks.create_task(in_thread(lambda _stop: woken.wait(), woken.set))
            nested.create_task(in_thread(fail))

    with pytest.raises(ServiceError, match="Kafka is gone"):
        run_until_signal(main())
    assert woken.is_set()


async def test_a_task_that_is_cancelled_twice_still_waits_for_its_thread():
    may_end = threading.Event()
    task = asyncio.create_task(in_thread(lambda _stop: may_end.wait()))
    for _ in range(3):
        await asyncio.sleep(0)
        task.cancel()
    await asyncio.sleep(0.02)
    was_done = task.done()
    may_end.set()
    await asyncio.wait([task])
    assert (was_done, task.cancelled()) == (False, True)
