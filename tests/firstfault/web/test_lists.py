"""What the lists of incidents find, count and say."""

import html
import random
import re
import shutil
import time
from pathlib import Path

import pytest

from correlate.causes import CAUSES
from correlate.causes.reasons import REASONS
from correlate.finding import PATTERNS
from correlate.incident import Part, Ref
from firstfault.oncall import queries
from firstfault.oncall.access import NamespaceAccess
from storage.history.grouping import GROUPINGS
from storage.incidents.actions import Action
from storage.store import IncidentFilter, Store
from tests.firstfault.web.test_api import get
from tests.firstfault.web.test_pages import words
from tests.support.incidents import T0, opened, then

both_databases = pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)


async def found(client, **params):
    return [one["name"] for one in (await get(client, "/api/incidents", **params))["incidents"]]


async def test_every_act_in_force_is_shown_with_who_and_when(site, store, mnist):
    id, now = mnist.incident.id, time.time()
    store.silences.add(("namespace=vision",), "moving", by="cem", at=T0 + 180, until=now + 3600, key="1")
    store.silences.add(("namespace=nlp",), "", by="other", at=T0, until=now + 3600, key="2")
    store.silences.add(("name=mnist",), "", by="other", at=T0, until=now + 3600, key="3", recipients=("#theirs",))
    store.silences.add(("name=mnist",), "", by="other", at=T0, until=now - 1, key="4")
    client = await site()
    assert "Not acknowledged" not in await words(client, "/")
    store.act(id, "acknowledged", Action("ana", T0 + 60, note="on it"), via="test", key="1")
    store.act(id, "snoozed", Action("ben", T0 + 120, now + 3600), via="test", key="2")
    store.act(id, "wrong", Action("dana", T0 + 240), via="test", key="3")
    acts = {"Acknowledged by ana": 15, "Snoozed by ben": 16, "Silenced by cem": 17, "wrong by dana": 18}
    for path in ("/incidents", f"/incidents/{id}"):
        page = await words(client, path)
        assert [act for act, minute in acts.items() if f"{act} at 2026-12-21 09:{minute} UTC" not in page] == []
        assert "by other" not in page
    assert ("on it" in page, "moving (namespace=vision" in page) == (True, True)
    assert [silence["by"] for silence in (await get(client, f"/api/incidents/{id}"))["silences"]] == ["cem"]


async def test_the_api_drops_a_snooze_and_a_silence_that_have_ended(site, store, mnist):
    now, over = time.time(), opened("over")
    store.commit("prod", [over], watched_until=now)
    store.act(mnist.incident.id, "snoozed", Action("ben", now - 60, now - 1), via="test", key="1")
    store.act(over.incident.id, "snoozed", Action("ben", now, now + 3600), via="test", key="2")
    store.silences.add(("name=over",), "", by="cem", at=now, until=now + 3600, key="1")
    store.commit("prod", [then(over, "resolved")], watched_until=now)
    listed = (await get(await site(), "/api/incidents"))["incidents"]
    assert [(one["snoozed"], one["silences"]) for one in listed] == [(None, [])] * 2


@both_databases
async def test_kubernetes_words_find_the_diagnoses_that_they_stand_for(site, store):
    changes = [
        opened("silent", evidence=(), pattern="failed"),
        opened("quoting", cause="app-error", opened_at=T0 - 1),
        opened("pull", evidence=(), cause="registry-auth", pattern="image-pull"),
    ]
    store.commit("prod", changes, watched_until=T0)
    client = await site()
    for more in ({}, {"state": "open"}):
        assert await found(client, q="OOMKilled", **more) == ["silent", "quoting"]
        assert await found(client, q="oomkilled CrashLoopBackOff", **more) == ["quoting"]
        assert await found(client, q="ErrImagePull", **more) == ["pull"]


def test_each_of_kubernetes_words_stands_for_diagnoses_that_exist():
    assert {cause for meaning in REASONS.values() for cause in meaning.causes} <= set(CAUSES)
    assert {pattern for meaning in REASONS.values() for pattern in meaning.patterns} <= set(PATTERNS)


async def test_an_id_finds_its_incident_even_an_absorbed_one(site, store):
    node = opened("node", id="2026120000", subject=Ref("", "Node", "", "gpu-1"), tree=())
    victim = opened(id="abc123def4")
    changes = [node, victim, then(victim, "absorbed", parent=node.incident.id), opened("run-202612")]
    store.commit("prod", changes, watched_until=T0)
    client = await site()
    for text in ("abc123def4", " ABC123 ", "https://ops.test/incidents/abc123def4"):
        assert await found(client, q=text) == ["mnist"]
    assert [await found(client, q=text) for text in ("202612", "2026120")] == [["run-202612"], ["gpu-1"]]
    assert await found(client, q="abc123def4", cause="app-error") == []
    outsider = queries.IncidentQueries(store, access=NamespaceAccess(("nlp",)))
    assert outsider.search(IncidentFilter(text="abc123def4")) == []


async def test_an_unknown_cause_is_named_with_the_choices(site, store):
    store.commit("prod", [opened(cause="removed-signature")], watched_until=T0)
    client = await site()
    page = await words(client, "/incidents?cause=OOMKilled", status=400)
    assert re.search("There is no cause 'OOMKilled'. Did you mean oom-killed?.* segfault ", page)
    assert "crash-loop" in (await get(client, "/api/incidents", 400, pattern="loop"))["error"]
    assert [await found(client, cause=cause) for cause in ("removed-signature", "Segfault")] == [["mnist"], []]
    assert "nothing was ever seen in 'vison'" in await words(client, "/incidents?namespace=vison")


async def test_lists_show_ids_and_the_total_of_all_pages(site, store, monkeypatch):
    changes = [opened(f"job-{n}", opened_at=T0 - n) for n in range(5)]
    store.commit("prod", changes, watched_until=T0)
    client, last = await site(), changes[-1].incident.id
    for path in ("/", "/incidents", f"/incidents?limit=2&after={changes[3].incident.id}"):
        page = await words(client, path)
        assert ("5 incidents" in page, last in page) == (True, True)
    assert (await get(client, "/api/incidents", limit=2, q="job"))["total"] == 5
    monkeypatch.setattr(queries, "MOST_COUNTED", 4)
    assert (await get(client, "/api/incidents", limit=2))["total"] is None
    assert "More than" in await words(client, "/incidents?limit=2")


@both_databases
async def test_each_group_opens_the_incidents_that_it_counted(site, store):
    draw, changes = random.Random(3), []
    for number in range(14):
        at = T0 + draw.uniform(0, 2 * 86400)
        kind, namespace = draw.choice([("Job", "vision"), ("Job", "nlp"), ("TFJob", "vision"), ("Node", "")])
        change = opened(
            str(number),
            subject=Ref("", kind, namespace, draw.choice(["a", "b"])),
            tree=(Part(Ref("", "Pod", namespace, "a"), 1),),
            affected=() if namespace else (Ref("", "Job", "vision", "b"),),
            nodes=(draw.choice(["a", "b"]),),
            images=(draw.choice(["app", "ml/app"]),),
            family=draw.choice(["", "training"]),
            opened_at=at,
            updated_at=at,
        )
        changes += [change, then(change, "resolved")]
    store.commit("prod", changes, watched_until=T0)
    client = await site(timezone="Asia/Kathmandu")
    for query in ("since=2026-12-21T20:00&until=2026-12-23T06:00", "namespace=vision&group=node:a"):
        for by in GROUPINGS:
            page = await (await client.get(f"/incidents?{query}&by={by}")).text()
            rows = re.findall(r'<th scope="row"><a href="\./(.*?)".*?<td>(\d+)</td>', page, re.DOTALL)
            assert rows
            for link, counted in rows:
                assert (await get(client, f"/api/{html.unescape(link)}"))["total"] == int(counted), link


async def test_an_open_and_a_resolved_incident_are_timed_from_the_first_sign(site, store):
    now = time.time()
    still, over = (opened(name, onset=now - 9 * 86400, opened_at=now, updated_at=now) for name in "ab")
    store.commit("prod", [still, over, then(over, "resolved", after=0)], watched_until=now)
    assert re.search("Recovered after 9 d.*Broken for 9 d", await words(await site(), "/incidents"))


async def test_a_final_slash_gives_the_same_page(site, mnist):
    client = await site()
    for path in ("/incidents/", f"/incidents/{mnist.incident.id}/", "/report/"):
        answer = await client.get(path)
        style = re.search(r'stylesheet" href="(.*?)\?', await answer.text())[1]
        assert (answer.status, answer.url.join(type(answer.url)(style)).path) == (200, "/static/site.css")
    assert await found(client) == [one["name"] for one in (await get(client, "/api/incidents/"))["incidents"]]


def test_a_reader_notices_that_its_file_was_replaced(home, migrated_sqlite):
    def write(name):
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        writer = Store.open(str(shutil.copy(migrated_sqlite, path)))
        writer.commit(name, [], watched_until=T0)
        return writer

    path = home / "demo.db"
    write("first").close()
    with Store.open(str(path), create=False) as reader:
        assert reader.clusters() == ["first"]
        with write("second") as writer:
            assert reader.clusters() == ["second"]
            writer.commit("third", [], watched_until=T0)
            assert reader.clusters() == ["second", "third"]
