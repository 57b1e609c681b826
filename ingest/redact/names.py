"""Finds the names that secrets are given, and rates how surely each name marks a secret."""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_letters, digits
from typing import Literal, NamedTuple

from ingest.patterns import lazy

Sort = Literal["password", "secret", "maybe"]
"""A `password` may be any word. A `secret` may be anything but prose. A `maybe` must look generated."""

HINTS = ("pass", "pw", "secret", "token", "cred", "key", "auth", "dockerconfigjson", "_pat", "jwt", "sess", "salt")
_HINT = lazy(rf"(?:{'|'.join(HINTS)})(?:[a-z0-9_-]|\.(?=\w)){{0,120}}+")
_IN_NAME = ascii_letters + digits + "_.-"
_BOUNDARY = lazy(r"[_.-]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

_PASSWORD = r"pass_?(?:word|wd|phrase|code)|pwd|(?:_|require|store|key|ssh)pass|_pw|masterauth"
_KEY = r"(?:api|access|secret|private|account|client|encryption|signing|master|license|subscription|fernet)_?key"
_SECRET = rf"secret|token|credentials?|creds|dockerconfigjson|{_KEY}(?:_?(?:id|data|base))?|cli_auth"
_ENDING = r"(?:_?\d{1,2}|_(?:value|str|string|b64|base64|plain))?\Z"
_SORTS: tuple[tuple[Sort | None, re.Pattern[str]], ...] = (
    # A tokenizer's vocabulary, keys that only look things up, and facts about a secret.
    (None, lazy(r"_(?:[bep]os|pad|unk|sep|cls|mask|start|stop|end|next|per|first)_token\Z")),
    ("maybe", lazy(r"_(?:last|max|num|image)_token\Z")),
    (None, lazy(r"_(?:cache|idempotency|partition|object|public|primary|sort|dedup|lock|host|run)_key\Z")),
    (None, lazy(r"_(?:forward|backward|first|second|single|per|multi|one|two|num)_pass\Z")),
    (None, lazy(r"_(?:file|path|dir|name|ref|url|uri|arn|type|hash|digest|sha\d*|version|uid|fingerprint)s?\Z")),
    ("password", lazy(rf"(?!\A_pass\Z)(?:{_PASSWORD}){_ENDING}")),
    ("secret", lazy(rf"(?:{_SECRET}|(?:{_KEY}|password)s){_ENDING}")),
    (None, lazy(r"(?<!_secret)(?<!_session)_ids?\Z")),
    (
        "maybe",
        lazy(rf"(?:{_PASSWORD}|{_SECRET}|_key|_auth|authorization|_pat|_jwt|_salt|sessionid)s?(?:_|\Z)|key\Z"),
    ),
)
_TWO_WORD_KEY = lazy(r"(?i)\b(?:api|access|secret|private|account|license) \Z")


class Name(NamedTuple):
    text: str
    start: int
    end: int
    sort: Sort


def find(text: str, lower: str) -> Iterator[Name]:
    """Yields each whole name, such as `--hf-token` or `spark.hadoop.fs.s3a.secret.key`, that may be a secret's."""
    for hint in _HINT.finditer(lower):
        before = text[max(hint.start() - 100, 0) : hint.start()]
        start = hint.start() - len(before) + len(before.rstrip(_IN_NAME))
        start += text.endswith("\\", 0, start) and text[start] in "nrt"
        name = text[start : hint.end()]
        two_words = name.lower() == "key" and _TWO_WORD_KEY.search(before[-10:])
        if sort := "secret" if two_words else sort_of(name):
            yield Name(name, start, hint.end(), sort)


@lru_cache(maxsize=1024)
def sort_of(name: str) -> Sort | None:
    """Says what sort of secret a name stands for, if any."""
    words = _BOUNDARY.sub("_", "_" + name).lower()
    return next((sort for sort, pattern in _SORTS if pattern.search(words)), None)
