"""Measures how long the command takes to print its help."""

import statistics
import time
from collections.abc import Iterator

from benchmarks.figure import Figure
from tests.support.program import run


def figures(quick: bool) -> Iterator[Figure]:
    times = []
    for _ in range(11):
        began = time.perf_counter()
        run("--help", fresh=True).check_returncode()
        times.append(time.perf_counter() - began)
    yield Figure("firstfault --help, median of 11", statistics.median(times), "s", most=0.3)
