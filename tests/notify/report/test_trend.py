"""A trend and advice rest only on what was watched."""

import pytest
from msgspec.structs import astuple

from notify.report.forms import sentences, tables
from storage.store import Store
from tests.support.weeks import Weeks, at

EVICTED = {"kind": "Pod", "cause": "node-memory-pressure", "nodes": ("n1",)}


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "trend.db")) as store:
        yield store


def add(weeks, *hours, **fields):
    for hour in hours:
        weeks.add(f"job{hour}", hour, hour + 1, **fields)


def trend(report):
    return sentences.answers(report)["Is it getting better?"]


def test_a_cluster_that_was_not_watched_is_no_improvement(store):
    prod, lab = Weeks(store), Weeks(store, "lab", until=0)
    add(prod, -100, -90, 10, 20, gpu_hours=1)
    add(lab, -100, -90, -80, -70, -60, gpu_hours=10)
    report = prod.report()
    assert trend(report) == (
        "About the same: 2 incidents against 2 the week before. "
        "That leaves out what was not watched in both weeks: all of lab."
    )
    assert "In what was watched both times, it is 2 against 2" in sentences.answers(report)["What did it cost?"]
    assert not sentences.is_comparable(report)


def test_a_new_cluster_is_no_decline(store):
    prod, lab = Weeks(store), Weeks(store, "lab", since=0)
    add(prod, -100, -90, -80, -70, 10)
    add(lab, 10, 20, 30, 40, 50, 60, cause="app-error")
    assert trend(prod.report()).startswith("Yes: 1 incident against 4 the week before, down 75%. The largest fall")


def test_the_same_hours_are_left_out_of_both_weeks(store):
    weeks = Weeks(store)
    weeks.cover(gaps=[(at(0), at(48)), (at(-24), at(-12))])
    add(weeks, -160, -150, -140, -100, 60, 150, gpu_hours=1)
    found = weeks.report().trend
    assert (found.incidents, found.previous_incidents, found.gpu_hours, found.previous_gpu_hours) == (1, 1, 1, 1)
    assert list(map(astuple, found.left_out)) == [("prod", 60 * 3600)]


def test_a_blind_week_was_not_watched(store):
    weeks = Weeks(store)
    add(weeks, -100, -90, -80, -70)
    weeks.add("prod", 1, 190, kind="Cluster", namespace="", pattern="blind", cause="api-unreachable")
    assert trend(weeks.report()).startswith("Too little was watched to say: only 1 h")


def test_a_part_of_last_week_is_named_as_a_part(store):
    assert tables.headings(Weeks(store).report(week="this")) == ("W52", "W51 by Tue 08:00")


def test_there_is_no_advice_without_data(store):
    weeks = Weeks(store, until=-1)
    weeks.add("old", -50, gpu_hours=4, **EVICTED)
    weeks.add("gpu-1", -2, 30, kind="Node", namespace="", gpu_hours=4)
    assert (weeks.report().has_data, weeks.report().fixes) == (False, [])


def test_one_evicted_pod_is_no_case_against_its_node(store):
    weeks = Weeks(store)
    weeks.add("old", -50, **EVICTED)
    add(weeks, 10, **EVICTED)
    assert [fix.kind for fix in weeks.report().fixes] == ["workload"]
    add(weeks, 20, **EVICTED)
    assert [fix.action for fix in weeks.report().fixes] == ["Repair or replace the node n1"]
