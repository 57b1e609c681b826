"""Runs a kubeconfig's credential plugin, with a time limit and without a terminal."""

import asyncio
import os
import signal
import ssl
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import NamedTemporaryFile
from typing import Any, Self

import msgspec
from msgspec import Struct

from ingest.cluster.errors import ClusterError
from ingest.redact import clean_tail

_REMEDY = "Log in again, so that kubectl works with this context."


class ExecCredentialStatus(Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _Output(Struct):
    status: ExecCredentialStatus


class _Variable(Struct):
    name: str
    value: str


class ExecPlugin(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None
    provide_cluster_info: bool | None = None
    cluster: dict[str, Any] = {}

    @classmethod
    def parse(cls, entry: dict[str, Any], cluster: dict[str, Any], folder: Path) -> Self:
        """Reads a user's `exec` entry. A command with a slash in it is relative to `folder`, the kubeconfig's."""
        plugin = msgspec.convert(entry, cls)
        if os.sep in plugin.command:
            plugin.command = str(folder / plugin.command)
        plugin.cluster = {key: value for key, value in cluster.items() if key != "extensions"}
        for extension in cluster.get("extensions") or ():
            if extension["name"] == "client.authentication.k8s.io/exec":
                plugin.cluster["config"] = extension["extension"]
        return plugin

    async def log_in(self, tls: ssl.SSLContext, timeout: float) -> ExecCredentialStatus:
        """Runs the plugin and returns its credential. Loads a client certificate, if there is one, into `tls`."""
        output = await self._run(timeout)
        try:
            credential = msgspec.json.decode(output, type=_Output).status
            if credential.client_certificate_data:
                with NamedTemporaryFile("w") as file:  # the ssl module reads keys from files only
                    file.write(f"{credential.client_certificate_data}\n{credential.client_key_data}")
                    file.flush()
                    tls.load_cert_chain(file.name, password="")
            if credential.token or credential.client_certificate_data:
                return credential
        except (msgspec.MsgspecError, ValueError, OSError):
            pass  # the details could quote the credential
        raise self._error(f"gave no usable token or certificate. {_REMEDY}")

    async def _run(self, timeout: float) -> bytes:
        spec = {"interactive": False} | ({"cluster": self.cluster} if self.provide_cluster_info else {})
        request = msgspec.json.encode({"apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec})
        env = os.environ | {variable.name: variable.value for variable in self.env or ()}
        env["KUBERNETES_EXEC_INFO"] = request.decode()
        try:
            process = await asyncio.create_subprocess_exec(
                self.command, *self.args or (), env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, start_new_session=True
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "its entry is malformed"
            raise self._error(f"cannot be started: {reason}. {self.install_hint or 'Install it on PATH.'}") from None
        try:
            async with asyncio.timeout(timeout):
                output, stderr = await process.communicate()
        except (TimeoutError, asyncio.CancelledError) as error:
            # The whole group, because plugins are often scripts whose children keep the pipes open.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 1)
            if isinstance(error, TimeoutError):
                raise self._error(f"did not finish in {timeout:g} s. {_REMEDY}") from None
            raise
        if process.returncode:
            message = clean_tail(stderr.decode(errors="replace"))[-300:].strip().rstrip(".") or "no message"
            raise self._error(f"failed with exit code {process.returncode}: {message}. {_REMEDY}")
        return output

    def _error(self, text: str) -> ClusterError:
        return ClusterError(f"The kubeconfig's login plugin {self.command} {text}")
