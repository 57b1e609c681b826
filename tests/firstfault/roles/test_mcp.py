"""`firstfault mcp` as a real process, with the SDK's own client."""

import asyncio
import json
import os
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.examples import example
from tests.support.objects import condition, finished
from tests.support.program import PROGRAM, run

WRITTEN = "ValueError: the tensor has a hole in it"
PASTE = f"""\
$ kubectl logs train-0 -n nlp
Traceback (most recent call last):
  File "/app/train.py", line 3, in <module>
{WRITTEN}
"""


class Assistant:
    def __init__(self, client):
        self.client = client

    async def ask(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def assistant(*flags):
    program = StdioServerParameters(
        command=PROGRAM, args=["mcp", *map(str, flags)], env=dict(os.environ), cwd=Path.home()
    )
    async with Client(program) as client:
        yield Assistant(client)


def printed(*arguments, **how):
    done = run(*arguments, "--json", **how)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def db(demo_run):
    return demo_run.db


async def test_the_tools_answer_as_the_commands_do_and_say_what_is_wrong(db):
    async with assistant("--db", db) as tools:
        listed = (await tools.client.list_tools()).tools
        names = {"open_incidents", "history", "incident", "workload_status", "explain", "report"}
        assert {tool.name for tool in listed} == names
        assert all(tool.annotations.read_only_hint and tool.description for tool in listed)

        still, found, groups = await asyncio.gather(
            tools.ask("open_incidents", limit=2),
            tools.ask("history", words="OOMKilled", limit=100),
            tools.ask("history", by="cause", limit=100),
        )
        assert "There are more" in still.pop("remarks")[0]
        assert still == printed("incidents", "--state", "open", "--limit", 2, "--db", db)
        assert found == printed("incidents", "OOMKilled", "--db", db)
        assert groups == printed("incidents", "--by", "cause", "--db", db)
        following = await tools.ask("open_incidents", limit=1, after=still["incidents"][0]["id"])
        assert following["incidents"] == still["incidents"][1:]

        id = found["incidents"][0]["id"]
        assert await tools.ask("incident", id=id[:8]) == printed("show", id, "--db", db)
        assert (await tools.ask("report"))["totals"] == printed("report", "--db", db)["totals"]
        (explained,) = (await tools.ask("explain", text=PASTE))["incidents"]
        assert explained["summary"] == printed("explain", "-", input=PASTE)["incidents"][0]["summary"]
        assert WRITTEN in json.dumps(explained)

        assert "oom-kiled" in (await tools.ask("history", cause="oom-kiled"))["remarks"][0]
        assert "has the id 'nothing'" in await tools.error("incident", id="nothing")
        assert "no argument 'namespaces'" in await tools.error("history", namespaces="nlp")
        assert "not one of" in await tools.error("history", severity="bad")
        assert "kubeconfig" in await tools.error("workload_status", name="train")
        assert "the text holds" in await tools.error("explain", text=str(db))


async def test_with_no_logs_no_tool_quotes_a_container(db):
    stored = printed("incidents", "--limit", 0, "--db", db)["incidents"]
    whole = [one for one in stored if one.get("log")]
    lines = {line.strip() for one in whole for line in one["log"].splitlines() if len(line.strip()) > 30}
    assert len(lines) > 10
    server = json.loads(example("mcpServers"))["mcpServers"]["firstfault"]
    assert (server["command"], server["args"][0]) == ("firstfault", "mcp")
    async with assistant("--db", db, *server["args"][1:]) as tools:
        answers = [await tools.ask("incident", id=one["id"]) for one in whole]
        answers += [await tools.ask(tool, limit=100) for tool in ("history", "open_incidents")]
        answers += [await tools.ask("report", since="60d"), explained := await tools.ask("explain", text=PASTE)]
        assert len(explained["incidents"]) == 1
        said = json.dumps(answers)
        assert [line for line in (*lines, WRITTEN) if json.dumps(line)[1:-1] in said] == []


async def test_with_no_logs_a_probes_output_is_left_out_and_the_kubelets_words_stay():
    table = "LAST SEEN   TYPE      REASON      OBJECT    MESSAGE\n"
    table += f"5s          Warning   Unhealthy   pod/api   Readiness probe failed: {WRITTEN}\n"
    table += (
        "5s          Warning   Unhealthy   pod/web   Readiness probe failed: HTTP probe failed with statuscode: 503\n"
    )
    assert WRITTEN in json.dumps(printed("explain", "-", input=table))
    async with assistant("--no-logs") as tools:
        said = json.dumps(await tools.ask("explain", text=table))
    assert (WRITTEN in said, "statuscode: 503" in said) == (False, True)


def test_turning_logs_off_hides_nothing_that_is_stored_from_the_command_line(db, home):
    before = printed("incidents", "--state", "open", "--db", db)
    (home / "firstfault.yaml").write_text("logs: {enabled: false}")
    assert printed("incidents", "--state", "open", "--db", db) == before


async def test_the_live_cluster_says_why_a_workload_is_not_running(cluster):
    namespace = cluster.namespace()
    spec = {"restartPolicy": "Never", "nodeName": "nowhere", "containers": [{"name": "main", "image": "a:1"}]}
    cluster.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "fit", "namespace": namespace}, "spec": spec}
    )
    container = {"name": "main", "image": "a:1", "imageID": ""} | finished(1, time.time() - 60)
    container["state"]["terminated"]["message"] = WRITTEN
    ready = condition("Ready", time.time() - 60, "False")
    status = {"phase": "Failed", "conditions": [ready], "containerStatuses": [container]}
    cluster.set_status("pod", namespace, "fit", status)
    (Path.home() / "firstfault.yaml").write_text(f"namespaces: [{namespace}]")
    for flag in ("--logs", "--no-logs"):
        async with assistant("--kubeconfig", cluster.kubeconfig, flag) as tools:
            said = json.dumps(await tools.ask("workload_status", name="pod/fit", namespace=namespace))
            assert '"health": "failed"' in said
            assert (WRITTEN in said) == (flag == "--logs")
            assert "allow only" in await tools.error("workload_status", name="fit", namespace="default")
