"""Defines the options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Repeated = list[str] | None
"""For an option of which the parser would otherwise keep the last value without a word."""
Config = Annotated[
    Path | None, Option(metavar="FILE", help="The settings file. [default: firstfault.yaml, if present]")
]
Db = Annotated[str | None, Option(metavar="URL", help="A SQLite file or a PostgreSQL URL. [env: FIRSTFAULT_DB]")]
KeepIn = Annotated[str | None, Option("--db", metavar="URL", help="Keep the incidents in this database.")]
Channel = Annotated[str | None, Option(metavar="NAME", help="Where to post. [env: FIRSTFAULT_SLACK_CHANNEL]")]
Send = Annotated[bool, Option("--send", help="Post to the configured Slack instead of the terminal.")]
Kubeconfig = Annotated[str | None, Option(metavar="FILE", help="[default: as kubectl finds it]")]
Context = Annotated[str | None, Option(metavar="NAME", help="[default: the current context]")]
Namespaces = Annotated[
    list[str] | None, Option("-n", "--namespace", metavar="NAME", help="May be repeated. [default: all]")
]
Logs = Annotated[bool | None, Option("--logs/--no-logs", help="Read failed containers' logs. [default: on]")]
LogFormat = Annotated[Literal["text", "json"] | None, Option(help="[env: FIRSTFAULT_LOG_FORMAT]")]
Listen = Annotated[str | None, Option(metavar="[HOST:]PORT", help="For probes and metrics. [env: FIRSTFAULT_LISTEN]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Id = Annotated[str, Argument(metavar="ID", help="An incident's id, or enough of its start.")]


def reach(
    kubeconfig: str | None, context: str | None, namespaces: list[str] | None, logs: bool | None
) -> dict[str, object]:
    return {"kubeconfig": kubeconfig, "context": context, "namespaces": namespaces or None, "logs.enabled": logs}
