"""The command that writes the failure report."""

from typer import Typer

app = Typer()
