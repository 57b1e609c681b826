"""Recognises the container logs in `kubectl cluster-info dump`, whose stream and `logs.txt` files mark them alike."""

import re
from typing import NamedTuple

START = re.compile(r"==== START logs for (?:container (\S{1,253}) of pod )?([^\s/]{1,253})/(\S{1,253}) ====")
END = "==== END logs for "
_NOT_FETCHED = ("Request log error:", "unable to retrieve container logs")


class DumpedLog(NamedTuple):
    namespace: str
    pod: str
    container: str
    text: str
    """Not yet redacted."""


def log_of(start: re.Match[str], text: str) -> DumpedLog | None:
    """Returns the log in `text`, which follows the start mark, or None if kubectl wrote its own error instead."""
    text = text.partition(END)[0].strip("\r\n")
    return None if text.startswith(_NOT_FETCHED) else DumpedLog(start[2], start[3], start[1] or "", text)
