"""The command that lists ML workloads with their real health."""

from typer import Typer

app = Typer()
