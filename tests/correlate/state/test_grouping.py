from itertools import permutations

import pytest

from correlate.spellings import kind_names
from ingest.kind_entry import Kind
from ingest.kinds import Catalog
from ingest.signals import Listed, Ref, Scope
from tests.support.objects import (
    START,
    backing_off,
    condition,
    custom,
    event,
    finished,
    obj,
    pod,
    waiting,
    with_conditions,
)
from tests.support.simulation import Simulation, commands_of

LOOP = backing_off(START)


def test_the_subject_is_the_topmost_owner_in_whatever_order_they_arrive():
    sweep = obj("Experiment", "sweep")
    trial = with_conditions(obj("Trial", "t", owner=sweep), condition("Running"))
    job = obj("TFJob", "t", owner=trial)
    for order in permutations([sweep, trial, job, pod("t-0", LOOP, owner=job)]):
        sim = Simulation()
        for each in order:
            sim.put(each).wait(1)
        incident = sim.wait(10).only
        assert incident.subject == Ref("kubeflow.org", "Experiment", "ml", "sweep")
        assert [(part.ref.kind, part.depth, part.failing) for part in incident.tree] == [
            ("Experiment", 0, False),
            ("Trial", 1, False),
            ("TFJob", 2, False),
            ("Pod", 3, True),
        ]


def test_an_unknown_kind_groups_its_pods_and_resolves_by_them():
    widget = obj("Widget", "w")
    sim = Simulation(pod("a", LOOP, owner=widget), pod("b", LOOP, owner=widget)).wait(5)
    assert (sim.only.subject, sim.only.pods) == (Ref("example.com", "Widget", "ml", "w"), ("a", "b"))
    assert sim.delete(pod("a"), pod("b")).only.resolution == "deleted"


def test_a_failed_pod_of_an_unknown_kind_is_told_unless_it_is_retried():
    sim = Simulation(
        pod("a", finished(1, START), owner=obj("Widget", "given-up")),
        pod("b", finished(1, START), owner=obj("Widget", "retried")),
    )
    sim.wait(20).put(pod("c", owner=obj("Widget", "retried"), at=sim.now))
    assert sim.wait(600).open == {"given-up": "app-error"}


@pytest.mark.parametrize(
    ("options", "subject"),
    [
        ({"labels": {"training.kubeflow.org/job-name": "j"}, "container": "pytorch"}, "PyTorchJob ml/j"),
        ({"labels": {"job-name": "j"}, "container": "tensorflow"}, "TFJob ml/j"),
        ({"labels": {"sparkoperator.k8s.io/app-name": "j"}}, "SparkApplication ml/j"),
        ({"labels": {"experiment": "mine"}}, "Pod ml/p"),
        ({"labels": {"pod-template-hash": "5d"}, "owner": obj("ReplicaSet", "j-5d")}, "Deployment ml/j"),
        ({"labels": {"katib.kubeflow.org/experiment": "j"}, "owner": obj("Job", "t")}, "Experiment ml/j"),
        ({"owner": obj("Node", "node-a")}, "Pod ml/p"),
    ],
)
def test_labels_stand_in_for_owners_that_are_not_seen(options, subject):
    hidden = ("PyTorchJob", "TFJob", "SparkApplication", "ReplicaSet", "Deployment", "Job", "Experiment")
    assert str(Simulation(pod("p", LOOP, **options), forbidden=hidden).wait(5).only.subject) == subject


def test_a_pod_that_outlives_the_job_in_its_label_is_still_told():
    orphan = pod("p", LOOP, labels={"workflows.argoproj.io/workflow": "long-gone"})
    assert Simulation(orphan).wait(5).open == {"p": "app-error"}


@pytest.mark.parametrize("label", ["training.kubeflow.org/job-name", "job-name"])
def test_commands_use_the_label_that_the_pods_have(label):
    job = obj("TFJob", "mnist")
    incident = Simulation(job, pod("p", LOOP, owner=job, labels={label: "mnist"})).wait(5).only
    assert f"kubectl get pods -l {label}=mnist -o wide -n ml" in commands_of(incident)


def test_owners_that_form_a_cycle_give_one_incident():
    one, two = obj("Job", "one", owner=obj("Job", "two")), obj("Job", "two", owner=obj("Job", "one"))
    sim = Simulation(one, two, pod("a", LOOP, owner=one), pod("b", LOOP, owner=two))
    assert sim.wait(60).open == {"one": "app-error"}


def test_owners_are_followed_only_so_far():
    jobs = [obj("Job", f"j{number}", owner=obj("Job", f"j{number + 1}")) for number in range(100)]
    assert Simulation(*jobs, pod("a", LOOP, owner=jobs[0])).wait(60).open == {"j19": "app-error"}


def test_one_name_in_two_namespaces_is_two_incidents():
    sim = Simulation(pod("p", LOOP, namespace="a"), pod("p", LOOP, namespace="b")).wait(5)
    assert len({each.id for each in sim.incidents}) == 2


def test_a_pod_that_cannot_start_is_the_fault_rather_than_the_peers_that_crash():
    job = obj("PyTorchJob", "bert")
    sim = Simulation(job, pod("master", waiting("ErrImagePull", "not found"), owner=job), pod("w", LOOP, owner=job))
    assert sim.wait(200).open == {"bert": "image-not-found"}
    assert "Also seen in this workload: app-error." in sim.only.evidence


def test_where_pods_cannot_be_read_their_events_decide():
    sim = Simulation(forbidden=("Pod",))
    sim.event(pod("pull"), "Failed", 'Failed to pull image "a:1": manifest unknown')
    sim.event(pod("loop"), "BackOff", "Back-off restarting failed container", count=5)
    sim.event(pod("placed"), "FailedScheduling", "0/1 nodes are available: 1 Insufficient cpu.")
    sim.wait(10).event(pod("placed"), "Scheduled", "Successfully assigned", type="Normal")
    expected = {"pull": "image-not-found", "loop": "crash-loop", "prod": "access-denied"}
    assert sim.wait(200).open == expected
    assert sim.wait(86400).open == expected


def test_an_event_about_a_pod_that_is_gone_or_dated_in_the_future_does_no_harm():
    future = event(pod("slow"), "Failed", "Failed to pull image: not found", START + 10**8)
    sim = Simulation(event(pod("gone"), "BackOff", "Back-off restarting failed container", START, count=9), future)
    assert sim.put(pod("slow", waiting("ImagePullBackOff"))).wait(60).open == {"slow": "image-not-found"}


def test_an_openkruise_statefulset_does_not_crash_the_correlator():
    owner = custom("apps.kruise.io/v1beta1", "StatefulSet", "db")
    sim = Simulation(pod("db-0", waiting("CreateContainerConfigError", 'secret "creds" not found'), owner=owner))
    assert sim.wait(60).open == {"db": "missing-secret"}


def test_the_pods_of_an_owner_that_exists_but_cannot_be_read_are_still_judged():
    job = Ref("kubeflow.org", "TFJob", "ml", "train")
    sim = Simulation(pod("train-0", LOOP, owner=obj("TFJob", "train"))).wait(60)
    assert sim.open == {}
    sim.feed(Listed(sim.now, Scope(job.group, job.kind), (job,)))
    assert sim.wait(10).open == {"train": "app-error"}


def test_an_entry_that_replaces_a_built_in_kind_keeps_what_that_kind_is():
    """Settings that were written before these fields existed do not have them."""
    catalog = Catalog([Kind(group="argoproj.io", kind="Workflow", plural="workflows", failed=("Broken",))])
    workflow = catalog.get("argoproj.io", "Workflow")
    assert (workflow.failed, workflow.succeeded, workflow.indexed) == (("Broken",), (), True)
    assert kind_names("wf", catalog) == ("Workflow",)


def test_a_new_kind_can_have_a_short_name():
    catalog = Catalog([Kind(group="example.com", kind="EvalRun", plural="evalruns", short_name="er")])
    assert (kind_names("er", catalog), kind_names("", catalog)) == (("EvalRun",), ("",))
