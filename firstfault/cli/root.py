"""Lets a command's flags stand before its name, as kubectl does."""

import re
from typing import Any

from typer.core import TyperGroup

from firstfault.errors import UsageError

_INSTEAD = {
    "get list ls top": "status lists workloads, and incidents what has been stored",
    "describe logs events debug": "status KIND NAME says why a workload is not running",
    "wait rollout": "status KIND NAME --wait follows a workload",
    "view validate lint": "config check tries the settings",
}
"""What to type in place of the commands of kubectl and Helm."""


class Root(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Moves the flags behind the command's name. One that the root declares may have its value as the next word."""
        with_value = {flag for param in self.params if not getattr(param, "is_flag", True) for flag in param.opts}
        command: Any = self
        names: list[str] = []
        flags: list[str] = []
        if args[:1] in (["help"], ["version"]):
            args = [*args[1:], f"--{args[0]}"]
        # The parser would keep the = of kubectl's -o=json.
        rest = args = [word.replace("=", "", 1) if re.match("-[nof]=.", word) else word for word in args]
        while rest and isinstance(command, TyperGroup):
            if rest[0] in command.commands:
                names, rest = [*names, rest[0]], rest[1:]
                command = command.commands[names[-1]]
            elif rest[0].startswith("-") and rest[0] not in ("--", "--version"):
                length = 1 + (rest[0] in with_value)
                flags, rest = flags + rest[:length], rest[length:]
            else:
                if not ctx.resilient_parsing:
                    _check_habit(rest[0])
                break
        if names and not ctx.resilient_parsing:
            _check_context(" ".join(names), command, flags + rest)
        return super().parse_args(ctx, [*names, *flags, *rest] if names else args)


def _check_habit(word: str) -> None:
    for habits, instead in _INSTEAD.items():
        if word in habits.split():
            raise UsageError(f"There is no command {word}. firstfault {instead}.")


def _check_context(name: str, command: Any, args: list[str]) -> None:
    """Refuses --context for a command that reads the database, and says what chooses a cluster there."""
    taken = {flag for param in command.params for flag in param.opts}
    if "--db" in taken and "--context" not in taken and any(word.partition("=")[0] == "--context" for word in args):
        remedy = "Choose a cluster with --cluster NAME." if "--cluster" in taken else "Leave it out."
        raise UsageError(f"{name} uses the database and no live cluster, so it takes no --context. {remedy}")
