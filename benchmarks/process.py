"""Runs the real `firstfault watch` with its default settings, and reads from Linux what it uses."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.load.cluster import Cluster
from benchmarks.load.server import ApiServer
from notify.routing.settings import Policy
from tests.support.fake_slack import FakeSlack
from tests.support.program import PROGRAM, Watch
from tests.support.waiting import wait_until


def cpu_of(pid: int) -> float:
    """Returns the CPU seconds of all of a process's threads, in the kernel too, and of its children that have ended."""
    fields = Path("/proc", str(pid), "stat").read_text().rpartition(")")[2].split()
    own_clock = ~pid << 3 | 2  # As clock_getcpuclockid gives it. /proc counts only hundredths.
    return time.clock_gettime(own_clock) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


class Process:
    def __init__(self, watch: Watch, db: str, slack: FakeSlack) -> None:
        self._proc = Path("/proc", str(watch.process.pid))
        self.db, self.slack = db, slack

    @property
    def cpu(self) -> float:
        return cpu_of(int(self._proc.name))

    @property
    def peak_megabytes(self) -> float:
        return int((self._proc / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def share_of_a_core(self, seconds: float) -> float:
        before = self.cpu
        time.sleep(seconds)
        return (self.cpu - before) / seconds

    def wait_for_rest(self) -> None:
        wait_until(lambda: self.share_of_a_core(1) < 0.1, "the process to rest", timeout=900)


@contextmanager
def watching(kubeconfig: Path, *, budget: int = Policy().budget, db: str = "", **settings: object) -> Iterator[Process]:
    """Starts `watch`, and yields once the cluster is listed."""
    with TemporaryDirectory() as folder, FakeSlack() as slack, ExitStack() as stack:
        db = db or f"{folder}/firstfault.db"
        posting = {"channel": slack.channel, "api_url": slack.api_url, "budget": budget}
        settings |= {"kubeconfig": str(kubeconfig), "db": db, "slack": posting}
        Path(folder, "firstfault.yaml").write_text(json.dumps(settings))
        watch = Watch(env={"SLACK_BOT_TOKEN": slack.token}, folder=Path(folder), fresh=True)
        stack.enter_context(watch)
        wait_until(watch.is_judging, "the listing", timeout=900)
        yield Process(watch, db, slack)
        assert watch.is_judging()
        assert "Traceback" not in watch.output
        with redirect_stdout(None):  # Its log is of use only after a failure.
            stack.close()


@contextmanager
def watching_simulated(cluster: Cluster) -> Iterator[tuple[ApiServer, Process]]:
    with (
        TemporaryDirectory() as folder,
        ApiServer(cluster, Path(folder)) as server,
        watching(server.kubeconfig) as process,
    ):
        process.wait_for_rest()
        yield server, process


class Usage(NamedTuple):
    cpu: float
    megabytes: float
    output: str


def usage_of(*arguments: object, folder: Path, status: int = 0, env: dict[str, str] | None = None) -> Usage:
    """Runs a command to its end in a new interpreter, and returns what it used."""
    # Linux carries a process's peak memory over `exec`, so a small process starts the command.
    starter = (
        "import os, resource, subprocess, sys; status = subprocess.call(sys.argv[1:]); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(f'\\n{used.ru_utime + used.ru_stime} {used.ru_maxrss}', file=sys.stderr); sys.exit(status)"
    )
    command = [sys.executable, "-S", "-c", starter, PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, input="", capture_output=True, text=True, cwd=folder, env=os.environ | (env or {}))
    assert done.returncode == status, f"{arguments} exited with {done.returncode}: {done.stdout[-500:]}{done.stderr}"
    cpu, kibibytes = done.stderr.split()[-2:]
    return Usage(float(cpu), int(kibibytes) * 1024 / 1e6, done.stdout + done.stderr)
