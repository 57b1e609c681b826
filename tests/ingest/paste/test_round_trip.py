"""What the real kubectl prints, against what the real API server holds."""

import time

import pytest
from msgspec.structs import replace

from ingest.signals import Seen
from tests.support.objects import condition, ended, stamp
from tests.support.waiting import wait_until

NOW = int(time.time())
CONTAINER = {
    "name": "main",
    "image": "repo/app:1",
    "command": ["python", "fit.py"],
    "env": [{"name": "GREETING", "value": "swordfish\nImage: swordfish"}],
    "resources": {"limits": {"memory": "1Gi", "nvidia.com/gpu": "1"}},
    "readinessProbe": {"tcpSocket": {"port": 80}, "initialDelaySeconds": 20},
}
SPEC = {"containers": [CONTAINER], "nodeSelector": {"pool": "none"}, "tolerations": [{"operator": "Exists"}]}
KINDS = "pods,deployments,replicasets,statefulsets,jobs,cronjobs,pvc,trials.kubeflow.org"


def manifest(api_version, kind, namespace, name, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}


@pytest.fixture(scope="module")
def kubectl(cluster):
    """Runs kubectl in a namespace with one of each layout, and gives the command with its output."""
    namespace = cluster.namespace()
    cluster.install_crd("kubeflow.org", "Trial", "v1beta1")
    template = {"metadata": {"labels": {"app": "api"}}, "spec": SPEC}
    server = {"replicas": 1, "selector": {"matchLabels": {"app": "api"}}, "template": template}
    job = {"template": {"spec": SPEC | {"restartPolicy": "Never"}}}
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "storageClassName": "fast",
    }
    trial = {"parameterAssignments": [{"name": "batch", "value": "512"}, {"name": "lr", "value": "0.1"}]}
    cluster.apply(
        manifest("v1", "Pod", namespace, "crash", SPEC | {"nodeName": "elsewhere"}),
        manifest("apps/v1", "Deployment", namespace, "api", server),
        manifest("apps/v1", "StatefulSet", namespace, "store", server),
        manifest("batch/v1", "Job", namespace, "fit", job),
        manifest(
            "batch/v1",
            "CronJob",
            namespace,
            "sync",
            {"schedule": "0 3 * * *", "suspend": True, "jobTemplate": {"spec": job}},
        ),
        manifest("v1", "PersistentVolumeClaim", namespace, "data", claim),
        manifest("kubeflow.org/v1beta1", "Trial", namespace, "trial", trial),
    )
    failure = condition("Failed", NOW, reason="TrialFailed", message="It said:\n  File x\nValueError: no")
    cluster.set_status("trials.kubeflow.org", namespace, "trial", {"conditions": [condition("Created", NOW), failure]})
    state = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": ended(3, NOW - 60, message="a\n b: c")}
    container = {"name": "main", "image": "repo/app:1", "imageID": "", "ready": False, "restartCount": 4, **state}
    cluster.set_status(
        "pod", namespace, "crash", {"phase": "Running", "startTime": stamp(NOW), "containerStatuses": [container]}
    )

    def kubectl(*words):
        return f"$ kubectl {' '.join(words)} -n {namespace}\n" + cluster.kubectl(*words, "-n", namespace).stdout

    wait_until(lambda: kubectl("get", "events").count("FailedScheduling") >= 3, "the pods to be refused")
    return kubectl


def by_ref(reading):
    return {each.obj.ref: each.obj for each in reading.signals if type(each) is Seen}


def test_descriptions_agree_with_json(read, kubectl):
    whole = by_ref(read(kubectl("get", KINDS, "-o", "json")))
    reading = read(kubectl("describe", KINDS).encode())
    described = by_ref(reading)
    assert (described.keys(), reading.warnings, len(whole)) == (whole.keys(), [], 11)
    for ref, true in whole.items():
        fields = ["owner", "labels", "phase", "node", "containers", "storage_class", "state", "counts", "parameters"]
        for field in [*fields, "message"]:
            assert getattr(described[ref], field, None) == getattr(true, field, None), (ref, field)
        if ref.kind == "Pod":
            assert described[ref].spec == replace(true.spec, restart_policy="")


@pytest.mark.parametrize("flags", [(), ("-o", "wide"), ("--show-labels",)])
def test_tables_agree_with_json(read, kubectl, flags):
    whole = by_ref(read(kubectl("get", KINDS, "-o", "json")))
    reading = read(kubectl("get", KINDS, *flags), until=time.time())
    rows = by_ref(reading)
    assert (rows.keys(), reading.warnings) == ({ref for ref in whole if ref.kind != "Trial"}, [])
    for ref, row in rows.items():
        for field in ("owner", "phase", "state", "storage_class", *["labels"] * ("--show-labels" in flags)):
            assert getattr(row, field, None) == getattr(whole[ref], field, None), (ref, field)


@pytest.mark.parametrize(
    "words", [("get", "events"), ("get", "events", "-o", "wide"), ("events",), ("describe", KINDS)]
)
def test_events_agree_with_json(read, kubectl, words):
    def said(*command):
        return {
            (each.about, each.reason, each.message, each.warning) for each in read(kubectl(*command).encode()).events
        }

    before, printed, after = said("get", "events", "-o", "json"), said(*words), said("get", "events", "-o", "json")
    assert set() < before <= printed <= after


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_a_dump_agrees_with_json(read, cluster, tmp_path, output):
    # A dump asks each pod's kubelet for its log, so this one is of a namespace whose pod has no node.
    namespace = cluster.namespace()
    cluster.apply(manifest("v1", "Pod", namespace, "waiting", SPEC))
    dump = ("cluster-info", "dump", f"--namespaces={namespace}", "-o", output)
    cluster.kubectl(*dump, f"--output-directory={tmp_path / 'dump'}")
    true = read(cluster.kubectl("get", "pods", "-n", namespace, "-o", "json").stdout).objects["waiting"]
    for reading in (read(cluster.kubectl(*dump).stdout), read(tmp_path / "dump")):
        found = reading.objects["waiting"]
        assert (found.uid, found.spec, reading.listed, reading.warnings) == (true.uid, true.spec, {namespace}, [])


def test_a_nodes_description_agrees_with_json(read, cluster):
    cluster.add_node("described", gpus=8, taints=[{"key": "described", "value": "x", "effect": "NoSchedule"}])
    try:
        cluster.set_status(
            "node", "", "described", {"conditions": [condition("Ready", NOW, "False", "Down", "no PLEG")]}
        )
        described, true = (
            read(cluster.kubectl(*words).stdout).objects["described"]
            for words in (("describe", "node", "described"), ("get", "node", "described", "-o", "json"))
        )
    finally:
        cluster.kubectl("delete", "node", "described")
    assert described == replace(true, uid="")
