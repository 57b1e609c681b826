"""Nodes that kill jobs or keep failing, and the look-alikes that blame nobody."""

import pytest

from benchmarks import bad_nodes
from tests.support.examples import as_printed, assert_printed, example
from tests.support.objects import (
    HOUR,
    START,
    backing_off,
    condition,
    dead,
    failed,
    finished,
    node,
    obj,
    pod,
    running,
    with_conditions,
)
from tests.support.simulation import Simulation, commands_of, text_of

DAY = 24 * HOUR
LAUNCH = "RuntimeError: CUDA error: unspecified launch failure"
PEER = "RuntimeError: Watchdog caught collective operation timeout"
TEAMS = ["nlp", "vision", "speech", "ads", "bio", "rl"]
NODES = [f"gpu-{number}" for number in range(6)]
GPUS = {"nvidia.com/gpu": "8"}


def cluster():
    return Simulation(*(node(name, gpus=8) for name in NODES))


def run_jobs(sim, team, *jobs, image=None, hours=12, keep=False, labels=None):
    """Runs jobs side by side. Each is a list of ranks: a node, an error or None, and by how much it ends late."""
    began, made = sim.now, []

    def pods(job, ranks, state):
        return [
            pod(
                f"{job['metadata']['name']}-{index}",
                state(error, late),
                owner=job,
                on=where,
                at=began,
                image=image or f"repo/{team}:1",
                requests=GPUS,
                labels={"training.kubeflow.org/replica-index": str(index)},
                spec={"restartPolicy": "Never"},
            )
            for index, (where, error, late) in enumerate(ranks)
        ]

    def ended(error, late):
        return finished(int(error is not None), end + late, ran=end + late - began, message=error or "")

    for number, ranks in enumerate(jobs):
        job = obj("PyTorchJob", f"job{began - START:.0f}x{number}", namespace=team, at=began, labels=labels)
        made.append((job, ranks))
        sim.put(job, *pods(job, ranks, lambda *_: running(began)))
    end, left = began + hours * HOUR, []
    sim.wait(hours * HOUR + 30)
    for job, ranks in made:
        is_good = all(error is None for _, error, _ in ranks)
        over = with_conditions(job, condition("Succeeded", sim.now)) if is_good else failed(job, sim.now)
        for each in [*reversed(pods(job, ranks, ended)), over]:
            left.append(each)
            sim.put(each)
    sim.wait(120)
    return sim if keep else sim.delete(*left)


def one_round(sim, team, error=LAUNCH, bad=("gpu-4",), **options):
    return run_jobs(sim, team, *([(name, error if name in bad else None, 0)] for name in NODES), **options)


def killer():
    sim = cluster()
    for team in TEAMS:
        one_round(sim, team)
    return sim


def on_nodes(sim):
    return [(each.subject.name, each.cause, each.state) for each in sim.incidents if each.subject.kind == "Node"]


BLAMED = [("gpu-4", "node-unreliable", "open")]


def test_a_node_that_kills_jobs_is_told_with_the_count_the_jobs_and_the_cordon():
    incident = killer().of("gpu-4")
    assert (incident.cause, incident.severity, incident.fixer) == ("node-unreliable", "warning", "platform")
    assert_printed(example("6 jobs of 6 teams died on it in 576 GPU-hours"), as_printed(incident))
    assert incident.evidence[0].startswith("PyTorchJob rl/job")
    assert commands_of(incident)[-1] == "kubectl cordon gpu-4"


def test_a_later_failure_there_mentions_the_record_and_one_elsewhere_does_not():
    sim = one_round(killer(), "nlp", "KeyError: 'x'", bad=("gpu-4", "gpu-1"))
    mentions = {each.nodes: "gpu-4 has killed 6 jobs of 6 teams" in each.summary for each in sim.incidents[-2:]}
    assert mentions == {("gpu-4",): True, ("gpu-1",): False}


@pytest.mark.parametrize(
    ("teams", "options", "expected"),
    [
        (["nlp"] * 8, {}, []),
        (["nlp"] * 8 + ["ads"], {}, []),
        (TEAMS[:2], {}, []),
        (TEAMS, {"error": "KeyError: 'labels'"}, []),
        (TEAMS, {"error": "RuntimeError: CUDA error: device-side assert triggered"}, []),
        (TEAMS, {"bad": NODES}, []),
        (TEAMS, {"error": ""}, BLAMED),
        (TEAMS, {"error": PEER}, BLAMED),
        (TEAMS, {"error": "XlaRuntimeError: INTERNAL: Failed to launch CUDA kernel"}, BLAMED),
        (TEAMS, {"image": "repo/shared:1"}, BLAMED),
    ],
    ids=[
        "one-team",
        "mostly-one-team",
        "too-few",
        "own-errors",
        "own-assert",
        "everywhere",
        "no-log",
        "time-out-alone",
        "launch",
        "good-image",
    ],
)
def test_what_counts_against_a_node(teams, options, expected):
    sim = cluster()
    for team in teams:
        one_round(sim, team, **options)
    assert on_nodes(sim) == expected


@pytest.mark.parametrize(
    ("options", "neighbours", "expected"),
    [
        (lambda team: {"image": f"repo/{team}:1"}, "ml", BLAMED),
        (lambda team: {"labels": {"example.com/team": team}}, "ml", BLAMED),
        (lambda team: {"image": f"repo:5000/app:{team}"}, "ml", []),
        (lambda team: {"image": f"repo/{team}:1"}, "other", []),
    ],
    ids=["images", "labels", "versions-of-one-image", "one-team-among-others"],
)
def test_teams_that_share_the_namespace_are_told_apart(options, neighbours, expected):
    sim = cluster()
    for team in TEAMS:
        run_jobs(sim, neighbours, *([(name, None, 0)] for name in NODES if name != "gpu-4"), **options(team))
        run_jobs(sim, "ml", [("gpu-4", LAUNCH, 0)], **options(team))
    assert on_nodes(sim) == expected


def test_one_remembered_run_elsewhere_shows_that_the_namespace_is_shared():
    sim = run_jobs(cluster(), "ml", [("gpu-0", None, 0)], hours=500)
    for team in TEAMS:
        run_jobs(sim, "ml", [("gpu-4", LAUNCH, 0)], image=f"repo/{team}:1", hours=7)
        job = obj("Job", f"long-{team}")
        sim.put(job, pod(f"long-{team}-x", running(sim.now), owner=job, on="gpu-1", requests=GPUS))
    assert on_nodes(sim) == BLAMED


def test_an_image_that_has_run_nowhere_else_may_be_the_fault():
    sim = cluster()
    for team in TEAMS:
        run_jobs(sim, team, [("gpu-4", LAUNCH, 0)], image="repo/broken:1", hours=1)
        one_round(sim, team, bad=())
    assert on_nodes(sim) == []


def test_a_node_that_does_most_of_the_work_may_have_most_of_the_deaths():
    sim = one_round(cluster(), "nlp", bad=(), hours=1)
    for team in TEAMS:
        run_jobs(sim, team, [("gpu-4", LAUNCH, 0)])
    assert on_nodes(sim) == []


def test_jobs_that_are_still_running_elsewhere_count_as_work():
    sim = cluster()
    for name in set(NODES) - {"gpu-4"}:
        job = obj("Job", f"long-{name}")
        sim.put(job, pod(f"long-{name}-x", owner=job, on=name, requests=GPUS))
    for team in TEAMS:
        run_jobs(sim, team, [("gpu-4", LAUNCH, 0)])
    assert on_nodes(sim) == BLAMED


@pytest.mark.parametrize(
    ("first", "others", "late", "expected"),
    [(LAUNCH, PEER, -20, BLAMED), ("", "", 20, BLAMED), (LAUNCH, LAUNCH, 5, []), ("KeyError: 'x'", "", 20, [])],
    ids=["peers-exit-sooner", "no-logs", "all-alike", "own-error-first"],
)
def test_only_the_first_failure_of_a_job_on_many_nodes_counts(first, others, late, expected):
    sim = cluster()
    for team in TEAMS:
        run_jobs(sim, team, [(name, first, 0) if name == "gpu-4" else (name, others, late) for name in NODES])
    assert on_nodes(sim) == expected


def test_a_container_that_is_restarted_in_place_counts_too():
    sim = cluster()
    for team in TEAMS:
        job, began = obj("Job", "train", namespace=team, at=sim.now), sim.now
        options = {"owner": job, "on": "gpu-4", "requests": GPUS, "image": team, "at": began, "uid": team}
        sim.put(job, pod("train-x", running(began), **options))
        one_round(sim, team, bad=())
        crashed = pod("train-x", backing_off(sim.now, restarts=0, ran=sim.now - began, message=LAUNCH), **options)
        sim.put(crashed).wait(90).delete(job, crashed)
    assert on_nodes(sim) == BLAMED


def test_restarts_lose_nothing_and_count_nothing_twice():
    sim = cluster()
    for team in TEAMS:
        one_round(sim, team, keep=True).restart().wait(120)
    assert on_nodes(sim) == BLAMED
    assert sim.of("gpu-4").summary == killer().of("gpu-4").summary


def test_the_blame_stands_while_the_node_is_idle_and_ends_once_it_has_run_well():
    sim = killer().wait(40 * DAY).restart().wait(HOUR)
    assert on_nodes(one_round(sim, "nlp", bad=(), hours=84)) == BLAMED
    assert one_round(sim, "nlp", bad=(), hours=24).wait(300).of("gpu-4").resolution == "recovered"


def test_going_on_killing_one_teams_jobs_is_not_running_well():
    sim = killer()
    for _ in range(6):
        run_jobs(sim, "nlp", [("gpu-4", LAUNCH, 0)], hours=60)
    assert on_nodes(sim.wait(300)) == BLAMED


def test_an_uncordon_clears_the_node_even_while_nobody_watches():
    sim = killer().put(node("gpu-4", gpus=8, cordoned=True)).wait(DAY)
    assert on_nodes(sim) == BLAMED
    sim.restart(after=HOUR, objects=[node(name, gpus=8) for name in NODES]).wait(300)
    assert on_nodes(one_round(sim, "nlp")) == [("gpu-4", "node-unreliable", "resolved")]


def test_a_deleted_node_leaves_no_record():
    sim = killer().delete(node("gpu-4")).wait(10)
    assert sim.of("gpu-4").resolution == "deleted"
    assert [record.node for record in sim.stored.load().records] == [name for name in NODES if name != "gpu-4"]


def test_the_bad_node_of_a_simulated_month_is_found():
    result = bad_nodes.month(20, 0)
    assert result.found.keys() == result.bad != set()


def flap(sim, times, down, up, *, restart=False, **options):
    for _ in range(times):
        sim.wait(up).put(dead("a", sim.now, **options)).wait(down).put(node("a", **options)).wait(10)
        if restart:
            sim.restart().wait(10)
    return sim


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("down", "up"), [(5, 120), (50, 6 * HOUR), (120, 2000), (3 * HOUR, 20 * HOUR)])
def test_a_node_that_keeps_failing_is_one_incident_that_falls_silent(down, up, restart):
    sim = flap(Simulation(node("a")), 4, down, up, restart=restart)
    told = sim.news
    flap(sim, 4, down, up, restart=restart)
    assert (sim.only.cause, sim.only.state, sim.news) == ("node-unreliable", "open", told)
    assert "It has failed 8 times within" in sim.wait(60).only.summary
    assert "It was not ready 8 times, for" in text_of(sim.only)
    assert "kubectl cordon a" in commands_of(sim.only)


@pytest.mark.parametrize(
    ("times", "down", "up", "options"),
    [
        (2, 50, 120, {}),
        (4, 50, 5 * DAY, {}),
        (4, 600, 20 * DAY, {}),
        (5, 300, HOUR, {"cordoned": True}),
        (5, 300, HOUR, {"labels": {"cloud.google.com/gke-spot": "true"}}),
    ],
    ids=["twice", "rare-blinks", "rare-outages", "planned-reboots", "spot"],
)
def test_few_or_planned_faults_do_not_make_a_node_unreliable(times, down, up, options):
    sim = flap(Simulation(node("a", **options)), times, down, up, **options)
    assert "node-unreliable" not in {change.incident.cause for change in sim.changes}


def test_it_recovers_after_three_of_its_gaps_but_not_while_cordoned():
    sim = flap(Simulation(node("a")), 3, 120, 2 * HOUR)
    assert sim.wait(5.9 * HOUR).only.state == "open"
    assert sim.wait(0.6 * HOUR).only.resolution == "recovered"
    assert flap(sim, 1, 5, HOUR).put(node("a", cordoned=True)).wait(10 * DAY).only.state == "open"
    assert sim.put(node("a")).wait(HOUR).only.state == "resolved"


def test_an_outage_after_days_of_calm_is_news_and_cites_the_record():
    sim = flap(Simulation(node("a")), 4, 600, 3 * DAY).wait(2 * DAY)
    told = len(sim.news)
    sim.put(dead("a", sim.now)).wait(120)
    assert (sim.news[told:], sim.open) == (["refined"], {"a": "node-not-ready"})
    assert "Node a has failed 4 times in the last 5 weeks." in sim.of("a").summary


def booted(boot, down_since=None):
    machine = dead("a", down_since, gpus=8) if down_since else node("a", gpus=8)
    return machine | {"status": machine["status"] | {"nodeInfo": {"bootID": boot}}}


def xid(sim):
    return sim.event(node("a"), "XIDError", "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus")


def test_an_xid_errors_period_lasts_until_the_repair():
    sim = xid(Simulation(booted("1"))).wait(DAY).restart().wait(DAY)
    assert [period.end for period in sim.stored.nodes if period.cause] == [None]
    sim.put(booted("2"))
    assert [period.end for period in sim.stored.nodes if period.cause] == [sim.now]
    assert sim.wait(300).only.resolution == "recovered"


def test_a_gpu_that_fails_again_after_each_reboot_counts_once_each_time():
    sim = Simulation(booted("0"))
    for old, new in ("01", "12", "23"):
        xid(sim.wait(2 * DAY)).wait(HOUR).put(booted(old, sim.now)).wait(200).put(booted(new)).wait(300)
    assert sim.open == {"a": "node-unreliable"}
    assert "It has failed 3 times within 4 days." in sim.of("a").summary
