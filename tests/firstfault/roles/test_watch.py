"""The real program against a real API server, scheduler and controller manager, and a fake Slack."""

import json
import re
import shlex
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.fake_slack import FakeSlack
from tests.support.faults import TIMING, Faults
from tests.support.program import Watch, run
from tests.support.slack_rules import code_blocks
from tests.support.waiting import wait_until

PLACEHOLDERS = {"<AMOUNT>": "1Gi"}


@pytest.fixture
def namespace(cluster):
    return cluster.namespace()


@pytest.fixture
def options(cluster, namespace, home):
    (home / "firstfault.yaml").write_text(json.dumps({"timing": TIMING}))
    return "--kubeconfig", cluster.kubeconfig, "-n", namespace


def stored(*filters):
    return {each["name"]: each for each in json.loads(run("incidents", "--json", *filters).stdout)["incidents"]}


def arguments_of(command):
    for placeholder, value in PLACEHOLDERS.items():
        command = command.replace(placeholder, value)
    program, *arguments = shlex.split(command)
    assert program == "kubectl"
    return arguments


def test_three_faults_are_three_messages_through_a_kill_and_until_they_are_mended(cluster, namespace, options, home):
    faults = Faults(cluster, namespace)
    cluster.install_crd("kubeflow.org", "TFJob")
    for kind in ("Experiment", "Trial"):
        cluster.install_crd("kubeflow.org", kind, "v1beta1")
    with FakeSlack() as slack:
        env = {"SLACK_BOT_TOKEN": slack.token, "FIRSTFAULT_SLACK_API_URL": slack.api_url}
        watch = Watch(*options, "--slack-channel", slack.channel, env=env, fresh=True)
        with watch:
            wait_until(watch.is_judging, "the first listing")
            faults.plant_deployment()
            faults.plant_operators()
            wait_until(lambda: len(slack.messages) >= 3, "three messages")
            watch.process.send_signal(signal.SIGKILL)

        incidents = stored()
        assert {name: each["cause"] for name, each in incidents.items()} == {
            "api": "insufficient-memory",
            "mnist": "app-error",
            "sweep": "stuck-created",
        }
        messages = {name: next(m for m in slack.messages if f"/{name} " in m.text) for name in incidents}
        assert re.search("asks for 128G of memory; the largest node .*has 32Gi", messages["api"].visible_text())
        assert "ValueError" in messages["mnist"].visible_text()
        for name, incident in incidents.items():
            assert incident["commands"][0]["command"] in code_blocks(messages[name].blocks)
            check_commands(cluster, incident["commands"])

        with watch:
            wait_until(watch.is_judging, "the listing after the restart")
            # The fix is the command that the message offers. That its resolution arrives shows that enough time has
            # passed for a repeated message to have come too.
            cluster.kubectl(*arguments_of(incidents["api"]["commands"][-1]["command"]))
            faults.start_pod("app=api", "api")
            wait_until(lambda: "Resolved" in messages["api"].text, "the Deployment to resolve")
            assert (len(slack.messages), stored("--state", "open").keys()) == (3, {"mnist", "sweep"})

            faults.mend_operators()
            wait_until(lambda: all("Resolved" in each.text and each.replies for each in slack.messages), "resolutions")
            watch.process.send_signal(signal.SIGTERM)
            assert watch.process.wait(30) == 0

        assert [len(each.replies) for each in slack.messages] == [1, 1, 1]
        assert {name: (each["id"], each["resolution"]) for name, each in stored().items()} == {
            name: (each["id"], "recovered") for name, each in incidents.items()
        }
        everything = watch.output.encode() + b"".join(path.read_bytes() for path in home.rglob("*.db*"))
        assert b"hunter2" not in everything
        assert slack.token.encode() not in everything
        assert "Traceback" not in watch.output


def check_commands(cluster, commands):
    assert {each["mutates"] for each in commands} == {False, True}
    for each in commands:
        arguments = arguments_of(each["command"])
        done = cluster.kubectl(*arguments, *["--dry-run=server"] * each["mutates"], check=False)
        if "logs" in arguments:
            # It gets as far as the kubelet, so the names in it are right.
            assert "no preferred addresses found" in done.stderr, each["command"]
        else:
            assert (done.returncode, "No resources found" in done.stderr) == (0, False), (each["command"], done.stderr)


def test_a_locked_database_delays_an_incident_and_without_slack_it_shows_in_the_terminal(
    cluster, namespace, options, home
):
    faults = Faults(cluster, namespace)
    with Watch(*options, "--db", home / "locked.db", "--cluster", "named") as watch:
        wait_until(watch.is_judging, "the first listing")
        with closing(sqlite3.connect(home / "locked.db", timeout=30)) as other:
            other.execute("BEGIN IMMEDIATE")
            faults.plant_deployment()
            wait_until(lambda: "Trying again" in watch.output, "a complaint about the lock")
        wait_until(lambda: f"Deployment {namespace}/api finds no node" in watch.output, "the incident")
        watch.process.send_signal(signal.SIGINT)
        assert watch.process.wait(30) == 0
    assert stored("--db", home / "locked.db")["api"]["cluster"] == "named"


def test_renaming_the_context_keeps_the_clusters_name(cluster, namespace, home):
    config = home / "kubeconfig"
    config.write_text(cluster.kubeconfig.read_text())
    context = cluster.kubectl("config", "current-context").stdout.strip()
    for attempt in range(2):
        with Watch("--kubeconfig", config, "-n", namespace) as watch:
            wait_until(watch.is_judging, "the listing")
            assert f"Watching {context} in" in watch.output
        if attempt == 0:
            cluster.kubectl(f"--kubeconfig={config}", "config", "rename-context", context, "renamed")


def test_slack_set_up_later_hears_of_open_faults_and_a_second_watch_is_refused(cluster, namespace, options):
    Faults(cluster, namespace).plant_deployment()
    with Watch(*options, "-n", "mistyped") as watch:
        wait_until(lambda: "custom-columns" in watch.output, "the incident in the terminal")
        assert f"kubectl --kubeconfig={cluster.kubeconfig} --context=" in watch.output
        assert watch.output.count("No workload was found") == watch.output.count("the namespace mistyped") == 1
        second = run("watch", *options)
        assert (second.returncode, "Another firstfault watch" in second.stderr) == (1, True)
    with FakeSlack() as slack:
        env = {"SLACK_BOT_TOKEN": slack.token, "FIRSTFAULT_SLACK_API_URL": slack.api_url}
        with Watch(*options, "--slack-channel", slack.channel, "--cluster", "prod", env=env):
            wait_until(lambda: slack.messages, "the incident in Slack")
    assert [each["cluster"] for each in json.loads(run("incidents", "--json").stdout)["incidents"]] == ["prod"]
