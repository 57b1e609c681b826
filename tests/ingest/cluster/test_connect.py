"""Finding the cluster, logging in, and saying in one line why that failed."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from yarl import URL

from ingest.cluster.auth import credentials, locate
from ingest.cluster.auth.locate import has_cluster
from ingest.cluster.connection import connect
from ingest.cluster.discovery import discover
from ingest.cluster.errors import ClusterError
from tests.support.api_proxy import entries, serve
from tests.support.kube_servers import self_signed, write_kubeconfig
from tests.support.watching import kubeconfig_for, token

SECRET = "swordfish"
API_VERSION = "client.authentication.k8s.io/v1"


async def complaint(kubeconfig, context=None, **options):
    with pytest.raises(ClusterError) as caught:
        async with connect(kubeconfig, context, **options):
            pass
    text = str(caught.value)
    assert "\n" not in text
    assert SECRET not in text
    return text


@pytest.fixture
def nowhere():
    """A loopback port that is ours and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
async def gate():
    """A server that accepts the tokens in `valid`, and notes those that it is shown."""

    async def handle(request):
        handle.shown.append(request.headers.get("Authorization", "").rpartition(" ")[2])
        return web.json_response({"metadata": {"uid": "u"}}, status=200 if handle.shown[-1] in handle.valid else 401)

    handle.valid, handle.shown = {"one"}, []
    async with serve(handle) as handle.url:
        yield handle


def plugin(folder, script):
    path = folder / "plugin"
    path.write_text(f"#!/bin/sh\ncd '{folder}'\necho run >>runs\n{script}\n")
    path.chmod(0o755)
    return {"exec": {"apiVersion": API_VERSION, "command": "./plugin"}}


def grant(folder, **status):
    (folder / "grant").write_text(json.dumps({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status}))
    return plugin(folder, "cat grant")


async def test_an_administrator_learns_the_clusters_uid(cluster):
    uid = cluster.kubectl("get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}").stdout
    server = entries(cluster.kubeconfig)[0]["server"]
    async with connect(cluster.kubeconfig, None) as connection:
        assert (connection.server, connection.identities) == (server, (f"uid:{uid}", f"server:{server}"))
        assert connection.context == cluster.kubectl("config", "current-context").stdout.strip()


async def test_a_pod_uses_its_service_account(cluster, namespace, tmp_path, monkeypatch):
    entry, _ = entries(cluster.kubeconfig)
    (tmp_path / "token").write_text(token(cluster, namespace) + "\n")
    (tmp_path / "ca.crt").write_bytes(b64decode(entry["certificate-authority-data"]))
    monkeypatch.setattr(locate, "SERVICE_ACCOUNT", tmp_path)
    assert not has_cluster()
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", URL(entry["server"]).host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(URL(entry["server"]).port))
    assert has_cluster()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "read-only root"))
    async with connect(None, None) as connection:
        assert (connection.context, connection.identities) == (None, (f"server:{entry['server']}",))
        assert b"APIVersions" in await connection.get("/api", timeout=30)


async def test_kubeconfig_lists_merge_as_in_kubectl(gate, nowhere, tmp_path, monkeypatch):
    first = write_kubeconfig(tmp_path / "first", {"server": gate.url}, {"token": "one"}, "first")
    second = write_kubeconfig(tmp_path / "second", {"server": nowhere}, {}, "second")
    (tmp_path / "empty").touch()
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join(map(str, [tmp_path / "absent", tmp_path / "empty", first, second]))
    )
    async with connect(None, None) as connection:
        assert connection.context == "first"
    assert f"Cannot reach {nowhere}: Connection refused" in await complaint(None, "second")
    assert "no context 'third'. Choose one with --context: first, second" in await complaint(None, "third")


async def test_without_a_kubeconfig(home, tmp_path, monkeypatch):
    assert "no kubeconfig at ~/.kube/config" in await complaint(None)
    assert f"no kubeconfig at {tmp_path}/x" in await complaint(tmp_path / "x")
    (home / ".kube").mkdir()
    (home / ".kube/config").touch()
    assert has_cluster()
    assert "names no current context" in await complaint(None)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "x"))
    assert not has_cluster()


@pytest.mark.parametrize(
    ("text", "cause"),
    [(f'users:\n- token: "{SECRET}\n', "not valid YAML"), (f"just {SECRET}", "wrong form"), ("users: 5", "wrong form")],
)
async def test_a_file_that_is_no_kubeconfig(tmp_path, text, cause):
    (tmp_path / "config").write_text(text)
    assert cause in await complaint(tmp_path / "config")


@pytest.mark.parametrize(
    ("entry", "user", "cause"),
    [
        ({"server": "ftp://127.0.0.1"}, {}, "not an http or https URL"),
        ({"server": ""}, {}, "address is missing"),
        ({"certificate-authority": "absent.crt"}, {}, "File does not exist"),
        ({"certificate-authority-data": "AAAA"}, {}, "certificate or key in it is not valid"),
        ({"proxy-url": f"socks5://me:{SECRET}@127.0.0.1"}, {}, "proxy address"),
        ({}, {"token": f"{SECRET}\nmore"}, "line break"),
        ({}, {"tokenFile": "absent"}, "No such file"),
        ({}, {"auth-provider": {"name": "oidc", "config": {"client-secret": SECRET}}}, "lacks an entry 'id-token'"),
        ({}, {"exec": {"apiVersion": API_VERSION, "command": "./absent", "installHint": "Get it."}}, "y. Get it."),
    ],
)
async def test_a_broken_entry(nowhere, tmp_path, entry, user, cause):
    assert cause in await complaint(write_kubeconfig(tmp_path / "config", {"server": nowhere} | entry, user))


async def test_refused_or_missing_credentials(cluster, tmp_path):
    for user in {"token": SECRET}, {}:
        assert "refused the credentials" in await complaint(kubeconfig_for(cluster, tmp_path, user))


async def test_the_servers_certificate_is_checked(cluster, tmp_path):
    _, admin = entries(cluster.kubeconfig)
    stranger = b64encode(self_signed(tmp_path, "other", "/CN=other")[0].read_bytes()).decode()
    for change in {"certificate_authority_data": stranger}, {"tls_server_name": "other"}:
        assert "bad certificate" in await complaint(kubeconfig_for(cluster, tmp_path, admin, **change))
    unchecked = {"tls_server_name": "other", "insecure_skip_tls_verify": True, "certificate_authority_data": ""}
    for change in {"tls_server_name": "kubernetes"}, unchecked:
        async with connect(kubeconfig_for(cluster, tmp_path, admin, **change), None) as connection:
            assert connection.identities[0].startswith("uid:")


async def test_a_server_that_hangs_or_is_something_else(tmp_path):
    async def welcome(request):
        return web.Response(text="<html>")

    async with serve(welcome) as url:
        assert "not answer as a Kubernetes" in await complaint(write_kubeconfig(tmp_path / "c", {"server": url}, {}))
    async with serve(lambda request: asyncio.Event().wait()) as url:
        assert "no answer in" in await complaint(write_kubeconfig(tmp_path / "c", {"server": url}, {}), timeout=0.1)


async def test_the_kubeconfigs_proxy_is_used(gate, nowhere, tmp_path):
    entry = {"server": nowhere.replace("https", "http"), "proxy-url": gate.url}
    async with connect(write_kubeconfig(tmp_path / "config", entry, {"token": "one"}), None):
        assert gate.shown == ["one"]
    entry = {"server": nowhere, "proxy-url": nowhere.replace("https://", f"http://me:{SECRET}@")}
    assert "at the proxy" in await complaint(write_kubeconfig(tmp_path / "config", entry, {}))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"echo 'session expired, password={SECRET}' >&2; exit 3", "exit code 3: session expired"),
        (f"echo {SECRET}", "no usable token"),
        ("sleep 600 & wait", "did not finish"),
    ],
)
async def test_a_failing_plugin(nowhere, tmp_path, script, cause):
    kubeconfig = write_kubeconfig(tmp_path / "config", {"server": nowhere}, plugin(tmp_path, script))
    assert cause in await complaint(kubeconfig, plugin_timeout=0.3 if "sleep" in script else 30)


async def test_a_plugin_may_give_a_certificate(cluster, tmp_path):
    _, admin = entries(cluster.kubeconfig)
    cert, key = (b64decode(admin[f"client-{part}-data"]).decode() for part in ("certificate", "key"))
    user = grant(tmp_path, clientCertificateData=cert, clientKeyData=key)
    async with connect(kubeconfig_for(cluster, tmp_path, user), None) as connection:
        assert connection.identities[0].startswith("uid:")


async def test_a_plugin_runs_again_after_the_real_server_refuses_its_token(cluster, namespace, tmp_path):
    grant(tmp_path, token=token(cluster, namespace))
    (tmp_path / "stale").write_text(json.dumps({"status": {"token": "revoked"}}))
    user = plugin(tmp_path, "if [ -e stale ]; then cat stale; rm stale; else cat grant; fi")
    async with connect(kubeconfig_for(cluster, tmp_path, user), None) as connection:
        assert b"APIVersions" in await connection.get("/api", timeout=30)
    assert (tmp_path / "runs").read_text().count("run") == 2


async def test_many_refused_requests_share_one_renewal(gate, tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", {"server": gate.url}, grant(tmp_path, token="one"))
    async with connect(kubeconfig, None) as connection:
        gate.valid = {"two"}
        grant(tmp_path, token="two")
        await asyncio.gather(*(connection.get("/", timeout=30) for _ in range(20)))
    assert (tmp_path / "runs").read_text().count("run") == 2


@pytest.mark.parametrize("source", ["plugin", "file"])
async def test_a_token_is_renewed_without_being_refused(gate, tmp_path, monkeypatch, source):
    def issue(name):
        (tmp_path / "token").write_text(name)
        expiry = (datetime.now(UTC) + timedelta(seconds=0.4)).isoformat()
        return grant(tmp_path, token=name, expirationTimestamp=expiry) if source == "plugin" else {"tokenFile": "token"}

    monkeypatch.setattr(credentials, "REREAD", 0.2)
    gate.valid = {"one", "two"}
    async with connect(write_kubeconfig(tmp_path / "config", {"server": gate.url}, issue("one")), None) as connection:
        issue("two")
        async with asyncio.timeout(30):
            while gate.shown[-1] != "two":
                await asyncio.sleep(0.05)
                await connection.get("/", timeout=30)
    assert gate.shown[0] == "one"


def test_settings_and_location_load_no_heavy_library():
    code = "import sys, ingest.cluster; print(*{'aiohttp', 'kubernetes'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []


async def test_a_renewal_reads_the_kubeconfig_again_only_if_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "REREAD", 0)
    (tmp_path / "token").write_text("one")
    server = {"server": "https://127.0.0.1"}
    files = [write_kubeconfig(tmp_path / "config", server, {"tokenFile": "token"})]
    login = credentials.read_login(files, None)
    renewing = credentials.Credentials(files, None, 30, login)
    first = await renewing.current()
    (tmp_path / "token").write_text("two\n")
    second = await renewing.current()
    assert (second.authorization, second.login, second.tls) == ("Bearer two", login, first.tls)
    write_kubeconfig(tmp_path / "config", server, {"token": "three"})
    assert (await renewing.current()).authorization == "Bearer three"


async def test_discovery_is_not_sent_again_while_it_is_unchanged(cluster):
    async with connect(cluster.kubeconfig) as connection:
        documents = {}
        first = await discover(connection, {"", "apps"}, 30, documents)
        _, core = documents["/api"]
        assert await discover(connection, {"", "apps"}, 30, documents) == first
        assert ("apps", "deployments") in first.resources
        assert documents["/api"][1] is core
