"""Hung runs and their healthy look-alikes: a kubelet's answers, the real polling, and a correlator."""

import pytest

from ingest.signals import KATIB_COLLECTOR
from tests.support.examples import as_printed, assert_printed, example
from tests.support.kubelet import Log
from tests.support.objects import (
    GPU,
    HOUR,
    NO_RESTART,
    START,
    condition,
    dead,
    finished,
    node,
    obj,
    pod,
    running,
    stamp,
    unplaced,
    with_conditions,
)
from tests.support.polling import POLL, Polling, rank, training
from tests.support.simulation import commands_of

BEGAN = START - HOUR
STOP = START + 300
MASTER = "train-master-0"
HUNG = {"train": "no-progress"}


def steps(until=STOP, **options):
    return Log(**options).steps(BEGAN, until, 5)


def job(log, workers=1, **others):
    return Polling(*training(workers=workers, since=BEGAN), logs={MASTER: log} | others)


async def hung():
    return await job(steps()).run(600)


async def test_a_job_that_printed_every_5_s_is_an_incident_within_5_minutes():
    incident = (await job(steps(), workers=7).run(900)).only
    assert (incident.pattern, incident.cause, incident.severity, incident.fixer) == (
        ("stalled", "no-progress", "warning", "owner")
    )
    assert (incident.onset, incident.gpus) == (STOP, 64)
    assert 240 <= incident.opened_at - STOP <= 300
    assert incident.summary == '64 GPUs are held. It printed every 5 s until 08:05:00 UTC: "step 780 loss 1.94".'
    assert incident.without_logs().summary == "64 GPUs are held. It printed every 5 s until 08:05:00 UTC."
    assert commands_of(incident)[0] == "kubectl logs train-master-0 -c main --timestamps --tail=50 -n ml"
    assert_printed(example("has stopped making progress"), as_printed(incident))


@pytest.mark.parametrize("text", ["step {} reward 0.3 collected 512 episodes\n", "[{}]\ttrain-auc:0.9\teval-auc:0.8\n"])
async def test_a_steps_line_may_use_the_words_of_other_phases(text):
    assert (await job(Log().steps(BEGAN, STOP, 5, text)).run(600)).open == HUNG


@pytest.mark.parametrize("skew", [-1800, -200, 200, 1800])
async def test_a_nodes_clock_neither_makes_nor_hides_a_hang(skew):
    sim = await job(steps(skew=skew)).run(1200)
    assert 195 <= sim.only.opened_at - STOP <= 300


@pytest.mark.parametrize("printing", ["train-worker-2", "train-worker-6"])
async def test_any_rank_may_be_the_one_that_prints(printing):
    sim = await job(Log(), workers=7, **{printing: steps()}).run(600)
    assert (sim.open, sim.only.pods) == (HUNG, (printing,))


def paused(before, length, announced=""):
    """Steps for an hour, with one pause of `before` early on, and one of `length` at STOP."""
    log = Log().steps(BEGAN, BEGAN + 100, 5).steps(BEGAN + 100 + before, STOP, 5).write(STOP, announced)
    return log.steps(STOP + length, STOP + 2 * HOUR, 5)


def bar(log, first, last, every=10):
    return log.steps(first, last, every, "\r 7%|##   | {}/99999 [00:01<09:09, 24.9it/s]" + " " * 50)


HEALTHY = {
    "it keeps printing": lambda: steps(START + 2 * HOUR),
    "it never printed": Log,
    "it printed once": lambda: Log().write(BEGAN, "Starting\n"),
    "once an epoch": lambda: Log().steps(START - 12 * HOUR, START + 2 * HOUR, 1800, "epoch {} loss 0.3\n"),
    "only a progress bar": lambda: bar(Log(), BEGAN, START + 2 * HOUR),
    "a download, then a bar": lambda: bar(
        Log().steps(BEGAN, START, 2, "Downloading shard {}\n"), START, START + 2 * HOUR, every=60
    ),
    "a buffer that fills": lambda: Log().steps(BEGAN, START + 2 * HOUR, 400, "step {0} loss 1.9\n" * 80),
    "a pause as before": lambda: paused(600, 1200),
    "a first evaluation": lambda: paused(5, 2400, "***** Running Evaluation *****\n  Batch size = 8\n"),
    "a first checkpoint": lambda: paused(5, 2400, "Saving the model to /data\n"),
    "the end of an epoch": lambda: Log().steps(START - 2500, START, 5, "epoch 1 step {}/500 loss 1.9\n"),
    "step 500": lambda: Log().steps(START - 2500, START, 5).steps(START + 900, START + HOUR, 5),
    "step 500 in a table": lambda: (
        Log().steps(START - 2500, START, 5, "| n_updates | {} |\n-----\n").steps(START + 900, START + HOUR, 5)
    ),
    "step 500 under a bar": lambda: (
        Log().steps(START - 2500, START, 5, "\r {}/9000 \r   \rloss 1.9\n").steps(START + 900, START + HOUR, 5)
    ),
    "step 500 with no name": lambda: (
        Log().steps(START - 2500, START, 5, "{},0.61,1000\n").steps(START + 900, START + HOUR, 5, "{},0.61,1000\n")
    ),
    "a first evaluation with no line, of a job that prints twice a minute": lambda: (
        Log().steps(BEGAN, STOP, 30).steps(STOP + 1000, START + 2 * HOUR, 30)
    ),
    "a server with no requests": lambda: Log().steps(BEGAN, START, 5, '10.0.0.{} "POST /v1/completions" 200\n'),
    "a rotated log": lambda: steps(START + 100).rotate(START + 100).steps(START + 300, START + 2 * HOUR, 5),
    "a pause that scrolled away": lambda: (
        Log().steps(START - 1500, START - 1400, 1).steps(START - 900, START, 0.1).steps(START + 600, START + HOUR, 1)
    ),
    "a pause that was rotated away": lambda: (
        Log().steps(START - 100, START, 0.1, "step {} loss 1.9" + " " * 200 + "\n").steps(START + 900, START + HOUR, 1)
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
async def test_a_healthy_look_alike_stays_quiet(name):
    assert (await job(HEALTHY[name]()).run(0.9 * HOUR)).incidents == []


async def test_the_chunks_of_one_long_line_are_output_though_only_the_first_has_a_time():
    sim = await job(bar(steps(), STOP, STOP + 3 * HOUR, every=1)).run(2 * HOUR)
    assert sim.incidents == []


@pytest.mark.parametrize(
    ("log", "after"),
    [
        (lambda: paused(600, 2 * HOUR), 1800),
        (lambda: paused(5, 2 * HOUR, "Saving the model to /data\n"), HOUR),
        (lambda: paused(5, 2 * HOUR, "gpu-17:41:97 [3] NCCL WARN NET/IB: Got completion with error 12\n"), 240),
        (lambda: Log().write(BEGAN, "Compiling\n").steps(STOP - 600, STOP, 5), 240),
        (lambda: Log().steps(STOP - 2500, STOP, 5), 1240),
        (lambda: Log().steps(BEGAN, STOP, 5, "step {}/90000 of 500 samples, loss 1.9\n"), 240),
        (lambda: Log().steps(BEGAN, STOP, 15), 600),
        (lambda: Log().steps(BEGAN, STOP, 60), 1200),
        (lambda: Log().steps(STOP - 900, STOP, 60), 420),
        (lambda: Log().steps(STOP - 13 * HOUR, STOP, 60), 240),
        (lambda: steps().rotate(STOP), 240),
    ],
    ids=[
        "after long pauses",
        "in a checkpoint",
        "after an error",
        "after a slow start",
        "at step 500",
        "with round numbers that never change",
        "40 lines of a young run",
        "a young run that prints rarely",
        "half the age of a very young run",
        "an old run that prints rarely",
        "as its log is rotated",
    ],
)
async def test_a_hang_is_told_once_it_is_far_longer_than_what_could_be_expected(log, after):
    sim = await job(log()).run(after + 900)
    assert after <= sim.only.opened_at - STOP <= after * 1.1 + 2 * POLL


async def test_one_rank_that_prints_or_saves_keeps_the_job_quiet():
    for other in (Log().steps(STOP, STOP + HOUR, 100, "scored batch {}\n"), Log().write(STOP + 1, "Saving\n")):
        assert (await job(steps(), workers=7, **{"train-worker-3": other}).run(1800)).incidents == []


def with_containers(raw, *containers):
    status = raw["status"]["containerStatuses"][0]
    statuses = [status | {"name": each["name"]} for each in containers]
    return raw | {
        "spec": raw["spec"] | {"containers": list(containers)},
        "status": raw["status"] | {"containerStatuses": statuses},
    }


TRAINER = {"name": "fit", "resources": {"limits": {GPU: "1"}}}


@pytest.mark.parametrize(("stopped", "told"), [("fit", HUNG), ("shipper", {})])
async def test_a_sidecar_neither_hides_nor_makes_a_hang(stopped, told):
    logs = {("train", name): steps(STOP if name == stopped else STOP + HOUR) for name in ("fit", "shipper")}
    sim = Polling(with_containers(rank("train", since=BEGAN), {"name": "shipper"}, TRAINER), logs=logs)
    assert (await sim.run(900)).open == told


async def test_a_trial_that_hangs_among_healthy_ones_is_found_in_its_collectors_log():
    objects, logs = [sweep := obj("Experiment", "train", at=BEGAN)], {}
    for name, until in (("a", STOP + HOUR), ("b", STOP)):
        trial = obj("Trial", name, owner=sweep, at=BEGAN, status={"conditions": [condition("Running", BEGAN)]})
        inner = obj("Job", name, owner=trial, at=BEGAN)
        objects += trial, inner, with_containers(rank(name, inner, since=BEGAN), TRAINER, {"name": KATIB_COLLECTOR})
        logs[name, KATIB_COLLECTOR] = steps(until)
    sim = await Polling(*objects, logs=logs).run(900)
    assert (sim.open, sim.only.gpus) == (HUNG, 1)
    assert "Trial b printed every 5 s" in sim.only.summary
    assert sim.delete(*objects[4:]).wait(300).open == {}


async def test_a_launcher_with_no_gpu_speaks_for_its_workers():
    mpi = obj("PyTorchJob", "train", at=BEGAN, status={"conditions": [condition("Running", BEGAN)]}) | {
        "kind": "MPIJob"
    }
    launcher = obj("Job", "train-launcher", owner=mpi, at=BEGAN)
    pods = rank("train-launcher-x7k2p", launcher, since=BEGAN, gpus=0), rank("train-worker-0", mpi, since=BEGAN)
    sim = await Polling(mpi, launcher, *pods, logs={"train-launcher-x7k2p": steps()}).run(900)
    assert (sim.open, sim.only.gpus) == (HUNG, 8)


async def test_servers_notebooks_small_jobs_and_ended_jobs_are_never_read():
    owners = [obj(kind, kind.lower()) for kind in ("RayCluster", "Notebook", "StatefulSet")]
    small, (done, *left) = obj("Job", "small"), training("done")
    pods = [rank(f"{owner['kind']}-{number}", owner) for owner in owners for number in range(2)]
    pods += rank("small", small, gpus=0), rank("shell", spec={}), *left
    sim = await Polling(*owners, small, with_conditions(done, condition("Succeeded")), *pods).run(300)
    assert sim.requests == []


async def test_a_healthy_job_costs_one_small_request_a_poll_however_many_pods_it_has():
    sim = await job(steps(STOP + HOUR), workers=99).run(20 * POLL)
    assert [each.pod.name for each in sim.requests] == [MASTER] * 20
    assert max(each.lines for each in sim.requests[2:]) < 30


async def test_a_job_that_never_prints_is_read_ever_less():
    sim = await job(Log(), workers=99).run(HOUR)
    assert len({each.pod for each in sim.requests}) == 64
    assert len(sim.requests) <= 80 + 7 * 63


async def test_a_rank_that_cannot_be_read_leaves_it_unknown():
    sim = job(steps())
    sim.unreadable.add("train-worker-0")
    assert (await sim.run(1800)).incidents == []


async def test_a_hang_resolves_when_the_job_prints_again_and_not_when_its_log_is_out_of_reach():
    sim = await hung()
    sim.unreadable.add(MASTER)
    assert (await sim.run(HOUR)).open == HUNG
    sim.unreadable.clear()
    sim.kubelet[MASTER].steps(sim.now, sim.now + HOUR, 5)
    assert ((await sim.run(300)).news, sim.only.resolution) == (["opened", "resolved"], "recovered")


@pytest.mark.parametrize("line", ["Caught a signal\n", "NCCL WARN Connection {} timed out\n"])
async def test_a_stray_line_or_an_error_is_no_recovery(line):
    sim = await hung()
    sim.kubelet[MASTER].steps(sim.now, sim.now + 600 * ("{}" in line), 60, line)
    assert ((await sim.run(2 * HOUR)).open, sim.news) == (HUNG, ["opened"])


@pytest.mark.parametrize("is_rotated", [False, True])
async def test_a_restart_during_a_hang_says_nothing_new(is_rotated):
    sim = await hung()
    if is_rotated:
        sim.kubelet[MASTER].rotate(sim.now)
    await sim.restart(after=30).wait(300).run(1800)
    assert (sim.open, sim.news) == (HUNG, ["opened"])


async def test_a_hang_that_began_before_the_start_is_found_at_the_second_look():
    sim = await job(steps(START - 600)).poll()
    assert sim.wait(8).incidents == []
    assert (await sim.poll()).wait(5).only.onset == START - 600


async def test_a_hang_ends_with_its_job():
    objects = training(since=BEGAN)
    assert (await hung()).delete(*objects).only.resolution == "deleted"
    suspended = objects[0] | {"spec": {"runPolicy": {"suspend": True}}}
    assert (await hung()).put(suspended).only.resolution == "stopped"


async def test_a_hang_that_ends_in_a_time_out_stays_one_incident():
    sim, (run, *_) = await hung(), training(since=BEGAN)
    sim.put(pod(MASTER, finished(1, sim.now), owner=run), with_conditions(run, condition("Failed", sim.now)))
    assert (sim.wait(60).only.pattern, sim.news) == ("failed", ["opened", "refined"])


async def test_a_lost_or_waiting_rank_explains_the_silence():
    run, master, _ = training(since=BEGAN)
    worker = rank("train-worker-0", run, since=BEGAN, on="node-b")
    sim = Polling(node("node-a"), node("node-b"), run, master, worker, logs={MASTER: steps(START)})
    assert (await sim.put(dead("node-b")).run(900)).open == {"node-b": "node-not-ready"}
    waiting = unplaced("train-worker-0", "0/2 nodes are available: 2 Insufficient nvidia.com/gpu.", owner=run)
    sim = await Polling(run, master, waiting, logs={MASTER: steps(START)}).run(900)
    assert "no-progress" not in [change.incident.cause for change in sim.changes]


async def test_a_container_that_restarts_starts_with_no_rhythm():
    sim, (run, *_) = await job(steps()).run(300), training(since=BEGAN)
    sim.kubelet[MASTER] = Log().write(sim.now, "Resuming from step 780\n")
    sim.put(pod(MASTER, running(sim.now, restarts=1), owner=run, requests={GPU: "8"}, spec=NO_RESTART))
    assert (await sim.run(1800)).incidents == []


async def test_the_last_line_is_redacted_with_what_came_before_it():
    sim = await job(steps().write(STOP, "-----BEGIN PRIVATE KEY-----\nhunter2hunter2\n")).run(HOUR + 900)
    assert "[redacted]" in sim.only.summary
    assert "hunter2" not in repr(sim.changes)


async def report(sim, run, seconds):
    for _ in range(round(seconds / POLL)):
        status = {"progressPercentage": 42, "lastUpdatedTime": stamp(sim.now)}
        await sim.put(run | {"status": run["status"] | {"trainerStatus": status}}).run(POLL)
    return sim


def train_job():
    run = obj("TrainJob", "train", at=BEGAN, status={"conditions": [condition("Created", BEGAN)]})
    inner = obj("Job", "train-node-0", owner=(jobs := obj("JobSet", "train", owner=run, at=BEGAN)), at=BEGAN)
    return run, jobs, inner, rank("node-0", inner, since=BEGAN, gpus=0)


@pytest.mark.parametrize("may_read", [True, False])
async def test_trainers_reports_show_a_hang_where_no_log_does(may_read):
    sim = Polling(*train_job())
    sim.may_read = may_read
    await (await report(sim, train_job()[0], 900)).run(510)
    assert sim.only.summary == "It reported its progress every 45 s until 08:14:15 UTC, at 42%."


async def test_trainers_reports_keep_a_job_quiet_whose_log_has_stopped():
    sim = await report(Polling(*train_job(), logs={"node-0": steps()}), train_job()[0], 1800)
    assert sim.incidents == []
