"""What a fault costs, and where that is shown."""

import pytest
from msgspec.structs import astuple

from correlate.attempt import Attempt, History, Hold
from correlate.incident import Ref
from firstfault.oncall.access import Access
from firstfault.oncall.report import report_for
from firstfault.pipeline.sources import play
from firstfault.pipeline.stored import resume
from firstfault.settings import Settings
from ingest.files.source import Playback
from ingest.signals import Gone, LostSight, Progress, Scope, Tick
from notify.report.forms import sentences, tables
from storage.attempts import cost, losses
from storage.commit import Commit
from storage.incidents.retention import sum_attempts
from storage.store import IncidentFilter, Store
from storage.tables import recipients
from tests.support.cases import FOLDER
from tests.support.costly_weeks import Recording
from tests.support.examples import example
from tests.support.objects import HOUR
from tests.support.released import listing
from tests.support.simulation import decode
from tests.support.weeks import Weeks, at


@pytest.fixture
def store(tmp_path):
    """The property test runs the same queries on PostgreSQL."""
    with Store.open(str(tmp_path / "cost.db")) as store:
        yield store


def report(store, now=400, **scope):
    return report_for(store, Settings(), now=at(now), **{"week": "2026-W51"} | scope)


def in_history(store):
    return sorted(
        round(hours) for hours in store.gpu_hours([one.id for one in store.search(IncidentFilter())]).values()
    )


def test_jobs_that_an_unreliable_node_kills_cost_their_runtime(store):
    playback = Playback([FOLDER / "node-kills-jobs/recording.jsonl.gz"], Settings().catalog, print)
    for commit in play(playback.signals(), resume(store, "prod", Settings())):
        store.apply(commit)
    found = report(store, week="2026-W45")
    said = sentences.answers(found)["What did it cost?"]
    assert said.startswith("576 GPU-hours were lost: all in attempts that failed. Checkpoints may have saved some")
    assert [astuple(node)[:4] for node in found.unreliable] == [("prod", "gpu-4", 6, 576)]
    assert [(fix.action, fix.gpu_hours) for fix in found.fixes] == [("Repair or replace the node gpu-4", 576)]
    assert [(team.name, team.success_share) for team in found.teams][:1] == [("ads", 0.834)]
    assert (cost.unreliable_nodes(store.database, "prod"), in_history(store)) == (["gpu-4"], [0, *[96] * 6])


@pytest.mark.parametrize(("seed", "cause"), [(0, "node-not-ready"), (1, "nodes-lost")])
def test_four_dead_nodes_under_one_job_count_once_and_for_its_namespace(store, seed, cause):
    recording = Recording(seed)
    recording.loses_nodes(at(1), "nlp", ranks=4, ran=10 * HOUR, hangs=2 * HOUR)
    recording.play(store, "prod", at(20))
    whole, ours = report(store), report(store, namespace="nlp")
    for totals in (whole.totals, ours.totals):
        assert (totals.failed_gpu_hours, totals.held_gpu_hours) == (32 * 10, 32 * 2)
    assert [(share.name, share.gpu_hours) for share in ours.causes] == [(cause, 384)]
    assert (sum(in_history(store)), ours.reconciliation.other_incidents) == (384, 384)


def test_a_resubmitted_job_that_dies_again_keeps_the_cost_of_both_runs(store):
    recording = Recording()
    deleted = recording.fails(at(1), "nlp", "bert", ran=10 * HOUR, ranks=2)
    recording.fails(deleted + 60, "nlp", "bert", ran=450, ranks=2)
    recording.play(store, "prod", at(20))
    assert (in_history(store), round(report(store).totals.failed_gpu_hours)) == ([162], 162)


def test_a_hang_counts_as_it_passes_and_its_runtime_in_the_week_that_it_fails(store):
    recording = Recording()
    recording.loses_nodes(at(150), "nlp", ranks=1, ran=10 * HOUR, hangs=12 * HOUR)
    recording.play(store, "prod", at(180))
    first, second = report(store), report(store, week="2026-W52")
    assert [(one.totals.failed_gpu_hours, one.totals.held_gpu_hours) for one in (first, second)] == [(0, 64), (80, 32)]
    assert sentences.reconciled(first) == example("The history shows 176 GPU-hours").strip()


def test_gpus_count_only_while_they_are_in_sight(store):
    recording = Recording()
    recording.cannot_start(at(1), "nlp", lasts=100 * HOUR)
    recording.play(store, "prod", at(3))
    assert (in_history(store), report(store).totals.gpu_hours) == ([4], 4)
    pipeline = resume(store, "prod", Settings())
    pipeline.feed(listing([raw for _, verb, raw in recording.events if verb == "put"], at(10)))
    pipeline.feed([Tick(at(11)), LostSight(at(11), Scope("", "Pod"), "api-unreachable"), Tick(at(20))])
    store.apply(pipeline.pending())
    assert report(store).totals.gpu_hours == pytest.approx(4 + 2, abs=0.2)


def test_idle_time_is_shown_apart(store):
    weeks, notebook = Weeks(store), Ref("kubeflow.org", "Notebook", "ml", "lab")
    weeks.add("train", 1, 2, gpu_hours=3)
    idle = Hold(workload=notebook, pod="u", gpus=1, start=at(1), end=at(31), incident="", is_idle=True)
    store.apply(Commit("prod", history=History(holds=[idle])))
    said = sentences.answers(weeks.report())["What did it cost?"]
    assert said.startswith("33 GPU-hours were lost: 3 held by broken or hung work, 30 held and idle. It was 0 the week")


def test_a_week_stays_as_it_was_when_its_incident_is_absorbed_in_the_next(store):
    weeks = Weeks(store)
    larger = weeks.add("gpu-1", 99, kind="Node", namespace="", cause="node-not-ready")
    own = weeks.add("train", 100, gpus=1)
    before = weeks.report()
    weeks.change(own, "absorbed", 180, parent=larger.id)
    after = weeks.report()
    assert (after.causes, after.namespaces, after.days, after.open) == (
        before.causes,
        before.namespaces,
        before.days,
        before.open,
    )
    assert (after.totals.incidents, after.totals.gpu_hours, after.totals.absorbed_later) == (2, 68, 1)
    assert "1 incident fewer" in tables.every(after)["figures"].note


def test_a_reader_sees_the_cost_of_their_namespaces_only(store):
    recording = Recording()
    recording.loses_nodes(at(1), "nlp", ranks=1, ran=HOUR, hangs=HOUR)
    recording.fails(at(2), "vision")
    recording.play(store, "prod", at(60))
    theirs = Weeks(store).report(within=("nlp",))
    assert (theirs.totals.gpu_hours, [team.name for team in theirs.teams]) == (16, ["nlp"])
    assert "vision" not in repr(theirs)


def test_the_costliest_cause_has_a_row_and_long_lists_say_how_many_more(store):
    weeks = Weeks(store)
    for n in range(12):
        for when in (1, 3):
            weeks.add(f"job{n}", when, when + 1, cause=f"cause-{n}", nodes=(f"n{n}",))
    weeks.add("large", 5, 6, cause="rare", gpu_hours=900)
    shown = tables.every(weeks.report())
    assert [list(row) for row in shown["causes"].rows[-2:]] == [
        ["rare", "1", "0", "900"],
        ["(4 others)", "8", "0", "0"],
    ]
    assert (shown["offenders"].note, shown["nodes"].note) == ("And 2 more.", "And 7 more.")


def test_a_job_that_hangs_costs_while_it_does_and_its_runtime_once_it_is_deleted(store):
    recording, pipeline = Recording(), resume(store, "prod", Settings())
    job, rank, _ = recording.submit(at(0), "nlp", ranks=2)
    run, first = decode(job).obj, decode(rank(0)).obj
    pipeline.feed(listing([raw for *_, raw in recording.events], at(0)))
    silence = Progress(at(10.5), run.ref, first.ref, first.uid, "main", at(10), at(10.5), at(13), 45, 5, 6)
    deleted = [Gone(at(12), one.ref, one.uid) for one in (run, first, decode(rank(1)).obj)]
    for signals, expected in (([silence, Tick(at(11))], (0, 16)), ([*deleted, Tick(at(13))], (160, 32))):
        pipeline.feed(signals)
        store.apply(pipeline.pending())
        pipeline.committed()
        found = report(store)
        assert (found.totals.failed_gpu_hours, found.totals.held_gpu_hours) == expected
        assert [(share.name, share.gpu_hours) for share in found.causes] == [("no-progress", sum(expected))]
        assert in_history(store) == [sum(expected)]


def test_a_pod_that_is_lost_with_its_node_fails_in_the_week_of_its_cost(store):
    recording = Recording()
    recording.loses_nodes(at(150), "nlp", ranks=1, ran=10 * HOUR, hangs=12 * HOUR)
    recording.play(store, "prod", at(180))
    for _ in ("as attempts", "as sums"):
        weeks = report(store), report(store, week="2026-W52")
        assert [[team.failed_gpu_hours for team in week.teams] for week in weeks] == [[], [80]]
        sum(sum_attempts(store.database, "prod", at(170)))


@pytest.mark.parametrize(("channel", "lost"), [("#platform", 16), ("#nlp", 16 + 2), ("#vision", 4), ("#ads", 0)])
def test_in_slack_a_reader_sees_the_cost_of_what_is_routed_to_them(store, channel, lost):
    recording = Recording()
    recording.loses_nodes(at(1), "nlp", ranks=1, ran=HOUR, hangs=HOUR)
    recording.cannot_start(at(10), "nlp", lasts=HOUR)
    recording.cannot_start(at(20), "vision", lasts=2 * HOUR)
    recording.play(store, "prod", at(60))
    routed = [
        {"incident": one.id, "address": f"#{one.subject.namespace or 'platform'}"}
        for one in store.search(IncidentFilter())
    ]
    with store.database.write() as connection:
        connection.execute(recipients.insert(), routed)
    access = Access()
    access.recipients = (channel,)
    assert report(store, access=access).totals.gpu_hours == pytest.approx(lost, abs=0.2)


@pytest.mark.parametrize("outcome", ["succeeded", "failed", "stopped"])
def test_the_end_of_a_trial_decides_no_other_trial_again(store, monkeypatch, outcome):
    def trial(number, outcome):
        run, end = Ref("kubeflow.org", "Trial", "ml", f"t{number}"), at(1) + number
        same = {"workload": Ref("kubeflow.org", "Experiment", "ml", "sweep"), "is_job": True, "gpus": 1}
        return Attempt(run=run, pod=run.name, uid=run.name, start=end - 3600, end=end, outcome=outcome, **same)

    store.apply(Commit("prod", history=History([trial(n, ("failed", "stopped")[n % 2]) for n in range(100)])))
    decided, follows = [], losses._follows
    monkeypatch.setattr(losses, "_follows", lambda run, *rest: decided.append(run.pod) or follows(run, *rest))
    store.apply(Commit("prod", history=History([trial(100, outcome)])))
    assert decided == ["t100"] * (outcome == "stopped")
    assert cost.lost_by_namespace(store.database, "prod") == {("ml", "failed"): 50 + (outcome == "failed")}
