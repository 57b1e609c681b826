"""Runs the command line in a process of its own, forked from one that has imported the slow libraries already.

Importing them takes most of a short command's time, and the tests run hundreds.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("aiohttp.web", "alembic.command", "jinja2", "kubernetes", "msgspec", "psycopg", "rich.console"),
        *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "typer", "yaml", "storage.store"),
        *("firstfault.settings", "correlate.correlator", "ingest.playback", __name__),
    ]
)


def run_forked(arguments, *, env, cwd, input, timeout):
    with TemporaryDirectory() as folder:
        stdin, stdout, stderr = files = [Path(folder, name) for name in ("in", "out", "err")]
        stdin.write_text(input)
        process = _CONTEXT.Process(target=_main, args=(arguments, env, cwd, files))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(arguments, timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, stdout.read_text(), stderr.read_text())


def _main(arguments, env, cwd, files):
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    for number, (path, mode) in enumerate(zip(files, "rww", strict=True)):
        with path.open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.stdin, sys.argv = open(0), arguments  # noqa: SIM115 (it lasts as long as the process)
    from firstfault.cli import main

    main()
