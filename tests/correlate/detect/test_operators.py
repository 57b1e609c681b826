"""States that operators pass through, which look like faults or hide them."""

import pytest

from tests.support.objects import (
    DAY,
    GPU,
    HOUR,
    NO_RESTART,
    START,
    backing_off,
    condition,
    finished,
    node,
    obj,
    pod,
    stamp,
    unplaced,
    waiting,
    with_conditions,
)
from tests.support.simulation import Simulation, commands_of

NO_GPU = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."


def test_a_ready_model_with_an_old_failure_and_stopped_false_is_quiet():
    service = with_conditions(
        obj("InferenceService", "llm"),
        condition("PredictorReady"),
        condition("Ready"),
        condition("Stopped", status="False"),
        modelStatus={"transitionStatus": "UpToDate", "lastFailureInfo": {"reason": "ModelLoadFailed"}},
    )
    assert Simulation(service).wait(HOUR).told == []


def unplaced_model():
    service = with_conditions(
        obj("InferenceService", "llm"), condition("PredictorReady", START, "False", "Unschedulable", NO_GPU)
    )
    return service, unplaced("llm-0", NO_GPU, owner=service, requests={GPU: "1"})


def test_a_model_that_waits_for_a_scale_up_is_as_quiet_as_its_pod():
    service, waiter = unplaced_model()
    for owner in (obj("InferenceService", "llm"), service):
        sim = Simulation(node("cpu"), owner, waiter)
        sim.event(waiter, "TriggeredScaleUp", "pod triggered scale-up: [{gpu 0->1 (max: 4)}]", type="Normal")
        assert (owner["status"] != {}, sim.wait(240).told) == (owner["status"] != {}, [])


def test_a_gang_that_waits_for_a_scale_up_is_as_quiet_as_its_pod():
    job = with_conditions(obj("PyTorchJob", "bert"), condition("Created"))
    stuck = condition("Unschedulable", START, "True", "NotEnoughResources", "1/1 tasks in gang unschedulable")
    waiter = unplaced("w", NO_GPU, owner=job, requests={GPU: "1"})
    sim = Simulation(
        node("cpu"), job, with_conditions(obj("PodGroup", "bert", owner=job), stuck, phase="Inqueue"), waiter
    )
    sim.event(waiter, "TriggeredScaleUp", "pod triggered scale-up: [{gpu 0->1 (max: 4)}]", type="Normal")
    assert sim.wait(420).told == []


def test_a_model_that_repeats_its_pods_crash_joins_the_node_like_its_pod():
    ecc = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
    said = condition("PredictorReady", START, "False", "ExitCode1", f"Container failed with: {ecc}")
    service = with_conditions(obj("InferenceService", "llm"), said)
    sim = Simulation(node("g", gpus=8), service, pod("p", backing_off(START, message=ecc), owner=service, on="g"))
    assert sim.wait(HOUR).open == {"g": "gpu-unhealthy"}


@pytest.mark.parametrize(
    "other",
    [
        "flavor t4 doesn't match node affinity",
        "insufficient quota for nvidia.com/gpu in flavor t4, request > maximum capacity (8 > 4)",
    ],
)
def test_a_job_that_waits_for_one_flavor_and_does_not_fit_another_is_quiet(other):
    message = (
        f"couldn't assign flavors to pod set main: {other}, "
        "insufficient unused quota for nvidia.com/gpu in flavor a100, 4 more needed"
    )
    job = obj("Job", "train", spec={"suspend": True})
    ticket = with_conditions(
        obj("Workload", "w", owner=job), condition("QuotaReserved", START, "False", "Pending", message)
    )
    assert Simulation(job, ticket).wait(HOUR).told == []


def test_a_cluster_queue_that_is_inactive_is_not_one_message_for_each_job():
    held = condition("QuotaReserved", START, "False", "Inadmissible", "ClusterQueue gpus is inactive")
    jobs = [obj("Job", f"j{n}", spec={"suspend": True}) for n in range(20)]
    tickets = [with_conditions(obj("Workload", f"w{n}", owner=job), held) for n, job in enumerate(jobs)]
    assert Simulation(*jobs, *tickets).wait(HOUR).open == {"gpus": "stuck-queued"}


def trial(sweep, name, outcome):
    return with_conditions(obj("Trial", name, owner=sweep), condition("Created"), condition(outcome))


def test_a_few_trials_that_fail_at_once_while_most_train_on_are_quiet():
    sweep = obj("Experiment", "sweep", status={"trials": 20, "trialsFailed": 3, "trialsRunning": 17})
    good = [trial(sweep, f"good-{n}", "Running") for n in range(17)]
    pods = [pod(f"p{n}", owner=each, spec=NO_RESTART) for n, each in enumerate(good)]
    sim = Simulation(sweep, *good, *pods).wait(HOUR)
    bad = [with_conditions(obj("Trial", f"bad-{n}", owner=sweep), condition("Failed", sim.now)) for n in range(3)]
    assert sim.put(*bad).wait(HOUR).told == []


def test_an_algorithm_that_waits_for_running_trials_is_not_stalled():
    """Hyperband gives no more until every Trial of the round has ended."""
    sweep = obj("Experiment", "sweep", status={"trials": 9, "trialsSucceeded": 8, "trialsRunning": 1})
    spec = {"requests": 17, "algorithm": {"algorithmName": "hyperband"}}
    suggestion = obj("Suggestion", "sweep", owner=sweep, spec=spec, status={"suggestionCount": 9})
    slow = trial(sweep, "slow", "Running")
    assert Simulation(sweep, suggestion, slow, pod("p", owner=slow)).wait(HOUR).told == []


@pytest.mark.parametrize("failures", [0, 1])
def test_one_more_trial_costs_the_same_however_many_have_finished(failures):
    def cost(size):
        sweep = obj("Experiment", "sweep", status={"trialsSucceeded": size, "trialsFailed": failures})
        done = [trial(sweep, f"t{n}", "Failed" if n < failures else "Succeeded") for n in range(size)]
        sim = Simulation(sweep, *done).wait(60)
        return sim.calls_made(lambda: sim.put(trial(sweep, "next", "Succeeded")))

    assert cost(2400) < 2 * cost(240)


def step(id, phase, message="", type="Pod", at=START, **more):
    return {
        "id": id,
        "displayName": id,
        "type": type,
        "phase": phase,
        "message": message,
        "finishedAt": stamp(at),
        **more,
    }


def workflow(phase, *nodes):
    return obj("Workflow", "run", status={"phase": phase, "nodes": {each["id"]: each for each in nodes}})


def test_a_step_inside_a_dag_that_was_retried_with_success_is_not_blamed():
    run = workflow(
        "Failed",
        step("prepare", "Succeeded", type="Retry", children=["prepare(0)", "prepare(1)"]),
        step("prepare(0)", "Failed", type="DAG", children=["fetch"]),
        step("fetch", "Failed", "OOMKilled (exit code 137)", at=START - 900, boundaryID="prepare(0)"),
        step("prepare(1)", "Succeeded", type="DAG"),
        step("train", "Failed", "Error (exit code 1)"),
    )
    assert Simulation(run).wait(10).open == {"run": "app-error"}


@pytest.mark.parametrize("message", ["Error (exit code 1)", "Error (exit code 1)\nValueError: no such column"])
def test_a_failed_step_keeps_its_cause_ahead_of_an_oom_kill_in_another_message(message):
    run = workflow("Failed", step("train", "Failed", message))
    run["status"]["message"] = "exit handler: OOMKilled (exit code 137)"
    assert Simulation(run).wait(10).open == {"run": "app-error"}


def test_a_second_step_that_a_quota_refuses_is_told_like_a_first():
    refused = step("train", "Pending", 'pods "run-train" is forbidden: exceeded quota: team, requested: cpu=64')
    run = workflow("Running", step("fetch", "Succeeded"), refused)
    assert Simulation(run).wait(HOUR).open == {"run": "quota-exceeded"}
    assert Simulation(run, pod("fetch", finished(0, START), owner=run)).wait(DAY).open == {"run": "quota-exceeded"}


def test_a_bad_rollout_does_not_page_while_the_old_revision_is_ready_at_zero():
    message = 'Unable to fetch image "a/b:2": failed to resolve image to digest: MANIFEST_UNKNOWN'
    revisions = {"latestCreatedRevision": "llm-2", "latestReadyRevision": "llm-1"}
    service = with_conditions(
        obj("InferenceService", "llm"),
        condition("PredictorReady", START, "False", "RevisionFailed", message),
        condition("PredictorRouteReady"),
        components={"predictor": revisions},
    )
    idle = condition("Active", START, "False", "NoTraffic")
    old = with_conditions(obj("Revision", "llm-1", owner=service), condition("Ready"), idle)
    assert Simulation(service, old).wait(600).told == [("llm", "image-not-found", "warning")]


def test_a_job_that_kueue_runs_is_not_offered_a_suspension_that_kueue_undoes():
    job = obj("Job", "train", labels={"kueue.x-k8s.io/queue-name": "team"})
    ticket = with_conditions(obj("Workload", "w", owner=job), condition("QuotaReserved"), condition("Admitted"))
    sim = Simulation(job, ticket, pod("p", waiting("ErrImagePull", "not found"), owner=job)).wait(300)
    assert not [each for each in commands_of(sim.only) if "jobs.batch" in each and '"suspend":true' in each]
