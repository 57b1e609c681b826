"""Writes the commands' results to standard output, and their remarks to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal

from rich.console import Console

from correlate.incident import rfc3339
from notify.terminal.columns import aligned
from notify.wording import one_line

Form = Literal["text", "wide", "json", "yaml"]
DATA = ("json", "yaml")
"""The forms for programs, which hold the same fields."""
_LIKE_A_NUMBER = re.compile(r"[-+]?\.?\d[\w.+-]*$|[yYnN]$")
_answer: ContextVar[dict[str, Any] | None] = ContextVar("answer", default=None)


def console(*, stderr: bool = False) -> Console:
    """Returns a console. All who print to a terminal share one, so that it can keep the progress line below them."""
    return _shared(stderr) if sys.stdout.isatty() else _console(stderr)


def _console(stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


_shared = cache(_console)


@contextmanager
def collected() -> Iterator[dict[str, Any]]:
    """Yields an object that gets the fields of a command's JSON, and its `remarks`, in place of their being printed."""
    answer: dict[str, Any] = {}
    token = _answer.set(answer)
    try:
        yield answer
    finally:
        _answer.reset(token)


def remark(text: str) -> None:
    if (answer := _answer.get()) is None:
        print(one_line(text), file=sys.stderr)
    else:
        answer.setdefault("remarks", []).append(one_line(text))


def print_data(value: Any, form: str) -> None:
    if (answer := _answer.get()) is not None:
        answer.update(value)
        return
    text = json.dumps(value, indent=2) + "\n"
    print(as_yaml(text) if form == "yaml" else text, end="")


def as_yaml(document: str) -> str:
    """Converts JSON to YAML. Text that looks like a number is quoted: YAML 1.2 reads the id 12e4567890 as one."""
    import yaml

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        pass

    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _LIKE_A_NUMBER, None)
    # libyaml cannot write a lone surrogate, which JSON can hold.
    value = json.loads(json.dumps(json.loads(document), ensure_ascii=False).encode(errors="replace"))
    return str(yaml.dump(value, Dumper=Dumper, sort_keys=False, width=10**9))


def print_lines(lines: Iterable[str]) -> None:
    print(*lines, sep="\n")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    print_lines(aligned([[one_line(cell) for cell in row] for row in rows]))


def few(names: Sequence[str]) -> str:
    """Returns a table's cell with the first two names, and the number of the others."""
    return ",".join(names[:2]) + (f",+{len(names) - 2:,}" if len(names) > 2 else "") or "-"


def print_block(title: str, lines: Sequence[str]) -> None:
    """Prints clean lines under a title, if there are any."""
    if lines:
        print_lines(["", f"{title}:", *(f"  {line}" for line in lines)])


def print_sections(sections: Mapping[str, Sequence[str]]) -> None:
    for title, lines in sections.items():
        print_block(title, [one_line(line) for line in lines])


def json_time(at: float | None) -> str | None:
    """Formats a time, or returns None for an impossible one, which a cluster can report."""
    try:
        return None if at is None else rfc3339(at)
    except (OverflowError, OSError, ValueError):
        return None
