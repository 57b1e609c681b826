"""Gives arguments for each command, route, slash command and MCP tool, and asks the program which there are.

Words in braces are those of `Inputs.names`. What needs no arguments needs no row.
"""

from collections.abc import Iterator
from typing import Any

import typer

from firstfault.chatops.commands import _FORMS
from firstfault.cli import app
from firstfault.web.app import _ROUTES

_WEEK = "2026-W51"
_FIGURE = f"?week={_WEEK}&figure=gpu_hours"

COMMANDS: dict[str, list[str]] = {
    "explain": ["{json}", "{yaml}", ""],
    "replay": ["{json} --db replayed.db"],
    "demo": ["--db demo.db"],
    "record": ["recorded.jsonl"],
    "status": ["", "{workload}"],
    "incidents": ["", "--by cause", "--csv --limit 0"],
    "show": ["{id}"],
    "why": ["{subject}"],
    "route": ["{id}"],
    "report": [f"--week {_WEEK}"],
    "ack": ["{id}"],
    "snooze": ["{id} 1h"],
    "wrong": ["{id}"],
    "resolve": ["{id}"],
    "reopen": ["{id}"],
    "silence": ["namespace=team-1 1h upgrade --yes"],
    "prune": ["300d --dry-run"],
    "completion": ["bash"],
    "cluster rename": ["lab old"],
    "cluster retire": ["old"],
}
SERVERS = ("watch", "serve", "mcp")
"""They are timed until they are ready."""
IN_A_FLEET = ("ingest", "worker")
"""They need Kafka, and are not timed here."""

PATHS: dict[str, list[str]] = {
    "/incidents": ["/incidents", "/incidents?q=memory"],
    "/report": [f"/report?week={_WEEK}"],
    "/report.html": [f"/report.html?week={_WEEK}"],
    "/report/incidents": [f"/report/incidents{_FIGURE}"],
    "/api/report": [f"/api/report?week={_WEEK}"],
    "/api/report/incidents": [f"/api/report/incidents{_FIGURE}"],
    "/workloads/{namespace}/{kind}/{name}": ["/workloads/{namespace}/Deployment/{workload}?cluster=bench"],
    "/api/workloads/{namespace}/{kind}/{name}": ["/api/workloads/{namespace}/Deployment/{workload}?cluster=bench"],
    "/nodes/{name}": ["/nodes/{node}?cluster=bench"],
    "/api/nodes/{name}": ["/api/nodes/{node}?cluster=bench"],
    "/static/{name}": ["/static/site.css"],
}

SLASH: dict[str, list[str]] = {
    "status": ["{workload}"],
    "history": ["--since 400d", "--by cause"],
    "show": ["{id}"],
    "why": ["{subject}"],
    "report": [_WEEK],
    "ack": ["{id}"],
    "snooze": ["{id} 4h"],
    "silence": ["namespace=team-2 2h upgrade", "list"],
}

TOOLS: dict[str, dict[str, str]] = {
    "history": {"words": "memory"},
    "incident": {"id": "{id}"},
    "workload_status": {"name": "{workload}"},
    "explain": {"text": "{text}"},
    "report": {"week": _WEEK},
}


def command_names(group: Any = None) -> Iterator[str]:
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield from (f"{name} {inner}" for inner in command_names(command)) if hasattr(command, "commands") else [name]


def commands() -> list[str]:
    names = [name for name in command_names() if name not in (*SERVERS, *IN_A_FLEET)]
    # In the table's order, so that `reopen` finds something to take back.
    return _with_arguments([*(name for name in names if name not in COMMANDS), *COMMANDS], COMMANDS)


def paths() -> list[str]:
    return [path for route in _ROUTES for path in PATHS.get(route, [route])]


def slash_commands() -> list[str]:
    return _with_arguments(list(dict.fromkeys(form.partition(" ")[0] for form in _FORMS)), SLASH)


def _with_arguments(names: list[str], table: dict[str, list[str]]) -> list[str]:
    return [f"{name} {arguments}".strip() for name in names for arguments in table.get(name, [""])]
