"""The report's file, and the API for its figures. Following its links is in test_figures.py."""

import json
import re

import pytest

from notify.report.figures import Figure, figure_query
from tests.firstfault.web.test_api import get
from tests.firstfault.web.test_pages import words
from tests.support.program import run
from tests.support.weeks import Weeks, at


async def test_a_file_is_named_for_its_scope_and_links_only_with_a_url(site, store, home):
    Weeks(store).add("bert", 1, 2)
    path, linked = "/report.html?week=2026-W51&namespace=vis*,nlp&cluster=prod", {"url": "https://ops.test/ff/"}
    answer = await (await site()).get(path)
    assert answer.content_disposition.filename == "firstfault-report-2026-W51-prod-vis_nlp.html"
    assert "href" not in await answer.text()
    (home / "web.yaml").write_text(json.dumps({"web": linked, "db": store.name}))
    printed = run("report", "--week", "2026-W51", "--format", "html", "--config", home / "web.yaml").stdout
    for text in (printed, await (await (await site(web=linked)).get(path)).text()):
        assert set(re.findall(r'href="(.*?incidents)', text)) == {
            "https://ops.test/ff/incidents",
            "https://ops.test/ff/report/incidents",
        }


@pytest.mark.parametrize("asked", [{"week": "this"}, {"since": "30h"}])
async def test_the_link_of_a_period_that_ends_now_keeps_its_count_later(site, store, asked):
    weeks = Weeks(store)
    for start in (-150, -100, 5, 30, 40, 41):
        weeks.add(f"job{start}", start, start + 1)
    report, client = weeks.report(now=40.0001234, **asked), await site()
    for previous, totals in ((False, report.totals), (True, report.previous)):
        query = figure_query(report, Figure("incidents", previous=previous))
        assert (await get(client, "/api/report/incidents", **query))["total"] == totals.incidents > 0


async def test_a_wrong_figure_is_named(site, store):
    Weeks(store, since=0).add("bert", 1, 2)
    client = await site()
    for wrong in ({"figure": "mood"}, {"figure": "day", "value": "x"}, {"previous": "1"}, {"after": "x"}, {"at": "x"}):
        assert (await get(client, "/api/report/incidents", 400, week="2026-W51", **wrong))["error"]


async def test_a_fault_is_timed_from_its_first_sign_and_a_response_from_its_opening(site, store):
    weeks = Weeks(store)
    weeks.add("over", 10, 11, onset=at(7))
    weeks.add("still", 166, onset=at(163))
    client = await site()
    assert re.search("Broken for.*vision/still 5 h", await words(client, "/report?week=2026-W51"))
    listed = await words(client, "/report/incidents?week=2026-W51&figure=resolve")
    assert "Fixed 1 h after it opened Recovered after 4 h" in listed
