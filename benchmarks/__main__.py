"""Measures firstfault against its targets, and exits with 1 if one is missed. See docs/performance.md."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.ambient import ambient_names, home_at

GROUPS = (
    "startup",
    "files",
    "interfaces",
    "logs",
    "throughput",
    "storm",
    "scenarios",
    "watch",
    "memory",
    "growth",
    "latency",
    "fleet",
    "attempts",
    "bad_nodes",
    "hangs",
    "cases",
)
"""Each is a module with `figures(quick)`. With `quick` it takes small loads, and leaves out what has none."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="use small loads, so that all groups take five minutes")
    arguments = parser.parse_args()
    groups = arguments.groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}. Choose from {', '.join(GROUPS)}.")
    holds = True
    with TemporaryDirectory(prefix="firstfault-bench-") as home:
        for name in ambient_names(os.environ):
            del os.environ[name]
        os.environ.update(home_at(Path(home)))
        for group in groups:
            print(group, flush=True)
            for figure in import_module(f"benchmarks.{group}").figures(arguments.quick):
                print(figure, flush=True)
                holds &= figure.holds
    sys.exit(not holds)


if __name__ == "__main__":
    main()
