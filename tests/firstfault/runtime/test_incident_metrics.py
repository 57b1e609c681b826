import time

from correlate.incident import Ref
from firstfault.runtime.incident_metrics import MOST_NAMESPACES, IncidentMetrics
from storage.store import Store
from tests.support.incidents import opened


def test_many_namespaces_give_few_series_with_the_right_sums(migrated):
    subjects = [Ref("batch", "Job", f"team-{number}", "a") for number in range(120)]
    subjects += [Ref("batch", "Job", "team-99", "b"), Ref("", "Node", "", "gpu-1"), Ref("", "Node", "", "gpu-2")]
    with Store.open(migrated("sqlite")) as store:
        store.commit("prod", [opened(str(each), subject=each) for each in subjects], watched_until=time.time())
        store.commit("quiet", [], watched_until=time.time())
        metrics = {metric.name: metric.values for metric in IncidentMetrics(store).of(["prod", "quiet"])}
    counts = metrics["namespace_open_incidents"]
    assert len({namespace for _, namespace, _ in counts}) == MOST_NAMESPACES + 1
    assert sum(counts.values()) == sum(metrics["open_incidents"].values()) == len(subjects)
    assert (counts["prod", "team-99", "warning"], counts["prod", "(cluster)", "warning"]) == (2, 2)
    assert (counts["quiet", "(other)", "critical"], metrics["unreliable_nodes"]["quiet",]) == (0, 0)
