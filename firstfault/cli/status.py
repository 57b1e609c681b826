"""Defines the command that reports the health of workloads, or waits for one."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from firstfault.cli.completion import kinds
from firstfault.cli.options import (
    AllNamespaces,
    Config,
    Context,
    FailOn,
    Json,
    Kubeconfig,
    Logs,
    Namespaces,
    Output,
    form_of,
    reach,
    typed_name,
)
from firstfault.cli.startup import load
from firstfault.errors import UsageError

app = Typer()


@app.command()
def status(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[KIND] [NAME]",
            help="A workload, Trial or pod. Also KIND/NAME or NAMESPACE/NAME.",
            autocompletion=kinds,
        ),
    ] = None,
    files: Annotated[
        list[Path] | None,
        Option("-f", "--from", metavar="FILE", help="Read a recording, dump or paste instead. May be repeated."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="List finished runs, and fold nothing.")] = False,
    wait: Annotated[bool, Option("-w", "--wait", help="Follow it until it runs, ends or has a fault.")] = False,
    goal: Annotated[
        str | None,
        Option(
            "--for",
            metavar="running|complete",
            help="What to wait for. [default: running]",
            autocompletion=lambda: ["running", "complete"],
        ),
    ] = None,
    timeout: Annotated[str | None, Option(metavar="TIME", help="Stop waiting after this, and exit with 4.")] = None,
    fail_on: FailOn = None,
    output: Output = None,
    json: Json = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespaces = None,
    everywhere: AllNamespaces = False,
    logs: Logs = None,
    config: Config = None,
) -> None:
    """List ML workloads with their real health, or say why one is not running."""
    name, form, waits = typed_name(words) if words else None, form_of(output, json), wait or goal is not None
    if files and (kubeconfig or context or logs is not None or waits):
        live_flags = "--kubeconfig, --context, --logs and --wait"
        raise UsageError(f"{live_flags} are for a live cluster. Leave them out, or --from.")
    if timeout is not None and not waits:
        raise UsageError("--timeout needs --wait.")
    settings = load(config, reach(kubeconfig, context, namespace, everywhere, logs))
    if not waits:
        from firstfault.commands.status.run import status

        namespaces = settings.namespaces if namespace or not files else ()
        raise Exit(status(name, files or [], settings, namespaces, everything=everything, form=form, fail_on=fail_on))
    if name is None:
        raise UsageError("--wait needs the name of a workload, as in status job/train --wait.")
    from firstfault.commands.status.wait import wait as follow
    from firstfault.oncall.times import seconds

    most = None if timeout is None else seconds(timeout, "--timeout")
    raise Exit(follow(name, settings, _goal(goal), timeout=most, fail_on=fail_on, everything=everything, form=form))


def _goal(typed: str | None) -> Literal["running", "complete"]:
    """Reads --for, which also takes the conditions that `kubectl wait` is given for the same purpose."""
    word = "running" if typed is None else typed.lower().removeprefix("condition=").removesuffix("=true")
    if word in ("running", "ready", "available"):
        return "running"
    if word in ("complete", "completed", "succeeded"):
        return "complete"
    raise UsageError("--for takes running or complete. A failure ends the wait for either.")
