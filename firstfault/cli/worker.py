"""The command that correlates signals from Kafka."""

from typer import Typer

app = Typer()
