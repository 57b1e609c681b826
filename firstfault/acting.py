"""What people can do, whether in Slack or on the command line. Each act answers with a sentence."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

from correlate.incident import Incident
from correlate.rules import LogSignature
from firstfault.errors import UsageError
from firstfault.lookups import Lookups
from firstfault.routing_checks import check_causes
from firstfault.times import moment
from notify import times, wording
from notify.routing import match
from storage.acts import Act, ActKind, Silence
from storage.errors import NotFound

_LONGEST = 366 * 86400
_LONGEST_TEXT = 500
_UNWATCHED_AFTER = 120
_SILENCE_FORM = "Write: silence namespace=vision kind=TFJob 2h the reason"


class Outcome(NamedTuple):
    changed: bool
    sentence: str
    caveat: str = ""
    """Why the incident's messages will not show it at once."""

    def __str__(self) -> str:
        return f"{self.sentence} {self.caveat}".rstrip()


def end_of(text: str, now: float, zone: ZoneInfo) -> float:
    """From a length of time, a time, or `tomorrow`."""
    if text.lower() == "tomorrow":
        return times.next_morning(now, zone)
    try:
        length = times.length(text)
        until = moment(text, "") if length is None else now + length
    except UsageError:
        raise UsageError(f"{text!r} does not say for how long. Give 2h, tomorrow or 2026-12-28T09:00Z.") from None
    if not now < until <= now + _LONGEST:
        raise UsageError(f"{text} must end in the future, and within a year.")
    return until


@dataclass(frozen=True)
class Actor:
    lookups: Lookups
    name: str
    via: str
    """Where the act comes from, for the timeline."""
    request: str
    """The same for a repeat of the request, which then does nothing."""

    def act(self, incident: Incident, kind: ActKind, *, until: float | None = None, note: str = "") -> Outcome:
        store, now = self.lookups.store, time.time()
        act = Act(self.name, now, until, note=wording.one_line(note)[:_LONGEST_TEXT])
        changed = store.act(incident.id, kind, act, via=self.via, key=self.request)
        view = self.lookups.whole(store.get(incident.id))
        state = wording.handled(view.handling, view.incident)
        if view.incident.state == "resolved" and not view.handling.resolved:
            state.insert(0, "It is over")
        sentence = f"{incident.subject} ({incident.id}): {'. '.join(state) or 'Open, and nobody has taken it on'}."
        if not changed:
            return Outcome(False, f"Nothing changed. {sentence}")
        if (store.watched_until(incident.cluster) or 0) < now - _UNWATCHED_AFTER:
            return Outcome(True, sentence, f"Its messages will show this once {incident.cluster} is watched again.")
        return Outcome(True, sentence)

    def silence(self, words: Sequence[str], zone: ZoneInfo, signatures: Sequence[LogSignature]) -> tuple[Silence, str]:
        """`words` are matchers, then for how long, then the reason."""
        now = time.time()
        count = next((number for number, word in enumerate(words) if "=" not in word), len(words))
        matchers, rest = tuple(words[:count]), [word for word in words[count:] if word]
        rest = rest[1:] if rest[:1] in (["for"], ["until"]) else rest
        if not matchers or not rest or len(" ".join(matchers)) > _LONGEST_TEXT:
            raise UsageError(f"A silence needs a few matchers, and then an end. {_SILENCE_FORM}.")
        try:
            selects = match.parse(matchers)
            check_causes([selects], signatures)
        except ValueError as error:
            raise UsageError(f"In this silence, {error}.") from None
        if misplaced := next(filter(_is_matcher, rest), None):
            raise UsageError(f"{misplaced} comes too late to count as a matcher. {_SILENCE_FORM}.")
        if not self.lookups.may_silence(matchers):
            allowed = ", ".join(self.lookups.within or ["none"])
            raise UsageError(f"A silence from this channel must have namespace=, with any of its own: {allowed}.")
        until, reason = end_of(rest[0], now, zone), wording.one_line(" ".join(rest[1:]))[:_LONGEST_TEXT]
        silence = self.lookups.store.silences.add(matchers, reason, by=self.name, at=now, until=until, key=self.request)
        covered = sum(selects.fits(view.incident) for view in self.lookups.open())
        return silence, f"It covers {wording.counted(covered, 'open incident')}."

    def end_silence(self, id: str) -> Silence:
        silences = self.lookups.store.silences
        if not self.lookups.may_silence(silences.get(id).matchers):
            raise NotFound(f"No silence has the id {id!r}{self.lookups.bounds}.")
        return silences.end(id, by=self.name, at=time.time())


def _is_matcher(word: str) -> bool:
    """Taken for part of the reason, it would leave the silence wider than was meant."""
    name, equals, _ = word.partition("=")
    return bool(equals) and (name.removesuffix("!") in match.Match.__struct_fields__ or name.startswith("label."))


def ending_of(silence: Silence) -> str:
    how = f"was ended by {silence.ended_by}" if silence.ended_by else "had run out"
    return f"The silence {silence.id} on {' '.join(silence.matchers)} {how}."
