"""The real `serve` process in real Chromium."""

import csv
import json
import re
import time

import pytest
from playwright.sync_api import expect

from correlate.incident import Change, Command, Part, Ref
from firstfault.web.access import TOKEN
from storage.incidents.actions import Action
from storage.store import Store
from tests.support.browser import PHONE, PLAIN_HOST, Serve, chromium, tab
from tests.support.incidents import LOGS, RAISE, T0, incident, opened

HOSTILE = "\"'></title></pre><script>alert(1)</script><img src=//other.test/x onerror=alert(2)>{{7*7}}&lt;"
WIDE = "w" * 253
MNIST = f"incidents/{incident().id}"
PAGES = ["", "incidents", "incidents?by=namespace", MNIST, "incidents/bad0", "report?week=2026-W52", "nowhere"]
PAGES += ["workloads", "workloads/vision/TFJob/mnist", "nodes"]

expect.set_options(timeout=30_000)


def hostile():
    subject = Ref(HOSTILE, HOSTILE, HOSTILE, HOSTILE + WIDE)
    fields = dict.fromkeys(("title", "explanation", "cause", "pattern", "family"), HOSTILE)
    lists = dict.fromkeys(("evidence", "nodes", "images", "pods", "earlier_causes"), (HOSTILE, f"\u202e{WIDE}"))
    one = incident(
        id="bad0",
        subject=subject,
        summary=f"\u202e{HOSTILE}",
        log=f"\x1b[31m{HOSTILE}\n{WIDE}",
        commands=(Command(HOSTILE + WIDE, HOSTILE),),
        affected=(subject,),
        tree=(Part(subject, 0), Part(subject, 1, failing=True)),
        opened_at=T0 + 100,
        gpu_hours=3,
        **fields | lists,
    )
    return Change("opened", one, HOSTILE)


@pytest.fixture(scope="module")
def browser(needs_server):
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    link = {"title": "Dashboard", "url": "https://dash.test/d?name={name}"}
    settings = {"db": str(folder / "web.db"), "links": [link], "web": {"url": f"http://{PLAIN_HOST}"}}
    (folder / "firstfault.yaml").write_text(json.dumps(settings))
    jobs = [opened(f"job-{n}", opened_at=T0 + n, cause="app-error", severity="info") for n in range(60)]
    with Store.open(settings["db"]) as store:
        store.commit("prod", [opened(), *jobs], watched_until=time.time())
        store.commit(HOSTILE, [hostile()], watched_until=T0 + 200)
        store.act("bad0", "acknowledged", Action(HOSTILE, T0 + 150, note=HOSTILE), via=HOSTILE, key="1")
    return folder


@pytest.fixture(scope="module")
def url(browser, folder):
    with Serve(folder=folder) as serve:
        yield serve.url
    assert "Traceback" not in serve.output


def test_filters_paging_and_the_csv_need_no_javascript(browser, url):
    with tab(browser, url, java_script_enabled=False) as page:
        page.goto("")
        page.get_by_role("link", name="History").click()
        page.get_by_text("More filters").click()
        page.locator("[name=cause]").fill("app-error")
        page.locator("[name=severity]").select_option("info")
        page.get_by_role("button", name="Apply").click()
        expect(page).to_have_url(f"{url}incidents?cause=app-error&severity=info")
        rows = page.locator(".rows .headline")
        expect(rows).to_have_text([re.compile(f"/job-{n} ") for n in range(59, 9, -1)])
        page.get_by_role("link", name="Next page").click()
        expect(rows).to_have_text([re.compile(f"/job-{n} ") for n in range(9, -1, -1)])
        expect(page.get_by_role("link", name="Next page")).to_have_count(0)
        expect(page.locator("[name=cause]")).to_have_value("app-error")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == 60
        rows.first.click()
        expect(page.locator("#commands")).to_contain_text(LOGS)
        expect(page.get_by_role("button", name="Copy")).to_have_count(0)


def test_a_group_leads_to_its_incidents(browser, url):
    with tab(browser, url) as page:
        page.goto("incidents?cluster=prod")
        page.get_by_label("Group by").select_option("cause")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("tbody tr")).to_have_text([re.compile(r"app-error\s+60"), re.compile(r"oom-killed\s+1")])
        page.get_by_role("link", name="oom-killed").click()
        expect(page.locator(".rows .headline")).to_have_text(["TFJob vision/mnist runs out of memory"])


@pytest.mark.parametrize("host", ["127.0.0.1", PLAIN_HOST])
def test_commands_are_copied_exactly_also_over_plain_http(browser, url, host):
    with tab(browser, url.replace("127.0.0.1", host)) as page:
        for number, command in enumerate((LOGS, RAISE)):
            page.goto(MNIST)
            assert page.evaluate("isSecureContext") == (host != PLAIN_HOST)
            item = page.locator(".commands li").nth(number)
            assert ("changes the cluster" in item.inner_text()) == (command == RAISE)
            item.get_by_role("button").press("Enter")
            page.get_by_role("button", name="Copied").wait_for()
            page.goto("incidents")
            page.get_by_label("Search").press("ControlOrMeta+V")
            expect(page.get_by_label("Search")).to_have_value(command)


@pytest.mark.parametrize("by", ["name", "day"])
def test_a_group_that_is_no_filter_of_its_own_leads_to_its_incidents_too(browser, url, by):
    with tab(browser, url) as page:
        page.goto(f"incidents?cause=oom-killed&by={by}")
        page.locator("tbody th a").click()
        expect(page.locator(".rows .headline")).to_have_text(["TFJob vision/mnist runs out of memory"])


def test_the_keyboard_reaches_an_incident_and_its_failing_part_is_marked(browser, url):
    with tab(browser, url) as page:
        page.goto("incidents?name=mnist")
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
        page.keyboard.press("Enter")
        page.keyboard.press("Tab")
        expect(page.get_by_text("Download CSV")).to_be_focused()
        page.locator(".rows .headline").press("Enter")
        expect(page.locator(".tree .tree li")).to_have_text("Pod mnist-worker-0 failing")
        expect(page.locator("#tree .badge")).to_have_count(1)
        expect(page.get_by_role("link", name="Dashboard")).to_have_attribute("href", "https://dash.test/d?name=mnist")


def test_cluster_and_user_text_stays_text(browser, url):
    with tab(browser, url) as page:
        for path in ("", "incidents", "incidents?by=cause", "report?week=2026-W52", "incidents/bad0"):
            page.goto(path)
            text = page.locator("main").inner_text()
            assert (HOSTILE[:40] in text, "\u202e" in text, "\x1b" in text) == (True, False, False), path
            expect(page.locator("main script, main img")).to_have_count(0)
        assert HOSTILE in page.title()
        page.locator("#facts").get_by_role("link", name=HOSTILE).first.click()
        expect(page.locator("[name=cluster]")).to_have_value(HOSTILE)
        expect(page.locator(".rows > li")).to_have_count(1)
        page.get_by_label("Since").fill(HOSTILE)
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_role("alert")).to_contain_text("<script>alert(1)</script>")


def test_the_report_steps_through_weeks_and_downloads(browser, url):
    with tab(browser, url) as page:
        page.goto("report?week=2026-W52&cluster=prod")
        page.get_by_role("link", name="Previous week").click()
        expect(page).to_have_url(f"{url}report?week=2026-W51&cluster=prod")
        page.get_by_role("link", name="Next week").click()
        expect(page).to_have_url(f"{url}report?week=2026-W52&cluster=prod")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert "<style>" in download.value.path().read_text()
        page.locator(".report a[href*='incidents/']").first.click()
        expect(page.locator("#timeline")).to_contain_text("Opened")


def test_nothing_scrolls_sideways_on_a_phone(browser, url):
    with tab(browser, url, viewport=PHONE) as page:
        for path in PAGES:
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_follow_the_system(browser, url, scheme):
    def is_light(selector, name):
        colour = page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{name}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) > 384

    with tab(browser, url, color_scheme=scheme) as page:
        for path in PAGES:
            page.goto(path)
            light = scheme == "light"
            assert (is_light("body", "backgroundColor"), is_light("h1", "color")) == (light, not light), path


def test_a_browser_logs_in_with_the_token(browser, folder, home):
    token = "secret-0123456789-abcdefghij"
    with Serve("--config", folder / "firstfault.yaml", env={TOKEN: token}) as serve:
        credentials = {"username": "ana", "password": token}
        with browser.new_context(http_credentials=credentials) as context:
            (page := context.new_page()).goto(serve.url + MNIST)
            expect(page.get_by_role("button", name="Copy")).to_have_count(2)
            assert "secret" not in page.content()
    assert "secret" not in serve.output
