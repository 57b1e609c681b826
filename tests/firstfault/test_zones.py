"""Every command shows times in the settings' zone, with its name, while JSON stays in UTC."""

import json
import re
import time
from pathlib import Path
from urllib.request import urlopen

import pytest

from correlate.own.silent_cluster import silent
from notify.routing.router import Router
from notify.routing.settings import Policy
from notify.routing.targets import Targets
from storage.incidents.actions import Action
from storage.store import Store
from tests.support.browser import Serve
from tests.support.incidents import T0, opened, then
from tests.support.objects import DAY, START, obj, stamp
from tests.support.program import run

DEMO = Path(__file__).parents[2] / "firstfault" / "demo.jsonl.gz"
END = 4_102_464_000
"""2100-01-01 05:20 UTC."""
SNOOZED, SILENCED = opened(), opened("silenced")


def zones_in(text):
    return set(re.findall(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)? ?([A-Z]*)", text))


@pytest.fixture
def config(home):
    (path := home / "settings.yaml").write_text(f"timezone: Asia/Tokyo\ndb: {home / 'firstfault.db'}\n")
    return path


@pytest.fixture
def tokyo(config):
    def printed(*arguments, **options):
        done = run(*arguments, "--config", config, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return printed


@pytest.fixture
def held(home):
    with Store.open(str(home / "firstfault.db")) as store:
        earlier = opened(id="0000000001", opened_at=T0 - DAY, updated_at=T0 - DAY)
        store.commit("prod", [earlier, then(earlier, "resolved"), SNOOZED, SILENCED], watched_until=time.time())
        store.act(SNOOZED.incident.id, "snoozed", Action("{ana}", T0, END, note="{until}"), via="a test", key="1")
        store.silences.add(("name=silenced",), "new {disk}", by="lee", at=T0, until=END, key="2")
        Router(store, "prod", Policy(), Targets()).route(T0 + 60)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["show", SNOOZED.incident.id], "JST snoozed: Snoozed by {ana} until 2100-01-01 14:20 JST (a test): {until}"),
        (["why", "silenced"], "withheld: Silence"),
        (["handover"], "Snoozed by {ana} until 2100-01-01 14:20 JST"),
        (["route", SILENCED.incident.id], "by lee until 2100-01-01 14:20 JST: new {disk}"),
        (["silence", "list"], "by lee until 2100-01-01 14:20 JST: new {disk}"),
        (["ack", SNOOZED.incident.id], "until 2100-01-01 14:20 JST"),
    ],
)
def test_stored_times_are_shown_in_the_zone(tokyo, held, command, expected):
    printed = tokyo(*command)
    assert (expected in printed, zones_in(printed)) == (True, {"JST"})


@pytest.mark.parametrize("command", [["explain", DEMO], ["replay", DEMO], ["status", "--from", DEMO]])
def test_so_are_those_of_a_recording(tokyo, command):
    assert zones_in(tokyo(*command)) == {"JST"}


def test_the_listing_names_the_zone_once_unless_the_clocks_were_changed(tokyo, config, held, home):
    assert re.search(r"OPENED \(JST\).*\n\w+ +2026-12-21 18:14  open", tokyo("incidents"))
    with Store.open(str(home / "firstfault.db")) as store:
        store.commit("prod", [opened("summer", opened_at=T0 - 150 * DAY)], watched_until=T0)
    config.write_text(config.read_text().replace("Asia/Tokyo", "Europe/Berlin"))
    printed = tokyo("incidents")
    assert ("2026-12-21 10:14 CET " in printed, "2026-07-24 11:14 CEST " in printed) == (True, True)


def test_json_stays_in_utc_and_gives_each_end_as_a_field(tokyo, held):
    shown = json.loads(tokyo("show", SNOOZED.incident.id, "--json"))
    assert [(entry["note"], entry["until"]) for entry in shown["timeline"]] == [
        ("Opened.", None),
        ("Snoozed by {ana} until 2100-01-01 05:20 UTC (a test): {until}", "2100-01-01T05:20:00Z"),
    ]
    held_back = "Snoozed by {ana} until 2100-01-01 05:20 UTC."
    assert [(one["detail"], one["until"]) for one in shown["deliveries"]] == [(held_back, "2100-01-01T05:20:00Z")]
    assert json.loads(tokyo("route", SNOOZED.incident.id, "--json"))["held"] == held_back


def test_a_schedules_next_run(tokyo, home):
    cron = obj("CronJob", "nightly", spec={"schedule": "0 3 * * *"}, status={"lastScheduleTime": stamp(START - 18_000)})
    (path := home / "cron.json").write_text(json.dumps(cron))
    assert "The next is due at 2027-01-16 12:00 JST." in " ".join(tokyo("status", "nightly", "--from", path).split())
    assert "The next is due at 2027-01-16T03:00:00Z." in tokyo("status", "nightly", "--from", path, "--json")


@pytest.mark.parametrize("reason", ["gone", "mute", "unlisted", "kafka"])
def test_a_silent_clusters_time_is_its_onset_and_not_in_its_words(reason):
    change = silent("prod", reason, T0, T0 + 300, None)
    assert (change.incident.onset, zones_in(change.incident.summary + change.note)) == (T0, set())


def test_the_page_and_the_log_of_its_server(config, held):
    with Serve("--config", config) as server:
        for change in (SNOOZED, SILENCED):
            with urlopen(f"{server.url}incidents/{change.incident.id}") as answer:
                page = answer.read().decode()
            for section in ("timeline", "deliveries"):
                assert (
                    "until <time>2100-01-01 14:20 JST</time>" in re.search(rf'(?s)id="{section}".*?</section>', page)[0]
                )
            assert zones_in(page) == {"JST"}
        assert zones_in(server.output) == {"JST"}
