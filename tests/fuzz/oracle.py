"""Takes one input the whole way, as `firstfault explain` does, and raises if anything but an answer comes of it."""

import io
import json
import os
import re
import signal
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from correlate.status.undecided import undecided
from firstfault.commands.explain import show
from firstfault.commands.output import remark
from firstfault.pipeline.sources import incidents_from, pipeline_for
from firstfault.settings import Settings
from ingest.files.opening import InputError
from ingest.files.source import Playback
from tests.support.objects import START

MOST_SECONDS = 10
"""Of CPU time for one input, so that a busy machine does not look like a hang."""

_SETTINGS = Settings()
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NO_REASON = re.compile(r": None\.|\(\)\. ")


class FindingError(Exception):
    pass


def check(data, path):
    """Writes the input to `path`. Gives the number of incidents, or None if the input was refused in one clear line."""
    path.write_bytes(data)
    os.utime(path, (START, START))
    terminal, document = io.StringIO(), io.StringIO()
    try:
        with _limited(), redirect_stdout(terminal), redirect_stderr(terminal):
            playback = Playback([path], _SETTINGS.catalog, remark)
            pipeline = pipeline_for(playback, _SETTINGS)
            incidents = incidents_from(playback.signals(), pipeline)
            others = undecided(pipeline.correlator.survey())
            show(incidents, others, playback.now, 0, form="text")
            with redirect_stdout(document):
                show(incidents, others, playback.now, 0, form="json")
    except InputError as error:
        if not str(error).endswith(".") or len(str(error)) > 1000 or _NO_REASON.search(str(error)):
            raise FindingError("an unclear message") from error
        incidents = None
    else:
        json.loads(document.getvalue(), parse_constant=_not_json)
    if _CONTROL.search(terminal.getvalue()):
        raise FindingError("a control character in the output")
    return None if incidents is None else len(incidents)


def check_growth(grown, path):
    """`grown(n)` is an input with one piece repeated n times. Four times as many may not take ten times as long."""
    times, before = 64, None
    while len(data := grown(times)) < 2**23:
        spent = _seconds(data, path)
        ratio = spent / before if before else 0
        if spent > 0.6 and ratio > 10 and _seconds(data, path) > 10 * before:
            raise FindingError("time grows faster than the input")
        if before and (spent > 0.05 or len(data) > 2**18) and ratio < 6:
            return
        times, before = times * 4, spent


def _seconds(data, path):
    start = time.thread_time()
    check(data, path)
    return time.thread_time() - start


def _not_json(constant):
    raise FindingError(f"{constant} in the JSON output")


@contextmanager
def _limited():
    def hang(*_):
        raise FindingError("a hang")

    previous = signal.signal(signal.SIGVTALRM, hang)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
