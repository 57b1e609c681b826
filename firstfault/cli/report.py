"""Defines the command that writes the failure report."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from firstfault.cli.options import Config, Db, Json, Repeated
from firstfault.errors import UsageError

app = Typer()


@app.command()
def report(
    week: Annotated[Repeated, Option("--week", metavar="WEEK", help="2026-W52, this or last. [default: last]")] = None,
    since: Annotated[Repeated, Option(metavar="TIME", help="A range instead, from a date or an age: 30d.")] = None,
    until: Annotated[Repeated, Option(metavar="TIME", help="Its end. A date is included. [default: now]")] = None,
    cluster: Annotated[Repeated, Option(metavar="NAME")] = None,
    namespace: Annotated[Repeated, Option("-n", "--namespace", metavar="GLOB")] = None,
    form: Annotated[
        Literal["text", "markdown", "html", "json"] | None,
        Option("--format", help="[default: by the output's suffix, or text]"),
    ] = None,
    json: Json = False,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE")] = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Say what broke in a week, what it cost, and what to fix first."""
    from firstfault.oncall.report import report_for, write_report
    from firstfault.settings import load
    from storage.store import Store

    if json and form not in (None, "json"):
        raise UsageError("Give only one of --json and --format.")
    settings = load(config, {"db": db})
    with Store.open(settings.db, create=False) as store:
        found = report_for(store, settings, week=week, since=since, until=until, cluster=cluster, namespace=namespace)
    write_report(found, "json" if json else form, output)
