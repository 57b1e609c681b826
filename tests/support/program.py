"""Runs the real `firstfault` program."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.forked import Forked

PROGRAM = str(Path(sys.executable).with_name("firstfault"))


def run(*arguments, env=None, input="", program=PROGRAM, timeout=120, fresh=False):
    """In the test's own home directory, so that no settings file of the developer's is read.

    With `fresh`, in a new interpreter, and otherwise in a forked one, which is quicker.
    """
    command, how = [program, *map(str, arguments)], {"env": os.environ | (env or {}), "cwd": Path.home()}
    if fresh or program != PROGRAM or _needs_fresh(env):
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=timeout, **how)
    with TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("in", "out", "err"))
        stdin.write_text(input)
        process = Forked(command, stdin=stdin, stdout=stdout, stderr=stderr, **how)
        try:
            return subprocess.CompletedProcess(command, process.wait(timeout), stdout.read_text(), stderr.read_text())
        finally:
            process.kill()


def start(arguments, log, env=None, *, fresh=False, prepare=None):
    """In the folder of `log`, which gets its output. A forked process calls `prepare` first."""
    command, how = [PROGRAM, *map(str, arguments)], {"env": os.environ | (env or {}), "cwd": log.parent}
    with log.open("w") as file:
        if fresh or _needs_fresh(env):
            return subprocess.Popen(command, stdout=file, stderr=file, **how)
    return Forked(command, stdin=os.devnull, stdout=log, stderr=log, prepare=prepare, **how)


def _needs_fresh(env):
    """Python and its libraries read these as they start."""
    return any(name.startswith(("PYTHON", "LANG", "LC_", "SSL_")) for name in env or ())


class Running:
    """A `firstfault` process. Its output goes to a file, which a failed test prints."""

    def __init__(self, command, *arguments, env=None, folder=None, **how):
        self._arguments, self._env, self._how = (command, *arguments), env, how
        self._log = (folder or Path.home()) / f"{command}.log"

    def __enter__(self):
        self.process = start(self._arguments, self._log, self._env, **self._how)
        return self

    def __exit__(self, *_exception):
        self.process.kill()
        self.process.wait()
        print(self.output)

    @property
    def output(self):
        return self._log.read_text()


class Watch(Running):
    def __init__(self, *arguments, **options):
        super().__init__("watch", *arguments, **options)

    def is_judging(self):
        assert self.process.poll() is None, self.output
        return "now being judged" in self.output
