"""The workloads pages and their JSON, with a correlator and with only the database."""

import asyncio
import itertools
from types import SimpleNamespace

import pytest

from firstfault.commands.status import as_json
from firstfault.commands.status.run import overview
from firstfault.oncall import health
from firstfault.runtime.local_health import LocalHealth
from firstfault.web.cache import PassCache
from firstfault.web.workloads import present
from tests.support.cases import Case
from tests.support.objects import GPU, START, backing_off, custom, finished, node, obj, pod, running, unplaced
from tests.support.simulation import Simulation
from tests.support.web_pages import get, links, played, simulated

MNIST = "/workloads/vision/TFJob/mnist"


def job(name, **options):
    return obj("PyTorchJob", name, **options)


def listed(answer):
    return {one["name"]: one["health"] for family in answer["families"] for one in family["workloads"]}


async def test_the_list_has_what_status_prints(site, store):
    client = await site(health=played("whole-cluster-dump", store))
    printed = as_json.overview(overview(Case("whole-cluster-dump").survey()))["families"]

    def rows(families):
        fields = ("kind", "name", "health", "reason", "pods", "requests")
        return [(each["name"], *map(one.get, fields)) for each in families for one in each["workloads"]]

    served = rows((await get(client, "/api/workloads"))["families"])
    assert [row for row in served if row[0] != "other"] == rows(printed) != []
    assert ("other", "Deployment", "sdxl", "broken") in [row[:4] for row in served]
    assert "vision/mnist TFJob 1/3 Names an image that does not exist" in await get(client, "/workloads")


@pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)
async def test_the_database_alone_shows_what_is_broken_and_says_that_it_is_not_all(site, store):
    seeing, blind = await site(health=played("whole-cluster-dump", store)), await site()
    answer = await get(blind, "/api/workloads")
    others = listed(await get(seeing, "/api/workloads?family=other"))
    assert listed(answer) | others == listed(await get(seeing, "/api/workloads"))
    assert [one["source"] for one in answer["clusters"]] == ["database"]
    assert "Only what is stored of prod" in await get(blind, "/workloads")
    assert "Pod mnist-worker-0 failing" in await get(blind, MNIST)
    assert (await get(blind, "/api/nodes"))["total"] > 1


@pytest.mark.parametrize("is_seen", [True, False])
async def test_incidents_workloads_and_nodes_lead_to_each_other(site, store, is_seen):
    source = played("node-dies", store)
    client = await site(health=source if is_seen else None)
    (incident,) = await links(client, "/", "/incidents/")
    objects = await links(client, incident, "/(workloads|nodes)/")
    assert {path.split("/")[1] for path in objects} == {"workloads", "nodes"}
    for path in objects:
        assert incident in await links(client, path, "/incidents/")
        for further in await links(client, path, "/(api/)?(workloads|nodes)"):
            await get(client, further)


async def test_a_queued_job_shows_its_queue_and_a_pod_with_no_node_what_the_nodes_have(site, store):
    queued = obj("Job", "held", labels={"kueue.x-k8s.io/queue-name": "research"}, spec={"suspend": True})
    waits = unplaced(
        "big-0", "0/1 nodes are available: 1 Insufficient nvidia.com/gpu.", owner=job("big"), requests={GPU: "8"}
    )
    sim = Simulation(node("node-a", gpus=8), pod("other", requests={GPU: "8"}), queued, job("big"), waits)
    client = await site(health=simulated(sim, store))
    held = await get(client, "/workloads/ml/job/held")
    assert ("Why it is not running" in held, "in the queue research" in held, "Queueresearch" in held) == (True,) * 3
    assert "node-a, has 8" in await get(client, "/workloads/ml/pytorchjobs/big")


async def test_plain_workloads_are_listed_if_they_ask_for_gpus_or_name_a_queue(site, store):
    queued = obj("Job", "held", labels={"kueue.x-k8s.io/queue-name": "research"}, spec={"suspend": True})
    owners = {"tune": obj("Job", "tune"), "train": job("train")}
    pods = [pod(f"{name}-0", owner=owner, requests={GPU: "2"}) for name, owner in owners.items()]
    sim = Simulation(node("node-a", gpus=8), queued, *owners.values(), *pods, pod("no-gpus"))
    client = await site(health=simulated(sim, store))
    assert listed(await get(client, "/api/workloads?family=other")) == {"held": "waiting", "tune": "no-fault-seen"}
    assert "Others with GPUs or a queue 2 GPUs requested · 1 queued" in await get(client, "/workloads")


async def test_attempts_lie_on_one_axis_and_a_pod_leads_to_its_workload(site, store):
    client = await site(health=played("slow-oom-training", store))
    page = await (await client.get("/workloads/vision/Pod/detr-master-0")).text()
    assert "<h1>PyTorchJob vision/detr</h1>" in page
    lefts = [float(part.partition("%")[0]) for part in page.split('<rect x="')[1:]]
    assert lefts == pytest.approx([99, 83, 67, 50, 33, 17, 0], abs=1)


async def test_an_edit_is_listed_but_not_a_difference_between_parts(site, store):
    train = job("train")
    first = pod("train-0", owner=train, image="repo/app:1")
    sim = Simulation(node("node-a"), train, first, pod("train-helper", owner=train, image="repo/app:1"))
    serving = custom("serving.kserve.io/v1beta1", "InferenceService", "churn")
    sim.put(serving, pod("predictor", owner=serving, image="a:1"), pod("transformer", owner=serving, image="b:1"))
    sim.wait(60).delete(first, pod("train-helper", owner=train)).wait(60)
    sim.put(pod("train-1", running(sim.now), owner=train, image="repo/app:2", at=sim.now))
    client = await site(health=simulated(sim, store))
    changes = (await get(client, "/api/workloads/ml/PyTorchJob/train"))["changes"]
    assert [(one["pod"], one["text"]) for one in changes] == [
        ("train-1", "It changes the image from repo/app:1 to repo/app:2.")
    ]
    assert (await get(client, "/api/workloads/ml/InferenceService/churn"))["changes"] == []


async def test_a_rollout_is_an_edit_while_the_old_pods_still_run(site, store):
    client = await site(health=played("bad-rollout", store))
    (workload,) = await links(client, (await links(client, "/", "/incidents/"))[0], "/workloads/")
    (change,) = (await get(client, f"/api{workload}"))["changes"]
    assert change["text"].endswith("api:1.8.0 to registry.example.com/serving/api:2.1.0.")


async def test_a_workload_that_is_gone_still_says_how_it_ended(site, store):
    client = await site(health=played("node-kills-jobs", store))
    answer = await get(client, "/api/workloads/nlp/PyTorchJob/bert")
    assert (answer["source"], answer["workload"]["health"], len(answer["incidents"]) > 0) == (
        "database",
        "failed",
        True,
    )
    assert "gpu-4" in {attempt["node"] for attempt in answer["attempts"]}


async def test_lists_are_cut_into_pages_whose_figures_cover_all(site, store):
    jobs = [job(f"job-{number:02}", namespace=f"team-{number % 2}") for number in range(60)]
    pods = (pod(f"{one['metadata']['name']}-0", owner=one, requests={GPU: "2"}) for one in jobs)
    client = await site(health=simulated(Simulation(node("node-a", gpus=200), *jobs, *pods), store))
    seen, pages = [], ["/workloads"]
    while pages:
        seen.append(await links(client, pages[0], "/workloads/"))
        assert "120 GPUs requested 60 no fault seen" in await get(client, pages[0])
        pages = await links(client, pages[0], f".*offset={sum(map(len, seen))}")
    assert ([len(some) for some in seen], len({*itertools.chain(*seen)})) == ([25, 35], 60)
    assert list(listed(await get(client, "/api/workloads?namespace=team-1&q=JOB-5&limit=2&offset=1"))) == [
        "job-53",
        "job-55",
    ]
    assert "No ML workload matches" in await get(client, "/workloads?health=broken&namespace=&q=")


async def test_a_wide_tree_is_cut(site, store):
    train = job("train")
    pods = (pod(f"p-{n}", owner=train, status={"reason": f"Reason{n}"}) for n in range(400))
    client = await site(health=simulated(Simulation(node("node-a"), train, *pods), store))
    page = await get(client, "/workloads/ml/PyTorchJob/train")
    assert (page.count("Reason"), "The rest is left out" in page) == (299, True)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("workloads?health=sick", 400, "broken, failed"),
        ("workloads?family=trainign", 400, "training"),
        ("workloads?cluster=eu", 400, "These are: prod"),
        ("workloads?limit=0", 400, "from 1 to 1000"),
        ("workloads?famly=ray", 400, "There are: "),
        ("workloads/ml/Job/none", 404, "No such workload"),
        ("workloads/%00/%ff./%00", 404, "No such workload"),
        ("nodes?offset=-1", 400, "from 0"),
        ("nodes?health=sick", 400, "faulty"),
        ("nodes/*", 404, "No such node"),
    ],
)
async def test_a_bad_request_gets_the_choices(site, mnist, path, status, words):
    answer = await (await site()).get(f"/api/{path}")
    assert (answer.status, words in (await answer.json())["error"]) == (status, True)


async def test_text_from_the_cluster_stays_text(site, store):
    markup = "\"'><i onclick=x>&lt;"
    train = job(f"a{markup}?#%2f", namespace=markup, labels={"kueue.x-k8s.io/queue-name": markup})
    crashing = pod(markup, backing_off(START, restarts=5, message=f"ValueError: {markup}"), owner=train, on=markup)
    client = await site(health=simulated(Simulation(node(markup), train, crashing).wait(600), store, markup))
    paths = [*await links(client, "/workloads", "/workloads/"), *await links(client, "/nodes", "/nodes/")]
    for path in ("/workloads", "/nodes", *paths):
        assert markup in await get(client, path)
        assert "<i " not in await (await client.get(path)).text()
    assert len(paths) == 2


async def test_a_name_in_two_clusters_needs_the_cluster(site, store):
    sim = Simulation(node("node-a"), job("train"), pod("train-0", finished(0, START + 9), owner=job("train"))).wait(60)
    simulated(sim, store, "arn:aws:eks:1:cluster/eu")
    client = await site(health=simulated(sim, store))
    assert (await client.get("/workloads/ml/PyTorchJob/train")).status == 400
    paths = await links(client, "/workloads?all=true", "/workloads/")
    assert {(await get(client, f"/api{path}"))["source"] for path in paths} == {"correlator", "database"}


@pytest.mark.parametrize("is_seen", [True, False])
async def test_output_is_shown_only_where_the_settings_allow_logs(site, store, is_seen):
    crashing = pod("train-0", backing_off(START, restarts=5, message="ValueError: private"), owner=job("train"))
    source = simulated(Simulation(node("node-a"), job("train"), crashing).wait(600), store)
    paths = ["/api/workloads", "/api/workloads/ml/PyTorchJob/train", "/workloads/ml/PyTorchJob/train"]
    for allowed in ("ml", "vision"):
        client = await site(health=source if is_seen else None, logs={"namespaces": [allowed]})
        assert ["private" in str(await get(client, path)) for path in paths] == [allowed == "ml"] * 3


async def test_the_watcher_runs_between_turns_and_may_delete_what_is_being_listed(monkeypatch):
    monkeypatch.setattr(health, "_TURN", -1)
    jobs = [job(f"job-{number}") for number in range(5)]
    sim = Simulation(*jobs)
    with LocalHealth(SimpleNamespace(correlator=sim.correlator)).lend("prod") as read:
        turns = itertools.count()

        def read_while_watching(reader):
            if next(turns) == 8:
                read(lambda _: sim.delete(jobs[-1]))
            return read(reader)

        found = await asyncio.to_thread(present.every, read_while_watching, "prod")
    assert [one.ref.name for one in found.workloads] == [f"job-{number}" for number in range(4)]
    assert next(turns) > 10


def test_a_pass_is_kept_for_ten_times_what_it_took():
    clock = SimpleNamespace(now=0)
    cache = PassCache(lambda: clock.now)

    def slow():
        clock.now += 2
        return clock.now

    found = []
    for clock.now in (0, 21, 23):
        found.append(cache.get("prod", slow))
    assert found == [2, 2, 25]
