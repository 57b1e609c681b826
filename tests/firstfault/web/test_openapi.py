"""Holds the OpenAPI document against the routes, and against their real answers."""

import re
import time
from datetime import datetime

import pytest
from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.validators import extend

from firstfault.oncall import exports
from firstfault.web.openapi.document import document
from storage.incidents.actions import Action
from tests.support.accessories import pod_default
from tests.support.objects import dead, node, obj, pod, running
from tests.support.simulation import Simulation
from tests.support.web_pages import get, played, simulated
from tests.support.weeks import Weeks, at

FORMATS = FormatChecker(())
FORMATS.checks("date-time", ValueError)(lambda text: not isinstance(text, str) or datetime.fromisoformat(text).tzinfo)


class Checker:
    """Validates answers, allowing no undeclared field, and notes the routes and the schemas that they have covered."""

    def __init__(self):
        self.routes, self.schemas = set(), set()
        declared = document()["components"]["schemas"]
        closed = {name: one | {"additionalProperties": False, "named": name} for name, one in declared.items()}
        self._components = {"schemas": closed}
        self._validator = extend(Draft202012Validator, {"named": self._note})

    def _note(self, _validator, name, instance, schema):
        if isinstance(instance, dict) and instance.keys() == schema["properties"].keys():
            self.schemas.add(name)

    async def get(self, client, path, status=200):
        answer = await client.get(path)
        assert (answer.status, answer.content_type) == (status, "application/json"), path
        (route,) = (one for one in document()["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", one), answer.url.path))
        schema = document()["paths"][route]["get"]["responses"][str(status)]["content"]["application/json"]["schema"]
        found = await answer.json()
        self._validator(schema | {"components": self._components}, format_checker=FORMATS).validate(found)
        self.routes.add(route)
        return found


async def test_the_document_is_served_and_has_exactly_the_routes_and_their_parameters(site, mnist):
    client = await site()
    served = await get(client, "/api/openapi.json")
    routes = {resource.canonical.rstrip("/") for resource in client.app.router.resources()}
    assert served["paths"].keys() == {route for route in routes if route.startswith("/api/")}
    for path, operations in served["paths"].items():
        declared = [one["name"] for one in operations["get"]["parameters"] if one["in"] == "query"]
        answer = await client.get(re.sub(r"{\w+}", mnist.incident.id, path) + "?unknown=1")
        if declared:
            assert (await answer.json())["error"].endswith(f"There are: {', '.join(declared)}.")
    for schema in served["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def add_history(store):
    """Stores two weeks, one cluster that is watched in only one of them, and an incident with every action."""
    weeks = Weeks(store)
    Weeks(store, "eu", since=0)
    weeks.cover(gaps=[(at(50), at(52))])
    weeks.add("before", -100, -99, cause="app-error")
    repeated = [weeks.add("again", hour, hour + 1, nodes=("gpu-1",), gpus=8) for hour in range(10, 40, 5)]
    weeks.sent(repeated[0], 10)
    weeks.act(still := weeks.add("still", 60), "acknowledged", 61)
    for kind in ("snoozed", "wrong"):
        store.act(still.id, kind, Action("dana", at(62), until=time.time() + 3600, about=still.cause), via="", key=kind)
    store.silences.add(("name=still",), "moving", by="dana", at=at(63), until=time.time() + 3600, key="1")
    return repeated[0].id, still.id


def unwell():
    """Returns a cluster with an edit, a PodDefault, a job on a dead node, and a kind that may not be read."""
    train, sim = obj("PyTorchJob", "train"), Simulation(node("node-a"), node("node-b"), forbidden=["TFJob"])
    sim.put(train, pod_default("proxy", {}), first := pod("train-0", owner=train)).wait(60).delete(first).wait(60)
    sim.put(pod("train-1", running(sim.now), owner=train, image="repo/app:2", at=sim.now))
    waits = obj("PyTorchJob", "waits", spec={"runPolicy": {"suspend": True}})
    return sim.put(waits, dead("node-a", sim.now)).wait(600)


async def test_every_answer_fits_and_every_schema_is_seen_in_one(site, store):
    check, ids = Checker(), add_history(store)
    played("node-kills-jobs", store, "big")
    client = await site(health=simulated(unwell(), store, "small"))
    report = "report?week=2026-W51"
    paths = ["openapi.json", "incidents?limit=3", "incidents?by=cause", *(f"incidents/{id}" for id in ids)]
    paths += [report, "report?week=2026-W45", "report?week=2020-W01", "report/incidents?week=2026-W51&figure=gpu_hours"]
    paths += ["workloads?all=true", "workloads/ml/Pod/train-1", "workloads/nlp/PyTorchJob/bert"]
    paths += ["nodes", "nodes/gpu-4", "nodes/node-a"]
    for path in paths:
        await check.get(client, f"/api/{path}")
    await check.get(await site(), "/api/workloads/ml/PyTorchJob/train")
    await check.get(client, "/api/nodes?health=sick", 400)
    await check.get(client, "/api/incidents/none", 404)
    assert document()["paths"].keys() - check.routes == set()
    assert document()["components"]["schemas"].keys() - check.schemas == set()


async def test_a_field_that_is_not_declared_is_noticed(site, mnist, monkeypatch):
    monkeypatch.setattr(exports, "groups_as_json", lambda groups: [one._asdict() | {"new": 1} for one in groups])
    with pytest.raises(ValidationError):
        await Checker().get(await site(), "/api/incidents?by=cause")
