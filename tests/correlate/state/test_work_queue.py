"""A workload with hundreds of failing pods is weighed less often, and still told truly."""

from types import SimpleNamespace

import pytest

from correlate.correlator import Correlator
from tests.support.objects import START, backing_off, failed, obj, pod, running, server
from tests.support.simulation import Simulation

API = server("Deployment", "api", 400, ready=0)


def crashing(count, owner=API):
    return [pod(f"api-{number}", backing_off(START), owner=owner) for number in range(count)]


def test_ten_times_the_crashing_pods_cost_at_most_twelve_times_the_work():
    def work(count):
        sim = Simulation(API, *crashing(count)).wait(10)

        def crash_once_each():
            for number in range(count):
                sim.wait(100 / count).put(pod(f"api-{number}", backing_off(sim.now, restarts=3), owner=API))

        calls = sim.calls_made(crash_once_each)
        assert sim.news == ["opened"]
        return calls

    assert work(400) <= 12 * work(40)


def test_the_last_change_in_a_crowd_is_told_within_five_seconds():
    sim = Simulation(API, *crashing(400)).wait(10)
    sim.put(pod("api-0", backing_off(sim.now, restarts=3), owner=API)).wait(1)
    sim.put(pod("api-1", backing_off(sim.now, 137, reason="OOMKilled", restarts=3), owner=API))
    assert sim.open == {"api": "app-error"}
    assert sim.wait(5).open == {"api": "oom-killed"}


def test_a_crowd_recovers():
    sim = Simulation(API, *crashing(400)).wait(10)
    for number in range(400):
        sim.wait(0.1).put(pod(f"api-{number}", running(sim.now), owner=API, uid=f"new-{number}"))
    assert sim.put(server("Deployment", "api", 400)).wait(600).only.resolution == "recovered"


def test_a_crowded_job_that_fails_and_is_deleted_at_once_is_still_told_as_failed():
    job = obj("Job", "etl")
    sim = Simulation(job, *crashing(400, job)).wait(10)
    sim.put(pod("api-0", backing_off(sim.now, restarts=3), owner=job)).wait(1)
    sim.put(failed(job, sim.now)).wait(1).delete(job)
    assert (sim.only.final, sim.only.resolution) == (True, "deleted")


def test_a_signal_of_an_unknown_type_is_not_taken_for_a_tick():
    with pytest.raises(AssertionError, match="unreachable"):
        Correlator("prod").feed([SimpleNamespace(at=START)])
