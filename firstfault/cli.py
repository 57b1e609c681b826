"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from firstfault.errors import UsageError

app = typer.Typer(
    help="One message per fault, with its cause and a command, for Kubernetes clusters that run ML workloads.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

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
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def _reach(
    kubeconfig: str | None, context: str | None, namespaces: list[str] | None, logs: bool | None
) -> dict[str, object]:
    return {"kubeconfig": kubeconfig, "context": context, "namespaces": namespaces or None, "logs.enabled": logs}


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        from importlib import metadata

        print("firstfault", metadata.version("firstfault"))
        raise typer.Exit


@app.command()
def watch(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    cluster: Annotated[str | None, Option(metavar="NAME", help="The cluster's name in messages and history.")] = None,
    namespace: Namespaces = None,
    logs: Logs = None,
    db: Db = None,
    slack_channel: Channel = None,
    config: Config = None,
) -> None:
    """Watch a cluster, store its incidents and post them."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until the event loop takes it over.
    from firstfault.settings import load

    flags = _reach(kubeconfig, context, namespace, logs)
    settings = load(config, flags | {"cluster": cluster, "db": db, "slack.channel": slack_channel})
    from firstfault.watch import watch

    watch(settings)


@app.command()
def replay(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Recordings, or - for standard input.")],
    db: KeepIn = None,
    send: Send = False,
    slack_channel: Channel = None,
    config: Config = None,
) -> None:
    """Run the whole pipeline on a recording, in its own time."""
    from firstfault.replay import replay
    from firstfault.settings import load

    replay(files, load(config, {"db": db, "slack.channel": slack_channel}), db=db, send=send)


@app.command()
def demo(db: KeepIn = None, send: Send = False, slack_channel: Channel = None, config: Config = None) -> None:
    """Replay a bundled recording of a real cluster."""
    from firstfault.replay import demo
    from firstfault.settings import load

    demo(load(config, {"db": db, "slack.channel": slack_channel}), db=db, send=send)


@app.command()
def explain(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="kubectl's output, dumps or recordings; - for standard input."),
    ] = None,
    now: Annotated[str | None, Option(metavar="TIME", help="Judge as of this time, such as 2026-12-25T03:15Z.")] = None,
    json: Json = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespaces = None,
    logs: Logs = None,
    config: Config = None,
) -> None:
    """Diagnose files, or without any, the live cluster."""
    from firstfault.explain import explain
    from firstfault.settings import load
    from firstfault.times import moment

    if now is not None and not files:
        raise UsageError("--now needs a FILE. A live cluster is judged as it is.")
    if files and (kubeconfig or context or namespace or logs is not None):
        raise UsageError("--kubeconfig, --context, -n and --logs are for a live cluster. Leave them out, or the FILE.")
    settings = load(config, _reach(kubeconfig, context, namespace, logs))
    explain(files or [], settings, None if now is None else moment(now, "--now"), json=json)


@app.command()
def record(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A new file, gzipped if it ends in .gz; - for standard output.")
    ],
    length: Annotated[
        str | None, Option("--for", metavar="TIME", help="Record changes for this long, such as 10m.")
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespaces = None,
    logs: Logs = None,
    config: Config = None,
) -> None:
    """Save a redacted snapshot or recording to share."""
    from firstfault.live import record
    from firstfault.settings import load
    from firstfault.times import seconds

    settings = load(config, _reach(kubeconfig, context, namespace, logs))
    record(file, settings, seconds=None if length is None else seconds(length, "--for"))


@app.command()
def incidents(
    state: Annotated[Literal["open", "resolved"] | None, Option()] = None,
    since: Annotated[str | None, Option(metavar="TIME", help="Opened since a time, a date or an age: 7d.")] = None,
    cluster: Annotated[str | None, Option(metavar="NAME")] = None,
    namespace: Annotated[str | None, Option("-n", "--namespace", metavar="NAME")] = None,
    kind: Annotated[str | None, Option("--kind", metavar="KIND", help="Such as TFJob.")] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME")] = None,
    pattern: Annotated[str | None, Option(metavar="NAME", help="Such as crash-loop.")] = None,
    cause: Annotated[str | None, Option(metavar="NAME", help="Such as oom-killed.")] = None,
    severity: Annotated[Literal["critical", "warning", "info"] | None, Option()] = None,
    fixer: Annotated[Literal["owner", "platform"] | None, Option()] = None,
    limit: Annotated[int, Option(metavar="N", min=0, max=10**9, help="0 for all.")] = 100,
    json: Json = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """List stored incidents, newest first."""
    import time

    from firstfault.history import list_incidents
    from firstfault.settings import load
    from firstfault.times import moment
    from storage.store import IncidentFilter

    wanted = IncidentFilter(
        cluster=cluster,
        namespace=namespace,
        kind=kind,
        name=name,
        pattern=pattern,
        cause=cause,
        severity=severity,
        fixer=fixer,
        state=state,
        since=None if since is None else moment(since, "--since", time.time()),
        limit=limit or None,
    )
    list_incidents(load(config, {"db": db}).db, wanted, json=json)


@app.command()
def show(
    id: Annotated[str, Argument(metavar="ID", help="An incident's id, or enough of its start.")],
    json: Json = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Print one incident with its evidence, log, commands and timeline."""
    from firstfault.history import show_incident
    from firstfault.settings import load

    show_incident(load(config, {"db": db}).db, id, json=json)


def main() -> None:
    """Exits with 2 for what the user gave, and with 1 for a cluster, database or Slack that cannot be used."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # An ASCII locale must not cost an incident.
    _log_to_stderr()
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="firstfault", standalone_mode=False))
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)()
        problem, status = f"{message.removesuffix('.')}. See firstfault --help.", 2
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)
    except Exception as error:
        problem, status = str(error), _status_of(error)
    print("firstfault:", *"".join(each if each.isprintable() else " " for each in problem).split(), file=sys.stderr)
    sys.exit(status)


def _status_of(error: Exception) -> int:
    """Anything else is a bug, and keeps its traceback."""
    from ingest.cluster import ClusterError
    from ingest.files import InputError
    from notify.errors import NotifyError
    from storage.errors import StorageError

    if isinstance(error, UsageError | InputError):
        return 2
    if isinstance(error, ClusterError | StorageError | NotifyError):
        return 1
    raise error


def _log_to_stderr() -> None:
    """Only our own packages: the libraries' logs may quote tokens and URLs."""
    import logging

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger().addHandler(logging.NullHandler())
    for package in ("firstfault", "ingest", "storage", "notify", "asyncio"):
        logger = logging.getLogger(package)
        logger.addHandler(handler)
        logger.setLevel(logging.ERROR if package == "asyncio" else logging.INFO)
