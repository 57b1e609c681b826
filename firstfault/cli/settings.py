"""Defines the commands that help to write the settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from firstfault.cli.options import Config, Json, Output, form_of

app = Typer(help="Check a settings file, or print its JSON Schema.")


@app.command()
def check(
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help="[default: as for --config]")] = None,
    helm: Annotated[bool, Option("--helm", help="Read the chart's values, and check their `settings`.")] = False,
    output: Output = None,
    json: Json = False,
    config: Config = None,
) -> None:
    """List every error and warning in the settings. Needs no cluster or secret, and exits with 2 on an error."""
    from firstfault.commands.config import print_check

    given: list[Path | None] = [*(files or ()), *([config] if config or not files else ())]
    if not print_check(given, form_of(output, json), helm=helm):
        raise Exit(2)


@app.command()
def schema() -> None:
    """Print the JSON Schema of the settings file, for an editor."""
    import json

    from firstfault.settings.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
