"""Measures how long the log reader takes for 2 MB, of usual logs and of the worst that a program could print."""

import json
import time
from collections.abc import Callable, Iterator

from benchmarks.figure import Figure
from ingest.logs import read_log

SIZE = 2_000_000
_FRAME = '  File "/usr/lib/python3.12/site-packages/torch/nn/modules/module.py", line 1747, in _call_impl\n    call()\n'
_TRACEBACK = f'Traceback (most recent call last):\n  File "/app/train.py", line 9, in <module>\n{_FRAME * 20}'
_ERROR = "KeyError: 'label'"


def _filled(line: Callable[[int], str], size: int) -> str:
    lines = []
    while size > 0:
        lines.append(line(len(lines)))
        size -= len(lines[-1])
    return "".join(lines)


def _ranks(size: int) -> str:
    """Returns the interleaved tracebacks of ranks that have all lost the first one."""
    count = max(size // 3100, 2)
    lost = [f"RuntimeError: [gloo/pair.cc:534] Connection closed by peer [10.0.0.4]:{rank}" for rank in range(1, count)]
    rows = zip(*((_TRACEBACK + error).split("\n") for error in [_ERROR, *lost]), strict=True)
    return "".join(f"[rank{rank}]: {line}\n" for row in rows for rank, line in enumerate(row))


def usual_logs(size: int) -> dict[str, str]:
    """Returns logs whose first error is a KeyError."""
    end = _TRACEBACK + _ERROR
    stamp = "2026-03-10T09:58:01.123456789Z"
    return {
        "training": _filled(lambda n: f"{stamp} 2026-03-10 09:58:01,123 INFO step {n} loss 1.{n}\n", size) + end,
        "a progress bar": _filled(lambda n: f"\r\x1b[32m 7%|█▏   | {n}/99999 [00:01<09:09, 24.9it/s]", size) + end,
        "JSON lines": _filled(lambda n: json.dumps({"level": "info", "msg": f"request {n}"}) + "\n", size) + end,
        "645 ranks' tracebacks": _ranks(size),
    }


def hostile_logs(size: int) -> dict[str, str]:
    pieces = ["a", " ", "1", "[", "a.", "a:", '"', "=", "\x1b[", "|", "(", "Error", 'File "', "1:", "at a(", "\r", "│ "]
    logs = {f"one line of {piece!r}": "Error: " + piece * (size // len(piece)) for piece in pieces}
    logs |= {f"long lines of {piece!r}": _filled(lambda n, p=piece: f"{p * 400}{n} Error\n", size) for piece in pieces}
    lines = ["ERROR failed x{}", "KeyError: x{}", "[rank{}]: KeyError", "error: x{}:", "Killed", "panic: {}"]
    letters = str.maketrans("0123456789", "abcdefghij")
    for line in lines:
        name = (lambda n: n) if "rank" in line else lambda n: str(n).translate(letters)
        logs[f"lines of {line!r}"] = _filled(lambda n, line=line, name=name: line.format(name(n)) + "\n", size)
    record = json.dumps({"level": "error", "msg": "KeyError: x\n" * 300}) + "\n"
    return logs | {"records of many errors": _filled(lambda _: record, size)}


def _seconds(log: str) -> float:
    times = []
    for _ in range(3):
        began = time.process_time()
        read_log(log)
        times.append(time.process_time() - began)
    return sorted(times)[1]


def figures(quick: bool) -> Iterator[Figure]:
    for name, log in usual_logs(SIZE).items():
        error = read_log(log).first_error
        assert error is not None and error.message == _ERROR, name  # noqa: PT018
        yield Figure(f"CPU to read 2 MB of {name}", _seconds(log), "s", most=0.3)
    if quick:
        return
    seconds, name = max((_seconds(log), name) for name, log in hostile_logs(SIZE).items())
    yield Figure("CPU to read 2 MB of hostile text, at worst", seconds, "s", note=name)
