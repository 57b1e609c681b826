"""Measures the time from a due fault to Slack's request, on a real API server."""

import math
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from kubernetes import client, config

from benchmarks.figure import Figure
from benchmarks.process import watching
from tests.support.control_plane import ControlPlane, control_plane
from tests.support.objects import waiting
from tests.support.waiting import wait_until

_APART = 1.37
"""Slack takes one message a second. This is no multiple of a tick, so faults fall on every part of one."""


def figures(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder, control_plane(Path(folder)) as plane:
        delays = sorted(_delays(plane, 8 if quick else 100))
    note = f"median {statistics.median(delays):.2f} s, longest {delays[-1]:.2f} s, of {len(delays)}"
    yield Figure("from due to Slack's request, p99", delays[math.ceil(0.99 * len(delays)) - 1], "s", most=1, note=note)


def _delays(plane: ControlPlane, faults: int) -> Iterator[float]:
    """Times each fault from before its write is sent: with no grace period, a fault is due as it is written."""
    api, namespace = client.CoreV1Api(config.new_client_from_config(str(plane.kubeconfig))), plane.namespace()
    plane.add_node("bench")
    names = [f"app-{number:03}" for number in range(faults)]
    for name in names:
        spec = {"nodeName": "bench", "containers": [{"name": "main", "image": f"repo/{name}:1"}]}
        api.create_namespaced_pod(namespace, {"metadata": {"name": name}, "spec": spec})
    with watching(plane.kubeconfig, budget=faults, timing={"misconfigured": 0, "settle": 0}) as process:
        written = {}
        for name in names:
            time.sleep(_APART)
            state = {"name": "main", "image": "", "imageID": ""} | waiting("ErrImagePull", "manifest unknown")
            written[name] = time.time()
            api.patch_namespaced_pod_status(name, namespace, {"status": {"containerStatuses": [state]}})
        wait_until(lambda: len(process.slack.messages) == faults, "every message")
        for name, at in written.items():
            yield next(float(message.ts) for message in process.slack.messages if f"/{name} " in message.text) - at
