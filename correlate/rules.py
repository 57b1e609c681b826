"""Defines what a user can add to the correlator's tables, in the settings file."""

from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from correlate.globs import Words, allows
from correlate.incident import Fixer
from correlate.spellings import is_kind_of
from ingest.signals import Ref


class LogSignature(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Maps a line in a failed container's output to a cause. It is tried before the built-in signatures."""

    match: str
    cause: str
    title: str = ""
    """With `explanation` and `fixer`, replaces the words of a built-in cause, or gives a new cause its own."""
    explanation: str = ""
    fixer: Fixer | None = None


class ExpectedDuration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Says how long a run may take. The fields that select it are globs."""

    seconds: Annotated[float, Meta(gt=0)] | None = None
    duration: Annotated[float, Meta(gt=0)] | None = None
    """Another name for `seconds`, which reads better before `24h`."""
    kind: Words = "*"
    namespace: Words = "*"
    name: Words = "*"

    def __post_init__(self) -> None:
        if len({self.seconds, self.duration} - {None}) != 1:
            raise ValueError("an expected duration needs one `duration`, such as 24h")
        force_setattr(self, "seconds", self.seconds or self.duration)

    def covers(self, ref: Ref) -> bool:
        return (
            allows(self.kind, ref.kind, lambda kind, word: fnmatchcase(kind, word) or is_kind_of(word, ref))
            and allows(self.namespace, ref.namespace, fnmatchcase)
            and allows(self.name, ref.name, fnmatchcase)
        )


class Rules(Struct, frozen=True):
    signatures: tuple[LogSignature, ...] = ()
    expected_durations: tuple[ExpectedDuration, ...] = ()
