from functools import cache

import pytest

from firstfault.explain import diagnose
from firstfault.settings import Settings
from ingest.kinds import Catalog
from ingest.playback import Playback
from tests.support.cases import CASES, Case
from tests.support.simulation import text_of


@cache
def incidents_of(name):
    case = Case(name)
    return diagnose(Playback([case.input], Catalog(), pytest.fail), Settings(), case.now)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_expected_incident_and_no_other(case):
    incidents = incidents_of(case.name)
    found = {(each.subject.kind, each.subject.namespace, each.subject.name): each for each in incidents}
    expected = {(each["kind"], each["namespace"], each["name"]): each for each in case.expected}
    assert (found.keys(), len(incidents)) == (expected.keys(), len(expected))
    for subject, label in expected.items():
        incident = found[subject]
        assert incident.cause in label["cause"]
        assert incident.state == label.get("state", incident.state)
        assert all(name in text_of(incident) for name in label.get("mentions", ()))
        assert incident.explanation
        changing = [each.mutates for each in incident.commands]
        assert changing == sorted(changing)
        assert changing[0] is False


@pytest.mark.parametrize(
    ("name", "victims"),
    [
        ("node-dies", {"log-shipper", "materializer", "online-store", "recsys-api", "train-two-tower"}),
        ("node-specific-sigill", {"ann-index", "ranker", "dist-strat-example-worker-0", "dist-strat-example-worker-1"}),
        ("gpu-driver-installer", {"detector-v1"}),
        ("katib-controller-backlog", {f"sweep-{number:03}" for number in range(120)}),
    ],
)
def test_a_shared_fault_lists_its_victims(name, victims):
    (incident,) = incidents_of(name)
    assert {ref.name for ref in incident.affected} == victims


def test_the_katib_backlog_is_measured():
    (incident,) = incidents_of("katib-controller-backlog")
    assert "3,600 Trials in 120 Experiments" in incident.summary
    assert incident.evidence[:2] == (
        "From a Trial's creation to its job: median 33 min, longest 50 min, of 3,600 Trials.",
        "From a job's end to its Trial's status: median 15 min, longest 15 min, of 3,600 Trials.",
    )
