"""The command that serves the web page."""

from typer import Typer

app = Typer()
