"""Finds the code blocks of README.md and docs/, for the tests that run them."""

import io
import re
import textwrap
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

from notify.terminal.render import render_incident

ROOT = Path(__file__).parents[2]


class Block(NamedTuple):
    page: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}: {self.text.splitlines()[0][:50]}"


def blocks_in(page, markdown):
    found = re.findall(r"(?ms)^( *)(```+|~~~+)([^\n]*)\n(.*?)^\1\2$", markdown)
    assert len(re.findall(r"(?m)^[ >]*(?:```|~~~)", markdown)) == 2 * len(found), f"{page} has an unusual fence"
    return [Block(page, language.strip(), textwrap.dedent(text)) for _, _, language, text in found]


@cache
def blocks():
    pages = ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))
    return [block for page in pages for block in blocks_in(page.name, page.read_text())]


def example(words):
    """Returns the text of the one block that holds these words. A call with a literal counts as that block's test."""
    found = [block.text for block in blocks() if words in block.text]
    assert len(found) == 1, f"{len(found)} blocks of the manual hold {words!r}"
    return found[0]


def assert_printed(sample, output):
    """Checks that the output has the sample's lines in their order, however they are wrapped or aligned."""
    rest = " ".join(output.split())
    for line in filter(None, (" ".join(line.split()) for line in sample.splitlines())):
        assert line in rest, f"The manual shows {line!r}, and the program prints:\n{output}"
        rest = rest.partition(line)[2]


def as_printed(incident):
    """Returns the incident as the terminal shows it."""
    console = Console(file=io.StringIO(), width=120)
    console.print(render_incident(incident))
    return console.file.getvalue()
