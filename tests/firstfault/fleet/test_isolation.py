"""One cluster of a partition is held up for as long as the test likes, and the other goes on."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from firstfault.fleet import snapshots
from firstfault.fleet.cluster_reader import COMMIT_EVERY
from firstfault.pipeline import Pipeline
from storage.coordination.partitions import PartitionClaim
from storage.store import Store
from tests.firstfault.fleet.test_partition import BROKEN, MENDED, Rig
from tests.support.fake_slack import FakeSlack
from tests.support.fleet import PARTS, Fleet, batches_of, embedded, outcome, queue_little
from tests.support.waiting import wait_until

BUSY, QUIET = MENDED, BROKEN


def end_of(name):
    return batches_of(name)[-1].signals[-1].at


def hold(monkeypatch, step):
    """Makes the busy cluster wait in a step. Returns the events that say that it does, and that let it go on."""
    is_held, go_on = threading.Event(), threading.Event()
    owner, name, is_busy = {
        "judging": (Pipeline, "feed", lambda pipeline, _: pipeline.cluster == BUSY),
        "committing": (Store, "apply_within", lambda _store, _connection, commit: commit.cluster == BUSY),
        "snapshot": (snapshots, "dump", lambda snapshot, *_: snapshot.session == "busy"),
    }[step]
    original = getattr(owner, name)

    def held(*arguments):
        if not is_held.is_set() and is_busy(*arguments):
            is_held.set()
            go_on.wait()
        return original(*arguments)

    monkeypatch.setattr(owner, name, held)
    return is_held, go_on


@pytest.mark.usefixtures("postgres")
@pytest.mark.parametrize(
    ("step", "is_taken_over"), [("judging", False), ("committing", False), ("snapshot", False), ("judging", True)]
)
def test_a_cluster_is_judged_while_its_neighbour_is_in_one_long_step(migrated, monkeypatch, step, is_taken_over):
    expected = embedded(BUSY, QUIET)
    is_held, go_on = hold(monkeypatch, step)
    with Store.open(migrated("postgresql")) as store, ThreadPoolExecutor(4) as threads:
        try:
            rig = Rig(store)
            owner = rig.own(threads.submit)
            rig.read(*batches_of(BUSY, session="busy"))
            wait_until(is_held.is_set, "the long step")
            rig.read(*batches_of(QUIET))
            wait_until(lambda: store.watched_until(QUIET) == end_of(QUIET), "the quiet cluster")
            rig.read(wait=COMMIT_EVERY)
            assert outcome(store) == embedded(QUIET)
            if is_taken_over:
                rig.own(threads.submit)
        finally:
            go_on.set()
        wait_until(lambda: rig.read() == [] and store.watched_until(BUSY) == end_of(BUSY), "the busy cluster")
        assert outcome(store) == expected
        if is_taken_over:
            wait_until(lambda: owner.failure, "the former owner to be fenced")


def test_the_stored_offset_waits_for_the_slowest_cluster_and_the_others_repeat_nothing(store):
    rig, put_off = Rig(store), []
    rig.own(lambda work: work() if put_off else put_off.append(work))
    sent_twice = [*batches_of(QUIET), *batches_of(QUIET, session="second")]
    rig.read(*batches_of(BUSY), *sent_twice, wait=COMMIT_EVERY)
    assert PartitionClaim(store, rig.context.settings.kafka.topic, 0).position == 0
    progress = PartitionClaim(store, rig.context.settings.kafka.topic, 0).progress(QUIET)
    rig.own()
    rig.read(wait=COMMIT_EVERY)
    claim = PartitionClaim(store, rig.context.settings.kafka.topic, 0)
    assert (outcome(store), claim.position, claim.progress(QUIET)) == (embedded(BUSY, QUIET), 3 * PARTS, progress)


def test_a_worker_reads_past_a_cluster_that_waits_but_only_so_far(kafka, redis, postgres):
    with FakeSlack() as slack, Fleet(kafka, redis, postgres.new_database(), slack) as fleet:
        worker, (first, *rest) = fleet.start("worker", prepare=queue_little), batches_of(BUSY)
        fleet.shared_by(worker)
        fleet.send((0, first))
        wait_until(lambda: BUSY in fleet.store.clusters(), "the busy cluster")
        with fleet.store.database.write() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.exec_driver_sql("SELECT * FROM clusters FOR UPDATE")
            fleet.send(*((0, each) for each in [*rest, *batches_of(QUIET)]))
            wait_until(lambda: fleet.store.watched_until(QUIET) == end_of(QUIET), "the quiet cluster")
            padded = f'{{"cluster": "{BUSY}", "version": 1, "session": "first", "sequence": 1, "signals": []}}'
            fleet.send(*[(0, padded.ljust(100_000).encode())] * 40, *((1, each) for each in batches_of("oom-killed")))
            wait_until(lambda: fleet.store.watched_until("oom-killed") == end_of("oom-killed"), "another partition")
            assert worker.metric("worker_records_total") < 3 * PARTS + 40
        wait_until(lambda: worker.metric("worker_records_total") == 3 * PARTS + 40, "the rest")
        wait_until(lambda: not worker.metric("worker_lag_records"), "the queue to empty")
        assert outcome(fleet.store) == embedded(BUSY, QUIET, "oom-killed")
        worker.process.send_signal(signal.SIGTERM)
        assert (worker.process.wait(30), "Traceback" in worker.output) == (0, False)
