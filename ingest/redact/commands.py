"""Finds the secret arguments of commands that log in, in a shell's line or in a list of arguments.

A long flag that names its secret, such as `--password`, is left to `named_values`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ingest.patterns import lazy
from ingest.redact.random_strings import is_generated, scrambled_end
from ingest.redact.syntax import CLOSING, OPENING, PLACEHOLDER, QUOTE, Span, value_end


@dataclass(frozen=True)
class _Command:
    """Describes where a program takes a secret on its command line."""

    names: str
    """The program's names, separated by spaces. They also match as the start of a word: mysqldump."""
    flags: tuple[str, ...] = ()
    """The flags that take a secret."""
    joined: tuple[str, ...] = ()
    """The flags that take a secret only with no space between."""
    user_flags: tuple[str, ...] = ()
    """The flags that take a user's name, a separator and a secret."""
    operands: str = ""
    """A pattern for the operands that come before a secret one, each followed by a space."""
    takes_token: bool = False
    """Whether its first operand is secret if it looks generated."""
    runs_another: bool = False
    """Whether the flags after its secret belong to another command."""


_COMMANDS = (
    _Command("login", flags=("-p",), takes_token=True),
    _Command("redis-cli valkey-cli redis-benchmark", flags=("-a",), operands=r"(?:\S+ )*(?i:auth) (?:\S+ )?"),
    _Command("mysql mariadb 7z", joined=("-p",)),
    _Command("mongo cqlsh cypher-shell beeline twine", flags=("-p",)),
    _Command("sshpass", flags=("-p",), runs_another=True),
    _Command("sqlcmd bcp mosquitto_ ipmitool unzip zip", flags=("-P",)),
    _Command("influx", flags=("-t", "-p")),
    _Command("ldap", flags=("-w",)),
    _Command("openssl", flags=("-k", "-K"), user_flags=("-pass", "-passin", "-passout")),
    _Command("curl etcdctl lftp smbclient", user_flags=("-u", "-U", "--user", "--proxy-user")),
    _Command("mc mcli", operands=r"(?:alias (?:set|s)|config host add) \S+ \S+ \S+ |admin user add \S+ \S+ "),
    _Command("rabbitmqctl", operands=r"(?:add_user|change_password|authenticate_user) \S+ "),
    _Command("htpasswd", operands=r"\S*[./]\S* \S+ |[\w-]+ "),
    _Command("poetry", operands=r"config (?:http-basic\.\S+ \S+|pypi-token\.\S+) "),
    _Command("kubectl", user_flags=("--from-literal",)),
)
_BY_NAME = {name: command for command in _COMMANDS for name in command.names.split()}
HINTS = (*_BY_NAME, "echo ", "printf ")
_NEED_NO_FLAG = [name for name, command in _BY_NAME.items() if command.operands or command.takes_token]
_PROGRAM = lazy(
    rf"(?<![\w.-])(?=(?!mc\w|login\w)({'|'.join(_BY_NAME)}))[a-z0-9_-]{{2,20}}+(?= |\t|(?P<listed>{QUOTE},))"
)
_NEXT_IN_LINE = lazy(rf"(?:(?:[ \t]|\\\n)++(?![|;&<>#])|(?<= -[A-Za-z]) (?![|;&<>#]++\s|[<>]++/[a-z]{{3}})){OPENING}?")
_NEXT_IN_LIST = lazy(rf",\s{{0,80}}+{OPENING}")
_BARE = lazy(rf"(?:(?!\\{{0,15}}+{CLOSING}|&quot;|\\n|;(?!\S))\S)*+")
_QUOTED_PART = lazy(rf"(?P<quote>{QUOTE})")
_SECRET_PART = lazy(r"[^:,%=]*+[:,%=]")
_MOST_OPERANDS = 8

_READS_SECRET = r"(?:--password-stdin|--with-token|--token-stdin|chpasswd|kinit| login\b)"
_ECHOED = r"""\b(?:echo|printf)(?: -n| '?%s(?:\\n)?'?)? ["']?(?![-$]|%s)([^\s"'|]++)["']?"""
# A shell's trace prints the two sides of a pipe as two lines, in either order.
_PIPED = [
    lazy(rf"{_ECHOED}(?: ?\||\n\++ )[^\n|]{{0,200}}?{_READS_SECRET}"),
    lazy(rf"-(?:stdin|with-token)\b[^\n]{{0,200}}+\n\++ {_ECHOED}$", re.MULTILINE),
]


class _Word(NamedTuple):
    start: int
    text: str


def find(text: str, lower: str) -> Iterator[Span]:
    if "echo " in lower or "printf " in lower:
        for pattern in _PIPED:
            piped = (found for found in pattern.finditer(text) if "|" in found[0] or not found[1].isalpha())
            yield from (found.span(1) for found in piped)
    has_flag = " -" in text or "'-" in text or '"-' in text
    if not [name for name in (_BY_NAME if has_flag else _NEED_NO_FLAG) if name in text]:
        return
    read_to: dict[_Command, int] = {}
    for program in _PROGRAM.finditer(text):
        command = _BY_NAME[program[1]]
        if program.start() >= read_to.get(command, 0) and (words := list(_arguments(program))):
            read_to[command] = words[-1].start + len(words[-1].text)
            for secret in _secrets(command, words):
                end = scrambled_end(text, secret.start + len(secret.text))
                if not PLACEHOLDER.fullmatch(text, secret.start, end):
                    yield secret.start, end


def _arguments(program: re.Match[str]) -> Iterator[_Word]:
    text, position = program.string, program.end() + len(program["listed"] or ",") - 1
    while opening := (_NEXT_IN_LIST if program["listed"] else _NEXT_IN_LINE).match(text, position):
        start, quote = opening.end(), opening["quote"]
        if quote:
            end = value_end(text, start, quote, len(text))
        else:
            bare = _BARE.match(text, start)
            end = bare.end() if bare else start
            # The quote of -p'two words' opens a value.
            if text.startswith("-", start) and (inner := _QUOTED_PART.match(text, start + 2)):
                yield _Word(start, text[start : start + 2] + "=")
                start, quote = inner.end(), inner["quote"]
                end = value_end(text, start, quote, len(text))
        yield _Word(start, text[start:end])
        position = end + len(quote) if quote and text.startswith(quote, end) else end


def _secrets(command: _Command, words: list[_Word]) -> Iterator[_Word]:
    flags = command.flags + command.joined + command.user_flags
    operands: list[str] = []
    previous = ""
    for word in words:
        flag, value = previous.removesuffix("="), word
        if flag not in flags or (previous in command.joined):
            flag, value = _split(word)
        if flag in flags and value.text and not (value is word and word.text.startswith("--")):
            if flag not in command.user_flags:
                yield value
            elif user := _SECRET_PART.match(value.text):
                yield _Word(value.start + user.end(), value.text[user.end() :])
            if command.runs_another:
                return
        elif not word.text.startswith("-") and len(operands) < _MOST_OPERANDS:
            if command.takes_token and not operands and is_generated(word.text):
                yield word
            if command.operands and re.fullmatch(command.operands, "".join(operands)):
                yield word
            if not (command.takes_token and previous.startswith("-")):
                operands.append(word.text[:100] + " ")
        previous = word.text


def _split(word: _Word) -> tuple[str, _Word]:
    """Splits `--flag=value` or `-fvalue`."""
    flag = word.text.partition("=")[0] if word.text.startswith(("--", "-pass")) else word.text[:2]
    value = word.text[len(flag) :].removeprefix("=")
    return flag, _Word(word.start + len(word.text) - len(value), value)
