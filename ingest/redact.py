"""Makes cluster text fit to leave `ingest`: secrets masked, control characters gone, length bounded."""

import re
from functools import lru_cache

MASK = "[redacted]"
MESSAGE_LIMIT = 2000
TAIL_LIMIT = 4000
# Masking happens before the final cut, so that the cut cannot separate a secret from what marks it as one.
_MARGIN = 8000

_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = r"(?:password|passwd|pwd|secret|token|(?:api|access|secret|private|account)[_-]?key|credentials?)"
_RULES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[\s\S]*?(?=-----END|\Z)",
        r"(://[^/\s:@]{0,200}:)[^\s/]{1,500}(?=@)",
        r"(\b(?:bearer|basic) )[\w.~+/=-]{16,}",
        rf"({_SECRET_NAME}[\"']?\s?[=:]\s?[\"']?)[^\s\"',&]+",
    )
]


@lru_cache(maxsize=4096)
def _short(text: str) -> str:
    return redact(text)


def redact(text: str) -> str:
    text = _CONTROL.sub("", text)
    for rule in _RULES:
        text = rule.sub(rf"\1{MASK}", text)
    return text


def clean(text: str) -> str:
    """For a message, whose start matters most."""
    if len(text) <= 500:
        return _short(text)
    text = redact(text[: MESSAGE_LIMIT + _MARGIN])
    return text if len(text) <= MESSAGE_LIMIT else text[: MESSAGE_LIMIT - 1] + "…"


def clean_tail(text: str) -> str:
    """For a program's output, whose end matters most."""
    text = redact(text[-(TAIL_LIMIT + _MARGIN) :]).rstrip()
    return text if len(text) <= TAIL_LIMIT else "…" + text[1 - TAIL_LIMIT :]
