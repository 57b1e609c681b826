"""Logins, certificates and bad answers. A stand-in gives the answers that only Thanos or a proxy would."""

import asyncio
from base64 import b64encode

import pytest

from ingest.cluster.errors import ClusterError, RequestError
from ingest.progress.prometheus.client import Prometheus
from ingest.progress.prometheus.poller import MetricsPoller
from ingest.progress.prometheus.settings import TOKEN, PrometheusSettings
from ingest.queue import SignalQueue
from tests.support import alertmanager
from tests.support.certificates import certificates
from tests.support.fake_receiver import FakeService
from tests.support.prometheus import PrometheusServer

EMPTY = {"status": "success", "data": {"resultType": "vector", "result": []}}


class Answering(FakeService):
    def __init__(self, status=200, body=EMPTY):
        super().__init__()
        self._answer = status, body

    def answer(self, request):
        return self._answer


async def ask(**settings):
    prometheus = Prometheus(PrometheusSettings(**settings))
    async with prometheus.connected():
        return [row.number for row in await prometheus.query("vector(7)", 0)]


async def test_a_real_prometheus_with_a_private_authority_and_a_login(tmp_path, monkeypatch, needs_server):
    authority, _ = certificates(tmp_path)
    web = {"tls_server_config": {"cert_file": "server.pem", "key_file": "server.key"}}
    web["basic_auth_users"] = {alertmanager.USERNAME: alertmanager.BCRYPT}
    with PrometheusServer(tmp_path, web=web) as server:
        login = {"url": server.url, "username": alertmanager.USERNAME}
        monkeypatch.setenv(TOKEN, alertmanager.PASSWORD)
        assert await ask(**login, ca_file=authority) == [7]
        with pytest.raises(RequestError, match=r"bad certificate.*prometheus\.ca_file"):
            await ask(**login)
        monkeypatch.setenv(TOKEN, "wrong")
        with pytest.raises(RequestError, match=f"HTTP 401. Check {TOKEN}"):
            await ask(**login, ca_file=authority)


async def test_a_token_file_is_read_for_each_query_however_it_was_saved(tmp_path, monkeypatch):
    monkeypatch.setenv(TOKEN, "unused")
    (file := tmp_path / "token").write_bytes(b"\xef\xbb\xbffirst\r\n")
    with Answering() as server:
        prometheus = Prometheus(PrometheusSettings(url=server.url, token_file=str(file)))
        async with prometheus.connected():
            await prometheus.query("up", 0)
            file.write_text("second")
            await prometheus.query("up", 0)
            file.unlink()
            with pytest.raises(RequestError, match=r"Cannot read prometheus\.token_file"):
                await prometheus.query("up", 0)
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer first", "Bearer second"]


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (200, EMPTY | {"warnings": ["store eu-1: connection refused"]}, "incomplete .store eu-1"),
        (200, EMPTY | {"isPartial": True}, "incomplete"),
        (422, {"status": "error", "error": "query would load too many samples"}, "HTTP 422: query would load"),
        (200, "<html>Sign in</html>", "not Prometheus' API"),
        (302, {}, "HTTP 302, and not"),
        (503, "upstream connect error", "HTTP 503$"),
    ],
)
async def test_what_is_not_a_whole_answer_is_an_error(status, body, words):
    with Answering(status, body) as server, pytest.raises(RequestError, match=words):
        await ask(url=server.url)


async def test_a_remark_on_the_query_is_no_error():
    with Answering(body=EMPTY | {"warnings": ["PromQL info: metric might not be a counter"]}) as server:
        assert await ask(url=server.url) == []


async def test_a_server_that_quotes_the_login_does_not_get_it_into_an_error(monkeypatch):
    monkeypatch.setenv(TOKEN, "plain words")
    login = b64encode(b"me:plain words").decode()
    body = {"status": "error", "error": f"no tenant for plain words ({login})"}
    with Answering(400, body) as server, pytest.raises(RequestError) as raised:
        await ask(url=server.url, username="me")
    assert ("plain words" in str(raised.value), login in str(raised.value)) == (False, False)


@pytest.mark.parametrize(
    ("settings", "token", "words"),
    [
        ({"token_file": "/no/such/secret"}, "", "Cannot read prometheus.token_file"),
        ({"ca_file": __file__}, "", "holds no certificate"),
        ({"username": "me"}, "", "is empty"),
        ({}, "secret\nsecond line", "line break"),
    ],
)
def test_credentials_that_cannot_be_used_stop_the_start(monkeypatch, settings, token, words):
    monkeypatch.setenv(TOKEN, token)
    with pytest.raises(ClusterError, match=words) as raised:
        Prometheus(PrometheusSettings(url="http://127.0.0.1:9090", **settings))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("ending", ["", "/", "/api/v1", "/api/v1/query", "/graph", " "])
def test_a_url_as_people_copy_it(ending):
    assert PrometheusSettings(url=f"http://host:9090/prom{ending}").url == "http://host:9090/prom"


async def test_a_poll_is_three_queries_and_two_more_every_ten_minutes_unless_those_fail():
    with Answering(body={"status": "success", "data": {"result": [{"metric": {}, "value": [0, "1"]}]}}) as server:
        poller, totals = MetricsPoller(PrometheusSettings(url=server.url), SignalQueue()), []
        async with poller.prometheus.connected():
            for now in (100_000, 100_030, 100_600, 101_200):
                server.fail(503, times=2 if now == 101_200 else 0)
                await poller.poll(now)
                totals.append(len(server.requests))
    assert totals == [5, 8, 13, 15]


async def test_a_cluster_without_gpus_is_not_asked_about_its_containers():
    with Answering() as server:
        poller = MetricsPoller(PrometheusSettings(url=server.url), SignalQueue())
        async with poller.prometheus.connected():
            await poller.poll(100_000)
            assert (await poller.poll(101_000), len(server.requests)) == ([], 4)


async def test_a_server_that_hangs_leaves_the_queue_free():
    with Answering() as server:
        server.hang()
        polling = asyncio.create_task(MetricsPoller(PrometheusSettings(url=server.url), queue := SignalQueue()).run())
        assert [status.is_up for status in await queue.get()] == [False]
        while len(server.requests) < 3:
            await asyncio.sleep(0.01)
        assert (len(queue), queue.backed_up) == (0, False)
        polling.cancel()
        await asyncio.gather(polling, return_exceptions=True)
