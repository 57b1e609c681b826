"""One cause with many victims is one incident. Faults that only share a moment are not."""

import pytest

from tests.support.objects import (
    START,
    backing_off,
    condition,
    node,
    obj,
    pod,
    running,
    server,
    unplaced,
    waiting,
    with_conditions,
)
from tests.support.simulation import Simulation, commands_of, text_of

GPU = "nvidia.com/gpu"
API, DB = server("Deployment", "api"), server("StatefulSet", "db")
ON_B = API, DB, pod("api-x", owner=API, on="b"), pod("db-0", owner=DB, on="b")
SIGILL = backing_off(START, 132)


def dead(name, at=START, **options):
    return node(name, conditions=[condition("Ready", at, "Unknown", message="Kubelet stopped posting")], **options)


def affected(incident):
    return [ref.name for ref in incident.affected]


def test_a_dead_node_is_one_critical_incident_whose_victims_stay_listed():
    sim = Simulation(node("a"), dead("b"), *ON_B).wait(400)
    sim.delete(pod("api-x")).put(pod("api-y", owner=API, on="a")).wait(3600)
    assert (sim.news, sim.only.severity, affected(sim.only)) == (["opened"], "critical", ["api", "db"])


def test_a_node_that_blinks_is_quiet():
    sim = Simulation(dead("b"), *ON_B).wait(40)
    assert not sim.put(node("b")).wait(600).incidents


def test_an_empty_dead_node_does_not_page():
    shipper = obj("DaemonSet", "shipper")
    assert Simulation(dead("b"), shipper, pod("s", owner=shipper, on="b")).wait(100).only.severity == "warning"


@pytest.mark.parametrize(
    "leaving",
    [
        dead("b", cordoned=True),
        dead("b", taints=[{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]),
        node("b", at=START, conditions=[condition("Ready", status="False")]),
    ],
)
def test_a_planned_or_booting_node_is_quiet_unless_work_stays_stranded(leaving):
    sim = Simulation(leaving, *ON_B)
    assert not sim.wait(800).incidents
    assert sim.wait(200).open == {"b": "node-not-ready"}


def test_a_drained_node_may_stay_down():
    assert not Simulation(dead("b", cordoned=True)).wait(86400).incidents


def test_cordoning_a_dead_node_does_not_resolve_it():
    sim = Simulation(dead("b")).wait(100)
    assert sim.put(dead("b", cordoned=True)).wait(3600).open == {"b": "node-not-ready"}


def test_pods_get_time_to_come_back_with_their_node_and_stand_alone_if_they_do_not():
    def unready(name, owner):
        return with_conditions(pod(name, running(ready=False), owner=owner, on="b"), condition("Ready", status="False"))

    sim = Simulation(dead("b"), *ON_B).wait(1000)
    sim.put(node("b"), unready("api-x", API), unready("db-0", DB)).wait(60).put(pod("api-x", owner=API, on="b"))
    assert sim.wait(100).open == {"db": "readiness-failing"}
    assert [each.subject.name for each in sim.incidents] == ["b", "db"]


def test_replacements_with_nowhere_to_go_and_disks_still_held_are_the_dead_nodes_doing():
    full = "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s)."
    moved = pod("db-1", waiting("ContainerCreating"), owner=DB, on="a")
    sim = Simulation(node("a"), dead("b"), *ON_B, pod("hog", on="a", requests={"cpu": "8"})).wait(300)
    sim.put(unplaced("api-y", full, owner=API, requests={"cpu": "1"}, at=sim.now), moved)
    assert sim.event(moved, "FailedAttachVolume", "Multi-Attach error for volume").wait(500).open == {
        "b": "node-not-ready"
    }


def test_a_dead_node_does_not_swallow_an_unrelated_or_earlier_fault():
    sim = Simulation(node("a"), node("b"), pod("before", backing_off(START), on="b")).wait(60)
    sim.put(dead("b", sim.now), pod("elsewhere", backing_off(sim.now), on="a")).wait(600)
    assert sim.open == {"before": "app-error", "elsewhere": "app-error", "b": "node-not-ready"}


def test_a_dead_node_is_found_through_its_pods_where_nodes_cannot_be_read():
    marked = [with_conditions(each, condition("Ready", status="False")) for each in ON_B[2:]]
    sim = Simulation(API, DB, *marked, forbidden=("Node",))
    for each in marked:
        sim.event(each, "NodeNotReady", "Node is not ready")
    assert (sim.wait(100).open, affected(sim.only)) == ({"b": "node-not-ready"}, ["api", "db"])
    assert sim.put(*ON_B).wait(200).only.resolution == "recovered"


def test_a_node_under_pressure_explains_the_job_that_it_evicted():
    job = obj("Job", "train")
    status = {"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: ephemeral-storage."}
    short = node("b", conditions=[condition("Ready"), condition("DiskPressure")])
    sim = Simulation(short, pod("p", owner=job, on="b", status=status), with_conditions(job, condition("Failed")))
    assert (sim.wait(200).open, affected(sim.only)) == ({"b": "node-disk-pressure"}, ["train"])
    assert sim.put(node("b")).wait(200).open == {"train": "node-disk-pressure"}


def test_a_second_workload_convicts_the_node_and_the_first_incident_is_absorbed():
    sim = Simulation(API, DB, pod("api-a", owner=API, on="a"), pod("api-b", SIGILL, owner=API, on="b")).wait(600)
    assert sim.open == {"api": "illegal-instruction"}

    sim.put(pod("db-0", SIGILL, owner=DB, on="b")).wait(10)
    assert (sim.open, sim.news) == ({"b": "node-specific"}, ["opened", "opened", "absorbed"])
    assert (sim.of("api").parent, affected(sim.only)) == (sim.only.id, ["api", "db"])
    assert commands_of(sim.only)[-1] == "kubectl cordon b"

    sim.restart().wait(600).delete(pod("db-0")).wait(600)
    assert sim.news == ["opened", "opened", "absorbed"]
    assert sim.delete(pod("api-b")).wait(200).open == {}


def test_an_image_that_runs_nowhere_does_not_convict_a_node():
    sim = Simulation(pod("one", SIGILL, on="b"), pod("two", SIGILL, on="b"), pod("fine", on="a", image="other:1"))
    assert sim.wait(60).open == {"one": "illegal-instruction", "two": "illegal-instruction"}


DRIVER = obj("DaemonSet", "nvidia-driver-daemonset", namespace="gpu-operator")
BROKEN_DRIVER = DRIVER, node("g", labels={"pool": "gpu"}), pod("driver", backing_off(START), owner=DRIVER, on="g")


def wants_gpu(name, **options):
    return unplaced(name, f"0/1 nodes are available: 1 Insufficient {GPU}.", requests={GPU: "1"}, **options)


def test_a_crashing_driver_explains_the_pods_short_of_gpus_and_the_plugin_above_it():
    plugin = obj("DaemonSet", "nvidia-device-plugin-daemonset", namespace="gpu-operator")
    sim = Simulation(plugin, pod("plugin", backing_off(START), owner=plugin, on="g"), *BROKEN_DRIVER)
    sim.put(wants_gpu("one"), wants_gpu("two"), wants_gpu("typo", spec={"nodeSelector": {"pool": "gup"}})).wait(600)
    assert sim.open == {"nvidia-driver-daemonset": "gpu-driver", "typo": "node-affinity"}
    incident = sim.of("nvidia-driver-daemonset")
    assert (incident.severity, incident.fixer) == ("critical", "platform")
    assert sorted(affected(incident)) == ["nvidia-device-plugin-daemonset", "one", "two"]


def test_an_absorbed_incident_that_is_still_broken_afterwards_stands_alone_again():
    sim = Simulation(node("g"), wants_gpu("p")).wait(200).put(*BROKEN_DRIVER).wait(200)
    assert sim.open == {"nvidia-driver-daemonset": "gpu-driver"}
    sim.put(pod("driver", owner=DRIVER, on="g", uid="new")).wait(200)
    assert sim.open == {"p": "insufficient-gpu"}
    assert sim.news == ["opened", "opened", "absorbed", "resolved", "released"]


KATIB = server("Deployment", "tuner", namespace="system", labels={"katib.kubeflow.org/component": "controller"})


def sweep(name, at=START):
    experiment = obj("Experiment", name, at=at)
    return experiment, *(obj("Trial", f"{name}-{n}", owner=experiment, at=at) for n in range(3))


def test_one_experiments_stuck_trials_are_its_own_incident():
    sim = Simulation(KATIB, *sweep("a"))
    assert not sim.wait(300).incidents
    assert sim.wait(5).open == {"a": "stuck-created"}
    assert commands_of(sim.only)[0] == "kubectl logs deployments.apps/tuner -n system --tail=200"


def test_several_late_experiments_are_the_controllers_backlog_with_its_delays():
    sim = Simulation(KATIB, *sweep("a")).wait(100)
    sim.put(*sweep("b", sim.now)).wait(500)
    sim.put(*(obj("Job", each["metadata"]["name"], owner=each, at=sim.now) for each in sweep("a")[1:])).wait(100)
    assert (sim.news, sim.open, affected(sim.only)) == (["opened"], {"tuner": "controller-backlog"}, ["a", "b"])
    assert "6 Trials in 2 Experiments ran late, and 3 of them still wait." in sim.only.summary
    assert "creation to its job: median 9 min, longest 10 min" in text_of(sim.only)
    assert sim.delete(sweep("b")[0]).wait(200).only.resolution == "recovered"


def test_trials_whose_job_is_rejected_do_not_accuse_the_controller():
    sim = Simulation(KATIB, *sweep("a"), *sweep("b"))
    for trial in sweep("a")[1:] + sweep("b")[1:]:
        sim.event(trial, "ReconcileError", "Failed to reconcile: Job is invalid")
    assert sim.wait(400).open == {"a": "stuck-created", "b": "stuck-created"}
    assert (sim.of("a").fixer, "Job is invalid" in sim.of("a").summary) == ("owner", True)


def test_a_trial_whose_job_ended_long_ago_has_a_stuck_status():
    experiment = obj("Experiment", "a")
    trial = with_conditions(obj("Trial", "t", owner=experiment), condition("Running"))
    sim = Simulation(experiment, trial, obj("Job", "t", owner=trial)).wait(3600)
    assert not sim.incidents
    sim.put(with_conditions(obj("Job", "t", owner=trial), condition("Complete", sim.now)))
    assert sim.wait(310).open == {"a": "stuck-status"}


def test_a_controller_that_is_down_explains_even_one_experiment():
    stopped = server("Deployment", "katib-controller", 0, namespace="kubeflow")
    sim = Simulation(stopped, *sweep("a")).wait(400)
    assert (sim.open, sim.only.severity) == ({"katib-controller": "controller-down"}, "critical")
    assert commands_of(sim.only)[-1] == "kubectl scale deployments.apps/katib-controller --replicas=1 -n kubeflow"


def test_a_crashing_controller_is_told_with_its_own_cause():
    sim = Simulation(KATIB, pod("c", backing_off(START, 137, reason="OOMKilled"), owner=KATIB), *sweep("a")).wait(400)
    assert (sim.open, sim.only.fixer, affected(sim.only)) == ({"tuner": "oom-killed"}, "platform", ["a"])


def test_a_dead_node_that_ran_the_controller_explains_the_stuck_trials_too():
    down = server("Deployment", "katib-controller", ready=0, namespace="kubeflow")
    sim = Simulation(dead("b"), down, pod("c", owner=down, on="b"), *sweep("a")).wait(600)
    assert (sim.open, affected(sim.only)) == ({"b": "node-not-ready"}, ["katib-controller", "a"])
