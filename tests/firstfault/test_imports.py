"""A command pays only for what it uses."""

import subprocess
import sys

import pytest

# Typer, with what it needs. Anything else, ours included, waits until a command runs.
FOR_HELP = {"typer", "annotated_doc", "shellingham", "firstfault"}
OURS_FOR_HELP = ("firstfault.cli", "firstfault.errors", "firstfault.logs")


def loaded_by(code, *arguments):
    """The modules that it adds to those of a bare interpreter."""
    program = (
        "import atexit, sys; bare = set(sys.modules); "
        f"atexit.register(lambda: print(*set(sys.modules) - bare, file=sys.stderr)); {code}"
    )
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


@pytest.mark.parametrize("arguments", [[], ["--help"], ["watch", "--help"], ["incidents", "--help"]], ids=" ".join)
def test_help_imports_nothing_heavy(arguments):
    loaded = loaded_by("from firstfault.cli import main; main()", *arguments)
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names - FOR_HELP == set()
    assert {name for name in loaded if name.startswith("firstfault.") and not name.startswith(OURS_FOR_HELP)} == set()
    assert ("firstfault.cli" in loaded, loaded & {"asyncio", "sqlite3", "ssl"}) == (True, set())


def test_each_command_imports_only_the_fleets_clients_that_it_uses():
    clients = {"aiokafka", "faust", "redis"}
    assert loaded_by("import firstfault.cli, firstfault.watch, firstfault.replay") & clients == set()
    assert loaded_by("import firstfault.fleet.ingester") & (clients | {"sqlalchemy"}) == {"aiokafka", "redis"}
