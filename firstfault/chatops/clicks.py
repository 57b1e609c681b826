"""Answers the buttons and menus of `notify.slack.render.controls`."""

import logging
import time

from firstfault.chatops.caller import Asker
from firstfault.chatops.silences import confirm_silence
from firstfault.errors import UsageError
from firstfault.oncall.actions import Outcome
from notify import times, wording
from notify.errors import NotifyError
from notify.slack.render import answers, controls, details
from storage.incidents.actions import ActKind

log = logging.getLogger(__name__)

_ACTS: dict[str, ActKind] = {
    "acknowledge": "acknowledged",
    "snooze": "snoozed",
    "resolve": "resolved",
    "reopen": "reopened",
    "wrong": "wrong",
}


def answer_click(asker: Asker) -> None:
    request = asker.request
    id, _, choice = request.value.partition(" ")
    if request.action in ("details", "pick"):
        _open_details(asker, id)
    elif request.action == "acknowledge_all":
        _acknowledge_all(asker, id)
    elif request.action == controls.SILENCE:
        confirm_silence(asker)
    elif request.action == controls.CANCEL:
        asker.answer(answers.said("Nothing was changed."), replace=True)
    elif request.action in _ACTS:
        actor, incident = asker.actor(), asker.lookups.get(id).incident
        until = _end_of(choice, asker) if request.action == "snooze" else None
        _confirm(asker, id, actor.act(incident, _ACTS[request.action], until=until, note=request.note))
    else:
        raise UsageError("This firstfault does not know that button. Is a newer one using the same Slack app?")


def _end_of(choice: str, asker: Asker) -> float:
    return times.next_morning(time.time(), asker.zone) if choice == controls.MORNING else time.time() + int(choice)


def _open_details(asker: Asker, id: str) -> None:
    view = asker.lookups.get(id)
    timeline = asker.timeline(view)
    try:
        asker.slack.api.call("views_open", trigger_id=asker.request.trigger, view=details.dialog(view, timeline))
    except NotifyError as error:
        # A dialog can be opened only within three seconds of the click.
        log.info("Details go as a message, since no dialog could be opened. %s", error)
        asker.answer(details.answer(view, timeline))


def _confirm(asker: Asker, id: str, outcome: Outcome) -> None:
    """In a channel the message itself will show the act, so there is an answer only if it will not."""
    request, view = asker.request, asker.lookups.get(id)
    remark = outcome.caveat if outcome.changed else "Nothing changed."
    if request.dialog:
        dialog = details.dialog(view, asker.timeline(view), remark)
        asker.slack.api.call("views_update", view_id=request.dialog, view=dialog)
    elif request.is_private:
        asker.answer(details.answer(view, asker.timeline(view), remark), replace=True)
    elif remark:
        asker.tell(str(outcome))


def _acknowledge_all(asker: Asker, digest: str) -> None:
    actor = asker.actor()
    listed = [view for view in asker.lookups.views(asker.lookups.store.listed_in(digest)) if not view.incident.parent]
    waiting = [view.incident for view in listed if view.incident.state == "open" and not view.handling.acknowledged]
    taken = sum(actor.act(incident, "acknowledged").changed for incident in waiting)
    asker.tell(f"You have acknowledged {wording.counted(taken, 'incident')}.")
