"""Completes commands, flags, contexts and kinds, for a shell and for kubectl. It asks no cluster."""

import os
import sys
from typing import Annotated, Any, Literal

from typer import Argument, Context, Typer

app = Typer()

_VARIABLE = "_FIRSTFAULT_COMPLETE"
_FILES, _NO_FILES = 0, 4
"""The directives of kubectl's completion, which say whether the shell should offer the names of files."""


@app.command()
def completion(shell: Annotated[Literal["bash", "zsh", "fish", "powershell"], Argument(metavar="SHELL")]) -> None:
    """Print the completion script for bash, zsh, fish or powershell."""
    print(_completer(app, shell).source())


def answer_shell(root: Typer) -> None:
    """Prints the completions and exits, if the script of `completion` has started this process."""
    if shell := os.environ.get(_VARIABLE, "").removeprefix("complete_"):
        print(_completer(root, shell).complete())
        sys.exit(0)


def for_kubectl(root: Typer, words: list[str]) -> None:
    """Prints a line for each completion of the last word, and then a directive."""
    *before, last = words or [""]
    found = _completer(root, "bash").get_completions(before, last)
    for item in found:
        print(f"{item.value}\t{item.help}" if item.help else item.value)
    print(f":{_NO_FILES if found else _FILES}")


def contexts(ctx: Context) -> list[str]:
    """Returns the names of the kubeconfig's contexts."""
    from pathlib import Path

    import yaml

    from ingest.cluster.auth.locate import kubeconfig_files

    given = ctx.params.get("kubeconfig")
    try:
        files = [Path(given).expanduser()] if given else kubeconfig_files()
        configs = [yaml.safe_load(file.read_bytes()) or {} for file in files]
        names = {str(entry["name"]) for config in configs for entry in config.get("contexts") or ()}
    except (OSError, yaml.YAMLError, AttributeError, KeyError, TypeError):
        return []  # The command itself will say what is wrong with the file.
    # Some shells evaluate what they are offered.
    return sorted(name for name in names if all(one.isalnum() or one in "-_.:/@+" for one in name))


def kinds(ctx: Context) -> list[str]:
    """Returns the kinds of workloads, unless one has been typed."""
    from ingest.kinds import BUILT_IN

    return [] if ctx.params.get("words") else sorted({"pod", *(k.kind.lower() for k in BUILT_IN if k.role != "core")})


def _completer(root: Typer, shell: str) -> Any:
    from typer._click.shell_completion import get_completion_class
    from typer._completion_classes import completion_init
    from typer.main import get_command

    completion_init()
    if (completer := get_completion_class(shell)) is None:
        sys.exit(f"firstfault: {_VARIABLE} names no shell. Unset it.")
    return completer(get_command(root), {}, "firstfault", _VARIABLE)
