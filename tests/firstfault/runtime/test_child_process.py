import os
import signal
import sys

import pytest

from firstfault.runtime.child_process import in_child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_the_result_comes_from_another_process():
    assert in_child(os.getpid) != os.getpid()


def test_an_error_is_raised_here_and_printed_nowhere(capfd):
    with pytest.raises(ValueError, match="invalid literal"):
        in_child(lambda: int("one"))
    assert capfd.readouterr() == ("", "")


def test_the_work_of_a_killed_child_is_done_here():
    parent = os.getpid()
    assert in_child(lambda: "here" if os.getpid() == parent else os.kill(os.getpid(), signal.SIGKILL)) == "here"
