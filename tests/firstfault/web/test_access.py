import base64

import pytest

from firstfault.errors import UsageError
from firstfault.settings import load
from firstfault.settings.sections import WebSettings
from firstfault.web.access import TOKEN, Access

SECRET = "secret-0123456789-abcdefghij"
BEARER = {"Authorization": f"Bearer {SECRET}"}
EVERYWHERE = ["/", "/incidents", "/incidents.csv", "/report", "/report.html", "/api/incidents", "/static/site.css"]


def basic(password):
    return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "example.test", "localhost.example.test"])
def test_an_address_that_others_reach_needs_a_token_or_a_proxy(host):
    with pytest.raises(UsageError, match=rf"{TOKEN}.*web\.trusted_proxies"):
        Access(WebSettings(), host)


@pytest.mark.parametrize("token", ["secret", "secret with spaces in a long one", "secret-é" * 5])
def test_a_poor_token_is_refused_without_being_quoted(monkeypatch, token):
    monkeypatch.setenv(TOKEN, token)
    with pytest.raises(UsageError, match="20 or more") as refusal:
        Access(WebSettings(), "127.0.0.1")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
async def test_on_loopback_only_our_own_names_are_answered(site, host):
    client = await site(host, web={"url": "https://Ops.example.test"})
    ours = ["localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:8080", "ops.example.test"]
    others = ["other.test", "localhost.other.test", "127.0.0.1.other.test:80", "localhost:80@other.test", ""]
    statuses = {name: (await client.get("/", headers={"Host": name})).status for name in ours + others}
    assert statuses == dict.fromkeys(ours, 200) | dict.fromkeys(others, 403)


async def test_a_token_guards_all_but_the_probes(site, mnist, monkeypatch):
    monkeypatch.setenv(TOKEN, SECRET + "\n")
    client = await site("0.0.0.0")
    for path in [*EVERYWHERE, f"/incidents/{mnist.incident.id}"]:
        refused = await client.get(path)
        assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, 'Basic realm="firstfault"')
        assert "mnist" not in await refused.text()
        assert (await client.get(path, headers=BEARER | {"Host": "any.test"})).status == 200
    assert (await client.get("/", headers={"Authorization": basic(SECRET)})).status == 200
    assert [(await client.get(path)).status for path in ("/healthz", "/readyz", "/nowhere")] == [200, 200, 401]


async def test_anything_but_the_token_is_refused(site, monkeypatch):
    monkeypatch.setenv(TOKEN, SECRET)
    client = await site()
    for offer in ("Bearer", f"Bearer {SECRET[:-1]}", f"Bearer {SECRET}é", SECRET, "Basic a", "Basic é", basic("")):
        answer = await client.get("/api/incidents", params={"token": SECRET}, headers={"Authorization": offer})
        assert (answer.status, list(await answer.json())) == (401, ["error"])


async def test_only_a_trusted_proxy_is_answered_whatever_the_headers_claim(site):
    trusting = await site("0.0.0.0", web={"trusted_proxies": ["192.0.2.1", "127.0.0.0/8"]})
    assert (await trusting.get("/")).status == 200
    assert (await trusting.get("/", headers={"Host": "other.test"})).status == 403
    elsewhere = await site("0.0.0.0", web={"trusted_proxies": ["192.0.2.0/24", "2001:db8::/32"]})
    assert (await elsewhere.get("/", headers={"X-Forwarded-For": "192.0.2.1"})).status == 403
    assert (await elsewhere.get("/healthz")).status == 200


@pytest.mark.parametrize(("proxy", "statuses"), [("127.0.0.1", [401, 200]), ("192.0.2.1", [403, 403])])
async def test_a_token_and_proxies_both_apply(site, monkeypatch, proxy, statuses):
    monkeypatch.setenv(TOKEN, SECRET)
    client = await site("0.0.0.0", web={"trusted_proxies": [proxy]})
    assert [(await client.get("/", headers=headers)).status for headers in ({}, BEARER)] == statuses


@pytest.mark.parametrize(
    "url",
    [
        "ops.test",
        "ftp://ops.test",
        "https://me:secret@ops.test",
        "https://ops.test/{id}",
        "https://ops.test/a b",
        "https://ops.test/?a=secret",
        "https://ops.test//other.test",
        "https://ops.test/../a",
        "https://ops.test:99999",
        "https://[:]",
    ],
)
def test_a_url_that_links_cannot_start_with_is_refused_without_being_quoted(home, url):
    (path := home / "settings.yaml").write_text(f"web: {{url: '{url}'}}")
    with pytest.raises(UsageError, match="url takes a URL") as refusal:
        load(path)
    assert "secret" not in str(refusal.value)


def test_the_url_loses_its_final_slash_and_proxies_are_addresses(home):
    assert WebSettings(url="http://[::1]:8080/a/b/").url == "http://[::1]:8080/a/b"
    (path := home / "settings.yaml").write_text("web: {trusted_proxies: [ingress]}")
    with pytest.raises(UsageError, match="addresses and CIDRs"):
        load(path)
