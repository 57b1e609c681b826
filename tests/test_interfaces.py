"""The benchmark of every interface keeps up with the program. Nothing is timed here."""

import shlex
from collections import defaultdict

import pytest
import typer

from benchmarks.interfaces import uses
from firstfault.cli import app
from firstfault.web.app import _ROUTES


@pytest.mark.parametrize("line", uses.commands())
def test_each_command_has_the_arguments_that_it_needs(line):
    words, command = shlex.split(line.format_map(defaultdict(lambda: "name"))), typer.main.get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context(command.name, words).args == []


def test_each_route_has_its_names_and_no_row_is_left_over():
    assert set(uses.PATHS) <= set(_ROUTES)
    assert [path for path in uses.paths() if "{name}" in path or "{kind}" in path] == []
