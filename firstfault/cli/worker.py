"""Defines the command that correlates signals from Kafka."""

from typer import Typer

from firstfault.cli.options import Config, Db, Listen, LogFormat

app = Typer()


@app.command()
def worker(
    db: Db = None,
    listen: Listen = None,
    log_format: LogFormat = None,
    config: Config = None,
) -> None:
    """Fleet mode: turn the signals in Kafka into stored incidents."""
    from firstfault.runtime.supervisor import prepare

    settings = prepare(config, {"db": db, "listen": listen, "log_format": log_format})
    from firstfault.roles.worker import work

    work(settings)
