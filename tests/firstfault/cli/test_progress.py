"""Long work shows a line on a terminal, which is gone afterwards, and shows nothing in a pipe."""

import json
import re
import shutil
from importlib import resources
from unittest.mock import patch

from firstfault.commands import progress
from tests.support.program import start
from tests.support.released import DATABASES
from tests.support.terminal import left_on_screen, on_terminal

DEMO = resources.files("firstfault") / "demo.jsonl.gz"


def at_once():
    """Makes all work count as long."""
    patch.object(progress, "DELAY", 0).start()


def never():
    patch.object(progress, "DELAY", 600).start()


def test_a_replay_prints_its_incidents_above_the_line(home):
    code, sent = on_terminal("replay", DEMO, prepare=at_once)
    assert (code, bool(re.search(r"Replaying: [\d,]+ changes read \(\d+ s\)", sent))) == (0, True)
    assert sent.rindex("\x1b[?25h") > sent.rindex("\x1b[?25l"), "the cursor stays hidden"
    assert start(["replay", DEMO], home / "piped", {"COLUMNS": "200"}, prepare=at_once).wait(60) == 0
    assert left_on_screen(sent) == (home / "piped").read_text().rstrip()


def test_quick_work_shows_nothing():
    code, sent = on_terminal("status", "--from", DEMO, prepare=never)
    assert (code, "\x1b" in sent) == (0, False)


def test_redirected_results_are_clean(home):
    code, sent = on_terminal("explain", DEMO, "-o", "json", stdout=home / "out", prepare=at_once)
    assert (code, "Diagnosing" in sent, left_on_screen(sent)) == (0, True, "")
    assert len(json.loads((home / "out").read_text())["incidents"]) == 6


def test_a_migration_shows_below_its_log(home):
    shutil.copyfile(min(DATABASES.glob("*/sqlite.db")), home / "old.db")
    code, sent = on_terminal("cluster", "list", "--db", "old.db", prepare=at_once)
    *log, header, _lab, _prod = left_on_screen(sent).splitlines()
    assert (code, "Migrating (0 s)" in sent) == (0, True)
    assert (all(" INFO " in line for line in log), "Migrated" in log[-1], header.split()[0]) == (True, True, "NAME")


def test_a_listing_counts_its_objects(cluster):
    where = "--kubeconfig", cluster.kubeconfig, "-n", cluster.namespace()
    code, sent = on_terminal("explain", *where, prepare=at_once)
    assert (code, bool(re.search(r"Listing the cluster: [\d,]+ objects", sent))) == (0, True)
    assert "Listing" not in left_on_screen(sent)


def test_watch_shows_it_until_the_cluster_is_listed(cluster):
    where = "--kubeconfig", cluster.kubeconfig, "-n", cluster.namespace()
    code, sent = on_terminal("watch", *where, prepare=at_once, until="now being judged")
    before, _, after = sent.partition("now being judged")
    assert (code, "Listing the cluster" in before, "Listing" in after + left_on_screen(sent)) == (0, True, False)


def test_ctrl_c_removes_the_line(cluster):
    where = "--kubeconfig", cluster.kubeconfig, "-n", cluster.namespace()
    code, sent = on_terminal("status", "late", "--wait", *where, prepare=at_once, until="not there yet")
    assert (code, "Waiting (" in sent, left_on_screen(sent)) == (130, True, "late: not there yet")
