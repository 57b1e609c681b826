"""Answers `/firstfault`, and the button that confirms a long silence."""

import html
import re
import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, islice, takewhile
from typing import Any

import typer

from correlate.text import count
from firstfault.chatops.caller import SlackCaller
from firstfault.chatops.status import answer_mine, answer_status, answer_why
from firstfault.cli import actions
from firstfault.cli.queries import app as queries_app
from firstfault.errors import UsageError
from firstfault.oncall.actions import Actor, Draft, split_end
from firstfault.oncall.filters import (
    about_words,
    filter_of,
    only_one,
    strict_filter_of,
    unknown_diagnoses,
    unknown_place,
    with_split_values_joined,
)
from firstfault.oncall.report import report_for
from notify import wording
from notify.report.forms import sentences
from notify.report.forms.slack import summary
from notify.slack.render import answers, details
from storage.incidents.actions import ActionKind

_FORMS = {
    "": "the open incidents",
    "mine": "your own workloads and incidents",
    "status NAME": "why a job is not running, even if it has no incident",
    "history --since 7d -n vision": "past ones, with the filters of firstfault incidents",
    "show ID": "one incident in full",
    "why NAME": "the incident that a pod, job, Trial or pipeline run is a part of",
    "handover": "the last 12 hours, for whoever is on call next",
    "report": "last week's failure report; also report this, or report 2026-W52 -n vision",
    "ack ID": "take one on; likewise resolve, reopen and wrong, each with an optional note",
    "ack ID ID, or ack -n vision --cause oom-killed": "take several on; likewise resolve",
    "snooze ID 4h": "or 30 min, 9am, monday, tomorrow 14:00",
    "silence namespace=vision 2h the reason": "also by cluster, kind, name, node, cause, severity, fixer, label.NAME",
    "silence list": "those in force",
    "silence end ID": "end one early",
}
_ACTS: dict[str, ActionKind] = {"ack": "acknowledged", "resolve": "resolved", "reopen": "reopened", "wrong": "wrong"}
_NOT_IN_SLACK = ("output", "everywhere", "db", "config", "json", "csv", "actor")
_REPORT_FLAGS = {"-n": "namespace", "--namespace": "namespace", "--cluster": "cluster", "--week": "week"}
_MOST = 1_000
# What Slack and phones make of what was typed.
_AS_TYPED = str.maketrans(
    {"\u2014": "--", "\u2013": "--", "\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'", "`": ""}
)


def answer_command(caller: SlackCaller) -> None:
    text = html.unescape(re.sub(r"<(?:https?|mailto):[^|>]*\|([^>]*)>", r"\1", caller.request.value)).translate(
        _AS_TYPED
    )
    verb, *words = text.split() or ["open"]
    queries, rest_of_text = caller.queries, text.strip()[len(verb) :]
    match verb.lower(), words:
        case "open", []:
            still = queries.open()
            heading = f"{count(len(still), 'open incident')}{queries.bounds}"
            caller.answer(answers.listing(heading, {"": still}, rest="Narrow it with history --state open."))
        case "history" | "incidents", _:
            _history(caller, with_split_values_joined(_flags(queries_app, "incidents", rest_of_text), caller.zone))
        case "mine", []:
            answer_mine(caller)
        case "status", [_, *_]:
            answer_status(caller, _name(words))
        case "show", [id]:
            view = queries.get(id)
            caller.answer(details.answer(view, caller.timeline(view)))
        case "why", [_, *_]:
            answer_why(caller, _name(words))
        case "handover", []:
            shift = queries.handover(time.time())
            silences = {
                title: [wording.silence(one, caller.zone) for one in some] for title, some in shift.silences.items()
            }
            caller.answer(answers.listing(shift.summary, shift.incidents, silences, rest="See firstfault handover."))
        case "report", _:
            answer_report(caller, words)
        case "silence" | "silences", _:
            _silence(caller, [word.strip("\"'") if "=" in word else word for word in words])
        case "snooze", [id, *rest]:
            actor, (until, note) = caller.actor(), split_end(rest or ["1h"], time.time(), caller.zone)
            caller.tell(str(actor.act(queries.get(id).incident, "snoozed", until=until, note=note)))
        case "ack" | "resolve" as name, [_, *_]:
            _act_on_all(caller, name, rest_of_text)
        case name, [id, *rest] if name in _ACTS:
            caller.tell(str(caller.actor().act(queries.get(id).incident, _ACTS[name], note=" ".join(rest))))
        case name, _:
            heading = "firstfault answers these:" if name == "help" else f"{text[:80]!r} is not understood. These are:"
            caller.answer(
                answers.usage(heading, {f"{caller.request.action} {k}".strip(): v for k, v in _FORMS.items()})
            )


def _name(words: Sequence[str]) -> str:
    """Reads `[KIND] NAME [-n NAMESPACE]`, or a name with slashes, as one with slashes."""
    text = " ".join(words)
    flag = re.search(r"(?:^| )(?:-n|--namespace)[ =](\S+)", text)
    parts = text.replace(flag[0], " ").split() if flag else words
    if not 1 <= len(parts) <= 2:
        raise UsageError("Give one name, such as pretrain, nlp/pretrain or pretrain -n nlp.")
    return "/".join([flag[1], *parts] if flag else parts)


def _act_on_all(caller: SlackCaller, name: str, text: str) -> None:
    """Acts on ids, which any further words follow as a note, or on what filters select."""
    actor, (first, *others) = caller.actor(), text.split()
    # A note may begin with a ticket's number or a commit's hash, so further ids are whole or as long as the first.
    digits = len(first.partition(",")[0])
    is_id = re.compile(rf"(?:(?:[0-9a-f]{{10}}|(?![a-f]{{4}}\b)[0-9a-f]{{{digits}}})\b|,)+", re.IGNORECASE).fullmatch
    if any(re.match(r"--?[a-z]", word) for word in (first, *islice(dropwhile(is_id, others), 1))):
        flags = _flags(actions.app, name, text)
        ids, note = flags["ids"] or (), flags["note"]
    else:
        ids = [first, *takewhile(is_id, others)]
        flags, note = {}, " ".join(others[len(ids) - 1 :])
    wanted = strict_filter_of(flags, caller.zone, caller.settings.catalog)
    sentences = actor.act_on_all(ids, wanted, _ACTS[name], note)
    if len(sentences) == 1:
        caller.tell(sentences[0])
    else:
        heading = count(len(sentences), "incident")
        caller.answer(answers.listing(heading, {}, {"": sentences}, rest="The same was done to them."))


def _flags(app: typer.Typer, name: str, text: str) -> dict[str, Any]:
    """Reads the filters with the command line's own parser, so that the two cannot drift apart."""
    command = typer.main.get_group(app).commands[name]
    command.params = [param for param in command.params if param.name not in _NOT_IN_SLACK]
    try:
        return command.make_context(name, shlex.split(text), help_option_names=[]).params
    except (typer.TyperException, ValueError) as error:
        problem = getattr(error, "format_message", error.__str__)().removesuffix(".")
        raise UsageError(
            f"{problem}. The filters are {', '.join(param.opts[-1] for param in command.params[1:])}."
        ) from None


def _history(caller: SlackCaller, flags: dict[str, Any]) -> None:
    queries, wanted = caller.queries, filter_of(flags, caller.zone, caller.settings.catalog)
    unknown = unknown_place(queries.store, queries.access, wanted.cluster, wanted.namespace)
    if unknown and queries.access.sees_anything():
        raise UsageError(unknown)
    if diagnoses := unknown_diagnoses(queries.store, caller.settings, wanted):
        raise diagnoses[0]
    if wanted.after:
        wanted = replace(wanted, after=queries.get(wanted.after).incident.id)
    if by := only_one(flags["by"], "by"):
        groups = queries.groups(wanted, by)
        lines = [
            f"{group.value or '(none)'}: {group.incidents:,}, {group.open:,} open"
            + (f", {sentences.hours(group.gpu_hours)} GPU-hours" if group.gpu_hours else "")
            for group in groups[: wanted.limit]
        ]
        heading = f"Incidents by {by}{queries.bounds}" if lines else f"0 incidents{queries.bounds}"
        caller.answer(answers.listing(heading, {}, {"": lines}, rest="See firstfault incidents."))
        return
    views, following = queries.page(replace(wanted, limit=min(wanted.limit or _MOST, _MOST)))
    heading = f"{'The newest ' if following else ''}{count(len(views), 'incident')}{queries.bounds}"
    heading += "" if views else about_words(wanted)
    caller.answer(answers.listing(heading, {"": views}, rest="Add --after and the last id for the next."))


def answer_report(caller: SlackCaller, words: Sequence[str]) -> None:
    queries = caller.queries
    report = report_for(queries.store, caller.settings, **_report_options(words), access=queries.access)
    caller.answer(summary(report, caller.settings.web.url))


def _report_options(words: Sequence[str]) -> dict[str, Any]:
    given, rest = dict[str, list[str]](), iter(words)
    for word in rest:
        flag, _, value = word.partition("=") if word.startswith("-") else ("--week", "", word)
        name, value = _REPORT_FLAGS.get(flag), (value or next(rest, "")).strip("\"'")
        if word.lower() == "week" and "".join(given.get("week", ())).lower() in ("this", "last"):
            continue
        if name is None or (name == "week" and name in given) or not value:
            raise UsageError(f"{word[:80]!r} is not understood. Type report [WEEK] [-n NAMESPACE] [--cluster NAME].")
        given.setdefault(name, []).append(value)
    return given


def _silence(caller: SlackCaller, words: list[str]) -> None:
    match words:
        case [] | ["list"]:
            lines = [wording.silence(silence, caller.zone) for silence in caller.queries.silences(time.time())]
            whose = caller.queries.bounds and f" for incidents{caller.queries.bounds}"
            heading = f"{count(len(lines), 'silence')} in force{whose}"
            caller.answer(answers.listing(heading, {}, {"": lines}, rest="See firstfault silence list."))
        case ["end", id]:
            caller.tell(wording.silence_ended(caller.actor().end_silence(id)))
        case _:
            actor = caller.actor()
            draft = actor.draft(words, caller.zone, caller.settings)
            if warning := draft.warning(time.time(), caller.zone):
                # No part holds a line break, and together they stay under Slack's 2,000 characters.
                value = "\n".join((actor.request, repr(draft.until), " ".join(draft.matchers), draft.reason))
                caller.answer(answers.confirmation(warning, value))
            else:
                _add_silence(caller, actor, draft)


def confirm_silence(caller: SlackCaller) -> None:
    """Adds the silence that the button carries, under the command's key so that a second click adds none."""
    key, until, matchers, *reason = caller.request.value.split("\n")
    if float(until) <= time.time():
        raise UsageError("That silence would be over by now. Type it again.")
    _add_silence(caller, caller.actor(key), Draft(tuple(matchers.split()), float(until), "".join(reason)))


def _add_silence(caller: SlackCaller, actor: Actor, draft: Draft) -> None:
    silence, covers = actor.silence(draft)
    said = f"{wording.silence(silence, caller.zone).removesuffix('.')}. {covers}"
    announced = "It is announced in each channel whose incidents it can hide."
    caller.answer(answers.said(f"{said} {announced}"), replace=caller.request.kind == "click")
