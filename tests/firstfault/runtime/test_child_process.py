import asyncio
import os
import signal
import sys
import time
from tempfile import TemporaryDirectory

import pytest

from firstfault.errors import ServiceError
from firstfault.runtime.child_process import in_child
from storage.errors import OutOfSpace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


async def test_the_result_comes_from_another_process():
    assert await in_child(os.getpid, "It") != os.getpid()


async def test_an_error_is_raised_here_and_the_work_is_not_repeated(capfd):
    def fail():
        os.write(1, b"tried")
        raise OutOfSpace("The disk is full.", transient=True)

    with pytest.raises(OutOfSpace, match="The disk is full") as caught:
        await in_child(fail, "It")
    assert caught.value.transient
    assert capfd.readouterr() == ("tried", "")


async def test_a_killed_child_is_reported():
    with pytest.raises(ServiceError, match="It was killed"):
        await in_child(lambda: os.kill(os.getpid(), signal.SIGKILL), "It")


async def test_a_cancelled_child_ends_and_leaves_no_temporary_file(tmp_path):
    def work():
        with TemporaryDirectory(dir=tmp_path):
            os.kill(os.getpid(), signal.SIGINT)  # Ctrl-C reaches every process of the terminal.
            (tmp_path / "began").touch()
            for _ in range(6000):
                time.sleep(0.01)

    task = asyncio.create_task(in_child(work, "It"))
    while not (task.done() or (tmp_path / "began").exists()):
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [path.name for path in tmp_path.iterdir()] == ["began"]


async def test_a_thread_does_the_work_where_forking_fails(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert await in_child(os.getpid, "It") == os.getpid()
