import json
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from markdown_it import MarkdownIt
from slack_sdk import WebClient

from notify.report.forms import html
from notify.report.forms.render import render
from notify.report.forms.slack import summary
from storage.store import Store
from tests.support.program import run
from tests.support.weeks import Weeks

HOSTILE = "<script>x</script>|[a](//e.test)`*b*`\"'<!channel>@here&amp;\x1b[31m\u202e\n# h"
SHOWN = "<script>x</script>|[a](//e.test)`*b*`\"'<!channel>@here&amp; # h"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data.replace("\N{WORD JOINER}", "")


@pytest.fixture
def weeks(home):
    with Store.open(str(home / "weeks.db")) as store:
        yield Weeks(store)


@pytest.fixture
def hostile(weeks):
    weeks = Weeks(weeks.store, HOSTILE)
    fields = dict.fromkeys(("namespace", "kind", "cause", "family", "title", "explanation"), HOSTILE)
    weeks.add(HOSTILE, 1, 2, nodes=(HOSTILE,), pattern="blind", **fields)
    weeks.add(HOSTILE, 3, nodes=(HOSTILE,), **fields)
    return weeks.report()


def test_hostile_names_stay_text_in_html(hostile):
    page = Page(html.fragment(hostile, link=lambda path, **query: f"/{path}?{urlencode(query)}"))
    assert f"{SHOWN} {SHOWN}/{SHOWN}" in page.text
    assert not page.tags & {"script", "style", "link", "img"}
    assert all(name != "style" and not name.startswith("on") for name, _ in page.attributes)
    assert {value.split("/")[1] for name, value in page.attributes if name == "href"} == {"incidents", "report"}
    alone = Page(render(hostile, "html"))
    assert html.STYLE in alone.text
    assert not {name for name, _ in alone.attributes} & {"href", "src"}


def test_hostile_names_stay_text_in_markdown(hostile):
    page = Page(MarkdownIt().enable("table").render(render(hostile, "markdown")))
    assert f"{SHOWN} {SHOWN}/{SHOWN}" in page.text
    assert page.tags == {
        "h1",
        "h2",
        "p",
        "strong",
        "blockquote",
        "ol",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }


def test_hostile_names_cannot_steer_a_terminal_and_are_exact_in_json(hostile):
    text = render(hostile, "text")
    assert SHOWN in text
    assert all(line.isprintable() and not line.startswith("#") for line in text.split("\n"))
    assert json.loads(render(hostile, "json"))["causes"][0]["name"] == HOSTILE


@pytest.mark.parametrize("plain", [False, True])
def test_hostile_names_alert_nobody_in_slack(hostile, slack, plain):
    fields = {name: value for name, value in summary(hostile, None).fields(plain=plain).items() if value}
    WebClient(slack.token, base_url=slack.api_url).chat_postMessage(channel=slack.channel, **fields)
    (message,) = slack.messages
    assert message.alerts == []
    assert "<script>" in message.visible_text()


def test_slacks_link_leads_to_the_same_report(weeks):
    for asked in ({"week": "2026-W51", "namespace": "vision"}, {"since": "2026-12-15", "until": "2026-12-16"}):
        report = weeks.report(**asked)
        url = urlsplit(summary(report, "https://faults.example/").blocks[-1]["elements"][0]["elements"][0]["url"])
        assert (url.path, weeks.report(**dict(parse_qsl(url.query)))) == ("/report", report)


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_empty_unwatched_and_long_periods_read_sensibly(weeks, form):
    assert "No new fault was seen." in render(weeks.report(), form)
    assert "No new fault was seen." in render(weeks.report(168.01, week="this"), form)
    unwatched = render(weeks.report(week="2026-W10"), form)
    assert "No data" in unwatched
    assert "GPU" not in unwatched
    weeks.add("train", 1, 2)
    assert "Incidents by week" in render(weeks.report(since="90d"), form)


def test_the_command_writes_the_form_that_the_suffix_names(weeks, home):
    weeks.add("train", 1, 2)
    week = ("report", "--db", home / "weeks.db", "--week", "2026-W51")
    assert "Raise the memory limit of TFJob vision/train" in run(*week).stdout
    assert run(*week, "--output", "r.html").returncode == 0
    assert (home / "r.html").read_text().startswith("<!doctype html>")
    found = json.loads(run(*week, "--format", "json", "-n", "nlp").stdout)
    assert (found["period"]["start"], found["totals"]["incidents"]) == ("2026-12-14T00:00:00Z", 0)
    for wrong in (("--since", "7d"), ("--output", "no/such/r.md"), ("--week", "2026-W54")):
        refused = run(*week, *wrong)
        assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)


def test_slack_lists_the_same_fix_for_each_cluster_that_needs_it(weeks):
    ids = [Weeks(weeks.store, cluster).add("train", 1, 2).id for cluster in ("eu", "us")]
    payload = summary(weeks.report(), None)
    assert [(id in json.dumps(payload.blocks), id in payload.fallback) for id in ids] == [(True, True)] * 2
