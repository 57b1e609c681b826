"""Times and lengths of time reach the commands whole, and in the settings' zone."""

import json
import time
from datetime import datetime

from storage.store import Store
from tests.support.cases import Case
from tests.support.incidents import opened
from tests.support.program import run


def test_a_snooze_of_several_words(home, monkeypatch):
    monkeypatch.setenv("FIRSTFAULT_DB", str(home / "test.db"))
    change = opened()
    with Store.open(str(home / "test.db")) as store:
        store.commit("prod", [change], watched_until=time.time())
    run("snooze", change.incident.id, "30", "min")
    snooze = json.loads(run("show", change.incident.id, "--json").stdout)["snoozed"]
    lasts = datetime.fromisoformat(snooze["until"]) - datetime.fromisoformat(snooze["at"])
    assert round(lasts.total_seconds() / 60) == 30


def test_explain_reads_now_in_the_settings_zone(home):
    (home / "settings.yaml").write_text("timezone: Asia/Tokyo")
    text = Case("quiet-rollout-yaml").input.read_text()
    local, same, later = (
        run("explain", "-", "--json", "--config", str(home / "settings.yaml"), "--now", now, input=text).stdout
        for now in ("2026-12-25 12:15:23", "2026-12-25T03:15:23Z", "2026-12-25T12:15:23Z")
    )
    assert local == same != later
