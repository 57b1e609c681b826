"""The command that correlates signals from Kafka."""

import signal
import sys
from typing import Annotated, Literal

from typer import Option, Typer

from firstfault import logs
from firstfault.cli.options import Config, Db

app = Typer()


@app.command()
def worker(
    db: Db = None,
    listen: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="For probes and metrics. [env: FIRSTFAULT_LISTEN]")
    ] = None,
    log_format: Annotated[Literal["text", "json"] | None, Option(help="[env: FIRSTFAULT_LOG_FORMAT]")] = None,
    config: Config = None,
) -> None:
    """Fleet mode: turn the signals in Kafka into stored incidents."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until the event loop takes it over.
    from firstfault.settings import load

    settings = load(config, {"db": db, "listen": listen, "log_format": log_format})
    if settings.log_format == "json":
        logs.as_json()
    from firstfault.fleet.worker import work

    work(settings)
