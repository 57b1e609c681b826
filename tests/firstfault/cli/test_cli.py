import json
import shlex
import socket
from importlib import resources
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.cases import Case
from tests.support.fake_slack import FakeSlack
from tests.support.objects import failed, obj, pod, stamp
from tests.support.program import run

TYPO = Case("tfjob-worker-image-typo").input
ROLLED_BACK = Case("bad-rollout-rolled-back").input


def incidents(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["incidents"]


def test_explain_prints_the_public_json_and_stores_nothing(home):
    (incident,) = incidents("explain", TYPO)
    expected = {
        "group": "kubeflow.org",
        "kind": "TFJob",
        "namespace": "vision",
        "name": "mnist",
        "pattern": "image-pull",
        "cause": "image-not-found",
        "severity": "warning",
        "fixer": "owner",
        "state": "open",
        "opened_at": "2026-12-25T03:05:30Z",
        "resolved_at": None,
        "affected": [],
        "gpu_hours": 0,
    }
    assert {name: incident[name] for name in expected} == expected
    assert all(incident[name] for name in ("id", "cluster", "evidence"))
    assert "mnist:sdk-example" in incident["summary"]
    assert incident["commands"][0] == {
        "command": "kubectl describe pod mnist-worker-0 -n vision",
        "why": "See the pod's state and Events",
        "mutates": False,
    }
    assert list(home.iterdir()) == []


def test_explain_reads_standard_input_and_claims_no_more_than_it_saw():
    done = run("explain", "-", "--now", "2026-12-25T03:15:23Z", input=Case("quiet-rollout-yaml").input.read_text())
    assert (done.returncode, done.stdout) == (0, "No fault seen, as of 2026-12-25 03:15:23 UTC.\n")


def test_explain_says_that_it_skipped_something():
    done = run("explain", "-", input=json.dumps([pod("good"), pod("bad", requests={"cpu": "lots"})]))
    assert ("'lots' is not a quantity" in done.stderr, "Part of the input could not be read" in done.stdout) == (
        True,
        True,
    )


def test_an_ascii_locale_still_shows_the_incident():
    done = run("explain", TYPO, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "mnist:sdk-sample" in done.stdout) == (0, True)


def test_the_demo_prints_commands_that_query_it_and_can_be_run_again():
    first, second = run("demo"), run("demo")
    assert (first.returncode, first.stdout, first.stderr) == (0, second.stdout, "")
    assert "6 incidents, 5 still open." in first.stdout
    queries = [shlex.split(line)[1:] for line in first.stdout.partition("Look through it all with:\n")[2].splitlines()]
    table, causes, shown, report, status = (run(*each).stdout for each in queries if each[0] != "serve")
    assert (len(table.splitlines()), len(causes.splitlines()) > 5, "TFJob/mnist" in status) == (6, True, True)
    assert all(heading in shown for heading in ("Owner tree:", "Timeline:", "Deliveries:", "kubectl"))
    assert "posted: the terminal. The default route." in shown
    assert ("GPU-hours" in report, "no data" in report.lower()) == (True, False)


def test_history_filters_and_says_when_it_shows_only_some(home):
    db = ["--db", home / "history.db"]
    run("replay", resources.files("firstfault") / "demo.jsonl.gz", *db)

    def names(*filters):
        return [each["name"] for each in incidents("incidents", *filters, *db)]

    assert names("--kind", "experiment") == ["bayes-lr", "random-batch-size"]
    for trial in ("random-batch-size-2s9g5q6k", "random-batch-size-9t87zt7j"):
        assert names("--name", trial) == names("--name", f"{trial}-*") == ["random-batch-size"]
    assert names("--state", "resolved") == ["price-model"]
    assert names("-n", "models", "--severity", "warning", "--state", "open") == ["churn"]
    assert names("--since", "2026-12-25T03:10") == names("--fixer", "platform") == ["bayes-lr"]
    assert "more than these 2" in run("incidents", "--limit", "2", *db).stderr

    (resolved,) = incidents("incidents", "--state", "resolved", *db)
    shown = json.loads(run("show", resolved["id"][:6], "--json", *db).stdout)
    assert [each["kind"] for each in shown["timeline"]] == ["opened", "resolved"]


def test_replay_ignores_the_environments_database_and_slack_unless_told(home):
    with FakeSlack() as slack:
        env = {
            "FIRSTFAULT_DB": str(home / "real.db"),
            "SLACK_BOT_TOKEN": slack.token,
            "FIRSTFAULT_SLACK_CHANNEL": slack.channel,
            "FIRSTFAULT_SLACK_API_URL": slack.api_url,
        }
        assert "price-model exits with an error" in run("replay", ROLLED_BACK, env=env).stdout
        assert (list(home.iterdir()), slack.calls) == ([], [])

        for _ in range(2):
            done = run("replay", TYPO, "--send", "--db", home / "kept.db", env=env)
            assert (done.returncode, len(slack.messages)) == (0, 1), done.stderr
        assert "already holds this recording" in done.stderr
        assert "mnist:sdk-sample" in slack.messages[0].visible_text()


def test_a_storm_from_long_ago_is_replayed_with_its_digests_replies_spaced_out(home):
    long_ago = 1_600_000_000
    jobs = [(at, failed(obj("Job", f"j{at}", at=at - 1), at)) for at in range(long_ago, long_ago + 120, 20)]
    lines = (json.dumps({"at": stamp(at), "type": "ADDED", "object": job}) for at, job in jobs)
    (home / "storm.jsonl").write_text("\n".join(lines))
    (home / "firstfault.yaml").write_text("slack: {budget: 1}")
    with FakeSlack() as slack:
        run("replay", "storm.jsonl", "--send", env={"SLACK_WEBHOOK_URL": slack.webhook_url}).check_returncode()
        _own, _digest, rest = slack.messages
    assert all(job["metadata"]["name"] in rest.visible_text() for _, job in jobs[2:5])


def test_replay_posts_to_a_webhook():
    with FakeSlack() as slack:
        assert run("replay", TYPO, "--send", env={"SLACK_WEBHOOK_URL": slack.webhook_url}).returncode == 0
        assert ["TFJob vision/mnist" in each.visible_text() for each in slack.messages] == [True]


def kubeconfig(server):
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": server}}],
        "users": [{"name": "c", "user": {"token": "hunter2"}}],
    }
    path = Path.home() / "kubeconfig"
    path.write_text(json.dumps(config))
    return path


def assert_one_line(done, status, *words):
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (status, "")
    assert all(word in line for word in words), line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["watch"], 1, ["kubeconfig"]),
        (["watch", "-n", "a b"], 2, ["command line", "names of namespaces"]),
        (["watch", "--slack-channel", "ml"], 1, ["SLACK_BOT_TOKEN"]),
        (["watch", "--config", "none.yaml"], 2, ["none.yaml"]),
        (["watch", "--nonsense"], 2, ["--nonsense", "--help"]),
        (["explain"], 1, ["kubeconfig"]),
        (["explain", "--now", "2026-12-25"], 2, ["--now", "FILE"]),
        (["record", "."], 2, ["exists already"]),
        (["record", "x", "--for", "long"], 2, ["'long'", "10m"]),
        (["explain", "none.json"], 2, ["none.json", "No such file"]),
        (["explain", "."], 2, []),
        (["explain", "-"], 2, ["standard input is empty"]),
        (["explain", TYPO, "--now", "noon"], 2, ["'noon'", "2026-12-25T"]),
        (["explain", TYPO, "--now", "2020-01-01"], 2, ["before the recording"]),
        (["replay", TYPO, "--send"], 2, ["SLACK_WEBHOOK_URL"]),
        (["incidents"], 1, ["firstfault.db"]),
        (["incidents", "--db", "nosuch://u:hunter2@h/d"], 1, ["nosuch"]),
        (["incidents", "--state", "closed"], 2, ["open", "resolved"]),
    ],
    ids=str,
)
def test_a_mistake_gives_one_line(arguments, status, words):
    assert_one_line(run(*arguments), status, *words)


def test_a_cluster_that_does_not_answer_gives_one_line():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        assert_one_line(run("watch", "--kubeconfig", kubeconfig(server)), 1, server)


def test_a_refused_slack_token_gives_one_line(cluster):
    with FakeSlack() as slack:
        env = {"SLACK_BOT_TOKEN": "xoxb-hunter2", "FIRSTFAULT_SLACK_API_URL": slack.api_url}
        done = run("watch", "--kubeconfig", cluster.kubeconfig, "--slack-channel", "ml", env=env)
    assert_one_line(done, 1, "SLACK_BOT_TOKEN")


def test_the_version():
    assert run("--version").stdout == f"firstfault {version('firstfault')}\n"
