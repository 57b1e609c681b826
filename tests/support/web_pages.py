"""What the tests of the workloads and nodes pages share."""

import html
import re
from contextlib import nullcontext
from functools import cache

from yarl import URL

from correlate.attempt import History
from firstfault.oncall.health import reading
from firstfault.pipeline import Pipeline
from firstfault.settings import Settings
from storage.commit import Commit
from tests.support.cases import Case


class Lent:
    """Lends a correlator, after storing what it has found."""

    def __init__(self, correlator, commits, store):
        self._correlator, self._cluster = correlator, commits[0].cluster
        for commit in commits:
            store.apply(commit)

    def clusters(self, max_age=0):
        return [self._cluster]

    def lend(self, cluster):
        return nullcontext(reading(self._correlator))


def simulated(sim, store, cluster="prod"):
    history = History(sim.stored.attempts, sim.stored.nodes, sim.stored.load().records)
    return Lent(sim.correlator, [Commit(cluster, sim.changes, sim.now, history=history)], store)


def played(case, store, cluster="prod"):
    return Lent(*_played(case, cluster), store)


@cache
def _played(name, cluster):
    case = Case(name)
    pipeline = Pipeline.start(cluster, Settings(), is_snapshot=not case.is_recording)
    pipeline.feed(case.signals())
    pipeline.flush()
    return pipeline.correlator, [pipeline.pending()]


async def get(client, path):
    """Returns a page's words, or the JSON."""
    answer = await client.get(path)
    assert answer.status == 200, await answer.text()
    if answer.content_type == "application/json":
        return await answer.json()
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", await answer.text())).split())


async def links(client, path, pattern):
    """Returns the paths that a page links to and that start like the pattern."""
    answer = await client.get(path)
    assert answer.status == 200, path
    found = (URL(path).join(URL(html.unescape(link))) for link in re.findall(r'href="([^"]+)"', await answer.text()))
    return [link for link in dict.fromkeys(map(str, found)) if re.match(pattern, link)]
