"""Makes up an incident from words such as `severity=critical namespace=nlp`, to try the routes with."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from correlate.causes import CAUSES
from correlate.incident import Contact, Incident, Ref
from correlate.own.incidents import OWN_CAUSES
from correlate.spellings import spells
from firstfault.errors import UsageError
from firstfault.settings import Settings
from firstfault.settings.form import nearest
from firstfault.settings.routing import known_causes
from notify import times
from notify.routing.match import CLOSED_SETS, Match

_LABEL = "label."
_KEYS = (*(key for key in Match.__struct_fields__ if key != "labels"), "owner", "channel", "at")


class MadeUp(NamedTuple):
    incident: Incident
    """Its `opened_at` is the time that was asked about."""
    facts: str
    """What was given or assumed, in the words that would give it."""


def made_up(words: Sequence[str], settings: Settings, now: float) -> MadeUp:
    given = _given(words)
    for key, names in (CLOSED_SETS | {"cause": known_causes(settings.signatures)}).items():
        if key in given:
            given[key] = _one_of(given[key].lower(), names, key)
    cause = given.get("cause", "")
    fixers = [signature.fixer for signature in settings.signatures if signature.cause == cause]
    fixers += [known[cause].fixer for known in (CAUSES, OWN_CAUSES) if cause in known]
    assumed = {"severity": "warning", "fixer": next(filter(None, fixers), "owner"), "cluster": settings.cluster or ""}
    facts: dict[str, Any] = given | {key: value for key, value in assumed.items() if key not in given}
    kind = next((kind for kind in settings.catalog if spells(given.get("kind", ""), kind)), None)
    group, kind_name = (kind.group, kind.kind) if kind else ("", given.get("kind", ""))
    at = _moment(given["at"], settings, now) if "at" in given else now
    owner = given.get("owner", "")
    incident = Incident(
        id="",
        cluster=facts["cluster"],
        subject=Ref(group, kind_name, given.get("namespace", ""), given.get("name", "")),
        pattern="",
        cause=cause,
        severity=facts["severity"],
        fixer=facts["fixer"],
        onset=at,
        opened_at=at,
        updated_at=at,
        title="",
        summary="",
        labels={key.removeprefix(_LABEL): value for key, value in given.items() if key.startswith(_LABEL)},
        nodes=tuple(filter(None, given.get("node", "").split(","))),
        contact=Contact(channel=given.get("channel", ""), owner=owner),
    )
    return MadeUp(incident, " ".join(f"{key}={value}" for key, value in facts.items() if value))


def _given(words: Sequence[str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals and list(given)[-1:] == ["at"]:
            given["at"] += f" {word}"
            continue
        if not value or key.endswith("!") or (key != "node" and key != "at" and set(value) & set(",*?!~")):
            raise UsageError(f"Give one incident's id, or plain values such as severity=critical, not {word!r}.")
        key = key.replace("labels.", _LABEL, 1)
        if key not in _KEYS and not key.startswith(_LABEL):
            meant = nearest(key, _KEYS) or f"{_LABEL}{key}"
            raise UsageError(f"An incident has no {key}. Did you mean {meant}? The keys are {', '.join(_KEYS)}.")
        if key in given:
            raise UsageError(f"{key} is given twice, and an incident has only one.")
        given[key] = value.strip('"')
    return given


def _one_of(word: str, names: Iterable[str], key: str) -> str:
    if word in (names := list(names)):
        return word
    choices = "docs/reference.md lists them." if key == "cause" else f"The choices are {', '.join(names)}."
    meant = nearest(word, names)
    raise UsageError(f"There is no {key} {word!r}. {f'Did you mean {meant}?' if meant else choices}")


def _moment(text: str, settings: Settings, now: float) -> float:
    try:
        moment, rest = times.split_end([text], now, settings.zone)
    except ValueError:
        rest = [text]
    if rest:
        raise UsageError(f"at takes a time that lies ahead, such as 23:00 or saturday 14:00, not {text!r}.")
    return moment
