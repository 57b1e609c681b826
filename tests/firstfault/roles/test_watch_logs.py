"""The real program on a real API server, with a proxy standing in for the kubelets' log endpoint."""

import json
import time
from datetime import UTC, datetime

from aiohttp import web

from tests.support import torchrun
from tests.support.api_proxy import api_proxy_in_thread
from tests.support.examples import assert_printed, example
from tests.support.fake_slack import FakeSlack
from tests.support.faults import TIMING
from tests.support.objects import stamp
from tests.support.program import Watch, run
from tests.support.waiting import wait_until
from tests.support.watching import pod

ERROR = "FileNotFoundError: [Errno 2] No such file or directory: '/data/shard-00100.pt'"
WORKERS = 8
"""More than one owner's share of logs. The culprit is the last to exit."""


def kubelet(ended):
    written = datetime.fromtimestamp(ended - 20, UTC).strftime("%Y-%m-%dT%H:%M:%S.000000001Z")

    async def answer(request):
        if not request.path.endswith("/log"):
            return None
        is_culprit = f"worker-{WORKERS - 1}/" in request.path
        lines = (torchrun.log(ERROR, rank=5, ranks=64) if is_culprit else torchrun.log()).split("\n")
        return web.Response(text="".join(f"{written} {line}\n" for line in lines[-int(request.query["tailLines"]) :]))

    return answer


def start_job(cluster, namespace):
    cluster.install_crd("kubeflow.org", "PyTorchJob")
    kind = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob"}
    job = cluster.create(kind | {"metadata": {"name": "bert", "namespace": namespace}})
    owner = kind | {"name": "bert", "uid": job["metadata"]["uid"], "controller": True}
    workers = [pod(namespace, f"bert-worker-{number}", ownerReferences=[owner]) for number in range(WORKERS)]
    cluster.apply(*(each | {"spec": each["spec"] | {"restartPolicy": "Never"}} for each in workers))


def fail_job(cluster, namespace, ended):
    for number in range(WORKERS):
        times = {"startedAt": stamp(ended - 60), "finishedAt": stamp(ended + (number == WORKERS - 1))}
        container = {"name": "main", "image": "trainer:v1", "imageID": "", "restartCount": 0, "ready": False}
        container["state"] = {"terminated": {"exitCode": 1, "reason": "Error", **times}}
        cluster.set_status(
            "pod", namespace, f"bert-worker-{number}", {"phase": "Failed", "containerStatuses": [container]}
        )
    failed = {"type": "Failed", "status": "True", "lastTransitionTime": stamp(ended + 1)}
    cluster.set_status("pytorchjobs.kubeflow.org", namespace, "bert", {"conditions": [failed]})


def test_the_root_cause_of_a_torchrun_failure_reaches_slack_and_a_recording(cluster, home):
    namespace = cluster.namespace()
    (home / "firstfault.yaml").write_text(json.dumps({"timing": TIMING}))
    start_job(cluster, namespace)
    with api_proxy_in_thread(cluster.kubeconfig, home) as proxy, FakeSlack() as slack:
        options = "--kubeconfig", proxy.kubeconfig, "-n", namespace
        env = {"SLACK_BOT_TOKEN": slack.token, "FIRSTFAULT_SLACK_API_URL": slack.api_url}
        with Watch(*options, "--slack-channel", slack.channel, env=env) as watch:
            wait_until(watch.is_judging, "the first listing")
            ended = int(time.time())
            proxy.intercept = kubelet(ended)
            fail_job(cluster, namespace, ended)
            wait_until(lambda: any(ERROR in each.visible_text() for each in slack.messages), "the root cause")
        assert run("record", *options, "saved.jsonl").returncode == 0

    shown = slack.messages[0].visible_text()
    for words in (ERROR, "rank 5, at /app/train.py:41 in step", "bert-worker-7 failed first"):
        assert words in shown
    assert not [noise for noise in ("ChildFailedError", "closed by peer", "site-packages") if noise in shown]
    (incident,) = json.loads(run("explain", "--json", "saved.jsonl").stdout)["incidents"]
    assert (ERROR in incident["summary"], incident["summary"] in shown) == (True, True)
    assert_printed(example("bert-worker-7 failed first"), " - ".join([incident["summary"], *incident["evidence"]]))
    assert "step 7 loss" not in (home / "saved.jsonl").read_text()


SECRET = "hunter2hunter2x9"
SHAPES = {
    "step": ([], [("wait", 0), ("main", 1)]),
    "fetch": ([("download", 1)], [("server", None)]),
    "etl-driver": ([], [("istio-proxy", 0), ("spark-kubernetes-driver", 1)]),
}
"""The init containers and containers of Argo's, a server's and Spark's pods, with their exit codes."""


def failing_pod(cluster, namespace, name, ended):
    def status(container, code):
        done = {"exitCode": code, "startedAt": stamp(ended - 60), "finishedAt": stamp(ended)}
        state = {"waiting": {"reason": "PodInitializing"}} if code is None else {"terminated": done}
        return {"name": container, "image": "a:v1", "imageID": "", "restartCount": 0, "ready": False, "state": state}

    body, statuses = pod(namespace, name), {"phase": "Failed"}
    body["spec"]["restartPolicy"] = "Never"
    for key, containers in zip(("initContainer", "container"), SHAPES[name], strict=True):
        body["spec"][f"{key}s"] = [{"name": container, "image": "a:v1"} for container, _ in containers]
        statuses[f"{key}Statuses"] = [status(*each) for each in containers]
    cluster.apply(body)
    cluster.set_status("pod", namespace, name, statuses)


def test_the_log_is_that_of_the_container_which_failed_and_no_secret_in_it_is_kept(cluster, home):
    namespace, ended = cluster.namespace(), int(time.time())
    (home / "firstfault.yaml").write_text(json.dumps({"timing": TIMING}))
    written = datetime.fromtimestamp(ended - 20, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    async def answer(request):
        if not request.path.endswith("/log"):
            return None
        error = f"OSError: {request.query['container']} cannot log in with {SECRET}"
        lines = [f"+ export DB_PASSWORD={SECRET}", *["step 1 loss 2.0"] * 1000, error]
        return web.Response(text="".join(f"{written} {line}\n" for line in lines))

    def is_told():
        shown = " ".join(each.visible_text() for each in slack.messages)
        return all(f"OSError: {name} cannot" in shown for name in ("main", "download", "spark-kubernetes-driver"))

    with api_proxy_in_thread(cluster.kubeconfig, home) as proxy, FakeSlack() as slack:
        proxy.intercept = answer
        options = "--kubeconfig", proxy.kubeconfig, "-n", namespace
        env = {"SLACK_BOT_TOKEN": slack.token, "FIRSTFAULT_SLACK_API_URL": slack.api_url}
        with Watch(*options, "--slack-channel", slack.channel, env=env) as watch:
            wait_until(watch.is_judging, "the first listing")
            for name in SHAPES:
                failing_pod(cluster, namespace, name, ended)
            wait_until(is_told, "each container's error")
        assert run("record", *options, "saved.jsonl").returncode == 0

    files = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert sum(b"download cannot log in" in content for content in files) >= 2  # The database and the recording.
    assert SECRET.encode() not in b"".join(files)
    assert SECRET not in watch.output + " ".join(each.visible_text() for each in slack.messages)
