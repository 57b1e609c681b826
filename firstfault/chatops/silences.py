"""Answers `/firstfault silence`, and the button that confirms a long one."""

import time

from correlate.text import count
from firstfault.chatops.caller import SlackCaller
from firstfault.errors import UsageError
from firstfault.oncall.actions import Actor, Draft
from notify import wording
from notify.slack.render import answers


def answer_silence(caller: SlackCaller, words: list[str]) -> None:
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
                _add(caller, actor, draft)


def confirm_silence(caller: SlackCaller) -> None:
    """Adds the silence that the button carries, under the command's key so that a second click adds none."""
    key, until, matchers, *reason = caller.request.value.split("\n")
    if float(until) <= time.time():
        raise UsageError("That silence would be over by now. Type it again.")
    _add(caller, caller.actor(key), Draft(tuple(matchers.split()), float(until), "".join(reason)))


def _add(caller: SlackCaller, actor: Actor, draft: Draft) -> None:
    silence, covers = actor.silence(draft)
    said = f"{wording.silence(silence, caller.zone).removesuffix('.')}. {covers}"
    announced = "It is announced in each channel whose incidents it can hide."
    caller.answer(answers.said(f"{said} {announced}"), replace=caller.request.kind == "click")
