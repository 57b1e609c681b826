"""`incidents`, `show` and `prune` on the command line."""

import csv
import io
import json
import subprocess
import time
from pathlib import Path

import pytest

from firstfault.commands import history
from firstfault.oncall import exports
from firstfault.settings import load
from storage.commit import Commit
from storage.store import IncidentFilter, Store
from storage.tables import outbox
from tests.support.incidents import T0, held, opened, then
from tests.support.program import PROGRAM, run

FORMULAS = ["=cmd|'/c calc'!A1", "+1", "-1", "@SUM(A1)", "\t=1", " \r=1", "\uff1d1"]


@pytest.fixture
def commit(home, monkeypatch):
    monkeypatch.setenv("FIRSTFAULT_DB", str(home / "test.db"))

    def commit(*changes):
        with Store.open(str(home / "test.db")) as store:
            store.apply(Commit("prod", changes, T0, history=held(changes)))
            with store.database.write() as connection:
                connection.execute(outbox.delete())  # As if all had been delivered.

    return commit


def found(*arguments):
    return json.loads(run("incidents", "--json", *arguments).stdout)


def test_pages_follow_each_other_and_dates_are_in_the_settings_zone(commit, home):
    (home / "firstfault.yaml").write_text("timezone: Asia/Kolkata")
    # 14:44, 22:44 and, on the next day, 06:44 there.
    commit(*(opened(name, opened_at=T0 + number * 8 * 3_600) for number, name in enumerate("abc")))
    first = found("memory", "--limit", 2)
    second = found("memory", "--limit", 2, "--after", first["next"])
    assert ([each["name"] for each in first["incidents"] + second["incidents"]], second["next"]) == (
        ["c", "b", "a"],
        None,
    )
    assert f"--after {first['next']}" in run("incidents", "--limit", 2).stderr
    day = found("--since", "2026-12-21 15:00", "--until", "21 Dec 2026")
    assert [each["name"] for each in day["incidents"]] == ["b"]
    assert [line.split() for line in run("incidents", "--by", "day").stdout.splitlines()] == [
        ["DAY", "INCIDENTS", "OPEN", "GPU-HOURS"],
        ["2026-12-22", "1", "1", "0.0"],
        ["2026-12-21", "2", "2", "0.0"],
    ]
    assert found("--by", "cause")["groups"] == [{"value": "oom-killed", "incidents": 3, "open": 3, "gpu_hours": 0}]


def test_no_cell_of_the_csv_is_a_formula_and_all_pages_are_exported(commit, monkeypatch, capsys):
    monkeypatch.setattr(exports, "_ROWS_AT_ONCE", 2)
    commit(*(opened(text, summary=f'{text};=1,"\n=2', gpu_hours=0.5) for text in FORMULAS))
    history.list_incidents(load(None), IncidentFilter(), "csv")
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [(row["name"][0], row["summary"][0], row["gpu_hours"]) for row in rows] == [("'", "'", "0.5")] * len(
        FORMULAS
    )
    assert rows[-1]["summary"] == "'=cmd|'/c calc'!A1;=1,\" =2"
    commit(opened("node", nodes=("=1",)))
    assert run("incidents", "--by", "node", "--csv").stdout.splitlines()[1] == '"\'=1",1,1,0.0'


def test_show_lists_earlier_incidents_like_it_and_links_to_the_page(commit, home):
    (home / "firstfault.yaml").write_text("web: {url: 'https://ff.example/ml/'}")
    earlier = opened(id="0000000001", opened_at=T0 - 3_600, updated_at=T0 - 3_600, onset=T0 - 3_600)
    commit(earlier, then(earlier, "resolved"), opened())
    shown = run("show", opened().incident.id).stdout
    assert (
        "like it:\n  0000000001 2026-12-21 08:14 UTC TFJob vision/mnist runs out of memory; recovered after 1 min"
        in shown
    )
    assert f"Incident page: https://ff.example/ml/incidents/{opened().incident.id}" in shown


def test_prune(commit):
    long_ago = time.time() - 40 * 86_400
    old = opened("old", opened_at=long_ago, updated_at=long_ago)
    commit(old, then(old, "resolved"), opened("open", opened_at=long_ago))
    assert [run("prune", age).stdout for age in ("60d", "30d")] == ["Deleted 0 incidents.\n", "Deleted 1 incident.\n"]
    assert [each["name"] for each in found()["incidents"]] == ["open"]


@pytest.mark.parametrize(
    ("arguments", "status", "problem"),
    [
        (["incidents", "--by", "colour"], 2, "is not one of cause"),
        (["incidents", "--since", "today", "--until", "7d"], 2, "earlier than --until"),
        (["incidents", "--json", "--csv"], 2, "only one of"),
        (["incidents", "--name", "*a*a*a*a*"], 2, "at most 4 stars"),
        (["incidents", "--after", "nothing"], 1, "no page follows"),
        (["prune", "1d"], 2, "needs the last 7 days"),
        (["prune", "30d", "--cluster", "typo"], 1, "It has: prod"),
    ],
)
def test_a_mistake_is_one_line(commit, arguments, status, problem):
    commit()
    done = run(*arguments)
    assert (done.returncode, problem in done.stderr, done.stderr.count("\n")) == (status, True, 1)


def test_a_reader_that_stops_early_gets_no_traceback(commit):
    commit(opened())
    with subprocess.Popen(
        [PROGRAM, "incidents"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=Path.home()
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
