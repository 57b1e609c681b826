"""A private authority, and a certificate from it for loopback."""

import ssl
import subprocess
from pathlib import Path

_CONFIG = """
[req]
distinguished_name = name
[name]
[ca]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
subjectAltName = DNS:localhost, IP:127.0.0.1
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
"""


def certificates(directory: Path) -> tuple[str, ssl.SSLContext]:
    """The authority's file, and the context for a server at localhost or 127.0.0.1."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "openssl.cnf").write_text(_CONFIG)
    request = "req -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    signing = "-CA ca.pem -CAkey ca.key -set_serial 2 -days 2 -extfile openssl.cnf -extensions server"
    for arguments in (
        f"{request} -x509 -days 2 -extensions ca -subj /CN=firstfault-test-ca -keyout ca.key -out ca.pem",
        f"{request} -subj /CN=localhost -keyout server.key -out server.csr",
        f"x509 -req -in server.csr {signing} -out server.pem",
    ):
        subprocess.run(["openssl", *arguments.split()], cwd=directory, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "server.pem", directory / "server.key")
    return str(directory / "ca.pem"), context
