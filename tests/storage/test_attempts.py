import threading

import pytest
from msgspec.structs import replace
from sqlalchemy import select, update

from correlate.attempt import Attempt, History, JobDeath, NodeFault, NodePeriod, NodeRecord, Template, Work
from firstfault.pipeline.stored import load_past
from firstfault.runtime.retention import keep_pruning
from firstfault.settings import Settings, SettingsError, load
from ingest.cluster.options import LogOptions
from ingest.signals import LogTail, Ref
from storage import tables
from storage.attempts import records
from storage.commit import Commit
from storage.incidents import retention
from tests.support.incidents import T0

DAY = 86400
JOB = Ref("kubeflow.org", "PyTorchJob", "nlp", "bert")
LOG = LogTail(T0, Ref("", "Pod", "nlp", "bert-0"), "u0", "main", "KeyError: 'x'")


def attempt(number=0, **fields):
    ran = {"start": T0 + number - 3600, "end": T0 + number, "gpus": 8.0, "outcome": "failed", "cause": "app-error"}
    return Attempt(**{"workload": JOB, "pod": f"bert-{number}", "uid": f"u{number}", "node": "gpu-1", **ran, **fields})


def keep(store, *attempts, nodes=(), cluster="prod", at=T0):
    store.apply(Commit(cluster, watched_until=at, history=History(attempts, nodes)))


def stored(store, cluster="prod", **how):
    return store.attempts.of(cluster, JOB, **{"most": 100, **how})


def sums(store):
    columns = tables.attempt_sums.c["namespace", "outcome", "cause", "attempts", "seconds", "gpu_seconds"]
    with store.database.read() as connection:
        return sorted(map(tuple, connection.execute(select(*columns))))


def test_a_nodes_record_is_replaced_and_goes_with_the_node(store):
    death = JobDeath(T0, Ref("batch", "Job", "ml", "a"), "a", "repo/a:1", "segfault", False)
    first = NodeRecord(node="gpu-1", weeks={2900: Work(60, 1, 1)}, unsettled=(death,))
    second = replace(first, unsettled=(), faults=(NodeFault(T0, T0 + 5, "node-not-ready", True),))
    for record, expected in ((first, [first]), (second, [second]), (NodeRecord(node="gpu-1"), [])):
        store.apply(Commit("prod", watched_until=T0, history=History(records=[record])))
        assert store.attempts.remembered("prod").records == expected
        assert store.attempts.remembered("lab").records == []


def test_a_record_reads_back_whole_and_a_later_one_with_its_key_replaces_it(store):
    first = attempt(template=Template("bert:1", "d1", 2.0**30, {"cpu": 4.0}), remembered=True, signals=(LOG,))
    down = NodePeriod(node="gpu-1", cause="node-not-ready", start=T0)
    keep(store, first, attempt(1), nodes=[down])
    assert store.attempts.remembered("prod") == History([first], [down], [], [])
    assert store.attempts.remembered("lab") == History([], [], [], [])
    released = replace(first, remembered=False, signals=())
    keep(store, released, nodes=[replace(down, end=T0 + 60)])
    assert store.attempts.remembered("prod") == History([], [], [], [])
    assert stored(store) == [attempt(1), released]


def test_text_that_no_database_takes_is_stored_with_replacement_characters(store):
    keep(store, attempt(error="ab\ud800", pod="p\0"))
    assert [(one.error, one.pod) for one in stored(store)] == [("ab\ufffd", "p\ufffd")]


def test_a_correlator_starts_from_the_newest_and_failures_do_not_crowd_out_successes(store, monkeypatch):
    monkeypatch.setattr(records, "MOST_FAILURES", 2)
    good = attempt(0, outcome="succeeded", cause="", remembered=True)
    failures = [attempt(number, remembered=True) for number in range(1, 6)]
    keep(store, good, *failures)
    assert store.attempts.remembered("prod").attempts == [failures[4], failures[3], good]


def test_what_cannot_be_decoded_costs_only_itself(store):
    keep(store, *(attempt(number, remembered=True, signals=(LOG,)) for number in range(3)))
    with store.database.write() as connection:
        connection.execute(update(tables.attempts).filter_by(pod="bert-0").values(outcome="of a newer release"))
        connection.execute(update(tables.attempts).filter_by(pod="bert-1").values(diagnosis='{"finding": 1}'))
    found = store.attempts.remembered("prod").attempts
    assert [(one.pod, one.signals) for one in found] == [("bert-2", (LOG,)), ("bert-1", ())]


def test_an_incident_lists_no_attempt_that_began_after_it(store):
    keep(store, attempt(0), attempt(1000), attempt(9000), attempt(9001, start=None))
    assert [one.pod for one in stored(store, until=T0 + 10)] == ["bert-1000", "bert-0"]


def test_old_attempts_become_sums_once(store, monkeypatch):
    monkeypatch.setattr(retention, "_SMALL_ROWS_PER_INCIDENT", 0.02)
    old = [attempt(0), attempt(1), attempt(2, start=None), attempt(3, outcome="succeeded", cause="")]
    overlapping = [attempt(4, pod=""), attempt(5, is_side=True, container="proxy")]
    for _ in range(2):  # As when a restart lists their pods again.
        keep(store, *old, *overlapping, attempt(DAY))
        keep(store, attempt(0), cluster="lab")
        list(retention.sum_attempts(store.database, "prod", T0 + 100))
        assert sums(store) == [("nlp", "failed", "app-error", 3, 7200, 57600), ("nlp", "succeeded", "", 1, 3600, 28800)]
        assert (stored(store), stored(store, "lab")) == ([attempt(DAY)], [attempt(0)])


def test_attempts_are_kept_for_35_days_of_the_clusters_own_time(store):
    class Once(threading.Event):
        def wait(self, timeout):
            if timeout > 60:
                self.set()
            return self.is_set()

    long_ago = -3650 * DAY
    keep(store, attempt(long_ago - 36 * DAY), kept := attempt(long_ago - 34 * DAY), at=T0 + long_ago)
    keep_pruning(store, "prod", Settings(), Once())
    assert (stored(store), len(sums(store))) == ([kept], 1)


def test_pruning_deletes_attempts_sums_and_ended_periods_but_no_lasting_one(store):
    lasting = NodePeriod(node="gpu-1", start=T0 - DAY)
    keep(store, attempt(0), nodes=[lasting, NodePeriod(node="gpu-2", start=T0 - DAY, end=T0)])
    assert retention.cutoff(store.database, 0.5, T0 + DAY) == T0 + DAY / 2
    list(retention.prune(store.database, "prod", T0 + DAY))
    with store.database.read() as connection:
        assert list(connection.scalars(select(tables.node_periods.c.node))) == ["gpu-1"]
    assert (stored(store), sums(store)) == ([], [])


def test_attempts_follow_a_cluster_that_is_given_a_name(store):
    keep(store, attempt(), cluster=store.cluster_name(["uid:1"], "kind-kind"))
    store.cluster_name(["uid:1"], "prod", chosen=True)
    assert (stored(store), store.known_cluster_name(["uid:1"])) == ([attempt()], "prod")


@pytest.mark.parametrize(("logs", "kept"), [(LogOptions(), True), (LogOptions(namespaces=("vision",)), False)])
def test_output_that_was_stored_before_logs_were_turned_off_is_not_used(store, logs, kept):
    keep(store, attempt(error=LOG.text, remembered=True, signals=(LOG,)))
    assert ("KeyError" in repr(load_past(store, "prod", Settings(logs=logs)))) == kept


@pytest.mark.parametrize("length", ["35", "2h", "soon"])
def test_a_length_that_would_forget_too_soon_is_refused(length, tmp_path):
    (file := tmp_path / "firstfault.yaml").write_text(f"storage: {{attempts: {length}}}")
    with pytest.raises(SettingsError, match="at least 1d"):
        load(file)
