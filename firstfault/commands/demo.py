"""Replays the bundled recording, and leaves a database on which every query can be tried."""

import shlex
import shutil
import sys
import time
from pathlib import Path

from firstfault.commands.demo_history import add_sample_history
from firstfault.commands.output import print_lines, remark
from firstfault.errors import UsageError
from firstfault.roles.replay import replay_into, sinks_for
from firstfault.settings import Settings
from ingest.files.source import Playback
from storage.db.paths import data_dir
from storage.store import Store

_RECORDING = Path(__file__).parents[1] / "demo.jsonl.gz"
_CLUSTER = "demo"


def demo(settings: Settings, *, db: str | None, send: bool) -> None:
    sinks, url = sinks_for(settings, send=send), db or _fresh_demo_database()
    with Store.open(url) as store:
        is_new = _CLUSTER not in store.clusters()
    print("This replays a recording of a real cluster, in which faults were planted among healthy workloads.\n")
    incidents, name = replay_into(Playback([_RECORDING], settings.catalog, remark), _CLUSTER, settings, sinks, url)
    if is_new:
        with Store.open(url) as store:
            add_sample_history(store, _CLUSTER, time.time())
    queries = [
        ["incidents", "--state", "open"],
        ["incidents", "--since", "7d", "--by", "cause"],
        *(
            ["show", incident.id]
            for incident in incidents
            if incident.state == "open" and incident.severity == "critical"
        ),
        ["report"],
        ["serve"],
    ]
    program = "firstfault" if _is_on_path() else sys.argv[0]
    commands = [[*query, "--db", name] for query in queries] + [["status", "--from", str(_RECORDING)]]
    heading = "The database also has three weeks of made-up history. Look through it all with:"
    print_lines(["", heading, *(f"  {shlex.join([program, *command])}" for command in commands)])


def _fresh_demo_database() -> str:
    path = data_dir() / "demo.db"
    try:
        for suffix in ("", "-wal", "-shm"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot replace {path}: {error.strerror}. Name another database with --db.") from None
    return str(path)


def _is_on_path() -> bool:
    found = shutil.which("firstfault")
    return found is not None and Path(found).resolve() == Path(sys.argv[0]).resolve()
