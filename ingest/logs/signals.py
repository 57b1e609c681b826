"""Recognises a report that a process was killed by a signal, as launchers, shells and runtimes word it."""

from ingest.logs.phrases import shortened
from ingest.patterns import lazy

SIGABRT, SIGKILL = 6, 9
STOPS = (1, 2, 13, 15)
"""The signals with which a process is asked to stop, by a launcher or by the kubelet."""
_NUMBERS = {"HUP": 1, "INT": 2, "ILL": 4, "ABRT": 6, "BUS": 7, "FPE": 8, "KILL": 9, "SEGV": 11, "TERM": 15}
"""Linux's numbers, whichever system reads the log."""
_WORDS = {
    "Illegal instruction": 4,
    "Aborted": 6,
    "Bus error": 7,
    "Floating point exception": 8,
    "Floating-point exception": 8,
    "Killed": 9,
    "Segmentation fault": 11,
    "Terminated": 15,
}
_WORD = "|".join(_WORDS)
_HINT = lazy(rf"[Ss]ignal|SIG|-\d| 13\d|{_WORD}")
_REPORT = lazy(
    rf"(?:^|: line \d+: +\d+ |Fatal Python error: |killed by signal: |\] Signal: |task \d+: |signal: )(?P<word>{_WORD})"
    r"(?:$|\. |\.$| +\(|  )"
    r"|(?:[Ee]xit ?code|return ?code|exited with code|exit status) {0,3}[:=]? {1,3}(?P<code>-\d\d?|13[245679])\b"
    r"|(?:exited on|killed by|terminated (?:with|by)|died (?:with|from"
    r"|of)|shutdown with|[Cc]aught|[Ff]atal) signal:? (?P<number>\d\d?)\b"
    r"|(?:with signal |by signal |died with <Signals\.|was sent |workers are \{|^#  |^\*\*\* |^|received signal )"
    rf"SIG(?P<name>{'|'.join(_NUMBERS)})\b"
    r"|\bsignal: (?P<lower>killed|segmentation fault|illegal instruction|aborted|bus error)"
)
_RANK = lazy(r"(?:\brank[ :=]+|(local)_rank: |^(?:\S+: )?process (?=\d{1,3} terminated))(\d{1,6})\b")


def signal_named(text: str) -> int:
    """Returns the signal that the line reports, or 0."""
    text = shortened(text).strip()
    if not (_HINT.search(text) and (report := _REPORT.search(text))):
        return 0
    if word := report["word"] or report["lower"]:
        return _WORDS[word.capitalize()]
    number = _NUMBERS[report["name"]] if report["name"] else abs(int(report["code"] or report["number"])) % 128
    # Programs also exit with -1, and a launcher may print that as it is.
    return number if 1 < number < 32 else 0


def rank_named(text: str) -> str:
    """Returns the rank that a launcher's line is about."""
    found = _RANK.search(shortened(text))
    return f"{found[1] or ''} rank {found[2]}".lstrip() if found else ""
