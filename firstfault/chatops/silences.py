"""Answers `/firstfault silence`, and the button that confirms a long one."""

import time

from firstfault.chatops.caller import Asker
from firstfault.errors import UsageError
from firstfault.oncall.actions import Actor, Draft
from notify import wording
from notify.delivery.announcer import ending_of
from notify.slack.render import answers


def answer_silence(asker: Asker, words: list[str]) -> None:
    match words:
        case [] | ["list"]:
            lines = [wording.silence(silence, asker.zone) for silence in asker.lookups.silences(time.time())]
            whose = asker.lookups.bounds and f" for incidents{asker.lookups.bounds}"
            heading = f"{wording.counted(len(lines), 'silence')} in force{whose}"
            asker.answer(answers.listing(heading, {}, {"": lines}, rest="See firstfault silence list."))
        case ["end", id]:
            asker.tell(ending_of(asker.actor().end_silence(id)))
        case _:
            actor = asker.actor()
            draft = actor.draft(words, asker.zone, asker.settings)
            if warning := draft.warning(time.time(), asker.zone):
                # No part holds a line break, and together they stay under Slack's 2,000 characters.
                value = "\n".join((actor.request, repr(draft.until), " ".join(draft.matchers), draft.reason))
                asker.answer(answers.confirmation(warning, value))
            else:
                _add(asker, actor, draft)


def confirm_silence(asker: Asker) -> None:
    """Adds the silence that the button carries, under the command's key so that a second click adds none."""
    key, until, matchers, *reason = asker.request.value.split("\n")
    if float(until) <= time.time():
        raise UsageError("That silence would be over by now. Type it again.")
    _add(asker, asker.actor(key), Draft(tuple(matchers.split()), float(until), "".join(reason)))


def _add(asker: Asker, actor: Actor, draft: Draft) -> None:
    silence, covers = actor.silence(draft)
    said = f"{wording.silence(silence, asker.zone).removesuffix('.')}. {covers}"
    announced = "It is announced in each channel whose incidents it can hide."
    asker.answer(answers.said(f"{said} {announced}"), replace=asker.request.kind == "click")
