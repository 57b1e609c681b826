"""Defines the command that serves the web page."""

from typing import Annotated

from typer import Option, Typer

from firstfault.cli.options import Config, Db, LogFormat

app = Typer()


@app.command()
def serve(
    listen: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="[default: 127.0.0.1:8080] [env: FIRSTFAULT_LISTEN]")
    ] = None,
    db: Db = None,
    log_format: LogFormat = None,
    config: Config = None,
) -> None:
    """Serve the read-only web page and JSON API. In a fleet, also deliver."""
    from firstfault.runtime.supervisor import prepare

    settings = prepare(config, {"listen": listen, "db": db, "log_format": log_format})
    from firstfault.roles.serve import serve

    serve(settings)
