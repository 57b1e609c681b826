"""Defines the commands that change the database. A running `watch` shows each action within a second."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer, confirm

from firstfault.cli.options import AllNamespaces, Config, Db, Id, Json, Output, Repeated, form_of
from firstfault.cli.startup import load
from firstfault.errors import UsageError

if TYPE_CHECKING:
    from firstfault.oncall.actions import Actor
    from firstfault.settings import Settings
    from storage.incidents.actions import ActionKind

app = Typer()

As = Annotated[str | None, Option("--as", metavar="NAME", help="Who acts. [default: your login name]")]
End = Annotated[
    list[str] | None, Argument(metavar="[TIME]", help="Such as 30 min, 9am or tomorrow 14:00. [default: 1h]")
]
Note = Annotated[str, Option(metavar="TEXT", help="For the timeline.", show_default=False)]


def _add_action(name: str, kind: "ActionKind", help: str) -> None:
    @app.command(name, help=help)
    def command(id: Id, note: Note = "", actor: As = None, db: Db = None, config: Config = None) -> None:
        _act(id, kind, note, actor, db, config)


def _add_bulk_action(command_name: str, action: "ActionKind", help: str) -> None:
    @app.command(command_name, help=f"{help}\n\nGive ids, or filters that choose among the open incidents.")
    def command(
        ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="Or the start of each.")] = None,
        cluster: Annotated[Repeated, Option(metavar="NAME")] = None,
        namespace: Annotated[Repeated, Option("-n", "--namespace", metavar="GLOB")] = None,
        everywhere: AllNamespaces = False,
        kind: Annotated[Repeated, Option("--kind", metavar="KIND")] = None,
        name: Annotated[Repeated, Option("--name", metavar="GLOB")] = None,
        node: Annotated[Repeated, Option(metavar="GLOB")] = None,
        image: Annotated[Repeated, Option(metavar="GLOB")] = None,
        pattern: Annotated[Repeated, Option(metavar="NAME")] = None,
        cause: Annotated[Repeated, Option(metavar="NAME")] = None,
        severity: Annotated[Repeated, Option(metavar="critical|warning|info")] = None,
        fixer: Annotated[Repeated, Option(metavar="owner|platform")] = None,
        since: Annotated[Repeated, Option(metavar="TIME", help="Opened since.")] = None,
        until: Annotated[Repeated, Option(metavar="TIME", help="Opened up to then.")] = None,
        note: Note = "",
        actor: As = None,
        db: Db = None,
        config: Config = None,
    ) -> None:
        flags = dict(locals(), namespace=None if everywhere else namespace)
        from firstfault.oncall.filters import strict_filter_of
        from notify.wording import one_line

        with _acting(actor, db, config) as (one, settings):
            wanted = strict_filter_of(flags, settings.zone, settings.catalog)
            print(*map(one_line, one.act_on_all(ids or (), wanted, action, note)), sep="\n")


_add_bulk_action("ack", "acknowledged", "Take incidents on, which stops their escalation.")


@app.command()
def snooze(id: Id, end: End = None, note: Note = "", actor: As = None, db: Db = None, config: Config = None) -> None:
    """Hear nothing of an incident for a while."""
    _act(id, "snoozed", note, actor, db, config, " ".join(end or ["1h"]))


_add_bulk_action("resolve", "resolved", "Close incidents by hand. If still broken, they are quiet for a day.")
_add_action("reopen", "reopened", "Take back an ack, a snooze or a resolve.")
_add_action("wrong", "wrong", "Mark an incident's diagnosis wrong. Give the real cause as --note.")


@app.command()
def silence(
    words: Annotated[list[str] | None, Argument(metavar="KEY=VALUE... TIME [REASON] | list | end ID")] = None,
    output: Output = None,
    json: Json = False,
    yes: Annotated[bool, Option("-y", "--yes", help="Do not ask before hiding critical incidents for days.")] = False,
    actor: As = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Hold back the incidents that match: silence node=gpu-7 2h new disk.

    The keys are cluster, namespace, kind, name, node, cause, severity, fixer and label.NAME.
    """
    from firstfault.commands.output import DATA, print_data, print_lines
    from notify import wording

    form = form_of(output, json)
    with _acting(actor, db, config) as (one, settings):
        match words or ["list"]:
            case ["list"]:
                silences = one.queries.silences(time.time())
                lines = [wording.silence(stored, settings.zone) for stored in silences] or ["No silence is in force."]
            case ["end", id]:
                silences = [one.end_silence(id)]
                lines = [wording.one_line(wording.silence_ended(silences[0]))]
            case given:
                draft = one.draft(given, settings.zone, settings)
                warning = draft.warning(time.time(), settings.zone)
                # A script has nobody to ask.
                asks = warning and not yes and sys.stdin.isatty()
                if asks and not confirm(f"{warning} Silence anyway?", err=True):
                    raise Exit(1)
                new, covers = one.silence(draft)
                silences, lines = [new], [wording.silence(new, settings.zone), covers]
    if form in DATA:
        print_data({"silences": [stored.as_json() for stored in silences]}, form)
    else:
        print_lines(lines)


@app.command()
def prune(
    age: Annotated[str, Argument(metavar="AGE", help="Such as 400d.")],
    cluster: Annotated[str | None, Option(metavar="NAME", help="[default: all]")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Count them, and delete nothing.")] = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Delete the incidents that were resolved longer ago than this."""
    from firstfault.runtime.retention import prune_now

    prune_now(load(config, {"db": db}), age, cluster, dry_run=dry_run)


def _act(id: str, kind: "ActionKind", note: str, name: As, db: Db, config: Config, end: str | None = None) -> None:
    from firstfault.oncall.actions import end_of
    from notify.wording import one_line

    with _acting(name, db, config) as (actor, settings):
        until = None if end is None else end_of(end, time.time(), settings.zone)
        print(one_line(str(actor.act(actor.queries.get(id).incident, kind, until=until, note=note))))


@contextmanager
def _acting(name: As, db: Db, config: Config) -> Iterator[tuple["Actor", "Settings"]]:
    import getpass
    import uuid

    from firstfault.oncall.actions import Actor
    from firstfault.oncall.queries import open_queries
    from notify.wording import one_line

    try:
        name = one_line(getpass.getuser() if name is None else name)[:80]
    except (KeyError, OSError):
        name = "someone"  # A container may run as a user with no name.
    if not name:
        raise UsageError("--as is empty. Give your name, or leave it out.")
    settings = load(config, {"db": db})
    with open_queries(settings) as queries:
        yield Actor(queries, name, "command line", uuid.uuid4().hex), settings
