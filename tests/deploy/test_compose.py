"""The Compose file and the Dockerfile, as far as they can be judged without an engine."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from firstfault.runtime.probes import address_of
from firstfault.settings import load
from firstfault.web.access import Access
from tests.deploy.tools import CHART, ROOT, compose, output, parse

ROLES = ("ingest", "worker", "serve")
SLACK = {"SLACK_BOT_TOKEN": "xoxb-1", "FIRSTFAULT_SLACK_CHANNEL": "ml-alerts"}


@pytest.fixture(scope="module")
def project():
    return compose(**SLACK)


def mounts(service):
    return {each["target"]: each for each in service["volumes"]}


def ingest_arguments(service, folder):
    """Runs the service's script with its mount in place, and a `firstfault` that prints its arguments."""
    (folder / "firstfault").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (folder / "firstfault").chmod(0o700)
    env = os.environ | service["environment"]
    env["KUBECONFIG"] = mounts(service)[env["KUBECONFIG"]]["source"]
    env["PATH"] = os.pathsep.join([str(folder), str(Path(sys.executable).parent), env["PATH"]])
    command = [*service["entrypoint"], *(each.replace("$$", "$") for each in service["command"])]
    return output(subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)).splitlines()


def test_every_container_is_confined_and_checked(project):
    assert set(project["services"]) == {"kafka", "redis", "postgres", *ROLES}
    for service in project["services"].values():
        assert (service["read_only"], service["cap_drop"]) == (True, ["ALL"])
        assert service["security_opt"] == ["no-new-privileges:true"]
        assert service["user"] not in ("0", "root")
        assert service["healthcheck"]["test"]
        assert all(each["condition"] == "service_healthy" for each in service.get("depends_on", {}).values())
        assert all(each["read_only"] for each in service["volumes"] if each["type"] == "bind")


@pytest.mark.parametrize("name", ["kafka", "redis", "postgres"])
def test_servers_are_pinned_keep_their_data_and_are_unreachable_from_outside(project, name):
    service = project["services"][name]
    assert re.search(r":\d+\.\d+", service["image"])
    assert name in [each.get("source") for each in service["volumes"]]
    assert all(project["networks"][each]["internal"] for each in service["networks"])


def test_only_the_page_is_published_on_loopback_and_its_token_is_accepted(project, monkeypatch):
    serve = project["services"]["serve"]
    host, port = address_of(parse(serve["command"])["listen"])
    ports = {name: service["ports"] for name, service in project["services"].items() if "ports" in service}
    assert [(name, each["host_ip"], each["target"]) for name in ports for each in ports[name]] == [
        ("serve", "127.0.0.1", port)
    ]
    monkeypatch.setenv("FIRSTFAULT_WEB_TOKEN", serve["environment"]["FIRSTFAULT_WEB_TOKEN"])
    assert Access(load(None).web, host)


@pytest.mark.parametrize("role", ROLES)
def test_the_environment_loads_and_names_the_servers(project, role, monkeypatch):
    service = project["services"][role]
    for name, value in service["environment"].items():
        monkeypatch.setenv(name, value)
    settings = load(Path(mounts(service)[os.environ["FIRSTFAULT_CONFIG"]]["source"]))
    advertised = project["services"]["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert (f"PLAINTEXT://{settings.kafka.brokers}", settings.redis.url) == (advertised, "redis://redis:6379/0")
    assert settings.db.startswith("postgresql://") == (role != "ingest")


@pytest.mark.parametrize("role", ["worker", "serve"])
def test_command_lines_parse_and_listen_where_the_check_asks(project, role):
    service = project["services"][role]
    assert f":{address_of(parse(service['command'])['listen'])[1]}/readyz" in service["healthcheck"]["test"][-1]


def test_passwords_reach_both_ends():
    services = compose(FIRSTFAULT_REDIS_PASSWORD="r/@ 1", FIRSTFAULT_POSTGRES_PASSWORD="p/@ 2")["services"]
    env = {name: service["environment"] for name, service in services.items()}
    redis = {env[role]["FIRSTFAULT_REDIS_PASSWORD"] for role in ROLES}
    assert redis | {services["redis"]["command"][-1], env["redis"]["REDISCLI_AUTH"]} == {"r/@ 1"}
    assert {env["worker"]["PGPASSWORD"], env["serve"]["PGPASSWORD"], env["postgres"]["POSTGRES_PASSWORD"]} == {"p/@ 2"}


def test_without_a_kubeconfig_the_recording_is_sent_and_stays_out_of_slack(project, home):
    given = parse(ingest_arguments(project["services"]["ingest"], home))
    (recording,) = given["files"]
    assert (given["cluster"], given["listen"]) == ("demo", None)
    assert Path(recording).read_bytes() == (ROOT / "firstfault/demo.jsonl.gz").read_bytes()
    assert not any(project["services"]["serve"]["environment"][name] for name in SLACK)


def test_with_a_kubeconfig_that_cluster_is_watched(home):
    (home / "prod").write_text("{}")
    services = compose(FIRSTFAULT_KUBECONFIG=str(home / "prod"), FIRSTFAULT_CLUSTER="prod", **SLACK)["services"]
    given = parse(ingest_arguments(services["ingest"], home))
    assert (given["cluster"], bool(given["files"])) == ("prod", False)
    assert f":{address_of(given['listen'])[1]}/readyz" in services["ingest"]["healthcheck"]["test"][-1]
    assert SLACK.items() <= services["serve"]["environment"].items()


def test_the_build_context_is_what_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(let_in) == {"pyproject.toml", "uv.lock", project["project"]["readme"], *packages}


def test_the_image_has_the_makefiles_uv_and_the_charts_user():
    dockerfile = (ROOT / "Dockerfile").read_text()
    assert re.search(r"uv==\S+", dockerfile)[0] == re.search(r"uv==\S+", (ROOT / "Makefile").read_text())[0]
    user = re.search(r"^USER ([1-9]\d*):", dockerfile, re.MULTILINE)[1]
    assert f"runAsUser: {user}\n" in (CHART / "values.yaml").read_text()
