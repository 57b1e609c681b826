"""Fills a database with history, and runs a function on a real small file system."""

import random
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.incidents import opened

DAY = 86400


def add_history(store, now, ages, *, cluster="prod", log_bytes=20_000):
    """Stores one resolved incident for each age in days. Its log does not compress."""
    changes = []
    for age in ages:
        at, log = now - age * DAY, random.Random(age).randbytes(log_bytes // 2).hex()
        times = {"onset": at, "opened_at": at, "updated_at": at, "resolved_at": at}
        changes.append(opened(f"{cluster}-{age}", "history", log=log, resolution="recovered", **times))
    store.commit(cluster, changes, watched_until=now)


def fill(folder, *, leave=0):
    """Grows or shrinks another program's file until the disk has so many bytes left."""
    filler = folder / "filler"
    filler.unlink(missing_ok=True)
    filler.write_bytes(bytes(max(0, shutil.disk_usage(folder).free - leave)))


def on_small_disk(scenario, folder, size):
    """Calls `scenario(folder)` in a process that has a tmpfs of this size there. The mount goes with the process."""
    mounted = ["unshare", "-rm", "sh", "-ec", 'mount -t tmpfs -o size="$0" tmpfs "$1"; shift; exec "$@"', size, folder]
    if shutil.which("unshare") is None or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("a small file system needs Linux's unshare, and user namespaces")
    call = [sys.executable, "-m", __name__, scenario.__code__.co_filename, scenario.__name__, folder]
    done = subprocess.run([*mounted, *call], capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    runpy.run_path(sys.argv[1])[sys.argv[2]](Path(sys.argv[3]))
