"""What the chart renders, and what it refuses to."""

import json
import os
import tomllib
from functools import cache

import pytest

from firstfault.runtime.database_space.advice import Invocation
from firstfault.runtime.probes import address_of
from firstfault.settings import load
from ingest.kinds import Catalog
from tests.deploy.tools import (
    CHART,
    FLEET,
    MODES,
    OFF,
    QUEUE,
    ROOT,
    documented_role,
    helm,
    output,
    parse,
    render,
    secrets,
)

OWN_KINDS = [
    {"group": "example.com", "kind": "EvalRun", "plural": "evalruns"},
    {"group": "example.com", "kind": "Pool", "plural": "pools", "namespaced": False},
    {"group": "ray.io", "kind": "RayFuture", "plural": "rayfutures"},
]


@cache
def rendered(mode):
    return render(MODES[mode])


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def pods(objects):
    specs = (each["spec"]["template"]["spec"] for each in of_kind(objects, "Deployment"))
    return {spec["containers"][0]["name"]: spec for spec in specs}


def settings_of(objects, folder):
    (config_map,) = (each for each in of_kind(objects, "ConfigMap") if "firstfault.yaml" in each["data"])
    (folder / "rendered.yaml").write_text(config_map["data"]["firstfault.yaml"])
    return load(folder / "rendered.yaml")


def grants(objects):
    return {
        (role["metadata"].get("namespace"), group, resource, name, verb)
        for role in (*of_kind(objects, "ClusterRole"), *of_kind(objects, "Role"))
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [None])
        for verb in rule["verbs"]
    }


@pytest.mark.parametrize("mode", ["embedded", "fleet"])
def test_lint(mode):
    assert "0 chart(s) failed" in output(helm("lint", "--strict", CHART, values=MODES[mode]))


def test_the_default_tag_is_the_programs_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert pods(rendered("embedded"))["watch"]["containers"][0]["image"].endswith(f"/firstfault:{version}")


@pytest.mark.parametrize(
    ("mode", "roles", "others"),
    [
        ("embedded", "watch", "ClusterRole ClusterRoleBinding PersistentVolumeClaim Service ServiceAccount"),
        ("embedded-postgres", "watch", "ClusterRole ClusterRoleBinding Service ServiceAccount"),
        ("fleet", "ingest worker serve", "ClusterRole ClusterRoleBinding Service ServiceAccount"),
        ("remote", "ingest", "ClusterRole ClusterRoleBinding ServiceAccount"),
        ("hub", "worker serve", "Service"),
    ],
)
def test_each_mode_has_its_objects_and_only_readers_get_a_token(mode, roles, others):
    objects = rendered(mode)
    assert {each["kind"] for each in objects} == {"ConfigMap", "Deployment", *others.split()}
    assert list(pods(objects)) == roles.split()
    for role, pod in pods(objects).items():
        assert pod["automountServiceAccountToken"] == ("serviceAccountName" in pod) == (role in ("watch", "ingest"))
        assert pod["enableServiceLinks"] is False
        assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


@pytest.mark.parametrize("mode", MODES)
def test_command_lines_parse_and_listen_where_the_probes_ask(mode):
    for pod in pods(rendered(mode)).values():
        (container,) = pod["containers"]
        (port,) = container["ports"]
        assert address_of(parse(container["args"])["listen"]) == ("0.0.0.0", port["containerPort"])
        probes = [container[f"{each}Probe"]["httpGet"] for each in ("startup", "liveness", "readiness")]
        assert probes == [{"path": path, "port": port["name"]} for path in ("/healthz", "/healthz", "/readyz")]


def test_sqlite_is_on_the_claim_and_two_watches_never_overlap(home):
    objects = rendered("embedded")
    (deployment,), (claim,) = of_kind(objects, "Deployment"), of_kind(objects, "PersistentVolumeClaim")
    assert (deployment["spec"]["replicas"], deployment["spec"]["strategy"]) == (1, {"type": "Recreate"})
    pod = pods(objects)["watch"]
    assert pod["volumes"][-1] == {"name": "data", "persistentVolumeClaim": {"claimName": claim["metadata"]["name"]}}
    mounts = {each["name"]: each["mountPath"] for each in pod["containers"][0]["volumeMounts"]}
    assert settings_of(objects, home).db == f"{mounts['data']}/firstfault.db"


def test_a_claim_and_an_account_of_ones_own_are_used_and_not_made():
    objects = render({"persistence": {"existingClaim": "old"}, "serviceAccount": {"create": False, "name": "mine"}})
    assert not {"PersistentVolumeClaim", "ServiceAccount"} & {each["kind"] for each in objects}
    pod = pods(objects)["watch"]
    assert pod["volumes"][-1]["persistentVolumeClaim"] == {"claimName": "old"}
    assert pod["serviceAccountName"] == of_kind(objects, "ClusterRoleBinding")[0]["subjects"][0]["name"] == "mine"


def test_user_ids_can_be_left_to_the_cluster():
    objects = render({"podSecurityContext": {"runAsUser": None, "runAsGroup": None, "fsGroup": 1000680000}})
    context = pods(objects)["watch"]["securityContext"]
    assert (context.get("runAsUser"), context.get("runAsGroup"), context["fsGroup"]) == (None, None, 1000680000)


def test_ca_files_are_mounted_where_the_settings_say(home):
    settings = settings_of(rendered("fleet"), home)
    assert (settings.kafka.brokers, settings.redis.url) == ("kafka:9092", "rediss://redis:6379/0")
    for pod in pods(rendered("fleet")).values():
        (container,) = pod["containers"]
        folder = next(each["mountPath"] for each in container["volumeMounts"] if each["name"] == "ca")
        sources = next(each["projected"]["sources"] for each in pod["volumes"] if each["name"] == "ca")
        origin = {f"{folder}/{it['items'][0]['path']}": it["name"] for each in sources for it in each.values()}
        postgres = next(each["value"] for each in container["env"] if each["name"] == "PGSSLROOTCERT")
        paths = settings.kafka.ca_file, settings.redis.ca_file, postgres, settings.ca_file
        assert [origin[path] for path in paths] == ["kafka-ca", "redis-ca", "postgres-ca", "company"]


def test_a_role_gets_only_the_secrets_that_it_uses():
    given = {
        role: {each["name"] for each in pod["containers"][0]["env"] if "valueFrom" in each}
        for role, pod in pods(rendered("fleet")).items()
    }
    queue = {"FIRSTFAULT_KAFKA_PASSWORD", "FIRSTFAULT_REDIS_PASSWORD"}
    assert given == {"ingest": queue, "worker": queue | {"PGPASSWORD"}, "serve": set(FLEET["secrets"])}


def test_only_the_role_that_reads_the_cluster_gets_the_token_of_prometheus(home):
    values = FLEET | {"secrets": FLEET["secrets"] | secrets("FIRSTFAULT_PROMETHEUS_TOKEN")}
    values["settings"] = FLEET["settings"] | {"prometheus": {"url": "https://thanos", "labels": {"cluster": "prod"}}}
    values["caFiles"] = {"prometheus": {"configMap": "thanos-ca", "key": "ca.crt"}}
    objects = render(values)
    given = {role: [each["name"] for each in pod["containers"][0]["env"]] for role, pod in pods(objects).items()}
    assert [role for role in given if "FIRSTFAULT_PROMETHEUS_TOKEN" in given[role]] == ["ingest"]
    prometheus = settings_of(objects, home).prometheus
    assert (prometheus.labels, prometheus.ca_file) == ({"cluster": "prod"}, "/etc/firstfault-ca/prometheus.pem")


def test_settings_arrive_unchanged_and_a_change_restarts_the_pods(home):
    given = {
        "db": "postgresql://firstfault@db/firstfault",
        "cluster": "no",
        "namespaces": ["2026"],
        "timing": {"final": 2592000, "settle": 0.5},
        "kinds": OWN_KINDS,
        "signatures": [{"match": r"license \d+: {{ x }} #", "cause": "license", "title": "a", "explanation": "b\nc"}],
        "expected_durations": [{"name": "12:30", "seconds": 60}],
    }
    objects = render({"settings": given})
    (home / "given.yaml").write_text(json.dumps(given))
    assert settings_of(objects, home) == load(home / "given.yaml")
    before, after = (of_kind(each, "Deployment")[0]["spec"]["template"] for each in (rendered("embedded"), objects))
    assert (
        before["metadata"]["annotations"]["checksum/settings"] != after["metadata"]["annotations"]["checksum/settings"]
    )


@pytest.mark.parametrize(
    ("settings", "logged"),
    [
        ({}, [None]),
        ({"logs": OFF, "kinds": OWN_KINDS}, []),
        ({"logs": {"namespaces": ["a"]}}, ["a"]),
        ({"namespaces": ["a", "b"], "kinds": OWN_KINDS}, ["a", "b"]),
        ({"namespaces": ["a", "b"], "logs": {"namespaces": ["b", "unwatched"]}}, ["b"]),
        ({"namespaces": ["a"], "logs": OFF | {"namespaces": ["a"]}}, []),
    ],
)
def test_rbac_covers_exactly_the_catalog(settings, logged, home):
    objects = render({"settings": settings})
    places = settings.get("namespaces", [None])
    read = [
        (place, kind.group, kind.plural, None)
        for kind in settings_of(objects, home).catalog
        for place in (places if kind.namespaced else [None])
    ]
    read += [(None, kind.group, kind.plural, place) for kind in Catalog.tenants for place in places]
    read += [(place, "", "events", None) for place in ("default", "kube-system") if "namespaces" in settings]
    assert grants(objects) == {
        *((*each, verb) for each in read for verb in ("list", "watch")),
        *((place, "", "pods/log", None, "get") for place in logged),
        (None, "", "namespaces", "kube-system", "get"),
    }, "run make docs"


def test_the_manuals_role_grants_what_the_chart_does():
    assert grants([documented_role()]) == grants(rendered("embedded"))


def test_a_watched_default_namespace_has_one_role():
    roles = of_kind(render({"settings": {"namespaces": ["default"]}}), "Role")
    assert [role["metadata"]["namespace"] for role in roles] == ["default", "kube-system"]


def kind(group, plural):
    return {"settings": {"kinds": [{"group": group, "kind": "Mine", "plural": plural}]}}


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {"repository": ""}}, "repository"),
        ({"replicas": 2}, "replicas"),
        ({"watch": {"replicas": 2}}, "replicas"),
        ({"settings": {"namespace": "a"}}, "namespace"),
        ({"settings": {"db": "postgresql://app:hunter2@db/app"}}, "db"),
        ({"settings": {"redis": {"url": "redis://:hunter2@redis"}}}, "url"),
        ({"env": {"SLACK_BOT_TOKEN": "xoxb-1"}}, "SLACK_BOT_TOKEN"),
        ({"caFiles": {"kafka": {"key": "ca.crt"}}}, "caFiles"),
        ({"caFiles": {"kafka": {"configMap": "a", "key": "ca.crt"}}}, "kafka.tls"),
        (kind("", "secrets"), "never read"),
        (kind("", "configmaps"), "never read"),
        (kind("", "*"), "plural"),
        (kind("*", "secrets"), "group"),
        ({"settings": {"web": {"enabled": True}}}, "FIRSTFAULT_WEB_TOKEN"),
        (FLEET | {"secrets": {}}, "FIRSTFAULT_WEB_TOKEN"),
        (FLEET | {"settings": QUEUE}, "PostgreSQL"),
        (FLEET | {"settings": {}}, "settings.cluster"),
        (FLEET | {"settings": {"cluster": "prod"}}, "settings.kafka.brokers"),
        (FLEET | {"settings": {"cluster": "prod"}, "secrets": secrets("FIRSTFAULT_KAFKA")}, "settings.redis.url"),
        (FLEET | {"ingest": OFF, "worker": OFF, "serve": OFF}, "at least one"),
    ],
)
def test_wrong_values_are_refused(values, complaint):
    done = helm("template", CHART, values=values)
    assert done.returncode
    assert complaint in done.stderr


@pytest.mark.parametrize(("mode", "role"), [("embedded", "watch"), ("fleet", "serve")])
def test_the_command_that_makes_room_enters_the_pod_that_has_the_database(mode, role, tmp_path, monkeypatch):
    settings = settings_of(rendered(mode), tmp_path)
    for variable in pods(rendered(mode))[role]["containers"][0]["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value", "secret"))
    monkeypatch.setattr("sys.argv", ["/opt/firstfault/bin/firstfault", role])
    deployments = (deployment["metadata"] for deployment in of_kind(rendered(mode), "Deployment"))
    (ours,) = (metadata for metadata in deployments if metadata["name"].endswith(role))
    entering = f"kubectl exec deployment/{ours['name']} -c {role} -n {ours['namespace']} --"
    assert Invocation(settings).firstfault("prune", "30d") == f"{entering} firstfault prune 30d"
    claims = [claim["metadata"] for claim in of_kind(rendered(mode), "PersistentVolumeClaim")]
    assert os.environ.get("FIRSTFAULT_CLAIM", "").split() == [f"{one['namespace']}/{one['name']}" for one in claims]
