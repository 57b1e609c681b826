import random

from correlate.state import events as events_module
from correlate.state.events import EventCache
from correlate.state.index import Index
from ingest.signals import Event, Ref
from tests.support.objects import START, event, node, obj, pod
from tests.support.simulation import Simulation

POD = Ref("", "Pod", "ml", "a")


def test_an_index_keeps_the_order_of_filing_and_no_empty_key():
    draw, index, expected = random.Random(1), Index(), {}
    for turn in range(3000):
        key, ref = draw.randrange(3), Ref("", "Pod", "ml", str(draw.randrange(14)))
        members = expected.setdefault(key, {})
        if draw.random() < (0.9 if turn // 300 % 2 else 0.05):
            index.add(key, ref)
            members[ref] = None
        else:
            index.discard(key, ref)
            members.pop(ref, None)
        assert {key: list(each) for key, each in index.items()} == {k: list(v) for k, v in expected.items() if v}


def test_a_started_pod_keeps_its_warnings_and_loses_its_steps():
    cache = EventCache()
    for reason, warning in (("Scheduled", False), ("Pulling", False), ("BackOff", False), ("FailedMount", True)):
        cache.add_event(Event(START, POD, "uid", reason, "text", warning=warning), status_known=False)
    assert len(cache.of(POD)) == 4
    cache.forget_steps(POD)
    assert {each.reason for each in cache.of(POD)} == {"BackOff", "FailedMount"}


def test_a_flood_of_events_does_not_crowd_out_a_faults_only_sign(monkeypatch):
    monkeypatch.setattr(events_module, "_MOST_OBJECTS", 20)
    job = obj("Job", "etl", spec={"parallelism": 1})
    refusal = 'pods "etl-x" is forbidden: exceeded quota: gpu, requested: cpu=1, used: cpu=9, limited: cpu=9'
    sim = Simulation(node("node-a"), job).event(job, "FailedCreate", refusal).wait(50)
    sim.event(job, "FailedCreate", refusal, first=START).wait(10)
    for each in (pod(f"p{number}") for number in range(60)):
        sim.put(each, event(each, "Unhealthy", "Readiness probe failed", sim.now))
    sim.put(obj("Job", "etl", spec=job["spec"], labels={"touched": "yes"})).wait(200)
    assert (sim.news, sim.open) == (["opened"], {"etl": "quota-exceeded"})
