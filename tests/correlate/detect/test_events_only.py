"""What could not be seen is no evidence of a recovery or a deletion."""

from ingest.signals import Gone, Listed, LostSight, Ref, Scope
from tests.support.objects import START, backing_off, ended, pod, running, server
from tests.support.simulation import Simulation

PODS = Scope("", "Pod")


def test_time_out_of_sight_does_not_count_as_healthy():
    sim = Simulation(pod("api", backing_off(START))).wait(10)
    sim.put(pod("api", running(sim.now, restarts=3, last=ended(1, START)))).wait(10)
    sim.feed(LostSight(sim.now, PODS, "api-unreachable")).wait(115)
    sim.put(pod("api", running(sim.now - 1, restarts=4, last=ended(1, sim.now - 60))), judge=False)
    assert sim.feed(Listed(sim.now, PODS)).wait(10).news == ["opened"]
    assert sim.wait(600).news == ["opened", "resolved"]


def test_a_pod_that_a_new_process_cannot_read_keeps_its_owners_incident_open_until_it_goes():
    api, ref = server("StatefulSet", "api"), Ref("", "Pod", "ml", "api-0")
    sim = Simulation(api, pod("api-0", backing_off(START), owner=api)).wait(10).restart(objects=[api])
    assert sim.feed(Listed(sim.now, PODS, (ref,))).wait(600).news == ["opened"]
    assert sim.feed(Gone(sim.now, ref)).wait(600).news == ["opened", "resolved"]
