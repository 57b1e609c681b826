"""What is recorded of each attempt, and the loops, retries and changes that are read from the records."""

import msgspec
import pytest

from tests.support.examples import assert_printed, example
from tests.support.objects import (
    DAY,
    GPU,
    HOUR,
    NO_RESTART,
    START,
    condition,
    dead,
    deleting,
    ended,
    failed,
    finished,
    node,
    obj,
    pod,
    running,
    server,
    unplaced,
    waiting,
    with_conditions,
)
from tests.support.simulation import Simulation, commands_of, decode, text_of

JOB = obj("Job", "train")
API = server("Deployment", "api")
FLOW = obj("Workflow", "flow", status={"phase": "Running"})
OOM = {"reason": "OOMKilled"}


def run(sim, name, code=1, *, lasts=20, owner=JOB, how=None, **options):
    """Runs a pod to its end, and returns its last state."""
    same = {"owner": owner, "at": sim.now, "uid": f"{name}-{sim.now}", "spec": NO_RESTART} | options
    sim.put(pod(name, running(sim.now), **same)).wait(lasts)
    sim.put(last := pod(name, finished(code, sim.now, ran=lasts, **(how or {})), **same)).wait(5)
    return last


def step(sim, name, code=1, **options):
    annotations = {"workflows.argoproj.io/node-name": f"flow{name}"}
    return run(sim, f"flow-{sim.now:.0f}", code, owner=FLOW, annotations=annotations, **options)


def restart_after(sim, runs, code=137, first=1, **how):
    for number, lasts in enumerate(runs, first):
        now = sim.wait(lasts).now
        sim.put(pod("p", running(now, restarts=number, last=ended(code, now, ran=lasts, **how)), owner=API))
    return sim.wait(10)


def rows(sim, *fields):
    return [tuple(getattr(one, field) for field in fields) for one in sim.stored.attempts if one.pod]


def test_a_pod_is_recorded_once_it_has_ended_and_a_run_with_its_cause():
    sim = Simulation(node("node-a", gpus=8), JOB)
    run(sim, "a", 137, how=OOM, requests={GPU: "8"})
    sim.put(second := pod("b", running(sim.now), owner=JOB, at=sim.now, requests={GPU: "8"})).wait(100)
    assert rows(sim, "pod") == [("a",)]
    sim.put(deleting(second, sim.now + 30)).wait(2).delete(second)
    assert rows(sim, "outcome", "cause", "exit_code", "gpus", "node", "was_ready", "start", "end") == [
        ("failed", "oom-killed", 137, 8, "node-a", True, START, START + 20),
        ("stopped", "", None, 8, "node-a", True, START + 25, START + 125),
    ]
    sim.wait(5).put(failed(JOB, sim.now)).wait(5).delete(JOB).wait(HOUR)
    assert [(one.outcome, one.cause) for one in sim.stored.attempts if not one.pod] == [("failed", sim.only.cause)]
    assert not any(one.finding or one.remembered for one in sim.stored.attempts)


def test_attempts_stay_with_their_job_when_another_takes_its_name():
    sim = Simulation(JOB)
    run(sim, "a")
    sim.put(failed(JOB, sim.now)).put(obj("Job", "train", uid="again", at=sim.now)).wait(10)
    assert [one.workload_uid for one in sim.stored.attempts] == [JOB["metadata"]["uid"]] * 2


def test_a_sidecars_failures_hold_no_gpus():
    both = pod("p", owner=API, requests={GPU: "4"})
    both["spec"]["containers"].append({"name": "proxy", "image": "proxy"})
    both["status"]["containerStatuses"].append({"name": "proxy", **running(restarts=1, last=ended(1, START))})
    sim = Simulation(API, both).wait(HOUR).delete(both)
    assert rows(sim, "container", "outcome", "gpus") == [("proxy", "failed", 0), ("main", "stopped", 4)]


def test_a_pod_that_never_started_or_went_down_with_its_node_is_recorded_when_it_is_removed():
    pods = pod("a", waiting("ErrImagePull", "manifest unknown"), owner=API, on="node-b"), pod("b", owner=API)
    sim = Simulation(node("node-a"), node("node-b"), API, *pods).wait(60).put(dead("node-a", START + 60)).wait(300)
    assert rows(sim, "pod") == []
    sim.delete(*pods).put(node("node-a"))
    assert rows(sim, "outcome", "cause") == [("blocked", "image-not-found"), ("lost", "node-not-ready")]
    faults = [(one.node, one.cause, one.start, one.end) for one in sim.stored.nodes if one.cause]
    assert faults == [("node-a", "node-not-ready", START + 60, START + 360)]


def test_what_was_deleted_while_nobody_watched_is_let_go():
    sim = Simulation(node("node-a"), JOB)
    run(sim, "a")
    sim.wait(600).restart(after=HOUR, objects=[])
    assert not sim.stored.load()


def test_a_job_that_fails_and_is_deleted_just_before_a_restart_is_still_told():
    sim = Simulation(JOB)
    last = run(sim, "a", 137, how=OOM)
    assert not sim.put(failed(JOB, sim.now)).delete(last, JOB).incidents
    assert (sim.restart(after=20).wait(10).only.cause, sim.restart().wait(10).news) == (
        "oom-killed",
        ["opened", "resolved"],
    )


def test_a_slow_loop_is_one_warning_through_restarts_and_ends_after_twice_its_longest_run():
    sim = Simulation(API, pod("p", owner=API))
    for number, hours in enumerate((1.5, 4, 2, 5, 1.2), 1):
        restart_after(sim, [hours * HOUR], first=number, **OOM).restart()
        assert sim.news == (["opened"] if number >= 3 else [])
    assert sim.wait(9 * HOUR).told == [("api", "oom-killed", "warning")]
    assert (sim.open, sim.wait(2 * HOUR).only.resolution) == ({"api": "oom-killed"}, "recovered")


@pytest.mark.parametrize(
    ("runs", "code", "reason"),
    [
        ([DAY] * 5, 137, "OOMKilled"),
        ([5, 5 * HOUR], 1, "Error"),
        ([2 * HOUR] * 5, 0, "Completed"),
        ([2 * HOUR] * 5, 255, "Unknown"),
    ],
    ids=["rare", "one-at-the-start", "by-design", "reboots"],
)
def test_restarts_that_are_no_slow_loop(runs, code, reason):
    assert not restart_after(Simulation(API, pod("p", owner=API)), runs, code, reason=reason).incidents


@pytest.mark.parametrize(("age", "incidents"), [(30 * HOUR, {"api": "oom-killed"}), (60 * DAY, {}), (1.6 * HOUR, {})])
def test_a_slow_loop_is_seen_at_once_if_such_runs_fill_the_pods_life(age, incidents):
    state = running(START - 60, restarts=20, last=ended(137, START - 60, ran=1.5 * HOUR, **OOM))
    assert Simulation(API, pod("p", state, owner=API, at=START - age)).wait(10).open == incidents


@pytest.mark.parametrize(("hours", "news"), [(3, ["opened"]), (30, [])])
def test_a_worker_that_is_recreated_every_few_hours_is_one_incident(hours, news):
    sim = Simulation(job := obj("PyTorchJob", "llm"))
    for _ in range(6):
        sim.delete(run(sim, "llm-worker-0", 137, lasts=hours * HOUR, owner=job, how=OOM))
    assert sim.news == news


def test_a_large_job_that_restarts_all_its_ranks_is_a_loop_with_the_cause_of_the_one_that_had_a_reason():
    sim = Simulation(job := obj("PyTorchJob", "llm"))
    for start in range(3):
        made, now = sim.now, sim.wait(300).now
        ends = [finished(134, now, message="Watchdog caught collective operation timeout")] * 63
        ends.insert(40, finished(137, now + 1, **OOM))
        ranks = [pod(f"r{rank}", end, owner=job, at=made, uid=f"{start}-{rank}") for rank, end in enumerate(ends)]
        sim.wait(2).put(*ranks).delete(*ranks).wait(10)
    assert sim.open == {"llm": "oom-killed"}
    assert len(sim.stored.load().attempts) == 20


@pytest.mark.parametrize(("fails", "incidents"), [(True, {"api": "oom-killed"}), (False, {})])
def test_a_group_that_is_recreated_at_each_first_failure_is_a_loop_however_slowly_it_loads(fails, incidents):
    sim = Simulation(API)
    for number in range(4):
        same = {"owner": API, "at": sim.now, "uid": f"p-{number}"}
        sim.put(last := pod("p", running(sim.now), **same)).wait(1200)
        if fails:
            sim.put(last := pod("p", running(sim.now, restarts=1, last=ended(137, sim.now, ran=1200, **OOM)), **same))
        sim.wait(1).put(deleting(last, sim.now + 30)).wait(30).delete(last)
    assert sim.open == incidents


@pytest.mark.parametrize(
    ("codes", "news"),
    [
        ([0] + [1] * 40, ["opened"]),
        ([0, 1, 1, 1, 1] * 8, []),
        ([0] + [1] * 8 + [0] * 12, ["opened", "resolved"]),
    ],
    ids=["broken-after-one", "flaky", "mended"],
)
def test_a_jobs_earlier_success_excuses_only_bad_luck(codes, news):
    sim = Simulation(JOB)
    for number, code in enumerate(codes, 1):
        run(sim, f"p{number}", code)
        counts = {"active": 1, "succeeded": codes[:number].count(0), "failed": codes[:number].count(1)}
        sim.put(JOB | {"status": counts})
    assert sim.news == news


@pytest.mark.parametrize(("outcomes", "incidents"), [("+++" + "-" * 6, {"sweep": "failed"}), ("+--+---+-----", {})])
def test_trials_that_all_fail_of_late_are_told_while_the_experiment_runs(outcomes, incidents):
    sim = Simulation(sweep := with_conditions(obj("Experiment", "sweep"), condition("Running")))
    for number, outcome in enumerate(outcomes):
        trial = obj("Trial", f"t{number}", owner=sweep, at=sim.now)
        sim.wait(20).put(with_conditions(trial, condition("Succeeded" if outcome == "+" else "Failed", sim.now)))
    assert sim.wait(10).open == incidents


def test_one_step_of_a_wide_fan_out_is_followed_through_its_retries():
    sim = Simulation(FLOW)
    for retry in range(3):
        assert not sim.incidents
        for item in range(30):
            step(sim, f"[0].fit({item}:shard)({retry})", lasts=2)
    assert "The pods of step [0].fit(" in text_of(sim.only)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([(".fit", 139), (".onExit", 1)], "segfault"),
        ([(".optional", 139), (".fit", 1)], "app-error"),
        ([(".optional", 139), (".fit", 0), (".onExit", 1)], "app-error"),
        ([(".fit(0)", 1), (".fit(1)", 139), (".onExit[0].tell", 0)], "segfault"),
    ],
)
def test_a_workflow_fails_of_the_step_that_it_did_not_get_past(steps, cause):
    sim = Simulation(FLOW)
    for name, code in steps:
        step(sim, name, code)
    assert sim.put(FLOW | {"status": {"phase": "Failed"}}).wait(5).open == {"flow": cause}


@pytest.mark.parametrize(("said", "cause"), [("", "insufficient-gpu"), ("KeyError: 'label'", "app-error")])
def test_a_rank_that_never_got_a_node_explains_a_peer_that_had_no_reason_to_fail(said, cause):
    job = obj("PyTorchJob", "bert")
    rank = {"labels": {"training.kubeflow.org/replica-type": "worker"}, "owner": job, "requests": {GPU: "8"}}
    pending = unplaced("worker", "0/1 nodes are available: 1 Insufficient nvidia.com/gpu.", **rank)
    sim = Simulation(node("node-a", gpus=8), job, pending)
    rank["labels"] = {"training.kubeflow.org/replica-type": "master"}
    run(sim, "master", lasts=200, how={"message": said}, **rank)
    assert sim.put(failed(job, sim.now)).wait(5).open == {"bert": cause}


def test_a_pod_that_a_shutdown_ends_with_a_signal_was_stopped():
    sim = Simulation(FLOW | {"spec": {"shutdown": "Terminate"}})
    step(sim, ".fit", 143)
    sim.put(FLOW)
    assert rows(sim, "outcome", "step") == [("stopped", "fit")]


def test_a_job_whose_pod_a_person_deleted_is_not_blamed_for_its_exit_code():
    job = obj("PyTorchJob", "bert")
    sim = Simulation(job, worker := pod("w", owner=job, spec=NO_RESTART)).wait(60).put(deleting(worker, START + 90))
    sim.wait(2).put(deleting(pod("w", finished(143, sim.now), owner=job), START + 90)).delete(worker)
    sim.event(job, "ExitedWithCode", "Pod: ml.w exited with code 143", type="Normal")
    gave_up = condition("Failed", sim.now, reason="PyTorchJobFailed", message="Pod: ml.w exited with code 143")
    incident = sim.put(with_conditions(job, gave_up)).wait(5).only
    assert (incident.cause, incident.summary.split(",")[0]) == ("failed", "Pod w was deleted or stopped")


@pytest.mark.parametrize("is_final", [False, True])
def test_commands_stop_naming_a_pod_as_soon_as_it_is_gone(is_final):
    broken = pod("p", finished(1, START) if is_final else waiting("ErrImagePull", "manifest unknown"), owner=JOB)
    sim = Simulation(failed(JOB, START) if is_final else JOB, broken).wait(5 if is_final else 50)
    assert any(" p " in command for command in commands_of(sim.only))
    assert not any(" p " in command for command in commands_of(sim.delete(broken).only))


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"image": "repo/app:2"}, "(Job nightly-1), it changes the image from repo/app:1 to repo/app:2."),
        ({"requests": {GPU: "2"}}, "it changes the nvidia.com/gpu request from 0 to 2."),
        ({}, "The last good run (Job nightly-1) had the same image, command, resources and node."),
        ({"on": "node-b"}, "The last good run was on node-a, and this one on node-b."),
    ],
)
@pytest.mark.parametrize("schedule", [obj("CronJob", "nightly"), None], ids=["scheduled", "resubmitted"])
def test_an_incident_says_what_changed_since_the_last_good_run(schedule, edit, said):
    good = obj("Job", "nightly-1", owner=schedule)
    sim = Simulation(*filter(None, [schedule]), good)
    last = run(sim, "a", 0, owner=good)
    sim.put(with_conditions(good, condition("Complete", sim.now))).delete(last, good).wait(DAY).restart()
    bad = obj("Job", "nightly-2", owner=schedule, at=sim.now)
    run(sim.put(bad), "b", owner=bad, **edit)
    assert said in text_of(sim.put(failed(bad, sim.now)).wait(5).only)


def test_the_manuals_example_of_a_change():
    schedule = obj("CronJob", "nightly")
    good, bad = obj("Job", "nightly-29811", owner=schedule), obj("Job", "nightly-29812", owner=schedule, at=START + DAY)
    run(sim := Simulation(schedule, good), "a", 0, owner=good, image="etl:41")
    sim.put(with_conditions(good, condition("Complete", sim.now))).wait(DAY)
    run(sim.put(bad), "b", owner=bad, image="etl:42")
    assert_printed(example("Since the last good run"), sim.put(failed(bad, sim.now)).wait(5).only.summary)


def test_a_server_is_compared_with_the_revision_that_it_replaced():
    sim = Simulation(API, old := pod("old", owner=API)).wait(DAY).put(deleting(old, START + DAY)).delete(old)
    sim.put(pod("new", waiting("ErrImagePull", "manifest unknown"), owner=API, at=sim.now, image="repo/app:2"))
    assert "it changes the image from repo/app:1 to repo/app:2" in sim.wait(60).only.revision_change


@pytest.mark.parametrize(("code", "final"), [(42, False), (1, True)])
def test_a_restart_rule_decides_whether_a_failed_container_has_ended_its_pod(code, final):
    ruled = pod("p", finished(code, START), status={"phase": "Running"})
    rules = [{"action": "Restart", "exitCodes": {"operator": "In", "values": [42]}}]
    ruled["spec"]["containers"][0] |= {"restartPolicy": "Never", "restartPolicyRules": rules}
    assert [incident.final for incident in Simulation(ruled).wait(10).incidents] == [True] * final


def test_a_loops_item_stays_out_of_the_step():
    annotations = {"workflows.argoproj.io/node-name": "flow(2)[1].fit(3:token:hunter2)(0)"}
    seen = decode(pod("p", annotations=annotations))
    assert (seen.obj.step, b"hunter2" in msgspec.json.encode(seen)) == ("[1].fit(3)", False)


@pytest.mark.parametrize(
    ("sidecar", "outcome"),
    [
        (finished(143, START + 21), "succeeded"),
        (finished(137, START + 50), "succeeded"),
        (finished(137, START + 21, **OOM), "failed"),
        (finished(143, START + 5), "failed"),
        (finished(1, START + 21), "failed"),
    ],
)
def test_a_step_has_succeeded_if_argo_only_had_to_stop_its_sidecar(sidecar, outcome):
    statuses = [{"name": "main", **finished(0, START + 20)}, {"name": "proxy", **sidecar}]
    done = pod(
        "flow-1",
        finished(0, START + 20),
        owner=FLOW,
        annotations={"workflows.argoproj.io/node-name": "flow[0].fit"},
        spec={"containers": [{"name": "main"}, {"name": "proxy"}]},
        status={"phase": "Failed", "containerStatuses": statuses},
    )
    assert rows(Simulation(FLOW).wait(60).put(done), "outcome") == [(outcome,)]


def test_a_daemon_step_of_a_workflow_that_succeeded_was_stopped():
    sim = Simulation(FLOW)
    step(sim, "[0].database", 143)
    sim.put(obj("Workflow", "flow", status={"phase": "Succeeded"}))
    assert rows(sim, "outcome", "cause") == [("stopped", "")]


def test_a_job_whose_pods_went_while_nobody_watched_says_so():
    sim = Simulation(JOB).restart(after=100, objects=[failed(JOB, START + 50)]).wait(10)
    assert "Its pods were removed before firstfault could read why." in sim.only.summary


def test_the_first_exit_codes_of_vanished_ranks_are_not_hidden_by_the_last():
    job = obj("PyTorchJob", "llm")
    sim = Simulation(job).restart(after=100, objects=[with_conditions(job, condition("Failed", START + 50))])
    for rank, code in enumerate((137, 1, 1)):
        sim.wait(1).event(job, "ExitedWithCode", f"Pod: ml.llm-worker-{rank} exited with code {code}", type="Normal")
    assert sim.wait(10).only.cause == "killed"


def test_a_cause_that_events_told_gives_way_to_a_new_fault_after_a_restart():
    db = obj("StatefulSet", "db", spec={"replicas": 1})
    sim = Simulation(node("node-a"), db).event(db, "FailedCreate", "exceeded quota: gpus").wait(400)
    assert sim.only.cause == "quota-exceeded"
    waits = unplaced("db-0", "0/1 nodes are available: 1 Insufficient cpu.", owner=db, at=sim.now + 10)
    assert sim.restart(after=1000, objects=[node("node-a"), db, waits]).wait(400).open == {"db": "insufficient-cpu"}
