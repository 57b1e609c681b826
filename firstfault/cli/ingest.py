"""The command that sends a cluster's signals to Kafka."""

from typer import Typer

app = Typer()
