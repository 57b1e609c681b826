"""Defines the command that deletes old history."""

from typing import Annotated

from typer import Argument, Option, Typer

from firstfault.cli.options import Config, Db

app = Typer()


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
    from firstfault.settings import load

    prune_now(load(config, {"db": db}), age, cluster, dry_run=dry_run)
