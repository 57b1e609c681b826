"""The command that serves the web page."""

import signal
import sys
from typing import Annotated, Literal

from typer import Option, Typer

from firstfault.cli.options import Config, Db

app = Typer()


@app.command()
def serve(
    listen: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="[default: 127.0.0.1:8080] [env: FIRSTFAULT_LISTEN]")
    ] = None,
    db: Db = None,
    log_format: Annotated[Literal["text", "json"] | None, Option(help="[env: FIRSTFAULT_LOG_FORMAT]")] = None,
    config: Config = None,
) -> None:
    """Serve the read-only web page and JSON API. In a fleet, also deliver."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until the event loop takes it over.
    from firstfault.settings import load

    settings = load(config, {"listen": listen, "db": db, "log_format": log_format})
    from firstfault.web.server import serve

    serve(settings)
