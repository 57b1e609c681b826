"""Defines the command that assistants start."""

from typing import Annotated

from typer import Option, Typer

from firstfault.cli.options import Config, Context, Db, Kubeconfig, reach
from firstfault.cli.startup import load

app = Typer()


@app.command()
def mcp(
    logs: Annotated[
        bool | None, Option("--logs/--no-logs", help="Let answers quote what containers wrote. [default: on]")
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Serve read-only tools to an assistant, by the Model Context Protocol on standard input and output."""
    settings = load(config, reach(kubeconfig, context, None, False, logs) | {"db": db})
    from firstfault.roles.mcp import serve

    serve(settings)
