from datetime import datetime
from functools import cache

import pytest

from firstfault.pipeline.sources import diagnose
from firstfault.settings import Settings
from tests.support.cases import CASES, Case
from tests.support.simulation import text_of

pytestmark = pytest.mark.xdist_group("cases")  # Shared with the other tests that parse every input.


@cache
def incidents_of(name):
    case = Case(name)
    return diagnose(case, Settings(), case.now)


def fits(incident, label):
    subject = incident.subject
    identity = {"kind": subject.kind, "namespace": subject.namespace, "name": subject.name}
    identity |= {"state": incident.state, "severity": incident.severity, "fixer": incident.fixer}
    assert label.keys() <= {*identity, "cause", "mentions", "opened_by", "optional"}, "a label that nothing checks"
    return (
        all(label.get(field, value) == value for field, value in identity.items())
        and incident.cause in label.get("cause", [incident.cause])
        and ("opened_by" not in label or incident.opened_at <= datetime.fromisoformat(label["opened_by"]).timestamp())
        and all(name in text_of(incident) for name in label.get("mentions", ()))
    )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_expected_incident_and_no_other(case):
    unexpected = list(incidents_of(case.name))
    for label in case.expected:
        found = next((each for each in unexpected if fits(each, label)), None)
        assert found or label.get("optional"), (label, unexpected)
        unexpected = [each for each in unexpected if each is not found]
    assert unexpected == []
    for incident in incidents_of(case.name):
        changing = [each.mutates for each in incident.commands]
        assert (changing, changing[0]) == (sorted(changing), False)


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
