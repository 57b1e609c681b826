"""Defines the commands that list, rename and retire the clusters in a database."""

from typing import Annotated

from typer import Argument, Typer

from firstfault.cli.options import Channel, Config, Db, Json, Output, form_of
from firstfault.cli.startup import load

app = Typer(help="List, rename or retire the clusters in the database.")
Name = Annotated[str, Argument(metavar="NAME")]


@app.command("list")
def list_(output: Output = None, json: Json = False, db: Db = None, config: Config = None) -> None:
    """List the clusters, and when each was last watched."""
    from firstfault.commands.clusters import list_clusters

    list_clusters(load(config, {"db": db}), form_of(output, json))


@app.command()
def rename(name: Name, new: Annotated[str, Argument(metavar="NEW")], db: Db = None, config: Config = None) -> None:
    """Give a cluster's history another name."""
    from firstfault.commands.clusters import rename

    rename(load(config, {"db": db}), name, new)


@app.command()
def retire(name: Name, db: Db = None, slack_channel: Channel = None, config: Config = None) -> None:
    """Close the incidents and pages of a cluster that will not be watched again."""
    from firstfault.commands.clusters import retire

    retire(load(config, {"db": db, "slack.channel": slack_channel}), name)
