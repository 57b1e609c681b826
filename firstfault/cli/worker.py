"""Defines the command that correlates signals from Kafka."""

from typer import Typer

from firstfault.cli.options import Config, Db, Listen, LogFormat
from firstfault.runtime import logs

app = Typer()


@app.command()
def worker(
    db: Db = None,
    listen: Listen = None,
    log_format: LogFormat = None,
    config: Config = None,
) -> None:
    """Fleet mode: turn the signals in Kafka into stored incidents."""
    from firstfault.runtime.supervisor import exit_at_sigterm

    exit_at_sigterm()
    from firstfault.settings import load

    settings = load(config, {"db": db, "listen": listen, "log_format": log_format})
    logs.set_format(settings.log_format, settings.zone)
    from firstfault.roles.worker import work

    work(settings)
