"""Whatever happens in the clusters, the costs add up, and match a sum made from the recording."""

import csv
import io

import pytest

from firstfault.oncall import exports
from firstfault.oncall.queries import IncidentQueries
from firstfault.oncall.report import report_for
from firstfault.settings import Settings
from storage.attempts import cost
from storage.incidents import retention
from storage.store import IncidentFilter
from tests.support.costly_weeks import NAMESPACES, WEEK, by_hand, drawn
from tests.support.weeks import at

END = at(2 * 168)
WEEKS = {"2026-W51": at(0), "2026-W52": at(168)}


def near(hours):
    return pytest.approx(hours, abs=0.05)


def summed(parts, sort, namespace=None):
    return (
        sum(gpus * (end - start) for name, of, gpus, start, end in parts if of == sort and namespace in (None, name))
        / 3600
    )


@pytest.mark.parametrize("seed", range(2))
def test_costs_add_up_and_match_the_recording(store, seed):
    seed += 100 * (store.database.path is None)
    expected = {}
    for number, cluster in enumerate(("prod", "lab")):
        recording = drawn(2 * seed + number, len(WEEKS))
        recording.play(store, cluster, END, [at(recording.draw.randrange(2 * 168)) + 3500 for _ in range(3)])
        expected[cluster] = by_hand(recording, END)
    parts = [*expected["prod"], *expected["lab"]]

    def report(**scope):
        return report_for(store, Settings(), now=END, **scope or {"since": "14d"})

    def lost(parts, namespace=None):
        return summed(parts, "held", namespace) + summed(parts, "failed", namespace)

    whole = report()
    assert whole.totals.gpu_hours == near(lost(parts))
    assert whole.totals.held_gpu_hours == near(summed(parts, "held"))
    assert whole.totals.failed_gpu_hours == near(summed(parts, "failed")) != 0
    for name in NAMESPACES:
        assert report(since="14d", namespace=name).totals.gpu_hours == near(lost(parts, name))
        succeeded = sum(team.succeeded_gpu_hours for team in whole.teams if team.name == name)
        stopped = sum(team.stopped_gpu_hours for team in whole.teams if team.name == name)
        assert (succeeded, stopped) == (near(summed(parts, "succeeded", name)), near(summed(parts, "stopped", name)))
    for cluster, its_parts in expected.items():
        assert report(since="14d", cluster=cluster).totals.gpu_hours == near(lost(its_parts))
        assert sum(cost.lost_by_namespace(store.database, cluster).values()) == near(lost(its_parts))

    weeks, queries = {week: report(week=week) for week in WEEKS}, IncidentQueries(store)
    assert sum(one.totals.gpu_hours for one in weeks.values()) == near(whole.totals.gpu_hours)
    assert weeks["2026-W52"].previous.gpu_hours == weeks["2026-W51"].totals.gpu_hours
    for week, start in WEEKS.items():
        one, lines = weeks[week], weeks[week].reconciliation
        within = [
            (*same, max(a, start), min(b, start + WEEK)) for *same, a, b in parts if a < start + WEEK and b > start
        ]
        assert one.totals.held_gpu_hours == near(summed(within, "held"))
        for shares in (one.causes, one.namespaces, one.families):
            assert sum(share.gpu_hours for share in shares) == near(one.totals.gpu_hours)
        assert lines.history - lines.outside + lines.other_incidents + lines.no_incident == near(one.totals.gpu_hours)
        wanted = IncidentFilter(since=start, until=start + WEEK)
        rows = csv.DictReader(io.StringIO("".join(exports.all_as_csv(queries, wanted))))
        assert sum(float(row["gpu_hours"]) for row in rows) == near(lines.history)
        for by in ("cause", "day"):
            assert sum(group.gpu_hours for group in queries.groups(wanted, by)) == near(lines.history)

    assert sum(retention.sum_attempts(store.database, "prod", at(200))) > 0
    for week, one in weeks.items():
        assert (report(week=week).totals, report(week=week).teams) == (one.totals, one.teams)
