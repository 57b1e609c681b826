import logging
import traceback

import pytest

from notify import network
from notify.alerts.transport import Transport
from notify.errors import NotifyError, RateLimited, Rejected, Unavailable
from tests.notify.alerts.samples import alert, alertmanager_sink, pagerduty_sink, webhook_sink
from tests.support.certificates import certificates
from tests.support.fake_pagerduty import FakePagerDuty
from tests.support.fake_receiver import FakeReceiver, FakeService
from tests.support.http_proxy import HttpProxy

SECRETS = (FakePagerDuty.routing_key, FakeReceiver.path, FakeReceiver.secret, "bearer-secret", "proxy-secret")


def _with_token(service, **options):
    return alertmanager_sink(service, environ={"AM_TOKEN": "bearer-secret"}, token_env="AM_TOKEN", **options)


each_sink = pytest.mark.parametrize(
    ("fake", "sink"), [(FakePagerDuty, pagerduty_sink), (FakeService, _with_token), (FakeReceiver, webhook_sink)]
)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return certificates(tmp_path_factory.mktemp("tls"))


def failure(sink, kind):
    with pytest.raises(NotifyError) as caught:
        sink.send(alert())
    assert caught.type is kind
    assert sink.describe() in str(caught.value)
    assert not [secret for secret in SECRETS if secret in "".join(traceback.format_exception(caught.value))]
    return caught.value


@each_sink
def test_a_status_is_classified_and_the_answer_is_not_quoted(fake, sink):
    kinds = {NotifyError: (401, 403, 404, 407, 410), Rejected: (400, 413, 422), Unavailable: (408, 500, 503)}
    with fake() as service:
        for kind, statuses in kinds.items():
            for status in statuses:
                service.fail(status)
                assert str(status) in str(failure(sink(service), kind))
        service.fail(429, headers={"Retry-After": "42"})
        assert failure(sink(service), RateLimited).retry_after == 42


@each_sink
@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(fake, sink, status):
    with fake() as service, FakeService() as elsewhere:
        service.fail(status, headers={"Location": elsewhere.url})
        assert "redirect" in str(failure(sink(service), NotifyError))
    assert elsewhere.requests == []


@each_sink
def test_a_server_that_hangs_or_is_gone_is_unavailable(fake, sink, monkeypatch):
    with fake() as service, monkeypatch.context() as patch:
        patch.setattr(network, "TIMEOUT", 0.1)
        service.hang()
        assert "Timeout" in str(failure(sink(service), Unavailable))
    assert "refused" in str(failure(sink(service), Unavailable))


@each_sink
def test_a_private_authority_is_trusted_only_through_ca_file(fake, sink, authority):
    ca_file, tls = authority
    with fake(tls=tls) as service:
        assert "ca_file" in str(failure(sink(service), Unavailable))
        assert service.requests == []
        service.url = service.url.replace("127.0.0.1", "localhost")
        sink(service, ca_file=ca_file).send(alert())
    assert service.requests[-1].method == "POST"


@each_sink
def test_https_goes_through_a_tunnel(fake, sink, authority, monkeypatch):
    ca_file, tls = authority
    with fake(tls=tls) as service, HttpProxy(login="ana:proxy-secret") as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        sink(service, ca_file=ca_file).send(alert())
    assert proxy.requests == [("CONNECT", service.url.split("/")[2])] * len(service.requests)
    assert "Proxy-Authorization" not in service.requests[-1].headers


@each_sink
def test_http_goes_through_its_own_proxy(fake, sink, monkeypatch):
    with fake() as service, HttpProxy(login="ana:proxy-secret") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        sink(service).send(alert())
    method, target = proxy.requests[-1]
    assert method == service.requests[-1].method == "POST"
    assert target.startswith(service.url)


@each_sink
def test_no_proxy_goes_direct(fake, sink, authority, monkeypatch):
    ca_file, tls = authority
    with fake(tls=tls) as service, HttpProxy() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1")
        sink(service, ca_file=ca_file).send(alert())
    assert (proxy.requests, service.requests[-1].method) == ([], "POST")


def test_a_proxy_that_refuses_or_is_mistyped_does_not_show_its_password(authority, monkeypatch):
    ca_file, tls = authority
    with FakeReceiver(tls=tls) as service, HttpProxy(login="ana:other") as proxy:
        wrong = proxy.url.replace("other", "proxy-secret")
        monkeypatch.setenv("HTTPS_PROXY", wrong)
        assert "the proxy answered HTTP 407" in str(failure(webhook_sink(service, ca_file=ca_file), Unavailable))
        monkeypatch.setenv("HTTPS_PROXY", wrong.replace("//", "/"))
        assert "proxy" in str(failure(webhook_sink(service, ca_file=ca_file), Unavailable))
    assert service.requests == []


def test_a_netrc_and_other_clients_variables_are_ignored(authority, tmp_path, monkeypatch):
    ca_file, tls = authority
    (tmp_path / "netrc").write_text("default login ana password netrc-secret\n")
    with FakeReceiver(tls=tls) as service, HttpProxy() as proxy:
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", ca_file)
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        assert "ca_file" in str(failure(webhook_sink(service), Unavailable))
        webhook_sink(service, ca_file=ca_file).send(alert())
    assert ("Authorization" in service.requests[-1].headers, proxy.requests) == (False, [])


def test_no_more_of_an_answer_is_read_than_was_asked_for():
    with FakeService() as service:
        service.fail(400)
        transport = Transport("It", ca_file=None, address="its url", credentials="its token")
        assert [len(transport.request(service.url, b"x" * 9_000, read=most).body) for most in (0, 100)] == [0, 100]


def test_no_library_logs_the_secret_url(caplog):
    caplog.set_level(logging.DEBUG)
    with FakeReceiver() as service:
        webhook_sink(service).send(alert())
    logged = [record.getMessage() for record in caplog.records if not record.name.startswith("aiohttp.access")]
    assert FakeReceiver.path not in "".join(logged)
