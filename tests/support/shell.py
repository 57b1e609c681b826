"""Runs the manual's shell blocks line by line, against the real API server, the demo's history and a fake Slack."""

import os
import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.support.examples import ROOT
from tests.support.program import PROGRAM, Running, run
from tests.support.waiting import wait_until

NOT_AS_TYPED = {
    r"make (.*)": (rf"make --dry-run -C {ROOT} \1", "It installs, or runs the whole suite or the benchmarks."),
    r"\. (\.venv/bin/activate)": (r"true", "The tests run in that environment."),
    r"docker build -t (\S+) \. && docker push \1": (f"test -f {ROOT}/Dockerfile", "It needs a container runtime."),
    r"(.*)docker compose (?:up --build|down -v)": (
        rf"\1docker-compose --env-file=/dev/null -f {ROOT}/docker-compose.yml config --quiet",
        "It needs a container runtime.",
    ),
    r"(helm (?:install|upgrade) .*)": (r"\1 --dry-run=server", "Its pod needs a kubelet. tests/deploy installs it."),
}
"""Each command that cannot run here, with what is run to check it instead, and the reason."""

_IN_BASH = ("kubectl", "helm", "curl", "sqlite3", "source", "make", "docker-compose", "test", "true", "umask")
_READY = {"watch": "now being judged", "serve": "The web page is at"}
"""The commands that run until they are stopped, with what they log once they work."""
_ASSIGNMENT = r"[A-Z_]+=(?:\$\([^)]*\)|\S)*"


def commands_of(text):
    """Returns each command without its comment, with its here-document or None."""
    found, lines = [], iter(text.replace("\\\n", " ").splitlines())
    for line in lines:
        command, _, end = re.sub(r"(?:^|\s+)#\s.*", "", line).partition(" <<")
        document = "".join(f"{one}\n" for one in iter(lines.__next__, end.strip("'"))) if end else None
        found += [(command, document)] * bool(command)
    return found


class Shell:
    """Works in the test's home. `firstfault` is forked, which is quick, and the other programs go through bash."""

    def __init__(self, env, blanks):
        """`blanks` maps patterns to what a reader would fill in, or to a loopback address in place of a public one."""
        self.env = os.environ | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"} | env
        self._blanks, self._background = blanks, ExitStack()

    def run(self, text):
        with self._background:
            for command, document in commands_of(text):
                print("$", command)
                self._line(self._adapted(command), document or "")

    def _adapted(self, command):
        for pattern, (instead, _reason) in NOT_AS_TYPED.items():
            if found := re.fullmatch(pattern, command):
                return found.expand(instead)
        for pattern, value in self._blanks.items():
            command = re.sub(pattern, value, command)
        assert not re.search(r"://(?!127\.0\.0\.1:)|0\.0\.0\.0", command), "It would leave loopback: add a blank."
        return command

    def _line(self, command, given):
        if command.startswith("export "):
            self.env |= self._variables(command.removeprefix("export "))
            return
        variables, rest = re.fullmatch(rf"((?:{_ASSIGNMENT} )*)(.*)", command).groups()
        before, pipe, ours = rest.rpartition(" | firstfault ")
        if pipe:
            given, rest = self._bash(variables + before), f"firstfault {ours}"
        if rest.startswith("firstfault ") and not re.search(r" [|>]", rest):
            self._firstfault(shlex.split(rest)[1:], self.env | self._variables(variables), given)
        else:
            assert rest.lstrip("(").startswith((*_IN_BASH, "firstfault ")), "Add it to _IN_BASH or to NOT_AS_TYPED."
            self._bash(command)

    def _firstfault(self, words, env, given):
        env = {name: value for name, value in env.items() if os.environ.get(name) != value}
        if ready := _READY.get(words[0]):
            with ExitStack() as stack:
                program = stack.enter_context(Running(*(word for word in words if word != "&"), env=env))
                wait_until(lambda: ready in program.output or program.process.poll() is not None, ready)
                assert ready in program.output
                if words[-1] == "&":
                    self._background.push(stack.pop_all())
                else:
                    program.process.terminate()
                    assert program.process.wait(60) == 0
            return
        done = run(*words, env=env, input=given)
        assert done.returncode == (3 if "--fail-on" in words else 0), done.stdout + done.stderr
        assert not re.search(r"There is no (?:cause|pattern)|No failure is seen", done.stdout + done.stderr)

    def _variables(self, assignments):
        if not assignments:
            return {}
        return dict(one.split("=", 1) for one in self._bash(f"printf '%s\\n' {assignments}").splitlines())

    def _bash(self, command):
        """Returns its output. curl is made to fail on an HTTP error."""
        script = f'set -eo pipefail; curl() {{ command curl --fail "$@"; }}; {command}'
        done = subprocess.run(
            ["bash", "--norc", "-c", script],
            env=self.env,
            cwd=Path.home(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
