"""Measures what the real `watch` costs on a real API server: its start, a churn pass beside kubectl, and idling."""

import asyncio
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figure import Figure
from benchmarks.load.deployments import Deployments
from benchmarks.process import cpu_of, watching
from tests.support.control_plane import private_control_plane
from tests.support.waiting import wait_until

_UPDATES_PER_SECOND = 200


def figures(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder, private_control_plane(Path(folder)) as (plane, servers):
        load = Deployments(plane.kubeconfig, plane.namespace())
        servers.stop("kube-controller-manager", "kube-scheduler")
        asyncio.run(load.create(500 if quick else 5_000))
        yield from measure(plane.kubeconfig, load, idle=10 if quick else 120)


def measure(kubeconfig: Path, load: Deployments, *, idle: float) -> Iterator[Figure]:
    pods = f"{len(load.pods):,} pods"
    with TemporaryDirectory() as folder:
        db = f"{folder}/firstfault.db"
        with watching(kubeconfig, db=db) as process:
            first = f"{process.cpu:.2f} s if it creates the database"
        with watching(kubeconfig, db=db) as process:
            yield Figure(f"start and first listing, {pods}", process.cpu, "CPU s", most=0.8, note=first)
            with _kubectl(kubeconfig, "pods") as one, _kubectl(kubeconfig, "events") as other:
                process.wait_for_rest()
                before = process.cpu, cpu_of(one.pid) + cpu_of(other.pid), time.monotonic()
                asyncio.run(load.churn(_UPDATES_PER_SECOND))
                took = time.monotonic() - before[2]
                process.wait_for_rest()
                ours, theirs = process.cpu - before[0], cpu_of(one.pid) + cpu_of(other.pid) - before[1]
            note = f"{ours:.2f} against {theirs:.2f} CPU s, in {took:.0f} s"
            yield Figure(f"a churn pass against kubectl's, {pods}", ours / theirs, "times", most=0.25, note=note)
            minute = 60 * process.share_of_a_core(idle)
            yield Figure("idle for a minute", minute, "CPU s", most=0.05, note=f"over {idle:g} s")
            yield Figure(f"peak RSS, {pods} in Deployments", process.peak_megabytes, "MB", most=90)


@contextmanager
def _kubectl(kubeconfig: Path, kind: str) -> Iterator[subprocess.Popen[bytes]]:
    """Yields once kubectl is watching. It logs each request, which costs it nothing afterwards."""
    log = kubeconfig.with_name(f"kubectl-{kind}.log")
    flags = (f"--kubeconfig={kubeconfig}", f"--cache-dir={kubeconfig.with_name('kubectl-cache')}", "-v=6")
    command = ("kubectl", *flags, "get", kind, "--all-namespaces", "--watch-only", "-o", "name")
    with ExitStack() as stack:
        errors = stack.enter_context(log.open("wb"))
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors))
        stack.callback(process.kill)
        wait_until(lambda: "watch=true" in log.read_text(), f"kubectl to watch {kind}", timeout=120)
        yield process
        assert process.poll() is None, log.read_text()
