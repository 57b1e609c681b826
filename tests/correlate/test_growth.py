"""Counts calls, which unlike CPU time do not depend on the machine."""

import pytest

from tests.support.objects import GPU, NO_RESTART, dead, failed, finished, node, obj, pod, running, unplaced
from tests.support.simulation import Simulation, text_of


def full_cluster(nodes):
    names = [f"n{number}" for number in range(nodes)]
    busy = (pod(f"busy-{name}", running(), on=name, requests={GPU: "8"}) for name in names)
    return Simulation(*(node(name, gpus=8) for name in names), *busy)


def waiting_pods(pods, nodes):
    said = f"0/{nodes} nodes are available: {nodes} Insufficient {GPU}."
    return [unplaced(f"wait-{number}", said, requests={GPU: "8", "cpu": f"{500 + number}m"}) for number in range(pods)]


def test_pods_that_ask_for_different_amounts_share_the_pass_over_the_nodes():
    def calls(nodes):
        cluster = full_cluster(nodes)
        cluster.put(*waiting_pods(100, nodes))
        return cluster.calls_made(lambda: cluster.wait(100))

    assert calls(100) < 1.5 * calls(10)


def test_a_label_that_no_waiting_pod_selects_by_does_not_have_them_examined():
    def calls(pods):
        cluster = full_cluster(3)
        cluster.put(*waiting_pods(pods, 3))
        cluster.wait(100)
        return cluster.calls_made(lambda: cluster.put(node("n0", gpus=8, labels={"seen": "now"})))

    assert calls(50) < 1.5 * calls(5)


@pytest.mark.parametrize("pods", [1, 600])
def test_a_label_that_waiting_pods_select_by_reaches_them_all(pods):
    said = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."
    waiting = [unplaced(f"wait-{number}", said, spec={"nodeSelector": {"pool": "a"}}) for number in range(pods)]
    cluster = Simulation(node("n0"), *waiting)
    cluster.wait(100)
    cluster.put(node("n0", labels={"pool": "b"}))
    cluster.wait(70)
    assert sum("Nodes have pool=b." in text_of(incident) for incident in cluster.incidents) == pods


def test_the_steps_of_a_large_workflow_do_not_each_have_all_the_others_read():
    def calls(steps):
        workflow = obj("Workflow", "wf", status={"phase": "Running"})
        cluster = Simulation(workflow, *(pod(f"step-{number}", running(), owner=workflow) for number in range(steps)))
        ended = [pod(f"step-{number}", finished(0, cluster.now), owner=workflow) for number in range(50)]
        return cluster.calls_made(lambda: [(cluster.put(step), cluster.wait(0.25)) for step in ended])

    assert calls(1000) < 3 * calls(100)


def test_the_end_of_a_job_does_not_have_its_ended_ranks_diagnosed_again():
    def calls(ranks):
        job = obj("PyTorchJob", "llm")
        cluster = Simulation(job)
        cluster.put(*(pod(f"llm-{n}", finished(1, cluster.now), owner=job, spec=NO_RESTART) for n in range(ranks)))
        made = cluster.calls_made(lambda: cluster.put(failed(job, cluster.now)))
        cluster.wait(10)
        assert cluster.only.final
        return made

    few = calls(25)
    assert calls(200) - few < 175 * 100


def test_hundreds_of_waiting_pods_are_not_examined_for_each_node_that_comes():
    def calls(added):
        cluster = full_cluster(3)
        cluster.put(*waiting_pods(600, 3))
        cluster.wait(100)
        return cluster.calls_made(lambda: [(cluster.put(node(f"cpu-{n}")), cluster.wait(4)) for n in range(added)])

    assert calls(6) < 3.5 * calls(1)


def test_a_count_of_victims_that_is_cut_off_says_so(monkeypatch):
    monkeypatch.setattr("correlate.describe.incident._MOST_AFFECTED", 2)
    pods = [pod(f"app-{number}", running(), owner=obj("Deployment", f"app-{number}"), on="n0") for number in range(3)]
    cluster = Simulation(node("n0"), *(obj("Deployment", f"app-{number}") for number in range(3)), *pods)
    cluster.put(dead("n0"))
    cluster.wait(300)
    assert "That affects at least 2 workloads." in cluster.only.summary
