"""The benchmarks' simulated cluster, kept small. Nothing is timed here."""

from benchmarks.load.cluster import Cluster, Shape
from benchmarks.load.pipeline import TimedWatch, check_incidents, rounds
from storage.store import IncidentFilter, Store
from tests.support.objects import START


def test_a_seed_fixes_every_byte():
    def lines(seed):
        return [each.line() for each in Cluster(Shape(pods=30, trials=5, seed=seed), START).run(START + 1800)]

    assert lines(1) == lines(1) != lines(2)


async def test_amid_churn_each_planted_fault_has_an_incident_and_nothing_else_has(tmp_path):
    cluster = Cluster(Shape(pods=120, trials=20, lifetime=1800, failing=0.25), START)
    with Store.open(str(tmp_path / "firstfault.db")) as store:
        watch = TimedWatch(store)
        await watch.list(cluster)
        await watch.follow(rounds(cluster.run(START + 3600)))
        check_incidents(store, cluster)
        causes = {each.cause for each in store.search(IncidentFilter())}
    assert causes == {"app-error", "image-not-found", "insufficient-memory", "oom-killed"}
