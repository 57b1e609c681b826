"""The work on one partition, without Kafka or Redis."""

import pickle
from gzip import compress

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select

from correlate.correlator import Correlator
from correlate.timing import Timing
from firstfault.fleet import snapshots
from firstfault.fleet.cluster_reader import ASK_EVERY, COMMIT_EVERY, Context
from firstfault.fleet.partition import Extent, Partition
from firstfault.settings import Settings
from ingest.kafka import batches
from ingest.kafka.batches import Batch, Record
from ingest.signals import Listed, Seen, Tick
from storage.clusters import retire
from storage.coordination.partitions import Fenced
from storage.history.coverage import Coverage
from storage.store import IncidentFilter, Store
from storage.tables import event_counts
from tests.support.cases import CASES, Case
from tests.support.fleet import PARTS, batches_of, embedded, outcome

MENDED, BROKEN = "missing-secret-then-created", "image-not-found"
BLIND = Timing().blind


class Rig:
    """A partition's records, a clock, and the shared state in memory."""

    def __init__(self, store):
        self.store, self.now, self.records, self.earliest = store, 2e9, [], 0
        self.kept, self.asked, self.has_redis, self.alive = {}, [], True, False
        self.reasons = []

    def snapshot(self, cluster):
        return self.kept.get(cluster)

    def save_snapshot(self, cluster, dump):
        if self.has_redis:
            self.kept[cluster] = dump()
        return self.has_redis

    def ask_to_list(self, cluster):
        self.asked += [cluster] * self.has_redis
        return self.has_redis

    def is_alive(self, _cluster):
        return self.alive

    def is_snapshot_wanted(self, _cluster):
        return False

    def dead_letter(self, _record, why):
        self.reasons.append(why)
        return True

    @property
    def extent(self):
        return Extent(self.earliest, len(self.records), self.now)

    def own(self, start=lambda work: work(), **settings):
        self.context = Context(Settings(**settings), self.store, self, self.dead_letter, lambda: self.now)
        self.owner = Partition(self.context, 0, self.extent, start)
        return self.owner

    def write(self, *records):
        self.records += [batches.encode(each) if type(each) is Batch else each for each in records]

    def read(self, *records, owner=None, wait=0):
        """Gives the reasons for the dead letters."""
        owner, self.reasons = owner or self.owner, []
        self.write(*records)
        owner.housekeep(self.extent, owner.high_offset)
        while owner.position < len(self.records):
            owner.handle(Record(0, owner.position, None, self.records[owner.position]))
        self.now += wait
        for _ in range(2):
            owner.housekeep(self.extent, owner.high_offset)
        if owner.failure:
            raise owner.failure
        return self.reasons

    def silences(self):
        found = self.store.search(IncidentFilter(pattern="blind"))
        return [(each.cause, each.severity, each.state) for each in found]


@pytest.fixture
def rig(migrated):
    with Store.open(migrated("sqlite")) as store:
        rig = Rig(store)
        rig.own()
        yield rig


def live(name, session="first"):
    return batches_of(name, session=session, recording=False)


def tick(sequence, session="first"):
    return Batch(cluster="prod", session=session, sequence=sequence, signals=[Tick(2e9 + sequence)])


def events_counted(store):
    with store.database.read() as connection:
        return connection.scalar(select(func.sum(event_counts.c.seen)))


@pytest.mark.parametrize("case", [each for each in CASES if each.is_recording][::4], ids=str)
def test_a_correlator_from_a_snapshot_goes_on_as_the_original_does(case):
    signals, original = case.signals(), Correlator("prod")
    cut = len(signals) * 2 // 3
    original.feed(signals[:cut])
    copy = snapshots.load(snapshots.dump(snapshots.Snapshot("first", 0, 0, original), "v", b"k"), "v", b"k").correlator
    assert copy.feed(signals[cut:]) + copy.flush() == original.feed(signals[cut:]) + original.flush()


def test_what_is_not_a_snapshot_of_this_version_is_refused(home):
    class Foreign:
        def __reduce__(self):
            return open, (str(home / "made"), "w")

    snapshot = snapshots.Snapshot("first", 0, 0, Correlator("prod"))
    refused = [b"", snapshots.dump(snapshot, "v", b"k")[:-4], snapshots.dump(snapshot, "w", b"k")]
    refused += [snapshots.dump(snapshot, "v", b"other"), bytes(32) + compress(pickle.dumps(Foreign()))]
    refused += [snapshots.dump(each, "v", b"k") for each in ([Foreign()], ("first", 0, 0, None))]
    assert [snapshots.load(each, "v", b"k") for each in refused] == [None] * 7
    assert not (home / "made").exists()
    assert snapshots.version_of(Settings()) != snapshots.version_of(Settings(timing=Timing(settle=1)))


@pytest.mark.parametrize("has_redis", [True, False])
def test_a_takeover_after_any_batch_changes_nothing(rig, has_redis):
    rig.has_redis = has_redis
    for pair in zip(batches_of(MENDED), batches_of(BROKEN), strict=True):
        rig.read(*pair, wait=COMMIT_EVERY * (pair[0].sequence % 2))
        counts = rig.context.counts
        rig.own()
    assert outcome(rig.store) == embedded(MENDED, BROKEN)
    assert (counts["snapshots_restored"], counts["rebuilds"]) == ((2, 0) if has_redis else (0, 2))
    with Store.open(":memory:") as store:
        calm = Rig(store)
        calm.read(*batches_of(MENDED), *batches_of(BROKEN), owner=calm.own())
        assert events_counted(rig.store) == events_counted(store) > 0


@pytest.mark.parametrize("name", ["service-switched-to-no-pods", "lws-group-recreated", "owner-of-unlisted-kind"])
def test_services_and_newer_kinds_survive_takeovers(rig, name):
    for batch in batches_of(name):
        rig.read(batch, wait=COMMIT_EVERY)
        rig.own()
    assert outcome(rig.store) == embedded(name) != []


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_former_owner_writes_nothing(database, request):
    url = ":memory:" if database == "sqlite" else request.getfixturevalue("postgres").new_database()
    with Store.open(url) as store:
        rig, parts = Rig(store), batches_of(MENDED)
        former = rig.own()
        rig.read(parts[0])
        rig.own()
        before = outcome(store), events_counted(store), store.watched_until(MENDED)
        with pytest.raises(Fenced):
            rig.read(*parts[1:], owner=former)
        with pytest.raises(Fenced):
            former.verify()
        assert (outcome(store), events_counted(store), store.watched_until(MENDED)) == before
        rig.read()
        assert outcome(store) == embedded(MENDED)


def test_a_rebuild_starts_from_what_was_known_when_the_session_began(rig):
    rig.has_redis, parts = False, live(MENDED)
    for part in parts:
        rig.read(part, wait=COMMIT_EVERY)
        rig.own()
    assert (outcome(rig.store), rig.asked) == (embedded(MENDED), [])


def test_a_takeover_is_no_gap_in_the_watch_and_a_new_session_is(rig):
    rig.read(tick(0), tick(1), wait=COMMIT_EVERY)
    rig.own()
    rig.read(tick(2), wait=COMMIT_EVERY)
    rig.read(replace(tick(9, "second"), sequence=0))
    assert Coverage(rig.store.database).watched(0, 3e9)["prod"].gaps == [(2e9 + 2, 2e9 + 9)]


def test_repeats_and_stragglers_are_dropped_and_a_new_session_announces_nothing_again(rig):
    first = live(BROKEN)
    rig.read(*(each for part in first for each in (part, part, first[0])))
    end = first[-1].signals[-1].at
    again = [replace(each, at=end + 1) for each in Case(BROKEN).signals() if type(each) is not Tick]
    rig.read(Batch(cluster=BROKEN, session="second", sequence=0, signals=[*again, Tick(end + 60)]))
    rig.read(replace(first[-1], sequence=PARTS, signals=[Tick(end + 9000)]), first[0], wait=COMMIT_EVERY)
    assert (outcome(rig.store), rig.store.watched_until(BROKEN), rig.asked) == (embedded(BROKEN), end + 60, [])


def test_a_former_session_that_outlives_the_current_one_is_asked_to_list(rig):
    rig.read(tick(0), tick(0, "second"), wait=60)
    rig.read(tick(1))
    assert rig.asked == ["prod"]


def test_after_a_gap_nothing_is_judged_until_it_is_listed_again(rig):
    parts = live(BROKEN)
    rig.read(parts[0], *parts[2:])
    rig.read(wait=ASK_EVERY - 1)
    assert rig.asked == [BROKEN]
    rig.own()
    rig.read()
    assert (outcome(rig.store), rig.asked) == ([], [BROKEN] * 2)
    rig.read(*live(BROKEN, "second"), wait=ASK_EVERY)
    assert (outcome(rig.store), rig.asked) == (embedded(BROKEN), [BROKEN] * 2)


def test_sending_a_recording_again_mends_a_gap_and_repeats_nothing(rig):
    parts = batches_of(MENDED)
    rig.read(*parts[:-2], parts[-1])
    rig.read(*parts, *parts)
    counted = events_counted(rig.store)
    rig.read(*batches_of(MENDED, session="second"))
    assert (outcome(rig.store), events_counted(rig.store), rig.asked) == (embedded(MENDED), counted, [])


@pytest.mark.parametrize("loss", ["expired", "new topic", "other settings"])
def test_a_session_that_cannot_be_had_back_is_listed_again(rig, loss):
    rig.read(*map(tick, range(5)), wait=COMMIT_EVERY)
    if loss == "expired":
        rig.write(tick(5))
        rig.earliest = 6
    elif loss == "new topic":
        rig.records = []
    rig.own(**{"timing": Timing(settle=1)} if loss == "other settings" else {})
    rig.read(tick(6 if loss == "expired" else 5))
    assert (rig.asked, rig.store.watched_until("prod")) == (["prod"], 2e9 + 4)
    rig.read(replace(tick(9, "second"), sequence=0))
    assert rig.store.watched_until("prod") == 2e9 + 9


def test_a_handover_needs_no_old_record(rig):
    rig.read(*map(tick, range(5)))
    rig.owner.hand_over()
    rig.earliest = 5
    rig.own()
    rig.read(tick(5), wait=COMMIT_EVERY)
    assert (rig.asked, rig.store.watched_until("prod")) == ([], 2e9 + 5)


def test_a_record_that_cannot_be_read_is_a_dead_letter_once(rig):
    odd = [replace(tick(1), cluster="a\0b"), replace(tick(1), sequence=-1), replace(tick(1), signals=[Tick(1e300)])]
    reasons = rig.read(tick(0), b"", b'{"version": 2}', *odd, tick(1), wait=COMMIT_EVERY)
    assert len(set(reasons)) == 5
    rig.own()
    assert (rig.read(tick(2), wait=COMMIT_EVERY), rig.store.watched_until("prod")) == ([], 2e9 + 2)


def test_signals_of_a_newer_release_are_counted_and_logged_once_and_the_rest_is_judged(rig, caplog):
    newer = b'"signals":[{"type":"Progress","at":1},'
    assert rig.read(*(batches.encode(part).replace(b'"signals":[', newer) for part in live(MENDED))) == []
    assert (outcome(rig.store), rig.asked, rig.context.counts["signals_skipped"]) == (embedded(MENDED), [], PARTS)
    assert caplog.text.count("Skipped a signal") == 1


@pytest.mark.parametrize("is_named", [True, False])
def test_objects_that_cannot_be_decoded_are_not_taken_for_deleted(rig, is_named):
    rig.read(*live(BROKEN))
    end = Case(BROKEN).signals()[-1].at
    listing = [replace(signal, at=end + 1) for signal in Case(BROKEN).signals() if type(signal) is Seen]
    listing += [replace(signal, at=end + 1) for signal in Case(BROKEN).signals() if type(signal) is Listed]
    ticks = [Tick(end + 60 * minute) for minute in range(1, 30)]
    record = batches.encode(Batch(cluster=BROKEN, session="second", sequence=0, signals=listing + ticks))
    record = record.replace(b'"obj":{"type":"', b'"obj":{"type":"New')
    assert rig.read(record if is_named else record.replace(b'"ref":', b'"lost":')) == []
    assert (outcome(rig.store), rig.asked) == (embedded(BROKEN), [] if is_named else [BROKEN])
    emptied = [replace(signal, at=end + 2000) for signal in listing if type(signal) is Listed]
    rig.read(Batch(cluster=BROKEN, session="third", sequence=0, signals=[*emptied, Tick(end + 2001), Tick(end + 4000)]))
    assert {state for _, _, _, state, _ in outcome(rig.store)} == {"resolved"}


def test_a_silent_watcher_is_one_incident_through_a_takeover_until_it_is_heard(rig):
    parts = live(BROKEN)
    rig.read(*parts, wait=BLIND - 1)
    assert rig.silences() == []
    rig.read(wait=1)
    rig.own()
    rig.read(wait=100 * BLIND)
    assert rig.silences() == [("watcher-silent", "critical", "open")]
    rig.read(replace(parts[-1], sequence=PARTS, signals=parts[-1].signals[-1:]))
    silence = (BROKEN, f"Ingest {BROKEN}", "watcher-silent", "resolved", ["opened", "resolved"])
    assert outcome(rig.store) == sorted([*embedded(BROKEN), silence])


def test_lag_a_takeover_and_a_recording_are_no_silence(rig):
    rig.read(tick(0), *batches_of(BROKEN), *batches_of(MENDED)[:2])
    rig.write(tick(1))
    for _ in range(3):
        rig.now += BLIND
        rig.owner.housekeep(rig.extent, rig.owner.high_offset)
    rig.read(wait=COMMIT_EVERY)
    rig.now += 2 * BLIND
    rig.own()
    rig.read(wait=BLIND - 1)
    assert rig.silences() == []
    rig.read(wait=1)
    assert [each.cluster for each in rig.store.search(IncidentFilter(pattern="blind"))] == ["prod"]


def test_kafka_is_blamed_for_its_outage_and_the_watcher_only_for_staying_silent_after_it(rig):
    rig.read(tick(0))
    for _ in range(3):
        rig.owner.housekeep_without_kafka()
        rig.now += BLIND
    rig.read(wait=BLIND - 1)
    assert rig.silences() == [("kafka-unreachable", "critical", "open")]
    rig.alive = True
    rig.read(wait=1)
    (incident,) = rig.store.search(IncidentFilter())
    assert (incident.cause, "runs, but nothing has come" in incident.summary) == ("watcher-silent", True)


def test_a_cluster_that_cannot_be_asked_to_list_is_blind(rig):
    rig.has_redis = False
    rig.read(tick(0), tick(2), wait=BLIND - 1)
    rig.read(tick(3), wait=1)
    (incident,) = rig.store.search(IncidentFilter())
    assert (incident.pattern, "must be listed again" in incident.summary) == ("blind", True)


def test_a_recording_cannot_take_the_place_of_a_live_cluster(rig):
    rig.read(tick(0))
    assert (
        rig.read(*batches_of(MENDED, cluster="prod")) == ["it is a recording under the name of a live cluster"] * PARTS
    )
    rig.read(tick(1), wait=COMMIT_EVERY)
    assert (rig.store.watched_until("prod"), rig.store.search(IncidentFilter())) == (2e9 + 1, [])


def test_a_session_from_the_past_is_not_judged_again(rig):
    parts = live(BROKEN)
    rig.read(*parts, wait=COMMIT_EVERY)
    before, signals = outcome(rig.store), Case(BROKEN).signals()
    long_ago = signals[0].at - 9_000
    empty = [replace(each, at=long_ago) for each in signals if type(each) is Listed]
    ticks = [Tick(long_ago + 100 * number) for number in range(20)]
    rig.read(Batch(cluster=BROKEN, session="forgotten", sequence=0, signals=empty + ticks), wait=COMMIT_EVERY)
    assert outcome(rig.store) == before


@pytest.mark.parametrize("between_restarts", [100, 300])
def test_a_watcher_that_dies_in_every_listing_is_one_incident(rig, between_restarts):
    rig.read(tick(0))
    listed = replace(next(each for each in Case(BROKEN).signals() if type(each) is Listed), at=2e9)
    for number in range(10):
        rig.read(Batch(cluster="prod", session=f"s{number}", sequence=0, signals=[listed]), wait=between_restarts)
    assert rig.silences() == [("watcher-silent", "critical", "open")]


def test_probes_that_fail_now_and_then_hide_no_silence(rig):
    rig.read(tick(0))
    for _ in range(3):
        rig.owner.housekeep_without_kafka()
        rig.read(wait=100)
    assert rig.silences() == [("watcher-silent", "critical", "open")]


def under(cluster, session, identity="ingest:1"):
    first, *rest = batches_of(BROKEN, cluster=cluster, session=session, recording=False)
    return [replace(first, identity=identity), *rest]


def open_in(store):
    return sorted((one.cluster, one.id) for one in store.search(IncidentFilter(state="open")))


def test_a_renamed_ingest_takes_its_incidents_along_while_the_old_one_still_sends(rig):
    old = under("old", "first")
    rig.read(*old)
    ((_, id),) = open_in(rig.store)
    rig.read(*under("new", "second"), wait=COMMIT_EVERY + 1)
    for sequence in range(len(old), len(old) + 3):
        rig.read(replace(old[-1], sequence=sequence), wait=COMMIT_EVERY + 1)
    assert (open_in(rig.store), rig.store.clusters(), rig.asked) == ([("new", id)], ["new"], [])
    rig.own()
    rig.read(wait=10 * BLIND)
    assert {one.cluster for one in rig.store.search(IncidentFilter())} == {"new"}


def test_an_ingest_of_other_namespaces_is_another_cluster(rig):
    rig.read(*under("team-a", "first"), *under("team-b", "second", identity="ingest:2"))
    assert [cluster for cluster, _ in open_in(rig.store)] == ["team-a", "team-b"]


def test_a_retired_cluster_stays_quiet_until_it_is_watched_again(rig):
    rig.read(*under("prod", "first"), wait=10 * BLIND)
    assert rig.silences() == [("watcher-silent", "critical", "open")]
    assert retire(rig.store.database, "prod", rig.now) == 2
    for _ in range(2):
        rig.read(wait=10 * BLIND)
        assert open_in(rig.store) == []
        rig.own()
    rig.read(replace(tick(0, "second"), signals=[Tick(rig.now)]), wait=10 * BLIND)
    assert (rig.store.retired(), rig.silences()[0][2]) == (set(), "open")


def test_the_new_name_wins_though_a_standby_with_the_old_one_took_over_during_the_rollout(rig):
    def send(cluster, session, sequence):
        batch = replace(tick(sequence, session), cluster=cluster, identity="ingest:1", signals=[Tick(rig.now)])
        rig.read(batch, wait=COMMIT_EVERY + 1)

    for cluster, session in (("old", "first"), ("new", "second"), ("old", "standby")):
        send(cluster, session, 0)
    for sequence in range(1, 8):
        send("new", "second", sequence)
    assert (rig.store.clusters(), set(rig.asked)) == (["old"], {"new"})
    send("new", "third", 0)
    assert (rig.store.clusters(), rig.silences()) == (["new"], [])


def test_a_retired_cluster_whose_ingest_was_only_cut_off_is_asked_to_list(rig):
    first = under("prod", "first")
    rig.read(*first, wait=10 * BLIND)
    retire(rig.store.database, "prod", rig.now)
    rig.own()
    rig.read(tick(len(first)))
    assert rig.asked == ["prod"]


def test_a_topic_that_is_read_again_does_not_bring_the_old_name_back(rig):
    old = under("old", "first")
    rig.read(*old, replace(tick(0, "second"), cluster="new", identity="ingest:1"), wait=COMMIT_EVERY + 1)
    rig.read(*old)
    assert rig.store.clusters() == ["new"]
