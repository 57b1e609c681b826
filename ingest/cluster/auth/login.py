"""Holds what a kubeconfig or a service account says, as plain data, and makes credentials from that.

So renewing a token needs no kubernetes client, which takes 17 MB.
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from ingest.cluster.auth.exec_plugin import ExecPlugin
from ingest.cluster.auth.restrictions import Headers
from ingest.cluster.errors import ClusterError


@dataclass(frozen=True, repr=False, kw_only=True)
class Login:
    """Holds one reading of the kubeconfig or service account."""

    origin: str
    """Names it at the start of a sentence."""
    remedy: str
    sources: dict[Path, bytes]
    """The content of the files that it was read from, apart from `token_file`."""
    context: str | None = None
    server: str
    verifies: bool
    authority: bytes | None
    certificate: bytes | None
    """The client's certificate, followed by its key."""
    tls_server_name: str | None
    authorization: str | None
    token_file: Path | None = None
    has_provider: bool = False
    """The token comes from an auth provider, which only the kubernetes client can renew."""
    plugin: ExecPlugin | None = None
    proxy: str | None = None
    impersonation: Headers = ()

    @property
    def rotates(self) -> bool:
        """Tells whether the token comes from somewhere that changes by itself."""
        return self.has_provider or self.token_file is not None

    def is_current(self) -> bool:
        """Tells whether another reading would give the same, apart from the token in `token_file`."""
        try:
            return not self.has_provider and all(path.read_bytes() == data for path, data in self.sources.items())
        except OSError:
            return False

    def read_authorization(self) -> str | None:
        """Returns the Authorization header, with the token that `token_file` holds now."""
        if self.token_file is None:
            return self.authorization
        with self._explained():
            token = self.token_file.read_text(errors="replace").strip()
        if not token:
            raise ClusterError(f"{self.origin} cannot be used: {self.token_file} is empty. {self.remedy}")
        return f"Bearer {token}"

    def new_tls(self) -> ssl.SSLContext:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        with self._explained():
            if not self.verifies:
                tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            elif self.authority is not None:
                tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate authority too
                # A pod may have no folder to write to. Only a comment or a byte order mark is not ASCII.
                tls.load_verify_locations(cadata=self.authority.decode("ascii", "ignore") + "\n")
            else:
                tls.load_default_certs()
            if self.certificate is not None:
                with _as_file(self.certificate) as path:
                    tls.load_cert_chain(path, password="")  # never prompt
        return tls

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            is_invalid = isinstance(error, ssl.SSLError)
            problem = "a certificate or key in it is not valid" if is_invalid else f"{error.filename}: {error.strerror}"
            raise ClusterError(f"{self.origin} cannot be used: {problem}. {self.remedy}") from None


@contextmanager
def _as_file(data: bytes) -> Iterator[str]:
    """Yields the path of a private, temporary file. The ssl module reads keys from files only."""
    with NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        yield file.name
