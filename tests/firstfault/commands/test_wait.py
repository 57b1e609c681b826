"""`status NAME --wait` on the real API server, with its real Job controller. The scenarios run side by side."""

import json
import signal
import time
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from firstfault.commands.status import wait
from tests.support.api_proxy import api_proxy_in_thread, refusal
from tests.support.objects import condition, finished, running, waiting
from tests.support.program import Running
from tests.support.side_by_side import side_by_side
from tests.support.waiting import wait_until

NODE = "waiting"


class Scene:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.namespace = cluster, folder, cluster.namespace()
        (folder / "firstfault.yaml").write_text("timing: {settle: 1, missing_image: 1}")

    @contextmanager
    def waiting(self, *flags, kubeconfig=None, prepare=None):
        where = "--kubeconfig", kubeconfig or self.cluster.kubeconfig, "-n", self.namespace, "--no-logs"
        arguments = "job", "train", "--wait", *where, *flags
        with Running("status", *arguments, folder=self.folder, prepare=prepare) as self.program:
            yield

    def says(self, words):
        wait_until(lambda: words in self.program.output or self.program.process.poll() is not None, repr(words))
        assert words in self.program.output, self.program.output

    def ends(self, code, words):
        assert self.program.process.wait(60) == code, self.program.output
        assert words in self.program.output.splitlines()[-1], self.program.output

    def answer(self):
        lines = self.program.output.splitlines()
        return json.loads("\n".join(lines[lines.index("{") : lines.index("}") + 1]))

    def submit(self, **more):
        pod = {"restartPolicy": "Never", "nodeName": NODE, "containers": [{"name": "main", "image": "a:1"}]}
        metadata = {"name": "train", "namespace": self.namespace}
        if more.get("suspend"):
            metadata["labels"] = {"kueue.x-k8s.io/queue-name": "gpus"}
        spec = {"backoffLimit": 0, "template": {"spec": pod}, **more}
        self.cluster.apply({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})

    def set_pod(self, phase, state):
        listed = wait_until(lambda: self.cluster.kubectl("get", "pods", "-n", self.namespace, "-oname").stdout.strip())
        container = {"name": "main", "image": "a:1", "imageID": ""} | state
        conditions = [condition("Ready", time.time(), str(state["ready"]))]
        status = {"phase": phase, "conditions": conditions, "containerStatuses": [container]}
        self.cluster.set_status("pod", self.namespace, listed.removeprefix("pod/"), status)


def is_missing_then_queued_then_runs(scene):
    with scene.waiting():
        scene.says("job/train: not there yet")
        scene.submit(suspend=True)
        scene.says("train: queued")
        scene.submit(suspend=False)
        scene.set_pod("Running", running(time.time()))
        scene.ends(0, "train is running.")
    assert "1 of 1 pod ready" in scene.program.output


def succeeds_and_is_deleted_at_once(scene):
    scene.submit(ttlSecondsAfterFinished=0)
    scene.set_pod("Running", running(time.time()))
    with scene.waiting("--for=condition=Complete", "-o", "json"):
        scene.says("train: running")
        scene.set_pod("Succeeded", finished(0, time.time()))
        scene.ends(0, "train has succeeded.")
    assert scene.answer()["outcome"] == "succeeded"


def fails_and_is_deleted_at_once(scene):
    scene.submit(ttlSecondsAfterFinished=0)
    with scene.waiting("-o", "json"):
        scene.says(f"Job {scene.namespace}/train: ")
        scene.set_pod("Failed", finished(137, time.time(), reason="OOMKilled"))
        scene.ends(3, "train has a fault: it runs out of memory.")
    assert scene.answer()["workload"]["incident"]["cause"] == "oom-killed"


def cannot_start(scene):
    scene.submit()
    scene.set_pod("Pending", waiting("ErrImagePull", 'failed to resolve reference "a:1": a:1: not found'))
    with scene.waiting():
        scene.ends(3, "train has a fault: it names an image that does not exist.")
    assert "kubectl" in scene.program.output


def is_deleted(scene):
    scene.submit(suspend=True)
    with scene.waiting():
        scene.says("train: queued")
        scene.cluster.kubectl("delete", "job", "train", "-n", scene.namespace)
        scene.ends(3, "train was deleted.")


def times_out(scene):
    scene.submit(suspend=True)
    with scene.waiting("--timeout", "15s", "--json"):
        scene.ends(4, "train is still not running at the timeout.")
    assert (scene.answer()["outcome"], scene.answer()["workload"]["reason"]) == ("timeout", "queued")


def impatient():
    patch.object(wait, "PATIENCE", 2).start()


def never_appears(scene):
    scene.cluster.kubectl("create", "deployment", "train", "--image=a:1", "--replicas=0", "-n", scene.namespace)
    with scene.waiting(prepare=impatient):
        scene.says(f"not there yet. The nearest name is Deployment {scene.namespace}/train.")
        scene.ends(1, "No workload or pod is named 'job/train'")


def is_interrupted(scene):
    with scene.waiting():
        scene.says("not there yet")
        scene.program.process.send_signal(signal.SIGINT)
        scene.ends(130, "not there yet")


@contextmanager
def outage(scene, **how):
    async def refuse(_request):
        return refusal(503)

    scene.submit(suspend=True)
    with (
        api_proxy_in_thread(scene.cluster.kubeconfig, scene.folder) as proxy,
        scene.waiting(kubeconfig=proxy.kubeconfig, **how),
    ):
        scene.says("train: queued")
        proxy.intercept = refuse
        proxy.cut()
        scene.says("Cannot see Pod")
        yield proxy


def loses_the_server_for_a_while(scene):
    with outage(scene) as proxy:
        scene.submit(suspend=False)
        scene.set_pod("Running", running(time.time()))
        proxy.intercept = None
        scene.ends(0, "train is running.")


def loses_the_server_for_good(scene):
    with outage(scene, prepare=impatient):
        scene.ends(1, "train can no longer be watched.")


@pytest.fixture(scope="module")
def outcomes(request, cluster):
    cluster.add_node(NODE, taints=[{"key": NODE, "effect": "NoSchedule"}])

    def play(scenario, folder):
        scene = Scene(cluster, folder)
        scenario(scene)
        cluster.kubectl("delete", "jobs", "--all", "-n", scene.namespace)

    yield side_by_side(request, play)
    cluster.kubectl("delete", "node", NODE)


@pytest.mark.parametrize(
    "scenario",
    [
        loses_the_server_for_a_while,
        loses_the_server_for_good,
        times_out,
        is_missing_then_queued_then_runs,
        succeeds_and_is_deleted_at_once,
        fails_and_is_deleted_at_once,
        cannot_start,
        is_deleted,
        never_appears,
        is_interrupted,
    ],
)
def test_a_job_that(outcomes, scenario):
    outcomes[scenario].result()
