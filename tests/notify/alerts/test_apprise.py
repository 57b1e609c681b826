"""The real Apprise library, with every service's address replaced by a receiver on loopback."""

import html
import json
import logging
import re
import socket
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from correlate.incident import Command, Ref
from notify.alerts.apprise.pager import key_attribute
from notify.alerts.build import build_sink
from notify.alerts.settings import AppriseSettings
from notify.errors import Misaddressed, NotifyError, RateLimited, Unavailable
from notify.views import IncidentView
from tests.notify.alerts.samples import HUGE
from tests.support.certificates import certificates
from tests.support.fake_receiver import FakeService
from tests.support.fake_smtp import FakeSmtp
from tests.support.faults import TIMING, Faults
from tests.support.incidents import LOGS, RAISE, incident, opened, then
from tests.support.program import Watch
from tests.support.waiting import wait_until

SECRET = "s3cretT0kenOfTheUrl"
TRICKS = (
    "@everyone x@here @channel @**all** <@123> <!channel> <at>bob</at> [go](http://a.example) ![i](http://a.example) "
    "<b>bold</b> <script> **loud** __init__ ~~gone~~ ||hidden|| ``` &lt;i&gt; \\"
)
HOSTILE = {
    "subject": Ref("", "Job", "vision", "*a*@all\r\nBcc: eve@example.com"),
    "summary": TRICKS,
    "explanation": "# heading",
    "evidence": ("1. first", "> quoted", "---"),
    "log": f"```\n{TRICKS}",
    "commands": (Command("echo x@everyone", "Shout"), Command("echo `id`", "Run"), Command(RAISE, "Raise", True)),
}


class Receiver(FakeService):
    def answer(self, request):
        return 200, {"requestId": "r1"}

    @property
    def address(self):
        return urlsplit(self.url).netloc

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    resolve = socket.getaddrinfo

    def checked(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"{host} is not a test's receiver")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", checked)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_: None)


@pytest.fixture
def receiver(monkeypatch):
    from apprise.plugins import discord, jira, opsgenie, telegram

    with Receiver() as server:
        monkeypatch.setattr(discord.NotifyDiscord, "notify_url", server.url)
        monkeypatch.setattr(telegram.NotifyTelegram, "notify_url", f"{server.url}/bot")
        monkeypatch.setitem(opsgenie.OPSGENIE_API_LOOKUP, "us", f"{server.url}/alerts")
        monkeypatch.setitem(jira.JIRA_API_LOOKUP, "us", f"{server.url}/alerts")
        yield server


@pytest.fixture
def smtp():
    with FakeSmtp() as server:
        server.url = f"mailto://bot:{SECRET}@127.0.0.1:{server.port}?from=bot@example.com&to=ann@example.com"
        yield server


def sink(url, ca_file=None, **settings):
    return build_sink(AppriseSettings(name="chat", **settings), {"APPRISE_URL": url}, ca_file=ca_file)


def post(url, ca_file=None, **fields):
    sink(url, ca_file).post(IncidentView(incident(**fields)), marker="m", plain=False)


def route(pipeline, url, **settings):
    sinks = [{"type": "apprise", "name": "chat", **settings}]
    pipeline.restart(env={"APPRISE_URL": url}, sinks=sinks, routes=[{"to": "chat"}])


def assert_only_text(markdown):
    """Checks that the only markup is ours: one bold headline at most, and code blocks. Returns what a reader sees."""
    page = MarkdownIt().enable("strikethrough").render(markdown)
    assert set(re.findall(r"<(\w+)", page)) <= {"p", "strong", "pre", "code"}
    assert page.count("<strong>") <= 1
    assert not re.search("@(?!\u2060)", markdown)
    return html.unescape(re.sub(r"<[^>]*>", "", page))


@pytest.mark.parametrize(
    ("url", "field", "limit"), [("mmost://{}/token", "text", 4_000), ("discord://1234/token", "content", 2_000)]
)
def test_markdown_keeps_cluster_text_as_text_and_commands_whole(receiver, url, field, limit):
    for fields in (HOSTILE, HUGE):
        post(url.format(receiver.address), **fields)
    hostile, huge = (body[field] for body in receiver.bodies)
    seen = assert_only_text(hostile)
    assert all(text in seen for text in ("**loud** __init__ ~~gone~~", "&lt;i&gt; \\", "# heading", "1. first"))
    assert f"```\n{RAISE}\n```" in hostile
    assert "echo x" not in hostile
    assert len(huge) <= limit


def test_teams_gets_a_card_without_mentions_through_a_private_authority(tmp_path):
    ca_file, tls = certificates(tmp_path)
    with Receiver(tls=tls) as teams:
        url = f"workflows://{teams.address}/flow/{SECRET}"
        with pytest.raises(Unavailable, match="certificate is not trusted"):
            post(url)
        post(url, ca_file, **HOSTILE)
    card = teams.bodies[0]["attachments"][0]["content"]
    assert "entities" not in card["msteams"]
    assert RAISE in assert_only_text(card["body"][-1]["text"]).splitlines()


def test_telegram_gets_html_with_a_command_that_can_be_pasted(receiver):
    post("tgram://123456789:token/-100200", **HOSTILE)
    (body,) = receiver.bodies
    assert (body["parse_mode"], set(re.findall(r"<(\w+)", body["text"]))) == ("HTML", {"b", "pre"})
    assert html.unescape(re.findall(r"<pre>(.*?)</pre>", body["text"], re.DOTALL)[-1]) == RAISE
    assert "\n\n\n" not in body["text"]


def test_text_that_apprise_makes_longer_does_not_push_out_the_command(receiver, monkeypatch):
    monkeypatch.setattr("apprise.plugins.google_chat.NotifyGoogleChat.notify_url", receiver.url)
    post("gchat://workspace/key/token", evidence=("&" * 500,) * 5)
    (body,) = receiver.bodies
    assert (len(body["text"]) <= 4_000, LOGS in body["text"]) == (True, True)


def test_a_mail_is_plain_text_and_gains_no_header(smtp):
    post(smtp.url, **HOSTILE)
    (mail,) = smtp.mails
    assert (mail["Bcc"], mail["To"], mail.get_content_type()) == (None, "ann@example.com", "text/plain")
    assert mail["Subject"].endswith("runs out of memory")
    assert RAISE in mail.get_content().splitlines()


def test_a_fault_is_one_mail_and_its_end_another(terminal, smtp):
    route(terminal, smtp.url)
    change = opened()
    terminal.send(change)
    for number in range(3):
        terminal.send(change := then(change, "updated", summary=f"{number} restarts."))
    terminal.act(change, "acknowledged")
    terminal.restart()
    assert terminal.send(then(change, "resolved")) == 0
    headline = "TFJob vision/mnist runs out of memory"
    assert [mail["Subject"] for mail in smtp.mails] == [headline, f"Resolved: {headline}"]
    assert LOGS in smtp.mails[0].get_content()


def test_a_recipient_that_fails_does_not_repeat_the_mail_for_the_others(terminal, smtp):
    route(terminal, f"{smtp.url},bob@example.com")
    smtp.refusals["bob@"] = "451 try later"
    terminal.send(opened())
    terminal.later()
    smtp.refusals.clear()
    assert terminal.later() == 0
    assert [mail["To"] for mail in smtp.mails] == ["ann@example.com", "bob@example.com"]


def test_a_refused_login_is_a_wrong_setting(smtp):
    smtp.refusals["AUTH"] = f"535 {SECRET} is wrong"
    with pytest.raises(Misaddressed, match=r"refuses the login or an address\. Check APPRISE_URL\.$"):
        post(smtp.url)


def test_a_storm_is_a_digest_and_logs_can_be_left_out(terminal, receiver):
    route(terminal, f"mmost://{receiver.address}/token", logs=False)
    assert terminal.send(*(opened(f"job-{number}") for number in range(20))) == 0
    texts = [body["text"] for body in receiver.bodies]
    assert [len(set(re.findall(r"job-\d+", text))) for text in texts] == [1, 1, 1, 1, 1, 15]
    assert not any("epoch 1" in text for text in texts)


@pytest.mark.parametrize(("status", "requests", "is_diverted"), [(503, 2, False), (403, 1, True), (307, 1, True)])
def test_a_failure_is_retried_or_diverted_and_shows_no_secret(
    terminal, receiver, caplog, status, requests, is_diverted
):
    caplog.set_level(logging.INFO)  # Apprise sets its own level to DEBUG.
    route(terminal, f"mmost://{receiver.address}/{SECRET}?retry=5")
    receiver.fail(status, times=1, headers={"Location": "/elsewhere"})
    terminal.send(change := opened())
    assert (terminal.later(), len(receiver.requests)) == (0, requests)
    assert ("runs out of memory" in terminal.output.getvalue()) == is_diverted
    assert f"HTTP {status}" in caplog.text
    assert SECRET not in caplog.text + terminal.output.getvalue() + repr(terminal.deliveries(change))


def test_a_rate_limit_is_left_to_delivery(receiver):
    receiver.fail(429, headers={"Retry-After": "600"})
    with pytest.raises(RateLimited) as raised:
        post("discord://1234/token")
    assert (len(receiver.requests), raised.value.retry_after >= 600) == (1, True)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("", "needs APPRISE_URL"),
        (SECRET, "not a URL that Apprise can use"),
        (f"tgram://{SECRET}", "not a URL that Apprise can use"),
        (f"mmost://127.0.0.1/{SECRET}, mmost://127.0.0.1/b", "several URLs"),
        (f"opsgenie://{SECRET}", "Add pages: true"),
    ],
)
def test_a_wrong_url_is_refused_and_not_quoted(url, said, caplog):
    with pytest.raises(NotifyError, match=said) as raised:
        sink(url)
    assert SECRET not in str(raised.value) + caplog.text


@pytest.mark.parametrize("scheme", ["opsgenie", "jira"])
def test_opsgenie_is_paged_acknowledged_paged_again_and_closed_across_restarts(terminal, receiver, scheme):
    route(terminal, f"{scheme}://{SECRET}/#ml/#infra", pages=True)
    terminal.send(change := opened())
    terminal.send(change := then(change, "updated", summary="More restarts."))
    terminal.restart()
    receiver.fail(503, times=2)
    terminal.send(change := then(change, "refined", severity="critical"))
    terminal.later()
    terminal.act(change, "acknowledged")
    terminal.restart()
    assert terminal.send(then(change, "resolved")) == 0
    key = f"firstfault-{change.incident.id}"
    calls = [
        (body["alias"], body["priority"], len(body["responders"])) if request.path == "/alerts" else request.path
        for request, body in zip(receiver.requests, receiver.bodies, strict=True)
    ]
    ends = (f"/alerts/{key}-{end}?identifierType=alias" for end in ("1/close", "2/acknowledge", "2/close"))
    assert calls == [(f"{key}-1", "P3", 2), *[(f"{key}-2", "P1", 2)] * 3, *ends]
    assert {request.headers["authorization"] for request in receiver.requests} == {f"GenieKey {SECRET}"}


def test_a_pager_with_a_deduplication_key_is_closed_by_it(terminal, receiver):
    route(terminal, f"goalert://{receiver.address}/ab12cd34-ab12-4c5d-8e9f-0123456789ab", pages=True)
    terminal.send(change := opened())
    terminal.send(then(change, "resolved"))
    key = f"firstfault-{change.incident.id}-1"
    assert [(body["dedup"], body.get("action")) for body in receiver.bodies] == [(key, None), (key, "close")]


def test_a_service_without_alerts_can_page_too(terminal, receiver):
    route(terminal, f"json://{receiver.address}", pages=True)
    terminal.send(change := opened(severity="critical"))
    terminal.act(change, "acknowledged")
    terminal.send(then(change, "resolved"))
    assert [body["type"] for body in receiver.bodies] == ["failure", "success"]


@pytest.mark.parametrize(
    ("url", "attribute"),
    [
        ("splunk://route@key", "entity_id"),
        ("signl4://secret", "external_id"),
        ("pagertree://int_abcdefghijk", "thirdparty"),
        ("pagerduty://integration@key", "dedup"),
        ("bark://127.0.0.1/key", None),
    ],
)
def test_other_pagers_are_known_by_their_key(url, attribute):
    from apprise import Apprise

    assert key_attribute(Apprise.instantiate(url, suppress_exceptions=False)) == attribute


def test_a_real_watch_sends_a_mail_and_stores_no_url(cluster, smtp, home):
    settings = {"sinks": [{"type": "apprise", "name": "mail"}], "routes": [{"to": "mail"}], "timing": TIMING}
    (home / "firstfault.yaml").write_text(json.dumps(settings))
    namespace = cluster.namespace()
    with Watch("--kubeconfig", cluster.kubeconfig, "-n", namespace, env={"APPRISE_URL": smtp.url}) as watch:
        wait_until(watch.is_judging, "the first listing")
        Faults(cluster, namespace).plant_deployment()
        wait_until(lambda: any(f"{namespace}/api" in mail["Subject"] for mail in smtp.mails), "the mail")
    assert not any(SECRET.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
