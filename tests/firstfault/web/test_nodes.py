"""The nodes pages and their JSON."""

import pytest

from firstfault.commands.demo import add_sample_history
from tests.support.objects import START, dead, node, pod
from tests.support.simulation import Simulation
from tests.support.web_pages import get, links, played, simulated


async def test_the_node_that_kills_jobs_comes_first_and_leads_to_them(site, store):
    played("node-kills-jobs", store)
    client = await site()
    answer = await get(client, "/api/nodes")
    worst, *others = answer["nodes"]
    assert (worst["name"], worst["health"], worst["gpus"], worst["hours"]) == ("gpu-4", "unreliable", 8, 576)
    assert ([week["deaths"] for week in worst["weeks"]], {one["deaths"] for one in others}) == ([0, 0, 0, 3, 3], {0})
    assert answer["healths"] == {"unreliable": 1, "no-fault-seen": 5}
    jobs = await links(client, "/nodes/gpu-4", "/workloads/")
    assert ["on gpu-4" in await get(client, path) for path in jobs] == [True] * 6


async def test_the_demo_has_nodes_with_a_record(site, store):
    add_sample_history(store, "demo", START)
    nodes = (await get(await site(), "/api/nodes"))["nodes"]
    assert (any(one["faults"] for one in nodes), any(one["hours"] for one in nodes)) == (True, True)


async def test_each_fault_is_in_its_week(site, store):
    played("node-flaps-slowly", store)
    (worst,) = (await get(await site(), "/api/nodes?health=unreliable"))["nodes"]
    assert sum(week["faults"] for week in worst["weeks"]) == len(worst["faults"]) == 10


@pytest.mark.parametrize(("cordoned", "health"), [(False, "faulty"), (True, "planned")])
async def test_a_node_that_is_down_is_told_from_one_under_maintenance(site, store, cordoned, health):
    sim = Simulation(node("node-a", cordoned=cordoned), node("node-b")).wait(60)
    sim.put(dead("node-a", sim.now, cordoned=cordoned)).wait(20)
    client = await site(health=simulated(sim, store))
    one = (await get(client, "/api/nodes/node-a"))["node"]
    assert (one["health"], [fault["end"] for fault in one["faults"]]) == (health, [None])
    assert "so far" in await get(client, "/nodes/node-a")


async def test_many_nodes_are_cut_into_pages(site, store):
    client = await site(health=simulated(Simulation(*(node(f"node-{number:03}") for number in range(130))), store))
    (following,) = await links(client, "/nodes", ".*offset")
    assert [len(await links(client, path, "/nodes/")) for path in ("/nodes", following, "/nodes?q=E-12")] == [
        100,
        30,
        10,
    ]


async def test_a_node_that_may_not_be_read_still_has_its_workloads(site, store):
    client = await site(health=simulated(Simulation(pod("web"), forbidden=["Node"]), store))
    answer = await get(client, "/api/nodes/node-a")
    assert (answer["node"]["health"], [one["name"] for one in answer["workloads"]]) == ("not-seen", ["web"])
    assert "may not read nodes" in await get(client, "/nodes/node-a")
