"""Answers `/firstfault report`."""

from collections.abc import Sequence
from typing import Any

from firstfault.chatops.caller import SlackCaller
from firstfault.errors import UsageError
from firstfault.oncall.report import report_for
from notify.report.slack import summary

_FLAGS = {"-n": "namespace", "--namespace": "namespace", "--cluster": "cluster", "--week": "week"}


def answer_report(caller: SlackCaller, words: Sequence[str]) -> None:
    queries = caller.queries
    report = report_for(queries.store, caller.settings, **_options(words), access=queries.access)
    caller.answer(summary(report, caller.settings.web.url))


def _options(words: Sequence[str]) -> dict[str, Any]:
    given, rest = dict[str, list[str]](), iter(words)
    for word in rest:
        flag, _, value = word.partition("=") if word.startswith("-") else ("--week", "", word)
        name, value = _FLAGS.get(flag), (value or next(rest, "")).strip("\"'")
        if word.lower() == "week" and "".join(given.get("week", ())).lower() in ("this", "last"):
            continue
        if name is None or (name == "week" and name in given) or not value:
            raise UsageError(f"{word[:80]!r} is not understood. Type report [WEEK] [-n NAMESPACE] [--cluster NAME].")
        given.setdefault(name, []).append(value)
    return given
