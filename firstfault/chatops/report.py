"""Answers `/firstfault report`."""

from collections.abc import Sequence

from firstfault.chatops.asker import Asker
from firstfault.errors import UsageError
from firstfault.report import report_for
from notify.report.slack import summary

_FLAGS = {"-n": "namespace", "--namespace": "namespace", "--cluster": "cluster", "--week": "week"}


def answer_report(asker: Asker, words: Sequence[str]) -> None:
    given, lookups = _options(words), asker.lookups
    report = report_for(
        lookups.store,
        asker.settings,
        week=given.get("week"),
        cluster=given.get("cluster"),
        namespace=given.get("namespace"),
        within=lookups.within,
    )
    asker.answer(summary(report, asker.settings.web.url))


def _options(words: Sequence[str]) -> dict[str, str]:
    given, rest = dict[str, str](), iter(words)
    for word in rest:
        flag, _, value = word.partition("=") if word.startswith("-") else ("--week", "", word)
        name, value = _FLAGS.get(flag), (value or next(rest, "")).strip("\"'")
        if word.lower() == "week" and given.get("week", "").lower() in ("this", "last"):
            continue
        if name is None or name in given or not value:
            raise UsageError(f"{word[:80]!r} is not understood. Type report [WEEK] [-n NAMESPACE] [--cluster NAME].")
        given[name] = value
    return given
