"""Defines the command that lists ML workloads with their real health."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from firstfault.cli.options import Config, Context, Json, Kubeconfig, Logs, Namespaces, reach
from firstfault.errors import UsageError

app = Typer()


@app.command()
def status(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A workload, Trial or pod. Also KIND/NAME or NAMESPACE/NAME.")
    ] = None,
    files: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", help="Read a recording, dump or paste instead. May be repeated."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="List finished runs, and fold nothing.")] = False,
    json: Json = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespaces = None,
    logs: Logs = None,
    config: Config = None,
) -> None:
    """List ML workloads with their real health, or say why one is not running."""
    from firstfault.commands.status.run import status
    from firstfault.settings import load

    if files and (kubeconfig or context or logs is not None):
        raise UsageError("--kubeconfig, --context and --logs are for a live cluster. Leave them out, or --from.")
    settings = load(config, reach(kubeconfig, context, namespace, logs))
    namespaces = (namespace or ()) if files else settings.namespaces
    status(name, files or [], settings, namespaces, everything=everything, json=json)
