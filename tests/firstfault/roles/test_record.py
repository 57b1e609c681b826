"""`explain` with no file, and `record`, against the real API server."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.objects import backing_off
from tests.support.program import PROGRAM, run

RELEASED = Path(__file__).parents[1] / "recorded-v1.jsonl"


@pytest.fixture
def broken(cluster):
    """The options that reach a namespace with one crash-looping pod."""
    namespace = cluster.namespace()
    container = {"name": "main", "image": "a:1", "args": ["hunter2"], "env": [{"name": "KEY", "value": "hunter2"}]}
    spec = {"nodeName": "nowhere", "containers": [container]}
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": namespace}, "spec": spec})
    state = backing_off(1.7e9, 139, message="password=hunter2") | {"name": "main", "image": "a:1", "imageID": ""}
    cluster.set_status("pod", namespace, "p", {"phase": "Running", "containerStatuses": [state]})
    return "--kubeconfig", cluster.kubeconfig, "-n", namespace, "--no-logs"


def causes(*arguments):
    done = run("explain", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return [each["cause"] for each in json.loads(done.stdout)["incidents"] if each["name"] == "p"]


def test_explain_lists_the_live_cluster_and_stores_nothing(broken, home):
    assert causes(*broken) == ["segfault"]
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("name", ["snapshot.jsonl", "snapshot.jsonl.gz"])
def test_a_saved_snapshot_is_diagnosed_alike_and_holds_no_secret(broken, home, name):
    assert run("record", name, *broken).returncode == 0
    assert causes(name) == ["segfault"]
    assert "hunter2" not in run("record", "-", *broken).stdout
    assert "exists already" in run("record", name, *broken).stderr


def test_a_stream_ends_at_its_time_or_on_a_signal_and_can_be_replayed(broken, home):
    (home / "firstfault.yaml").write_text("timing: {settle: 0}")
    assert run("record", "timed.jsonl", "--for", "5s", *broken).returncode == 0
    assert "segmentation fault" in run("replay", "timed.jsonl").stdout

    command = [PROGRAM, "record", "stopped.jsonl.gz", "--for", "1h", *map(str, broken)]
    with subprocess.Popen(command, cwd=home, stderr=subprocess.PIPE, text=True) as process:
        assert "Recording" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0


def test_a_file_of_the_first_release_still_reads():
    """If this fails, give the new field a default. Do not change the file."""
    assert causes(RELEASED) == ["segfault"]
