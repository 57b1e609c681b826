"""Why a workload is not running, where no incident is due."""

import pytest

from ingest.signals import Ref
from tests.support.objects import (
    GPU,
    START,
    backing_off,
    condition,
    custom,
    deleting,
    ended,
    finished,
    node,
    obj,
    pod,
    running,
    server,
    stamp,
    unplaced,
    waiting,
    with_conditions,
)
from tests.support.simulation import Simulation, decode

JOB = obj("Job", "train")
QUEUE = {"kueue.x-k8s.io/queue-name": "research"}
NO_GPU = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."
BUSY = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor a, 2 more needed"


def why(sim, top=JOB):
    """The health and the leading reason, while no incident is open."""
    survey = sim.correlator.survey()
    standing = survey.health_of(decode(top).obj.ref)
    assert (sim.open, standing.incident) == ({}, None)
    return standing.health, next(iter(survey.with_capacity(standing.reasons)), None)


def state(sim, top=JOB):
    health, reason = why(sim, top)
    return health, reason and reason.state


def creating(name="p", **options):
    return pod(name, waiting("ContainerCreating"), owner=JOB, **options)


def test_a_job_whose_pods_are_ready_waits_for_nothing():
    assert why(Simulation(JOB, pod("p", owner=JOB))) == ("no-fault-seen", None)


def test_kueue_holds_a_job_in_its_queue():
    job = obj("Job", "train", labels=QUEUE, spec={"suspend": True}, at=START - 900)
    ticket = obj("Workload", "job-train-1", owner=job)
    ticket = with_conditions(ticket, condition("QuotaReserved", START - 600, "False", "Pending", BUSY))
    health, reason = why(Simulation(job, ticket).wait(3600))
    assert (health, reason.state, reason.since) == ("waiting", "queued", START - 600)
    assert "queue research" in reason.text
    assert "2 more needed" in reason.text


def test_a_job_that_kueue_has_deactivated_is_not_queued():
    job = obj("Job", "train", labels=QUEUE, spec={"suspend": True})
    said = condition("QuotaReserved", START, "False", "Pending", "The workload is deactivated")
    sim = Simulation(job, with_conditions(obj("Workload", "job-train-1", owner=job), said))
    assert state(sim) == ("stopped", "suspended")


def test_an_admitted_job_is_not_queued():
    job = obj("Job", "train", labels=QUEUE)
    ticket = with_conditions(obj("Workload", "job-train-1", owner=job), condition("Admitted"))
    assert state(Simulation(job, ticket, pod("p", owner=job))) == ("no-fault-seen", None)


def test_a_job_suspended_by_hand_is_in_no_queue():
    job = with_conditions(obj("Job", "train", spec={"suspend": True}), condition("Suspended", START - 60))
    health, reason = why(Simulation(job))
    assert (health, reason.state, reason.since) == ("stopped", "suspended", START - 60)


@pytest.mark.parametrize(("phase", "expected"), [("Pending", "queued"), ("Running", "controller")])
def test_volcano_holds_a_gang_until_it_runs(phase, expected):
    job = custom("batch.volcano.sh/v1alpha1", "Job", "train")
    assert state(Simulation(job, obj("PodGroup", "g", owner=job, status={"phase": phase})), job) == (
        "waiting",
        expected,
    )


@pytest.mark.parametrize(("active", "most", "expected"), [(2, 12, "parallelism"), (1, 12, None), (2, 2, None)])
def test_katib_runs_only_so_many_trials_at_once(active, most, expected):
    spec = {"parallelTrialCount": 2, "maxTrialCount": most}
    sweep = obj("Experiment", "sweep", spec=spec, status={"trials": active})
    trials = [with_conditions(obj("Trial", f"t{n}", owner=sweep), condition("Running")) for n in range(active)]
    sim = Simulation(sweep, *trials, *(pod(f"p{n}", owner=each) for n, each in enumerate(trials)))
    assert state(sim, sweep) == ("no-fault-seen", expected)
    assert expected is None or "the other 10 wait" in why(sim, sweep)[1].text


def test_a_workflow_waits_for_a_mutex():
    lock = "Waiting for ml/Mutex/gpu lock. Lock status: 0/1"
    flow = obj("Workflow", "etl", status={"phase": "Pending", "message": lock})
    health, reason = why(Simulation(flow).wait(3600), flow)
    assert (health, reason.state, reason.text, reason.since) == ("waiting", "queued", lock + ".", START)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ({"type": "Pod", "phase": "Pending", "message": "Waiting for ml/ConfigMap/limits/gpu lock."}, "queued"),
        ({"type": "DAG", "phase": "Pending", "message": "Waiting for ml/Mutex/db lock."}, "queued"),
        ({"type": "Suspend", "phase": "Running"}, "suspended"),
        ({"type": "Suspend", "phase": "Succeeded"}, "controller"),
    ],
)
def test_a_step_waits_for_a_lock_or_a_person(step, expected):
    nodes = {"a": {"id": "a", "displayName": "fit", "startedAt": stamp(START), **step}}
    flow = obj("Workflow", "etl", status={"phase": "Running", "nodes": nodes})
    health, reason = why(Simulation(flow).wait(30), flow)
    assert (health, reason.state, reason.since) == ("waiting", expected, START)


def test_a_paused_workflow_says_running():
    flow = obj("Workflow", "etl", spec={"suspend": True}, status={"phase": "Running"})
    assert state(Simulation(flow), flow) == ("waiting", "suspended")


@pytest.mark.parametrize(("gate", "expected"), [("example.com/quota", "gated"), ("kueue.x-k8s.io/admission", "queued")])
def test_a_gated_pod(gate, expected):
    held = unplaced("p", "", owner=JOB, spec={"schedulingGates": [{"name": gate}]})
    held = with_conditions(held, condition("PodScheduled", START, "False", "SchedulingGated"))
    health, reason = why(Simulation(JOB, held).wait(3600))
    assert (health, reason.state, reason.since) == ("waiting", expected, START)
    assert expected == "queued" or gate in reason.text


def crowded():
    wanting = unplaced("p", NO_GPU, owner=JOB, requests={GPU: 2, "cpu": "4"})
    holder = pod("other", requests={GPU: 3, "cpu": "1"})
    return Simulation(node("node-a", gpus=4), JOB, holder, wanting).wait(10), wanting


def test_a_pod_without_a_node_has_its_request_beside_the_room():
    health, reason = why(crowded()[0])
    assert (health, reason.state, reason.since) == ("waiting", "node", START)
    assert reason.capacity == (
        "Its requests: 4 CPU and 2 nvidia.com/gpu. The one node that it may use, node-a, "
        "has 8 CPU and 4 nvidia.com/gpu, with 7 CPU and 1 nvidia.com/gpu free."
    )


def test_a_long_wait_for_busy_gpus_is_an_incident_and_still_a_wait():
    standing = crowded()[0].wait(900).correlator.survey().health_of(decode(JOB).obj.ref)
    assert (standing.health, standing.incident.cause) == ("waiting", "insufficient-gpu")


def test_a_scale_up_is_waited_for_until_it_fails():
    sim, wanting = crowded()
    sim.event(wanting, "TriggeredScaleUp", "pod triggered scale-up: [{gpu 1->2 (max: 4)}]", type="Normal")
    health, reason = why(sim.wait(10))
    assert (health, reason.state, bool(reason.capacity)) == ("waiting", "scale-up", True)
    _, reason = why(sim.event(wanting, "FailedScaleUp", "GCE quota exceeded"))
    assert (reason.state, "quota exceeded" in reason.text) == ("node", True)


@pytest.mark.parametrize(
    ("message", "expected"),
    [("pod has unbound immediate PersistentVolumeClaims", "volume"), ("", "volume"), (NO_GPU, "node")],
)
def test_a_pending_claim_is_the_wait_unless_it_waits_for_the_pod(message, expected):
    spec = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}
    claim = obj("PersistentVolumeClaim", "data", status={"phase": "Pending"})
    _, reason = why(Simulation(JOB, claim, unplaced("p", message, owner=JOB, spec=spec)))
    assert (reason.state, "data" in reason.text) == (expected, expected == "volume")


def test_a_volume_that_is_not_attached_yet():
    sim = Simulation(JOB, creating()).event(creating(), "FailedAttachVolume", 'AttachVolume.Attach failed for "pvc-1"')
    assert state(sim) == ("waiting", "volume")


def test_an_image_is_being_pulled_until_it_is_there():
    sim = Simulation(JOB, creating()).wait(5)
    assert state(sim) == ("waiting", "starting")
    sim.event(creating(), "Pulling", 'Pulling image "repo/app:1"', type="Normal", container="main").wait(400)
    health, reason = why(sim)
    assert (health, reason.state, reason.since) == ("waiting", "pulling", START + 5)
    sim.event(creating(), "Pulled", "Successfully pulled image", type="Normal", container="main")
    assert state(sim) == ("waiting", "starting")


def test_a_pull_that_has_failed_is_no_pull_in_progress():
    health, reason = why(Simulation(JOB, pod("p", waiting("ErrImagePull", "i/o timeout"), owner=JOB)))
    assert (health, reason.state, "Cannot pull" in reason.text) == ("suspect", "erroring", True)


@pytest.mark.parametrize(("policy", "expected"), [(None, "init"), ("Always", "starting")])
def test_an_init_container_runs_but_a_sidecar_is_not_waited_out(policy, expected):
    spec = {"initContainers": [{"name": "fetch", "restartPolicy": policy}]}
    status = {"initContainerStatuses": [{"name": "fetch", **running(START, ready=False)}]}
    sim = Simulation(JOB, pod("p", waiting("PodInitializing"), owner=JOB, spec=spec, status=status)).wait(60)
    assert state(sim) == ("waiting", expected)


def test_pods_that_are_not_ready_yet_share_one_reason():
    slow = [pod(f"p{n}", running(START - n, ready=False), owner=JOB) for n in range(3)]
    health, reason = why(Simulation(JOB, *slow).wait(60))
    assert (health, reason.state, reason.count, reason.about.name) == ("waiting", "starting", 3, "p2")
    assert reason.since == START - 2


def test_one_crash_is_suspect_and_its_output_is_plain_text():
    crashed = pod("p", backing_off(START, restarts=0, message="ValueError: bad shard"), owner=JOB)
    health, reason = why(Simulation(JOB, crashed))
    assert (health, "ValueError: bad shard" in reason.text, reason.text.isprintable()) == ("suspect", True, True)


def test_a_pod_that_is_being_replaced_or_finishing_is_no_wait():
    leaving = deleting(pod("old", owner=JOB), START + 30)
    assert state(Simulation(JOB, pod("new", owner=JOB), leaving)) == ("no-fault-seen", "terminating")
    statuses = [{"name": "main", **finished(0, START)}, {"name": "wait", **running()}]
    done = pod("p", running(ready=False), owner=JOB, spec={"restartPolicy": "Never"})
    done["status"]["containerStatuses"] = statuses
    assert state(Simulation(JOB, done)) == ("no-fault-seen", "finishing")


@pytest.mark.parametrize(
    ("kind", "replicas", "expected"),
    [
        ("Notebook", 0, ("stopped", "stopped")),
        ("InferenceService", 0, ("stopped", "scaled-to-zero")),
        ("InferenceService", 1, ("waiting", "controller")),
    ],
)
def test_no_pods_are_wanted_or_none_was_made(kind, replicas, expected):
    top = obj(kind, "it")
    assert state(Simulation(top, server("StatefulSet", "it", replicas, 0, owner=top)), top) == expected


def test_a_job_that_its_controller_has_not_got_to():
    job = obj("TFJob", "train")
    health, reason = why(Simulation(job).wait(60), job)
    assert (health, reason.state, reason.since) == ("waiting", "controller", START)


def test_a_schedule_is_idle_between_runs():
    cron = obj("CronJob", "nightly", spec={"schedule": "0 3 * * *"})
    run = with_conditions(obj("Job", "nightly-1", owner=cron), condition("Complete"))
    assert state(Simulation(cron, run), cron) == ("no-fault-seen", "idle")


def test_a_run_has_finished_or_was_stopped():
    health, reason = why(Simulation(with_conditions(JOB, condition("Complete", START - 5))))
    assert (health, reason.state, reason.since) == ("finished", "finished", START - 5)
    flow = obj("Workflow", "etl", spec={"shutdown": "Stop"}, status={"phase": "Failed"})
    assert state(Simulation(flow), flow) == ("stopped", "stopped")


def test_a_fault_that_is_over_is_recovering_while_its_incident_is_open():
    sim = Simulation(JOB, pod("p", waiting("InvalidImageName"), owner=JOB)).wait(120)
    standing = sim.put(pod("p", owner=JOB)).wait(5).correlator.survey().health_of(Ref("batch", "Job", "ml", "train"))
    assert list(sim.open) == ["train"]
    assert (standing.health, standing.reasons[0].state, standing.incident) == ("no-fault-seen", "recovering", None)


def test_a_running_moment_of_a_crash_loop_is_still_broken():
    sim = Simulation(JOB, pod("p", backing_off(START, restarts=5), owner=JOB)).wait(60)
    sim.put(pod("p", running(sim.now, restarts=6, last=ended(1, START)), owner=JOB)).wait(5)
    assert sim.correlator.survey().health_of(decode(JOB).obj.ref).health == "broken"
