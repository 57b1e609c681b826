"""From each figure of the report to its incidents, in real Chromium."""

import json
import random
import re
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from correlate.finding import UNRELIABLE
from storage.store import Store
from tests.support.browser import PLAIN_HOST, Serve, chromium, tab
from tests.support.weeks import Weeks, at

ZONE = "Pacific/Auckland"
START, END = -13, 155
"""Of 2026-W51 in that zone, in the hours of `Weeks`."""
CAUSES = ["oom-killed"] * 4 + ["app-error"] * 3 + [f"cause-{number}" for number in range(12)]


def fill(store):
    """Stores two clusters whose workloads and nodes have the same names, and returns what 2026-W51 must count."""
    draw, counted = random.Random(11), []
    for cluster in ("prod", "lab"):
        weeks = Weeks(store, cluster, since=-400, until=400)
        for number, start in enumerate(range(START - 40, END + 20, 6)):
            one = weeks.add(
                draw.choice(["bert", f"sweep-2026121{number % 10}", f"job-{number}"]),
                start + 0.5,
                namespace=draw.choice(["vision", "nlp"]),
                cause=draw.choice(CAUSES),
                family=draw.choice(["training", ""]),
                severity=draw.choice(["warning", "critical"]),
                fixer=draw.choice(["owner", "platform"]),
                nodes=(draw.choice(["gpu-1", "gpu-2"]),),
            )
            weeks.sent(one, start + 0.6)
            if number % 3:
                weeks.act(one, "acknowledged", start + 1)
            weeks.resolve(
                one, start + draw.randint(2, 5), draw.choice(["recovered", "deleted"]), gpu_hours=draw.choice([0, 3])
            )
            counted.append(one)
        edge = weeks.add("from-before", START - 1)
        weeks.resolve(edge, START + 2, gpu_hours=12)
        node = {"kind": "Node", "namespace": "", "fixer": "platform"}
        victim, late = weeks.add("victim", 20), weeks.add("absorbed-later", END - 1, gpus=2)
        bad, dead = weeks.add("gpu-2", 21, cause=UNRELIABLE, **node), weeks.add("gpu-9", END + 1, **node)
        weeks.resolve(weeks.change(victim, "absorbed", 21, parent=bad.id, nodes=("gpu-2",)), 23, gpu_hours=24)
        weeks.change(late, "absorbed", END + 1, parent=dead.id)
        counted += [late, bad]
    return [one for one in counted if at(START) <= one.opened_at < at(END)]


@pytest.fixture(scope="module")
def served(needs_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    settings = {
        "db": str(folder / "web.db"),
        "timezone": "America/Los_Angeles",
        "report": {"timezone": ZONE},
        "web": {"url": f"http://{PLAIN_HOST}"},
    }
    (folder / "firstfault.yaml").write_text(json.dumps(settings))
    with Store.open(settings["db"]) as store:
        counted = fill(store)
    with chromium() as browser, Serve(folder=folder) as serve:
        yield browser, serve.url, counted
    assert "Traceback" not in serve.output


def follow(page, link):
    """Opens a link in the other tab, and returns the ids on each page of its list, which must match its total."""
    target, page = link.get_attribute("href"), page.context.pages[-1]
    page.goto(target)
    total, ids = int(page.locator("#total b").inner_text().split()[0]), []
    while True:
        ids += page.locator(".rows > li code").all_inner_texts()
        if not page.get_by_role("link", name="Next page").count():
            break
        with page.expect_navigation():
            page.get_by_role("link", name="Next page").click()
    assert len(set(ids)) == len(ids) == total
    return set(ids)


def test_each_kind_of_link_lists_exactly_the_incidents_that_its_figure_counts(served):
    def ids(keep):
        return {one.id for one in counted if keep(one)}

    def day(one):
        return datetime.fromtimestamp(one.opened_at, ZoneInfo(ZONE)).day

    browser, url, counted = served
    with tab(browser, url) as page:
        page.goto("report?week=2026-W51")
        page.context.new_page()
        rows = {
            ("causes", "oom-killed"): ids(lambda one: one.cause == "oom-killed"),
            ("namespaces", "vision"): ids(lambda one: one.subject.namespace == "vision"),
            ("namespaces", "(cluster-wide)"): ids(lambda one: one.subject.kind == "Node"),
            ("families", "training"): ids(lambda one: one.family == "training"),
        }
        for (table, name), expected in rows.items():
            row = page.locator(f".report-{table} tr", has_text=name)
            assert int(row.locator("td").first.inner_text()) == len(expected) > 0
            assert follow(page, row.get_by_role("link", name=name)) == expected, name
        for table, name in (("offenders", "sweep-*"), ("nodes", "gpu-2 (lab)"), ("causes", "others")):
            row = page.locator(f".report-{table} tr", has_text=name).first
            assert int(row.locator("td").first.inner_text()) == len(follow(page, row.locator("th a"))) > 1, name
        for name, date in (("Mon 14 Dec", 14), ("Sun 20 Dec", 20)):
            column = page.locator(".report-days a", has_text=re.compile(rf"^\s*{name}"))
            expected = ids(lambda one, date=date: day(one) == date)
            assert int(column.locator(".count").text_content()) == len(expected)
            assert follow(page, column) == expected
        tile = page.locator(".report-tiles div", has_text="Incidents").locator("dd a")
        assert int(tile.first.inner_text()) == len(counted) > 50
        assert follow(page, tile.first) == ids(bool)
        assert int(tile.last.inner_text().split()[0]) == len(follow(page, tile.last))
        for name in ("Pages at night", "Open at the end"):
            tile = page.locator(".report-tiles div", has_text=name).locator("dd a").first
            assert int(tile.inner_text()) == len(follow(page, tile)) > 0
        column.locator(".count").click()
        expect(page.locator("h1")).to_have_text("Opened on Sun 20 Dec")
        page.get_by_role("link", name="Failure report").click()
        tile = page.locator(".report-tiles div", has_text="GPU-hours").locator("dd a").first
        hours = tile.inner_text()
        tile.click()
        expect(page.locator("#sum b")).to_have_text(f"{hours} GPU-hours")
        expect(page.locator(".rows > li", has_text="from-before").first).to_contain_text("8 GPU-hours")
        assert {text[-4:] for text in page.locator(".rows time").all_inner_texts()} == {"NZDT"}


@pytest.mark.parametrize("scope", ["week=2026-W51", "since=2026-12-15T07:30&until=2026-12-18&cluster=lab&namespace=v*"])
def test_every_linked_number_is_what_its_list_adds_up_to(served, scope):
    browser, url, _ = served
    with tab(browser, url) as page:
        page.goto(f"report?{scope}")
        links = page.locator(".report a[href*='figure=']").evaluate_all(
            "links => links.map(a => [a.getAttribute('href'), (a.querySelector('title') || a).textContent])"
        )
        numbers = {
            href: found[1] for href, text in links if (found := re.fullmatch(r"(?:.*: )?([\d.]+)(?: of .*)?", text))
        }
        for href, number in numbers.items():
            answer = page.request.get(f"api/{href.removeprefix('./')}&limit=200").json()
            is_hours = answer["unit"] == "gpu_hours"
            listed = sum(answer["amounts"].values()) + answer["without_incident"] if is_hours else answer["total"]
            assert (listed, len(answer["incidents"])) == (pytest.approx(float(number), rel=0.005), answer["total"]), (
                href
            )
    kinds = Counter(re.search(r"figure=(\w+)", href)[1] for href in numbers)
    assert kinds.keys() >= {"cause", "day", "node", "acknowledge", "resolve", "cause_gpu_hours", "fix_gpu_hours"}


def test_the_form_takes_a_range_after_a_week_and_a_week_after_a_range(served):
    browser, url, _ = served
    with tab(browser, url, java_script_enabled=False) as page:
        page.goto("report?week=2026-W51&cluster=lab")
        page.get_by_role("link", name="Next week").click()
        expect(page.get_by_label("Week").last).to_have_value("2026-W52")
        page.get_by_label("Or since").fill("2026-12-15")
        page.get_by_label("Until").fill("2026-12-17")
        page.get_by_role("button", name="Apply").click()
        expect(page).to_have_url(f"{url}report?since=2026-12-15&until=2026-12-17&cluster=lab")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.suggested_filename == "firstfault-report-2026-12-15-to-2026-12-17-lab.html"
        week = page.locator("[name=week]").select_option(index=2)[0]
        page.get_by_role("button", name="Apply").click()
        expect(page).to_have_url(f"{url}report?week={week}&cluster=lab")
