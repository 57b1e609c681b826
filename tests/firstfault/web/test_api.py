import csv
import io
import json
import time

import pytest
from aiohttp import ClientPayloadError
from sqlalchemy import text
from yarl import URL

from firstfault.oncall import exports
from firstfault.web.request import HISTORY, REPORT
from storage.errors import StorageError
from tests.support.incidents import T0, opened
from tests.support.program import run


@pytest.fixture
def five(store):
    changes = [opened(f"job-{n}", opened_at=T0 + n, cause="app-error" if n % 2 else "oom-killed") for n in range(5)]
    store.commit("prod", changes, watched_until=time.time())


async def get(client, path, status=200, **params):
    answer = await client.get(path, params=params)
    assert answer.status == status
    return await answer.json()


async def test_filters_and_pages_give_each_match_once(site, five):
    client = await site()
    first = await get(client, "/api/incidents", cause="oom-killed", limit=2)
    last = await get(client, "/api/incidents", cause="oom-killed", limit=2, after=first["next"])
    assert [each["name"] for each in first["incidents"] + last["incidents"]] == ["job-4", "job-2", "job-0"]
    assert last["next"] is None
    assert (await get(client, "/api/incidents", wrong="true"))["incidents"] == []
    assert len((await get(client, "/api/incidents", wrong="false", q=""))["incidents"]) == 5


async def test_a_repeated_parameter_keeps_each_value(site, five):
    client = await site()
    for query in ("name=job-1&name=job-2", "name=job-1,job-2", "name=job-1&name=job-2&q=job&q=memory"):
        answer = await (await client.get(f"/api/incidents?{query}")).json()
        assert [incident["name"] for incident in answer["incidents"]] == ["job-2", "job-1"]
    assert len((await (await client.get("/incidents.csv?name=job-1&name=job-2")).text()).splitlines()) == 3
    page = await (await client.get("/incidents?severity=warning&severity=critical")).text()
    assert ("job-4" in page, "<option selected>warning,critical</option>" in page) == (True, True)
    for path in ("/api/incidents", "/incidents"):
        refused = await client.get(f"{path}?since=1d&since=2d")
        assert (refused.status, "Give it once" in await refused.text()) == (400, True)


async def test_groups_count_every_match(site, five):
    answer = await get(await site(), "/api/incidents", by="cause", limit=1)
    groups = answer["groups"]
    assert answer["by"] == "cause"
    assert [(each["value"], each["incidents"]) for each in groups] == [("oom-killed", 3), ("app-error", 2)]


async def test_one_incident_is_what_show_prints(site, store, mnist):
    shown = json.loads(run("show", mnist.incident.id, "--json", "--db", store.name).stdout)
    assert await get(await site(), f"/api/incidents/{mnist.incident.id[:6]}") == shown


async def test_the_report_is_for_the_week_asked(site, mnist):
    client = await site()
    assert "mnist" in json.dumps(await get(client, "/api/report", week="2026-W52"))
    assert "mnist" not in json.dumps(await get(client, "/api/report", week="2026-W50"))


async def test_the_csv_has_every_page_under_one_heading(site, five, monkeypatch):
    monkeypatch.setattr(exports, "_ROWS_AT_ONCE", 2)
    answer = await (await site()).get("/incidents.csv")
    assert answer.headers["Content-Disposition"] == 'attachment; filename="incidents.csv"'
    assert [row["name"] for row in csv.DictReader(io.StringIO(await answer.text()))] == [f"job-{n}" for n in "43210"]


async def test_a_csv_that_fails_halfway_does_not_pass_for_whole(site, store, five, monkeypatch):
    def only_the_first_page(wanted, search=store.search):
        if wanted.after:
            raise StorageError("It is gone.")
        return search(wanted)

    monkeypatch.setattr(exports, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(store, "search", only_the_first_page)
    with pytest.raises(ClientPayloadError):
        await (await (await site()).get("/incidents.csv")).read()


async def test_a_wrong_parameter_is_named(site, five):
    client = await site()
    wrong = {"since": "soon", "limit": "0", "state": "shut", "by": "mood", "after": "x", "nmespace": "a"}
    for name, value in wrong.items():
        error = (await get(client, "/api/incidents", 400, **{name: value}))["error"]
        assert (name in error, "--" in error) == (True, False), error
    assert "week" in (await get(client, "/api/report", 400, week="2026-W99"))["error"]


@pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)
async def test_no_parameter_is_a_server_error(site, five):
    client = await site()
    starts = ["/incidents/", "/api/incidents/", "/incidents?x=&q="]
    starts += [f"/incidents?{name}=" for name in HISTORY] + [f"/report?{name}=" for name in REPORT]
    starts += [f"/incidents?group={field}:" for field in ("day", "name", "node")]
    starts += [f"/report/incidents?figure=day&{name}=" for name in ("at", "value", "after")]
    odd = ["%00", "%ff%fe", "%0d%0aX:%201", "%22'%25_*[", "9" * 400, "0001-01-01", "9999-W52"]
    paths = [start + value for start in starts for value in odd]
    for path in paths:
        assert (await client.get(URL(path, encoded=True))).status in (200, 400, 404), path


async def test_what_is_missing_or_broken_does_not_name_the_database(site, store, mnist, caplog):
    client = await site()
    for path in ("/api/incidents/ffff", "/api/nowhere"):
        assert "private" not in (await get(client, path, 404))["error"]
    with store.database.write() as connection:
        connection.execute(text("ALTER TABLE clusters RENAME TO gone"))
    assert "private" not in (await get(client, "/api/incidents", 503))["error"]
    for path in ("/", "/incidents.csv", "/readyz"):
        answer = await client.get(path)
        assert (answer.status, "private" in await answer.text()) == (503, False)
    assert (await client.get("/healthz")).status == 200
    assert caplog.text.count("no such table") == 1


async def test_it_is_read_only_and_every_answer_has_the_headers(site, mnist):
    client = await site()
    refused = await client.post("/api/incidents")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET,HEAD")
    for path, status in {"/": 200, "/incidents.csv": 200, "/static/site.css": 200, "/static/..%2Fapp.py": 404}.items():
        answer = await client.head(path)
        assert (answer.status, await answer.read()) == (status, b"")
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
