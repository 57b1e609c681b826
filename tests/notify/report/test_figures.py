import pytest
from msgspec.structs import asdict, astuple

from firstfault.errors import UsageError
from notify.delivery.service import DeliveryService
from notify.report.forms import sentences
from notify.report.model import Durations
from storage.commit import EventCount
from tests.support.incidents import opened
from tests.support.weeks import Weeks, at
from tests.support.wiring import wire

HOUR = 3600
NODE = {"kind": "Node", "namespace": "", "cause": "gpu-unhealthy", "fixer": "platform", "severity": "critical"}


@pytest.fixture
def weeks(store):
    return Weeks(store)


@pytest.fixture
def history(weeks):
    """Returns the incidents by a name of their own."""
    add, training = weeks.add, {"family": "training"}
    image = {"namespace": "speech", "cause": "image-not-found", "images": ("asr:v9",), **training}
    made = {
        "earlier": add("train", -100, -98, gpu_hours=2, **training),
        "spanning": add("long", -10, 30, "deleted", cause="app-error", gpu_hours=8, **training),
        "first": add("train", 1, gpu_hours=0, **training),
        "second": add("train-x7k2p", 26, nodes=("n1",), **training),
        "third": add("train-b4c9z", 50, 55, "succeeded", gpu_hours=20, nodes=("n1",), **training),
        "node": add("n1", 71, nodes=("n1",), **NODE),
        "victim": add("llm", 70, namespace="nlp", cause="app-error", gpus=4, **training),
        "asr-a": add("asr-a", 100, 101, "deleted", **image),
        "asr-b": add("asr-b", 102, **image),
        "server": add(
            "ranker", 158, namespace="search", cause="killed", severity="critical", family="serving", gpus=0.5
        ),
        "failed": add("etl", 164, 190, "expired", cause="failed", failed_at=at(166), gpu_hours=6),
        "blind": add("prod", 161, 163, **NODE | {"kind": "Cluster", "pattern": "blind", "cause": "api-unreachable"}),
    }
    for name, acknowledged, resolved, held in (("first", 1.25, 2, 4), ("second", 26.5, 29, 12), ("node", 72, 73, 14)):
        weeks.act(made[name], "acknowledged", acknowledged)
        weeks.resolve(made[name], resolved, gpu_hours=held)
    weeks.resolve(weeks.change(made["victim"], "absorbed", 71.5, parent=made["node"].id, gpu_hours=6, gpus=0), 73)
    weeks.act(made["asr-b"], "resolved", 104)
    weeks.resolve(made["asr-b"], 110, "deleted")
    weeks.cover(gaps=[(at(160), at(162))])
    counts = [(-0.1, "vision", 7, 1), (0, "vision", 100, 10), (0.1, "vision", 1, 1), (167.9, "nlp", 50, 5)]
    weeks.cover(events=[EventCount(at(when), *rest) for when, *rest in [*counts, (168, "nlp", 9, 9)]])
    for name, when, *how in (
        ("earlier", -100),
        ("first", 1),
        ("node", 71),
        ("node", 71, "sent", "firing"),
        ("node", 73, "replied"),
        ("server", 158),
        ("server", 167, "sent", "acknowledged"),
        ("server", 167, "withheld"),
        ("victim", 71.5, "edited"),
    ):
        weeks.sent(made[name], when, *how)
    return made


def test_every_total(weeks, history):
    report = weeks.report()
    assert asdict(report.totals) == {
        "incidents": 9,
        "critical": 3,
        "platform": 2,
        "owner": 7,
        "absorbed": 1,
        "absorbed_later": 0,
        # Three runs; 30 of 40 hours; the node and its victim; a server; a failed job.
        "gpu_hours": (held := (4 + 12 + 20) + 8 * 30 / 40 + (14 + 6) + (168 - 158) / 2 + 6),
        "held_gpu_hours": held,
        "failed_gpu_hours": 0,
        "idle_gpu_hours": 0,
        "acknowledge": Durations(3, 0.5 * HOUR, 1 * HOUR),  # Of 0.25, 0.5 and 1.
        "resolve": Durations(6, 2 * HOUR, 5 * HOUR),  # Of 1, 2, 2, 2, 3 and 5.
        "closed_unfixed": 2,
        "night_pages": 1,
        "still_open": 2,
        "events": 100 + 1 + 50,
        "warning_events": 10 + 1 + 5,
        "messages": 6,
        "watched_seconds": (168 - 3) * HOUR,
        "blind_seconds": (163 - 160) * HOUR,
    }
    before = report.previous
    assert (before.incidents, before.gpu_hours, before.still_open) == (2, 2 + 8 * 10 / 40, 1)
    assert (before.events, before.messages, before.resolve) == (7, 1, Durations(1, 2 * HOUR, 2 * HOUR))


def test_every_breakdown(weeks, history):
    report, id = weeks.report(), {name: each.id for name, each in history.items()}
    days = [(each.platform, each.owner, each.previous) for each in report.days]
    assert days == [(0, 1, 0), (0, 1, 0), (1, 1, 1), (0, 0, 0), (0, 2, 0), (0, 0, 0), (1, 2, 1)]
    assert list(map(astuple, report.causes)) == [
        ("oom-killed", 3, 1, 36),
        ("image-not-found", 2, 0, 0),
        ("gpu-unhealthy", 1, 0, 20),
        ("failed", 1, 0, 6),
        ("killed", 1, 0, 5),
        ("api-unreachable", 1, 0, 0),
        ("app-error", 0, 1, 6),
    ]
    namespaces = [("vision", 4, 2, 36 + 6 + 6), ("", 2, 0, 14), ("speech", 2, 0, 0), ("search", 1, 0, 5)]
    assert list(map(astuple, report.namespaces)) == [*namespaces, ("nlp", 0, 0, 6)]
    assert list(map(astuple, report.families)) == [("training", 5, 2, 48), ("", 3, 0, 20), ("serving", 1, 0, 5)]
    assert list(map(astuple, report.offenders)) == [("prod", "TFJob vision/train-*", 2, "oom-killed", 32, id["third"])]
    assert list(map(astuple, report.nodes)) == [("prod", "n1", 3, 1, "oom-killed", id["node"])]
    assert [each.incident for each in report.open] == [id["server"], id["failed"]]
    assert list(map(astuple, report.blind)) == [("prod", at(160), at(163), "not watched, api-unreachable")]
    assert [(each.action, each.incidents, each.gpu_hours, each.incident) for each in report.fixes] == [
        ("Raise the memory limit of TFJob vision/train-*", 2, 32, id["third"]),
        ("Repair or replace the node n1", 1, 20, id["node"]),
        ("Push or correct the image asr:v9", 2, 0, id["asr-b"]),
    ]


@pytest.mark.parametrize("scope", [{"namespace": "nlp"}, {"within": ("n?p", "other-*")}])
def test_a_namespace_keeps_the_hours_that_a_node_cost_it(weeks, history, scope):
    report = weeks.report(**scope)
    assert (report.totals.incidents, report.totals.absorbed, report.totals.gpu_hours) == (0, 1, 6)
    assert (report.totals.events, report.totals.messages, report.totals.blind_seconds) == (50, 0, 3 * HOUR)
    assert "vision" not in repr(report)


def test_bounds_and_clusters_are_kept_apart(weeks, history, store):
    Weeks(store, "lab", since=24).add("train", 30, 31, gpu_hours=1)
    assert [weeks.report(cluster=name).totals.incidents for name in (None, "prod", "lab")] == [10, 9, 1]
    assert weeks.report(within=()).totals.incidents == 0
    for wrong in ({"cluster": "none"}, {"namespace": "vision", "within": ("nlp",)}):
        with pytest.raises(UsageError):
            weeks.report(**wrong)


def test_a_cause_across_a_namespace_is_one_fix_and_nothing_is_claimed_twice(weeks):
    for n in range(5):
        weeks.add(f"job{n}", n, n + 1, cause="quota-exceeded")
    (fix,) = weeks.report().fixes
    assert (fix.action, fix.incidents) == ("Find room in the quota for 5 workloads in vision", 5)


def test_a_week_in_progress_is_compared_with_the_same_part_of_the_last(weeks, history):
    report = weeks.report(week="this")
    assert (report.totals.incidents, report.totals.gpu_hours) == (0, (200 - 168) / 2)
    assert report.previous.incidents == 2  # By Tuesday at 08:00.
    assert [day.previous for day in report.days] == [1, 1]


def test_an_open_incident_costs_nothing_once_no_watcher_runs(store):
    weeks = Weeks(store, until=20)
    weeks.add("train", 10, gpus=2)
    totals = weeks.report().totals
    assert (totals.gpu_hours, totals.blind_seconds) == (2 * 10, (168 - 20) * HOUR)
    assert sentences.answers(weeks.report())["Is it getting better?"].startswith("Too little was watched")
    assert not weeks.report(week="this").has_data


def test_a_manual_resolve_is_no_fix_if_it_is_taken_back_or_outlasted(weeks):
    taken_back, outlasted, holding = (weeks.add(name, start) for name, start in (("a", 1), ("b", 1), ("c", 189)))
    for one in (taken_back, outlasted):
        weeks.act(one, "resolved", 2)
    weeks.act(taken_back, "reopened", 3)
    weeks.resolve(taken_back, 4, "stopped")
    weeks.act(holding, "resolved", 190)
    totals = weeks.report().totals
    assert (totals.resolve.count, totals.closed_unfixed, totals.still_open) == (0, 1, 1)
    assert weeks.report(week="this").totals.resolve == Durations(1, HOUR, HOUR)


def test_night_is_in_the_reports_zone_and_counts_from_turning_critical(weeks):
    weeks.sent(weeks.add("evening", 21.5, 30, severity="critical"), 21.5)
    weeks.sent(weeks.add("later", 25, 40, severity="critical", critical_since=at(36)), 25)
    weeks.add("silenced", 49, 50, severity="critical")
    berlin = {"timezone": "Europe/Berlin"}
    settings = ({}, berlin, {"report": berlin}, {"report": {"night": "21:00-23:00"}})
    assert [weeks.report(settings=each).totals.night_pages for each in settings] == [0, 1, 1, 1]


def test_a_real_digest_is_one_message(store, slack):
    weeks = Weeks(store)
    sinks, policy = wire(bot_token=slack.token, channel=slack.channel, api_url=slack.api_url)
    store.commit("prod", [opened(name, "inventory") for name in "abc"], watched_until=at(200))
    assert DeliveryService(store, "prod", policy, sinks).drain(30) == 0
    (message,) = slack.messages
    when = (float(message.ts) - at(0)) / HOUR + 1
    counts = [weeks.report(when, since="1d", namespace=each).totals.messages for each in (None, "vision", "nlp")]
    assert counts == [1, 1, 0]


def test_an_empty_week_differs_from_one_that_was_not_watched(store):
    weeks = Weeks(store, since=0)
    quiet, unwatched = weeks.report(), weeks.report(week="2026-W50")
    assert (quiet.has_data, quiet.previous, quiet.fixes, sentences.caveat(quiet)) == (True, None, [], "")
    assert list(sentences.answers(quiet).values()) == [
        "No new fault was seen.",
        "There is no data for the week before to compare with.",
        "No GPU time was lost. Nothing paged at night.",
    ]
    assert sentences.answers(unwatched)["What broke?"].startswith("No data")


def test_hours_split_at_local_midnight_after_the_clocks_go_back(store):
    monday = -49 * 24 - 1  # 26 October 00:00 in Berlin, which ends a week of 169 hours.
    weeks = Weeks(store, since=monday - 400)
    weeks.add("train", monday - 169 - 1, monday + 3, gpu_hours=173)
    berlin = {"timezone": "Europe/Berlin"}
    assert [weeks.report(week=f"2026-W{n}", settings=berlin).totals.gpu_hours for n in (42, 43, 44)] == [1, 169, 3]
