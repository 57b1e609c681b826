"""Times and lengths of time reach the commands whole, and in the settings' zone."""

import json
import time
from datetime import datetime
from zoneinfo import ZoneInfo

from storage.store import Store
from tests.support.incidents import opened
from tests.support.objects import START, backing_off, pod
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
    text = json.dumps(pod("web", backing_off(START)))
    now = datetime.fromtimestamp(START + 600, ZoneInfo("Asia/Tokyo"))
    local, same, later = (
        run("explain", "-", "--json", "--config", str(home / "settings.yaml"), "--now", stamp, input=text).stdout
        for stamp in (f"{now:%F %T}", now.isoformat(), f"{now:%FT%T}Z")
    )
    assert local == same != later
