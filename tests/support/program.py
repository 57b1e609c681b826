"""Runs the real `firstfault` program."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.forked import run_forked

PROGRAM = str(Path(sys.executable).with_name("firstfault"))


def run(*arguments, env=None, input="", program=PROGRAM, timeout=120, fresh=False):
    """In the test's own home directory, so that no settings file of the developer's is read.

    With `fresh`, in a new interpreter, and otherwise in a forked one, which is quicker.
    """
    command, how = [program, *map(str, arguments)], {"cwd": Path.home(), "input": input, "timeout": timeout}
    # Python reads these as it starts.
    if fresh or program != PROGRAM or any(name.startswith(("PYTHON", "LANG", "LC_")) for name in env or ()):
        return subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, **how)
    return run_forked(command, env=os.environ | (env or {}), **how)


class Running:
    """A `firstfault` process. Its output goes to a file, which a failed test prints."""

    def __init__(self, command, *arguments, env=None, folder=None):
        self._command = [PROGRAM, command, *map(str, arguments)]
        self._env = os.environ | (env or {})
        self._log = (folder or Path.home()) / f"{command}.log"

    def __enter__(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, env=self._env, cwd=self._log.parent, stdout=log, stderr=log)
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
