"""A report never gives an all clear that it cannot vouch for."""

import pytest

from correlate.incident import Ref
from firstfault.errors import UsageError
from notify.report.forms.render import render
from storage.incidents.retention import prune
from tests.support.weeks import Weeks, at


def test_a_namespace_hears_of_the_larger_faults_that_hit_it(store):
    weeks = Weeks(store)
    weeks.add(
        "gpu-1", 10, 12, kind="Node", namespace="", fixer="platform", tree=(), affected=(Ref("", "Job", "ml", "a"),)
    )
    scopes = [{"namespace": "ml"}, {"within": ("m*",)}, {"namespace": "ads"}, {}]
    assert [weeks.report(**scope).larger_faults for scope in scopes] == [1, 1, 0, 0]
    text = " ".join(render(weeks.report(within=("ml",)), "text").split())
    assert ("1 larger fault elsewhere" in text, "No new fault was seen" in text, "gpu-1" in text) == (
        True,
        False,
        False,
    )


def test_a_namespace_can_be_a_glob_in_any_case(store):
    weeks = Weeks(store)
    weeks.add("a", 10, 12)
    assert [weeks.report(namespace=each).totals.incidents for each in ("vis*", "Vision", "nl?")] == [1, 1, 0]


def test_a_namespace_that_was_never_seen_is_no_all_clear(store):
    weeks = Weeks(store)
    Weeks(store, "lab").cover(namespaces=["speech"])
    assert weeks.report(namespace="speech").totals.incidents == 0
    with pytest.raises(UsageError, match=r"no such namespace.*'visoin'\. Did you mean vision"):
        weeks.report(namespace="nlp,visoin")
    with pytest.raises(UsageError, match="no such namespace"):
        weeks.report(namespace="speech", cluster="prod")


def test_several_namespaces_and_clusters_all_count(store):
    weeks, lab, other = (Weeks(store, name) for name in ("prod", "lab", "other"))
    for one in (weeks, lab, other):
        for namespace in ("vision", "nlp", "ads"):
            one.add(f"in-{namespace}", 10, 12, namespace=namespace)
    assert weeks.report(namespace=["vision", "nlp"], cluster="prod,lab").totals.incidents == 4


def test_a_pruned_week_has_no_data_though_one_incident_outlived_it(store):
    weeks = Weeks(store, until=600)
    weeks.add("short", 10, 12)
    weeks.add("long", 20, 500)
    assert sum(prune(store.database, "prod", at(300))) == 1
    assert not weeks.report(600, week="2026-W51").has_data


def test_what_is_absorbed_later_stays_in_its_own_week(store):
    weeks = Weeks(store)
    child = weeks.add("a", 100)
    weeks.change(child, "absorbed", 180, parent=weeks.add("gpu-1", 179, kind="Node", namespace="").id)
    totals = weeks.report().totals
    assert (totals.incidents, totals.still_open, totals.absorbed) == (1, 1, 0)
