"""The fields of a kubeconfig that narrow rights or trust are obeyed or refused."""

import json
import ssl
from base64 import urlsafe_b64encode

import pytest
from aiohttp import web

from ingest.cluster.auth.kubeconfig import read_login
from ingest.cluster.connection import connect
from ingest.cluster.errors import ClusterError
from ingest.kinds import EVENT, NODE, POD
from ingest.signals import Event, Listed, LostSight, Scope, Seen
from tests.support.api_proxy import entries, serve
from tests.support.kube_servers import self_signed, write_kubeconfig
from tests.support.objects import backing_off
from tests.support.waiting import wait_until
from tests.support.watching import kubeconfig_for, pod, token, watching

EVERYTHING = {
    "as": "zoë@example.com",
    "as-uid": "1234",
    "as-groups": ["vision", "on call, night"],
    "as-user-extra": {"example.com/Project 100%é": ["a", "b"], "scopes": ["view"], "Scopes": ["list"]},
}


def acting_as(cluster, folder, fields):
    return kubeconfig_for(cluster, folder, entries(cluster.kubeconfig)[1] | fields)


async def test_an_administrator_who_acts_as_a_user_with_no_rights_sees_nothing(cluster, namespace, tmp_path):
    cluster.apply(pod(namespace, "private"))
    async with watching(acting_as(cluster, tmp_path, {"as": "nobody"}), kinds=[POD, NODE, EVENT]) as run:
        await run.ticks()
        assert run.of(Seen) == run.of(Event) == run.of(Listed) == []
        assert ['User "nobody" cannot list' in loss.detail for loss in run.of(LostSight)] == [True] * 3


async def test_acting_as_a_group_shows_what_the_group_may_read(cluster, namespace, tmp_path):
    other = cluster.namespace()
    cluster.apply(pod(namespace, "ours"), pod(other, "theirs"))
    cluster.kubectl("create", "role", "pods", "--verb=list,watch", "--resource=pods", "-n", namespace)
    cluster.kubectl("create", "rolebinding", "pods", "--role=pods", "--group=vision", "-n", namespace)
    asked = ("auth", "can-i", "list", "pods", "--as=ana", "--as-group=vision", "-n", namespace)
    wait_until(lambda: cluster.kubectl(*asked, check=False).returncode == 0, "the role to take effect")
    async with watching(acting_as(cluster, tmp_path, EVERYTHING), namespace, other) as run:
        await run.ticks()
        assert (run.seen(), [loss.scope for loss in run.of(LostSight)]) == ({"ours"}, [Scope("", "Pod", other)])
    cluster.kubectl("delete", "pod", "theirs", "-n", other)


async def test_every_request_impersonates(cluster, namespace, proxy):
    cluster.apply(pod(namespace, "p"))
    status = backing_off(1.7e9) | {"name": "main", "image": "a:1", "imageID": ""}
    cluster.set_status("pod", namespace, "p", {"phase": "Running", "containerStatuses": [status]})
    async with watching(write_kubeconfig(proxy.kubeconfig, {"server": proxy.url}, EVERYTHING), namespace) as run:
        await run.until(lambda: proxy.watches("pods") and any(sent.path.endswith("/log") for sent in proxy.requests))
    assert sum(request.path == "/api" for request in proxy.requests) >= 2  # Discovery, and the pulse.
    for request in proxy.requests:
        assert [(name, value) for name, value in request.headers.items() if name.startswith("Impersonate-")] == [
            ("Impersonate-User", "zoë@example.com"),
            ("Impersonate-Uid", "1234"),
            ("Impersonate-Group", "vision"),
            ("Impersonate-Group", "on call, night"),
            ("Impersonate-Extra-example.com%2Fproject%20100%25%C3%A9", "a"),
            ("Impersonate-Extra-example.com%2Fproject%20100%25%C3%A9", "b"),
            ("Impersonate-Extra-scopes", "view"),
            ("Impersonate-Extra-scopes", "list"),
        ]


async def test_an_account_that_may_not_impersonate_is_told_so(cluster, namespace, tmp_path):
    with pytest.raises(ClusterError, match="refused the kubeconfig's impersonation"):
        async with connect(kubeconfig_for(cluster, tmp_path, {"token": token(cluster, namespace), "as": "root"})):
            pass


PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./absent"}


@pytest.mark.parametrize(
    ("cluster_entry", "user", "complaint"),
    [
        ({}, {"as-groups": ["a"]}, "without `as`"),
        ({}, {"as-uid": "1"}, "without `as`"),
        ({}, {"as-user-extra": {"a": ["b"]}}, "without `as`"),
        ({}, {"as": "a", "as-groups": "b"}, "as-groups"),
        ({}, {"as": "a", "as-user-extra": {"a": "b"}}, "as-user-extra"),
        ({}, {"as": False}, "wrong form"),
        ({}, {"as": " "}, "blank name"),
        ({}, {"as": "a", "as-groups": ["b\nc"]}, "line break"),
        ({}, {"as": "a", "as-group": ["b"]}, "its user has `as-group`"),
        ({}, {"act-as": "a"}, "its user has `act-as`"),
        ({"as": "a"}, {}, "its cluster has `as`"),
        ({"insecure-skip-tls-verify": "false"}, {}, "not true or false"),
        ({"insecure-skip-tls-verify": True, "certificate-authority": "ca"}, {}, "both a certificate authority and"),
        ({"server": "http://cluster.invalid", "certificate-authority": "ca"}, {}, "cannot vouch"),
        ({}, {"auth-provider": {"name": "azure"}}, "auth-provider is not"),
        ({}, {"auth-provider": {"name": "oidc"}, "exec": PLUGIN}, "both an auth-provider and"),
        ({}, {"token": "t", "username": "u", "password": "p"}, "both a token and"),
        ({}, {"exec": PLUGIN | {"interactiveMode": "Always"}}, "gets no terminal"),
    ],
)
def test_what_cannot_be_obeyed_is_an_error(tmp_path, cluster_entry, user, complaint):
    kubeconfig = write_kubeconfig(tmp_path / "config", {"server": "https://127.0.0.1"} | cluster_entry, user)
    with pytest.raises(ClusterError, match=complaint):
        read_login([kubeconfig], None)


def test_a_user_that_is_given_twice_is_an_error(tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", {"server": "https://127.0.0.1"}, {"token": "t"})
    config = json.loads(kubeconfig.read_text())
    config["users"].append({"name": "test", "user": {"token": "t", "as": "ana"}})
    kubeconfig.write_text(json.dumps(config))
    with pytest.raises(ClusterError, match="more than one user named 'test'"):
        read_login([kubeconfig], None)


@pytest.mark.parametrize("scheme", ["", "HTTPS://"])
async def test_certificates_count_however_the_scheme_is_spelled(cluster, tmp_path, scheme):
    entry, admin = entries(cluster.kubeconfig)
    kubeconfig = kubeconfig_for(cluster, tmp_path, admin, server=entry["server"].replace("https://", scheme))
    async with connect(kubeconfig) as connection:
        assert connection.identities[0].startswith("uid:")


async def test_a_token_file_wins_over_a_token_as_in_kubectl(cluster, namespace, tmp_path):
    (tmp_path / "token").write_text(token(cluster, namespace))
    kubeconfig = kubeconfig_for(cluster, tmp_path, {"token": "another", "tokenFile": "token"})
    assert namespace in cluster.kubectl("auth", "whoami", f"--kubeconfig={kubeconfig}").stdout
    async with connect(kubeconfig) as connection:
        assert b"APIVersions" in await connection.get("/api", timeout=30)


async def test_an_oidc_issuer_that_nobody_vouches_for_is_not_asked(tmp_path):
    asked = []

    async def issuer(request):
        asked.append(request.path)
        return web.Response(status=404)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*self_signed(tmp_path, "issuer", "/CN=issuer"))
    expired = "e30." + urlsafe_b64encode(b'{"exp": 1}').decode().rstrip("=") + ".c2ln"
    async with serve(issuer, tls) as url:
        user = {"auth-provider": {"name": "oidc", "config": {"id-token": expired, "idp-issuer-url": url}}}
        with pytest.raises(ClusterError, match="its login failed"):
            async with connect(write_kubeconfig(tmp_path / "config", {"server": url}, user)):
                pass
    assert asked == []
