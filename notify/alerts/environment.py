"""Reads the secrets that the settings name."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from notify.errors import NotifyError


class Secret(NamedTuple):
    value: str
    source: str
    """The variable that held the value, in words that an error may show."""

    def __repr__(self) -> str:
        return f"Secret(from {self.source})"


def read_secret(environ: Mapping[str, str], variable: str, *, setting: str, sink: str) -> Secret:
    # What does not look like a variable's name may be the secret itself, pasted into the settings.
    is_name = re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) and not re.search(r"[^_]{20}", variable)
    source = variable if is_name else f"the variable that {setting} names"
    if value := environ.get(variable, "").strip():
        return Secret(value, source)
    raise NotifyError(f"{sink} needs {source}, which is not set. Set it, or put another variable's name in {setting}.")
