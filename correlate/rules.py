"""What a user can add to the correlator's tables, in the settings file."""

import re
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct

from correlate.incident import Fixer
from ingest.signals import Ref


class LogSignature(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A line in a dying container's output that means a cause. It is tried before the built-in ones."""

    match: Annotated[str, Meta(min_length=1)]
    cause: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9-]{0,62}$")]
    title: str = ""
    """With `explanation` and `fixer`, replaces the words of a built-in cause, or gives a new cause its own."""
    explanation: str = ""
    fixer: Fixer | None = None

    def __post_init__(self) -> None:
        try:
            re.compile(self.match)
        except re.error as error:
            raise ValueError(f"`match` is not a regular expression ({error})") from None


class ExpectedDuration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How long a run may take. The fields that select it are globs."""

    seconds: Annotated[float, Meta(gt=0)]
    kind: str = "*"
    namespace: str = "*"
    name: str = "*"

    def covers(self, ref: Ref) -> bool:
        pairs = ((ref.kind, self.kind), (ref.namespace, self.namespace), (ref.name, self.name))
        return all(fnmatchcase(value, pattern) for value, pattern in pairs)


class Rules(Struct, frozen=True):
    signatures: tuple[LogSignature, ...] = ()
    expected_durations: tuple[ExpectedDuration, ...] = ()
