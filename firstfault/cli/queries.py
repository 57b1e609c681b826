"""Defines the commands that read the database."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Argument, Option, Typer

from firstfault.cli.completion import kinds
from firstfault.cli.options import (
    AllNamespaces,
    Channel,
    Config,
    Db,
    Id,
    Json,
    LogFormat,
    Output,
    Repeated,
    form_of,
    typed_name,
)
from firstfault.cli.startup import load, prepare
from firstfault.errors import UsageError

app = Typer()
ReportForm = Literal["text", "markdown", "html", "json", "yaml"]


@app.command()
def incidents(
    q: Annotated[list[str] | None, Argument(metavar="[WORD]...", help="Words that must all occur.")] = None,
    state: Annotated[Repeated, Option(metavar="open|resolved")] = None,
    since: Annotated[Repeated, Option(metavar="TIME", help='Opened since: 7d, monday, "21 Dec", 2026-12-21.')] = None,
    until: Annotated[Repeated, Option(metavar="TIME", help="Opened up to then. A date counts in full.")] = None,
    cluster: Annotated[Repeated, Option(metavar="NAME")] = None,
    namespace: Annotated[Repeated, Option("-n", "--namespace", metavar="GLOB")] = None,
    everywhere: AllNamespaces = False,
    kind: Annotated[Repeated, Option("--kind", metavar="KIND", help="Such as TFJob.")] = None,
    name: Annotated[Repeated, Option("--name", metavar="GLOB", help="Of a workload, Trial or pod.")] = None,
    node: Annotated[Repeated, Option(metavar="GLOB")] = None,
    image: Annotated[Repeated, Option(metavar="GLOB", help="With or without its registry and tag.")] = None,
    pattern: Annotated[Repeated, Option(metavar="NAME", help="Such as crash-loop.")] = None,
    cause: Annotated[Repeated, Option(metavar="NAME", help="Such as oom-killed.")] = None,
    severity: Annotated[Repeated, Option(metavar="critical|warning|info")] = None,
    fixer: Annotated[Repeated, Option(metavar="owner|platform")] = None,
    wrong: Annotated[bool, Option("--wrong", help="Only diagnoses that someone marked wrong.")] = False,
    by: Annotated[Repeated, Option(metavar="FIELD", help="Count by cause, namespace, name, node, day, …")] = None,
    limit: Annotated[int, Option(metavar="N", min=0, max=10**9, help="0 for all.")] = 100,
    after: Annotated[Repeated, Option(metavar="ID", help="The last incident of the page before.")] = None,
    output: Annotated[
        Literal["json", "yaml", "wide", "csv"] | None, Option("-o", "--output", help="[default: a table]")
    ] = None,
    json: Json = False,
    csv: Annotated[bool, Option("--csv", help="The same as -o csv.")] = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """List stored incidents, newest first.

    Repeat a filter, or use commas, for any of several values: --severity critical,warning.
    """
    flags = dict(locals(), namespace=None if everywhere else namespace)
    from firstfault.commands.history import list_incidents
    from firstfault.oncall.filters import filter_of, only_one, with_split_values_joined

    if by and after:
        raise UsageError("Give only one of --by and --after.")
    if csv and (json or output not in (None, "csv")):
        raise UsageError(f"Give only one of {'--json' if json else f'-o {output}'} and --csv.")
    settings = load(config, {"db": db})
    wanted = filter_of(with_split_values_joined(flags, settings.zone), settings.zone, settings.catalog)
    list_incidents(settings, wanted, "csv" if csv else form_of(output, json), only_one(by, "by"))


@app.command()
def show(id: Id, output: Output = None, json: Json = False, db: Db = None, config: Config = None) -> None:
    """Print one incident with its evidence, log, commands and timeline."""
    from firstfault.commands.history import show_incident

    show_incident(load(config, {"db": db}), id, form_of(output, json))


@app.command()
def why(
    words: Annotated[
        list[str],
        Argument(
            metavar="[KIND] NAME",
            help="A workload, pod, Trial, node or pipeline run. Also KIND/NAME or NAMESPACE/NAME.",
            autocompletion=kinds,
        ),
    ],
    namespace: Annotated[Repeated, Option("-n", "--namespace", metavar="NAME", help="[default: all]")] = None,
    everywhere: AllNamespaces = False,
    output: Output = None,
    json: Json = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Print the incident that something is or was a part of."""
    from firstfault.commands.history import print_why
    from firstfault.oncall.filters import only_one

    within = None if everywhere else only_one(namespace, "namespace")
    name = "/".join(filter(None, (within, typed_name(words))))
    print_why(load(config, {"db": db}), name, form_of(output, json))


@app.command()
def handover(
    everywhere: AllNamespaces = False, output: Output = None, json: Json = False, db: Db = None, config: Config = None
) -> None:
    """Sum up the last 12 hours for whoever is on call next."""
    from firstfault.commands.history import print_handover

    print_handover(load(config, {"db": db}), form_of(output, json))


@app.command()
def route(
    words: Annotated[
        list[str],
        Argument(
            metavar="ID | KEY=VALUE...", help="An incident's id, or a made-up one: severity=critical namespace=nlp"
        ),
    ],
    output: Output = None,
    json: Json = False,
    db: Db = None,
    slack_channel: Channel = None,
    config: Config = None,
) -> None:
    """Show where the settings would send an incident, and why."""
    from firstfault.commands.route import print_route

    print_route(load(config, {"db": db, "slack.channel": slack_channel}), words, form_of(output, json))


@app.command()
def report(
    week: Annotated[Repeated, Option("--week", metavar="WEEK", help="2026-W52, this or last. [default: last]")] = None,
    since: Annotated[Repeated, Option(metavar="TIME", help="A range instead, from a date or an age: 30d.")] = None,
    until: Annotated[Repeated, Option(metavar="TIME", help="Its end. A date is included. [default: now]")] = None,
    cluster: Annotated[Repeated, Option(metavar="NAME")] = None,
    namespace: Annotated[Repeated, Option("-n", "--namespace", metavar="GLOB")] = None,
    everywhere: AllNamespaces = False,
    form: Annotated[
        ReportForm | None,
        Option("--format", help="[default: by the output's suffix, or text]"),
    ] = None,
    json: Json = False,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="FORMAT|FILE", help="One of the formats, or a file to write.")
    ] = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Say what broke in a week, what it cost, and what to fix first."""
    from firstfault.oncall.report import report_for, write_report
    from storage.store import Store

    named = {"wide": "text", **{name: name for name in get_args(ReportForm)}}.get(output or "")
    forms = {one for one in (named, form, json and "json") if one}
    if len(forms) > 1:
        raise UsageError("Give only one of --json and --format, or the format as -o.")
    namespace = None if everywhere else namespace
    settings = load(config, {"db": db})
    with Store.open(settings.db, create=False) as store:
        found = report_for(store, settings, week=week, since=since, until=until, cluster=cluster, namespace=namespace)
    file = None if named or output is None else Path(output)
    write_report(found, min(forms, default=None), file, settings.web.url)


@app.command()
def serve(
    listen: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="[default: 127.0.0.1:8080] [env: FIRSTFAULT_LISTEN]")
    ] = None,
    db: Db = None,
    files: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", help="Show a recording, dump or paste. May be repeated."),
    ] = None,
    log_format: LogFormat = None,
    config: Config = None,
) -> None:
    """Serve the read-only web page and JSON API. In a fleet, also deliver."""
    settings = prepare(config, {"listen": listen, "db": db, "log_format": log_format})
    from firstfault.roles.serve import serve

    serve(settings, files or [], has_db=db is not None)
