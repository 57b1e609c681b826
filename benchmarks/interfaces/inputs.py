"""Sets up a simulated cluster, its snapshots, a year of history, a fake Slack, and settings that name them all."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import year
from benchmarks.load.cluster import Cluster, Shape
from benchmarks.load.server import ApiServer
from benchmarks.load.snapshots import write_list
from storage.store import IncidentFilter, Store
from tests.support.fake_slack import FakeSlack


class Size(NamedTuple):
    pods: int
    incidents: int


class Inputs(NamedTuple):
    folder: Path
    """Has the settings file."""
    slack: FakeSlack
    names: dict[str, str]

    @property
    def env(self) -> dict[str, str]:
        return {"SLACK_BOT_TOKEN": self.slack.token, "SLACK_APP_TOKEN": self.slack.app_token}

    def filled(self, text: str) -> str:
        return text.format_map(self.names)


@contextmanager
def inputs_of(size: Size) -> Iterator[Inputs]:
    cluster = Cluster(Shape(pods=size.pods, trials=size.pods // 5, failing=0.1, seed=7), time.time())
    with TemporaryDirectory() as name, FakeSlack() as slack, ApiServer(cluster, folder := Path(name)) as server:
        with Store.open(db := f"{folder}/firstfault.db") as store:
            year.fill(store, size.incidents)
            (incident,) = store.search(IncidentFilter(namespace="team-0", limit=1))
            (still_open,) = store.search(IncidentFilter(state="open", limit=1)) or [incident]
        posting = {"channel": slack.channel, "api_url": slack.api_url}
        settings = {"kubeconfig": str(server.kubeconfig), "db": db, "cluster": "bench", "slack": posting}
        (folder / "firstfault.yaml").write_text(json.dumps(settings | {"retention": "3650d"}))
        workload = cluster.listing("Deployment")[0].thing
        names = {"id": still_open.id, "subject": incident.subject.name, "node": cluster.listing("Node")[0].thing.name}
        names |= {"workload": workload.name, "namespace": workload.namespace}
        names |= {form: write_list(cluster, folder / f"all.{form}").name for form in ("json", "yaml")}
        names["text"] = write_list(cluster, folder / "nodes.yaml", "Node", "Deployment").read_text()
        yield Inputs(folder, slack, names)
