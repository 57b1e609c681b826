"""Reads the JSON or YAML documents in a file, gzipped or not, one at a time."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec
import yaml

MOST_CHARACTERS = 512 * 2**20
"""In one JSON document or YAML file. A recording, which is read line by line, may be of any length."""
_MOST_NESTING = 100
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")


class InputError(Exception):
    """One line that names the file, what is wrong with it, and the remedy."""


class Document(NamedTuple):
    value: Any
    where: str
    """The file and line, for messages."""


def label(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def documents(path: Path) -> Iterator[Document]:
    """`-` is standard input."""
    name = label(path)
    try:
        with _open(path) as text:
            lines = enumerate(iter(lambda: text.readline(MOST_CHARACTERS), ""), 1)
            first = next(((number, line) for number, line in lines if line.strip()), None)
            if first is None:
                raise InputError(f"{name} is empty. Give a recording, or the output of kubectl get -o json or -o yaml.")
            reader = _json if first[1].lstrip().startswith(("{", "[")) else _yaml
            yield from reader(name, chain([first], lines))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or cut-off gzip file ({error}). Copy or record it again.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a directory. Name the files in it.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path and its permissions.") from None
    except RecursionError:
        raise InputError(
            f"{name} is nested too deeply to be Kubernetes objects. Check that it is the right file."
        ) from None


@contextmanager
def _open(path: Path) -> Iterator[IO[str]]:
    """Goes by content, not by name. PowerShell's redirection writes UTF-16."""
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        data: Any = raw if hasattr(raw, "peek") else io.BufferedReader(raw)
        if data.peek(2)[:2] == b"\x1f\x8b":
            data = stack.enter_context(gzip.open(data))
        encoding = "utf-16" if data.peek(2)[:2] in _BYTE_ORDER_MARKS else "utf-8-sig"
        yield io.TextIOWrapper(data, encoding=encoding, errors="replace")


def _json(name: str, lines: Iterator[tuple[int, str]]) -> Iterator[Document]:
    """One document a line for as long as that holds; then the rest as documents that follow one another."""
    for number, line in lines:
        if line.strip():
            try:
                value = msgspec.json.decode(line)
            except msgspec.MsgspecError:
                yield from _concatenated(name, number, _rest(name, chain([(number, line)], lines)))
            else:
                yield Document(value, f"{name}, line {number}")


def _concatenated(name: str, line: int, text: str) -> Iterator[Document]:
    decoder = json.JSONDecoder()
    first_line, position = line, 0
    while (start := _skip_space(text, position)) < len(text):
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except ValueError as error:
            bad_line = first_line + getattr(error, "lineno", line - first_line + 1) - 1
            reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
            raise InputError(
                f"{name}, line {bad_line}: this is not valid JSON ({reason}). If the file was cut off, save it again."
            ) from None
        yield Document(value, f"{name}, line {line}")
        line += text.count("\n", start, position)


def _skip_space(text: str, position: int) -> int:
    while position < len(text) and text[position] in " \t\r\n\ufeff":
        position += 1
    return position


def _yaml(name: str, lines: Iterator[tuple[int, str]]) -> Iterator[Document]:
    number, line = next(lines)
    text = "\n" * (number - 1) + _rest(name, chain([(number, line)], lines))
    try:
        _check_shape(name, text)
        for index, value in enumerate(yaml.load_all(text, _LOADER), 1):
            if value is not None:
                yield Document(value, name if index == 1 else f"{name}, document {index}")
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)
        where = f"{name}, line {mark.line + 1}" if mark else name
        raise InputError(
            f"{where}: this is neither JSON nor YAML ({' '.join(problem.split())}). "
            "Give a recording, or the output of kubectl get -o json or -o yaml."
        ) from None


def _check_shape(name: str, text: str) -> None:
    """The C loader recurses without a limit, and aliases can multiply a few lines into gigabytes."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MOST_NESTING:
            raise RecursionError
        if isinstance(event, yaml.AliasEvent):
            raise InputError(f"{name} uses YAML aliases, which kubectl never writes. Save it with kubectl get -o yaml.")


def _rest(name: str, lines: Iterator[tuple[int, str]]) -> str:
    parts, size = [], 0
    for _, line in lines:
        size += len(line)
        if size >= MOST_CHARACTERS:
            raise InputError(
                f"{name} has a document of over {MOST_CHARACTERS >> 20} MiB. Save fewer namespaces at a time."
            )
        parts.append(line)
    return "".join(parts)
