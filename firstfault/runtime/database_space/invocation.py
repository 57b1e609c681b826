"""Writes commands that run where this process does, and reach its database, when they are pasted into a shell."""

import argparse
import os
import shlex
import socket
import sys
from contextlib import suppress
from pathlib import Path

from firstfault.settings import DEFAULT_FILE, Settings
from storage.db import engines

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Invocation:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._kubectl = ["kubectl", *(settings.kubectl_flags or ())]
        # The chart and the Compose file say how to enter the container.
        self._exec = shlex.split(os.environ.get("FIRSTFAULT_EXEC", "")) or _into_this_pod()
        if self._exec[:1] == ["kubectl"]:
            self._exec[:1] = self._kubectl
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for flag in ("--db", "--config"):
            parser.add_argument(flag)
        self._given = parser.parse_known_args(sys.argv[1:])[0]
        self._database, self._needs_password = self._database_flag()

    @property
    def conditions(self) -> str:
        """The end of a sentence that says where or how to run the commands. Empty if the commands say it themselves."""
        where = "" if self._exec else f", on {socket.gethostname()}"
        return where + (", with the database's password in PGPASSWORD" if self._needs_password else "")

    def program(self, *words: str) -> str:
        return shlex.join([*self._exec, *words])

    def firstfault(self, *arguments: str) -> str:
        started_as = Path(sys.argv[0])
        # A virtual environment's programs are not on the PATH of another shell.
        is_path = not self._exec and started_as.name == "firstfault" and started_as.is_file()
        command = self.program(str(started_as.absolute()) if is_path else "firstfault", *arguments, *self._config())
        return f"{command} {self._database}".rstrip()

    def kubectl(self, *arguments: str) -> str:
        return shlex.join([*self._kubectl, *arguments])

    def _config(self) -> list[str]:
        inherited = os.environ.get("FIRSTFAULT_CONFIG")
        if self._exec and inherited and not self._given.config:
            return []
        path = Path(self._given.config or inherited or DEFAULT_FILE)
        return ["--config", str(path.absolute())] if path.is_file() else []

    def _database_flag(self) -> tuple[str, bool]:
        """Returns the flag, already quoted, and whether a password was left out that nothing else supplies."""
        if self._exec and not self._given.db:
            return "", False  # What enters a container gets its environment and its settings file.
        url = engines.parse(self._settings.db)
        if (path := engines.file_of(url)) is not None:
            return f"--db {shlex.quote(str(path))}", False
        public = engines.without_password(url)
        if public != url and not self._given.db:
            return '--db "$FIRSTFAULT_DB"' if os.environ.get("FIRSTFAULT_DB") else "", False
        needs_password = public != url or (not self._exec and "PGPASSWORD" in os.environ)
        return f"--db {shlex.quote(public.render_as_string())}", needs_password


def _into_this_pod() -> list[str]:
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        with suppress(OSError):
            return ["kubectl", "exec", socket.gethostname(), "-n", _POD_NAMESPACE.read_text().strip(), "--"]
    return []
