"""Defines the options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from typer import Argument, Option

from firstfault.cli.completion import contexts
from firstfault.errors import UsageError

if TYPE_CHECKING:
    from firstfault.commands.output import Form

_Form = TypeVar("_Form", bound=str)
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
Context = Annotated[str | None, Option(metavar="NAME", help="[default: the current context]", autocompletion=contexts)]
Namespaces = Annotated[
    list[str] | None, Option("-n", "--namespace", metavar="NAME", help="May be repeated. [default: all]")
]
AllNamespaces = Annotated[bool, Option("-A", "--all-namespaces", help="Whatever -n and the settings say.")]
Logs = Annotated[bool | None, Option("--logs/--no-logs", help="Read failed containers' logs. [default: on]")]
LogFormat = Annotated[Literal["text", "json"] | None, Option(help="[env: FIRSTFAULT_LOG_FORMAT]")]
Listen = Annotated[str | None, Option(metavar="[HOST:]PORT", help="For probes and metrics. [env: FIRSTFAULT_LISTEN]")]
Json = Annotated[bool, Option("--json", help="The same as -o json.")]
Output = Annotated[Literal["json", "yaml", "wide"] | None, Option("-o", "--output", help="[default: text]")]
FailOn = Annotated[
    Literal["info", "warning", "critical"] | None,
    Option(help="Exit with 3 if there is a fault of this severity or worse.", case_sensitive=False),
]
Id = Annotated[str, Argument(metavar="ID", help="An incident's id, or enough of its start.")]


def reach(
    kubeconfig: str | None, context: str | None, namespaces: list[str] | None, everywhere: bool, logs: bool | None
) -> dict[str, object]:
    """Returns the settings that the flags for a live cluster stand for. As in kubectl, -A wins over -n."""
    chosen = [] if everywhere else namespaces or None
    return {"kubeconfig": kubeconfig, "context": context, "namespaces": chosen, "logs.enabled": logs}


def form_of(output: _Form | None, json: bool) -> "_Form | Form":
    """Returns the form that -o and --json ask for."""
    if json and output not in (None, "json"):
        raise UsageError(f"Give only one of --json and {output}.")
    return "json" if json else output or "text"


def typed_name(words: list[str]) -> str:
    """Joins kubectl's `KIND NAME` to `KIND/NAME`."""
    if len(words) > 2 or (len(words) == 2 and "/" in words[1]):
        raise UsageError("Name one object, as NAME, KIND NAME or KIND/NAME.")
    if not all(word.strip() for word in words):
        raise UsageError("The name is empty. Give it as NAME, KIND NAME or KIND/NAME.")
    return "/".join(words)
