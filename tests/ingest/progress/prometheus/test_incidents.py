"""From the samples in a real Prometheus, through the poller, to incidents. Time is virtual."""

import asyncio

import pytest

from ingest.progress.prometheus.census import take_census
from ingest.progress.prometheus.poller import MetricsPoller
from ingest.progress.prometheus.settings import PrometheusSettings
from ingest.queue import SignalQueue
from ingest.signals import GpuUse, MetricsStatus, Progress, Ref, ref_of
from tests.ingest.progress.prometheus.scenes import ENDS, SERIES, TIMES
from tests.support.examples import example
from tests.support.objects import DAY, GPU, HOUR, START, obj, pod, running, server, stamp
from tests.support.prometheus import PrometheusServer, backfill
from tests.support.simulation import Simulation, commands_of

POLLS = [*range(0, 420, 60), *range(420, 2400, 180)]
OLD = START - 9 * DAY


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, needs_server):
    backfill(folder := tmp_path_factory.mktemp("prometheus"), SERIES, TIMES)
    with PrometheusServer(folder) as started:
        yield started


def settings_for(prometheus, cluster="prod"):
    return PrometheusSettings(url=prometheus.url, labels={"cluster": cluster} if cluster else {})


async def poll(settings, seconds, **options):
    poller = MetricsPoller(settings, SignalQueue(), **options)
    async with poller.prometheus.connected():
        return {after: await poller.poll(START + after) for after in seconds}, poller.errors


@pytest.fixture(scope="module")
def polls(prometheus):
    found, errors = asyncio.run(poll(settings_for(prometheus), POLLS, idle_after=6 * HOUR))
    assert errors == {}
    return found


def play(polls, objects, *, until=POLLS[-1], also=lambda now: ()):
    simulation = Simulation().feed(MetricsStatus(START, is_up=False)).put(*objects)
    for after in (after for after in POLLS if after <= until):
        simulation.wait(START + after - simulation.now).feed(*polls[after], *also(START + after)).wait(0).wait(10)
    return simulation


def training(polls, name, *, prints=True, started=OLD, longest=7, **options):
    """Plays a job that printed every 6 s until `START`."""
    job = obj("PyTorchJob", name, at=OLD, status={"conditions": [{"type": "Running", "status": "True"}]})
    pods = [pod(f"{name}-{n}", running(started), on=f"gpu-{n}", owner=job, at=OLD, requests={GPU: 2}) for n in (0, 1)]
    run, first = Ref("kubeflow.org", "PyTorchJob", "ml", name), Ref("", "Pod", "ml", f"{name}-0")

    def silence(now):
        return [Progress(now, run, first, f"uid-Pod-{name}-0", "main", START, now, now + 300, now - START, 6, longest)]

    return play(polls, [job, *pods], also=silence if prints else lambda now: (), **options)


def notebook(polls, name, *, resource=GPU, last_activity=None, started=OLD, **options):
    annotations = {"notebooks.kubeflow.org/last-activity": stamp(last_activity)} if last_activity else {}
    top = obj("Notebook", name, at=OLD, annotations=annotations)
    its_pod = pod(f"{name}-0", running(started), owner=top, at=started, requests={resource: 1})
    return play(polls, [top, its_pod], **options)


def serving(polls, name, **options):
    top = server("StatefulSet", name, at=OLD)
    return play(polls, [top, pod(f"{name}-0", running(OLD), owner=top, at=OLD, requests={GPU: 1})], **options)


@pytest.mark.parametrize("name", ["hangs", "new-exporter", "no-profiling", "amd", "amd-prefixed"])
def test_gpus_that_spin_confirm_a_hang_sooner_and_the_idle_one_is_named(polls, name):
    incident = training(polls, name, until=180).only
    assert (incident.cause, incident.gpus, incident.nodes) == ("no-progress", 4, ("gpu-1",))
    assert incident.summary.endswith(example("3 GPUs spin at 100% and a fifth of their usual power").strip())
    assert f"logs {name}-1 -c main" in commands_of(incident)[0]


@pytest.mark.parametrize(
    "name",
    ["no-cadvisor", "exporter-dies", "has-no-series", "busy-cpus", "idle-beside-busy-cpus", "empty", "hung-all-day"],
)
def test_where_metrics_prove_nothing_the_log_alone_decides(polls, name):
    assert training(polls, name, until=180).incidents == []
    assert training(polls, name, until=240).open == {name: "no-progress"}


def test_a_checkpoint_that_no_counter_shows_gets_as_long_as_without_metrics(polls):
    assert training(polls, "hangs", started=START - HOUR, until=180).incidents == []
    assert training(polls, "hangs", longest=110, until=300).incidents == []
    assert training(polls, "all-spin", started=START - HOUR, until=180).open == {"all-spin": "no-progress"}


@pytest.mark.parametrize("name", ["checkpoints", "evaluates", "downloads", "fp32", "fp32-no-profiling"])
def test_a_silent_job_that_does_something_else_is_no_hang(polls, name):
    assert training(polls, name).incidents == []


def test_a_job_that_never_prints_hangs_when_its_gpus_have_spun_for_half_an_hour(polls):
    assert training(polls, "hangs", prints=False, until=1800).incidents == []
    assert "GPU 1 of gpu-1 is idle" in training(polls, "hangs", prints=False).only.summary
    for name in ("checkpoints", "busy-cpus"):
        assert training(polls, name, prints=False).incidents == []


@pytest.mark.parametrize(("name", "resource"), [("idle", GPU), ("idle-slice", "nvidia.com/mig-1g.10gb")])
def test_gpus_that_are_idle_for_hours_are_one_message_to_the_owner(polls, name, resource):
    simulation = notebook(polls, name, resource=resource, last_activity=START)
    incident = simulation.only
    assert (simulation.news, incident.cause, incident.severity, incident.fixer) == (
        ["opened"],
        "gpu-idle",
        "info",
        "owner",
    )
    assert incident.onset == START - 8 * HOUR
    assert "kubeflow-resource-stopped" in commands_of(incident)[-1]


@pytest.mark.parametrize("name", ["busy", "busy-slice", "worked-once", "unscraped", "three-of-four", "scaled-down"])
def test_metrics_that_show_no_idle_hours_overrule_a_notebooks_last_activity(polls, name):
    assert notebook(polls, name, last_activity=OLD).incidents == []


@pytest.mark.parametrize("name", ["nan", "blank", "has-no-series"])
def test_without_usable_series_only_a_notebooks_last_activity_counts(polls, name):
    assert notebook(polls, name).incidents == []
    assert notebook(polls, name, last_activity=OLD).open == {name: "gpu-idle"}


def test_the_idle_hours_of_an_earlier_pod_with_the_name_do_not_count(polls):
    assert notebook(polls, "idle", started=START - HOUR).incidents == []


def test_a_pod_that_uses_few_of_its_gpus_is_told_and_not_offered_to_be_stopped(polls):
    simulation = notebook(polls, "one-of-four")
    assert (simulation.news, simulation.told) == (["opened"], [("one-of-four", "gpu-idle", "info")])
    assert "holds 4 GPUs, and has used no more than 1 since" in simulation.only.summary
    assert "stopped" not in " ".join(commands_of(simulation.only))


@pytest.mark.parametrize("name", ["wakes", "scales-up"])
def test_idle_gpus_recover_when_they_work(polls, name):
    simulation = notebook(polls, name)
    assert (simulation.news, simulation.only.resolution) == (["opened", "resolved"], "recovered")


def test_a_model_server_without_traffic_is_not_idle(polls):
    assert serving(polls, "idle").incidents == []
    assert play(polls, [pod("vllm-unused-0", running(OLD), at=OLD, requests={GPU: 1})]).incidents == []
    assert play(polls, [pod("idle-0", running(OLD), at=OLD, requests={GPU: 1})]).open == {"idle-0": "gpu-idle"}


@pytest.mark.parametrize(
    ("name", "severity", "words"),
    [
        ("fails", "critical", "100% of its requests"),
        ("fails-some", "warning", "30% of its requests"),
        ("pushed", "critical", "100% of its requests"),
        ("vllm-fails", "critical", "100% of its requests"),
        ("vllm-stalls", "critical", "holds 12 requests, but has produced no token"),
    ],
)
def test_a_server_that_is_ready_and_fails_is_an_incident(polls, name, severity, words):
    incident = serving(polls, name, until=360).only
    assert (incident.cause, incident.severity) == ("serving-errors", severity)
    assert words in incident.summary
    assert "No replica is ready" not in incident.summary


@pytest.mark.parametrize("name", ["burst", "rare-errors", "one-error", "vllm-busy", "vllm-unused"])
def test_a_server_with_few_or_brief_errors_is_no_incident(polls, name):
    assert serving(polls, name).incidents == []


def test_a_server_recovers_by_answering_and_not_by_losing_its_traffic(polls):
    assert serving(polls, "fails").only.resolved_at > ENDS
    assert serving(polls, "traffic-ends").open == {"traffic-ends": "serving-errors"}


def test_an_outage_of_prometheus_opens_and_resolves_nothing(prometheus, caplog):
    async def with_outage():
        poller, found = MetricsPoller(settings_for(prometheus), SignalQueue()), {}
        async with poller.prometheus.connected():
            for after in POLLS:
                if after > 360:
                    prometheus.stop()
                found[after] = await poller.poll(START + after)
        return found

    try:
        polls = asyncio.run(with_outage())
    finally:
        prometheus.start()
    assert len([record for record in caplog.records if record.levelname == "WARNING"]) <= 2
    for simulation in notebook(polls, "wakes"), serving(polls, "fails"), training(polls, "hangs"):
        assert simulation.wait(2 * DAY).news == ["opened"]
    for simulation in notebook(polls, "busy", last_activity=OLD), training(polls, "fp32"):
        assert simulation.wait(2 * DAY).news == []


def test_a_pod_that_goes_on_working_is_reported_only_every_few_minutes(polls):
    busy = [after for after in POLLS[:7] if Ref("", "Pod", "ml", "busy-0") in map(ref_of, polls[after])]
    assert busy == [0, 180, 360]


async def test_other_namespaces_are_not_reported(prometheus):
    found, _ = await poll(settings_for(prometheus), [0], namespaces=["vision"])
    assert found == {0: [MetricsStatus(START, is_up=True)]}


async def test_two_clusters_are_never_mixed(prometheus):
    found, errors = await poll(settings_for(prometheus, None), [0])
    assert not any(type(signal) is GpuUse for signal in found[0])
    assert "2 clusters. Choose this one with prometheus.labels, such as {cluster: prod}" in errors["GPUs"]

    found, _ = await poll(settings_for(prometheus, 'staging "eu"'), [0])
    assert [(use.pod.name, use.works) for use in found[0] if type(use) is GpuUse] == [("idle-0", True)]


async def test_the_census_says_which_series_there_are(prometheus):
    lines = await take_census(settings_for(prometheus), START)
    assert {verdict for verdict, _ in lines} == {"ok"}
    assert ("ok", "GPU memory: DCGM_FI_DEV_FB_USED, gpu_used_vram, amd_gpu_used_vram.") in lines

    missing = [
        text
        for verdict, text in await take_census(settings_for(prometheus, 'staging "eu"'), START)
        if verdict == "warn"
    ]
    assert [text.partition(":")[0] for text in missing] == ["Containers", "vLLM", "Knative"]
    ((verdict, text),) = await take_census(settings_for(prometheus, "typo"), START)
    assert (verdict, text.endswith("Check prometheus.labels.")) == ("warn", True)
