"""What `-n` and the `logs` settings mean for each command that reads a cluster, on the real API server."""

import json
import time

import pytest

from tests.support.api_proxy import entries
from tests.support.cases import FOLDER
from tests.support.faults import TIMING
from tests.support.objects import backing_off
from tests.support.program import Watch, run
from tests.support.waiting import wait_until
from tests.support.watching import kubeconfig_for, pod

PRIVATE = "zq7private"


@pytest.fixture(scope="module")
def empty(cluster):
    return cluster.namespace()


def account(cluster, home, name, *resources, verbs="list,watch", namespace=None):
    """Returns the options for a user who may read these resources, and nothing else."""
    scope, where = ("role", ("-n", namespace)) if namespace else ("clusterrole", ())
    cluster.kubectl("create", scope, name, f"--verb={verbs}", f"--resource={','.join(resources)}", *where)
    cluster.kubectl("create", f"{scope}binding", name, f"--{scope}={name}", f"--user={name}", *where)
    asked = ("auth", "can-i", "list", resources[0], f"--as={name}", *where)
    wait_until(lambda: cluster.kubectl(*asked, check=False).returncode == 0, "the role to take effect")
    return "--kubeconfig", kubeconfig_for(cluster, home, entries(cluster.kubeconfig)[1] | {"as": name})


def event(namespace, name, about, reason, message):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    raw = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": namespace}, "type": "Warning"}
    return raw | {"involvedObject": about, "reason": reason, "message": message, "lastTimestamp": now}


@pytest.mark.parametrize("command", ["status", "explain", "record out", "record out --for 1h", "doctor"])
def test_a_namespace_that_does_not_exist_is_an_error(cluster, empty, home, command):
    done = run(*command.split(), "--kubeconfig", cluster.kubeconfig, "-n", empty, "-n", "typo", timeout=30)
    assert (done.returncode, "There is no such namespace: typo." in done.stdout + done.stderr) == (1, True)
    assert not (home / "out").exists()


def test_an_empty_namespace_is_no_error(cluster, empty):
    assert run("status", "--kubeconfig", cluster.kubeconfig, "-n", empty).returncode == 0


def test_an_account_that_cannot_read_namespaces_gets_no_all_clear(cluster, home):
    options = account(cluster, home, "pod-reader", "pods")
    done = run("status", *options, "-n", "typo")
    assert (done.returncode, done.stdout, "there may be no such namespace" in done.stderr) == (1, "", True)
    assert "There may be no such namespace as typo" in run("doctor", *options, "-n", "typo").stdout


def test_a_tenant_sees_its_empty_namespace_and_learns_that_it_misses_events_about_nodes(cluster, empty, home):
    options = account(cluster, home, "tenant", "pods", "events", namespace=empty)
    status = run("status", "--json", *options, "-n", empty)
    lost = [loss["namespace"] for loss in json.loads(status.stdout)["unreadable"] if loss["kind"] == "Event"]
    assert (status.returncode, lost) == (0, ["default", "kube-system"])
    assert "Cannot see the Events about Nodes, such as XID errors, in default" in status.stderr
    doctor = run("doctor", *options, "-n", empty)
    assert (doctor.returncode, doctor.stdout.count("Events about Nodes"), "no such" in doctor.stdout) == (0, 2, False)


def test_a_namespace_that_is_not_in_the_files_is_an_error():
    (dump,) = (path for path in (FOLDER / "rayjob-module-missing").iterdir() if path.name != "expected.json")
    done = run("status", "--from", dump, "-n", "typo")
    assert (done.returncode, done.stdout) == (1, "")
    complaint, _, known = done.stderr.strip().removesuffix(".").partition(". It has ")
    assert complaint.endswith("There is no such namespace in the input: typo")
    assert run("status", "--from", dump, "-n", known).returncode == 0


@pytest.fixture
def faulty_node(cluster):
    """A node with an XID error in each namespace that may hold one, beside an Event about something else."""
    name = "node-with-xid"
    cluster.add_node(name, gpus=8, taints=[{"key": "test", "effect": "NoSchedule"}])
    node, stranger = {"kind": "Node", "name": name}, {"kind": "Pod", "namespace": "default", "name": "stranger"}
    modern = {"eventTime": time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime()), "action": "Check"}
    modern |= {"reportingComponent": "example.com/gpus", "reportingInstance": name}
    cluster.apply(
        event("default", "xid", node, "XIDError", "Caught XID error, XID=79"),
        event("kube-system", "xid", node, "XIDError", "Caught XID error, XID=48") | modern,
        event("default", "stranger", stranger, "Failed", "of another team"),
    )
    yield name
    cluster.kubectl("delete", "events/xid", "events/stranger", f"nodes/{name}", "-n", "default")
    cluster.kubectl("delete", "events/xid", "-n", "kube-system")


def test_events_about_nodes_are_seen_once_whichever_namespaces_are_named(cluster, empty, faulty_node):
    options = "--kubeconfig", cluster.kubeconfig, "-n", empty
    assert faulty_node in run("status", *options).stdout
    for more in (), ("-n", "default"):
        saved = run("record", "-", *options, *more).stdout
        assert (saved.count("XID=79"), saved.count("XID=48"), "another team" in saved) == (1, 1, bool(more))


@pytest.mark.parametrize("logs", [{"enabled": False}, {"namespaces": ["another"]}], ids=["off", "elsewhere"])
def test_without_logs_no_output_is_stored_recorded_or_shown(cluster, home, logs):
    namespace = cluster.namespace()
    (home / "firstfault.yaml").write_text(json.dumps({"logs": logs, "timing": TIMING}))
    probed = {"kind": "Pod", "namespace": namespace, "name": "p"}
    cluster.apply(pod(namespace, "p"), event(namespace, "e", probed, "Unhealthy", f"Liveness probe failed: {PRIVATE}"))
    state = backing_off(time.time(), message=f"ValueError: {PRIVATE}") | {"name": "main", "image": "a", "imageID": ""}
    cluster.set_status("pod", namespace, "p", {"phase": "Running", "containerStatuses": [state]})
    options = "--kubeconfig", cluster.kubeconfig, "-n", namespace
    with Watch(*options, "--db", home / "kept.db") as watch:
        shown = run("record", "-", *options).stdout, run("status", "p", *options).stdout
        wait_until(lambda: "exits with 1" in watch.output, "the incident")
    cluster.kubectl("delete", "pod", "p", "--force", "-n", namespace)
    assert "Liveness probe failed" in shown[0]
    assert "exits with 1" in shown[1]
    assert PRIVATE not in repr((shown, watch.output, [file.read_bytes() for file in home.glob("kept.db*")]))
