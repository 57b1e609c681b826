"""Runs Helm and Compose on the repository's files. Only `install` reaches a server."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from firstfault.cli import app

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/firstfault"


def secrets(*names):
    return {name: {"secret": "firstfault", "key": name} for name in names}


OFF = {"enabled": False}
QUEUE = {
    "cluster": "prod",
    "kafka": {"brokers": "kafka:9092", "tls": True},
    "redis": {"url": "rediss://redis:6379/0"},
}
FLEET = {
    "mode": "fleet",
    "settings": QUEUE | {"db": "postgresql://firstfault@db/firstfault?sslmode=verify-full"},
    "secrets": secrets(
        "FIRSTFAULT_KAFKA_PASSWORD",
        "FIRSTFAULT_REDIS_PASSWORD",
        "FIRSTFAULT_WEB_TOKEN",
        "PGPASSWORD",
        "SLACK_BOT_TOKEN",
    ),
    "caFiles": {
        **{use: {"secret": f"{use}-ca", "key": "ca.crt"} for use in ("kafka", "redis", "postgres")},
        "https": {"configMap": "company", "key": "ca.pem"},
    },
}
MODES = {
    "embedded": {},
    "embedded-postgres": {
        "settings": {"web": {"enabled": True}},
        "secrets": secrets("FIRSTFAULT_DB", "FIRSTFAULT_WEB_TOKEN"),
        "image": {"digest": "sha256:" + "0" * 64, "pullSecrets": ["registry"]},
        "env": {"NO_PROXY": ".svc"},
        "podLabels": {"team": "platform"},
        "watch": {"nodeSelector": {"pool": "system"}, "tolerations": [{"operator": "Exists"}]},
    },
    "fleet": FLEET,
    "remote": {"mode": "fleet", "settings": QUEUE, "ingest": {"replicas": 2}, "worker": OFF, "serve": OFF},
    "hub": FLEET | {"ingest": OFF},
}


def program(name):
    return shutil.which(name) or pytest.skip(f"PATH lacks {name}")


def helm(*arguments, values, kubeconfig=os.devnull):
    values = values | {"image": {"repository": "registry.example.com/firstfault"} | values.get("image", {})}
    command = [program("helm"), *map(str, arguments), f"--kubeconfig={kubeconfig}", "--values=-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, timeout=120)


def output(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def render(values):
    text = output(helm("template", "firstfault", CHART, "--namespace=ops", values=values))
    return list(filter(None, yaml.safe_load_all(text)))


def install(cluster, namespace, values):
    """Returns the notes."""
    arguments = "upgrade", "--install", "firstfault", CHART, f"--namespace={namespace}"
    return output(helm(*arguments, values=values, kubeconfig=cluster.kubeconfig))


def documented_role():
    """Returns the ClusterRole as docs/reference.md prints it."""
    return yaml.safe_load(
        re.search(r"(?s)```yaml\n(apiVersion: rbac.*?)```", (ROOT / "docs/reference.md").read_text())[1]
    )


def compose(**variables):
    command = [program("docker-compose"), f"--env-file={os.devnull}", "config", "--format=json"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, timeout=120)
    assert not done.stderr
    return json.loads(output(done))


def parse(arguments):
    """The parameters that the real program would run with."""
    name, *rest = arguments
    return get_command(app).commands[name].make_context(name, rest).params
