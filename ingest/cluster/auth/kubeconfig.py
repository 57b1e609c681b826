"""Reads where the cluster is and how to log in, through the kubernetes client's own loaders.

The client's error texts quote whole entries of the kubeconfig, tokens included, so they are never passed on.
"""

import os
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import certifi
import yaml
from kubernetes.client import Configuration
from kubernetes.config.config_exception import ConfigException
from kubernetes.config.incluster_config import InClusterConfigLoader
from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader, KubeConfigMerger

from ingest.cluster.auth import locate
from ingest.cluster.auth.exec_plugin import ExecPlugin
from ingest.cluster.auth.login import Login
from ingest.cluster.auth.restrictions import EntryError, check_entries, impersonation_headers
from ingest.cluster.errors import ClusterError


class _Loader(KubeConfigLoader):
    """Overrides the client wherever it would trust a server or log in differently from kubectl."""

    plugin: ExecPlugin | None = None

    def _load_cluster_info(self) -> None:
        """Spells the scheme as `https`, since the client skips the certificates for any other spelling."""
        node: Any = self._cluster
        entry = self.cluster
        if server := entry.get("server"):
            scheme, _, address = server.partition("://") if "://" in server else ("https", "", server)
            entry["server"] = f"{scheme.lower()}://{address}"
        self._cluster = ConfigNode(node.name, entry, node.path)  # type: ignore[no-untyped-call]
        super()._load_cluster_info()  # type: ignore[no-untyped-call]

    def _load_user_token(self) -> Any:
        """Prefers `tokenFile` to `token`."""
        node: Any = self._user
        if node.safe_get("tokenFile"):
            entry = {key: value for key, value in self.user.items() if key != "token"}
            self._user = ConfigNode(node.name, entry, node.path)  # type: ignore[no-untyped-call]
        return super()._load_user_token()  # type: ignore[no-untyped-call]

    def _refresh_oidc(self, provider: Any) -> None:
        """Checks the issuer against the system's authorities if none is named. The client would not check it at all."""
        config = provider["config"].value
        is_named = "idp-certificate-authority" in config
        config.setdefault("idp-certificate-authority", ssl.get_default_verify_paths().cafile or certifi.where())
        try:
            super()._refresh_oidc(provider)  # type: ignore[no-untyped-call]
        finally:
            if not is_named:
                del config["idp-certificate-authority"]  # The entry is written back with the new token.

    def _load_from_exec_plugin(self) -> bool:
        """Leaves running the plugin to us: the client sets no time limit and only logs its failures."""
        user: Any = self._user
        if user.safe_get("exec"):
            self.plugin = ExecPlugin.parse(user["exec"].value, self.cluster, Path(user.path).absolute().parent)
        return self.plugin is not None

    @property
    def cluster(self) -> dict[str, Any]:
        node: Any = self._cluster
        return dict(node.value)

    @property
    def user(self) -> dict[str, Any]:
        node: Any = self._user
        return dict(node.value) if node else {}

    @property
    def token_file(self) -> Path | None:
        node: Any = self._user
        name = None if "auth-provider" in self.user or self.plugin else self.user.get("tokenFile")
        return Path(os.path.normpath(Path(node.path).absolute().parent / name)) if name else None


def read_login(files: Sequence[Path], context: str | None) -> Login:
    """Reads the address and credentials. Blocks, on the network too if an auth provider renews its token."""
    client: Any = Configuration()
    if not files:
        origin, remedy = "The pod's service account", "Check that its token is mounted."
        with _explained(origin, remedy):
            token, authority = (locate.SERVICE_ACCOUNT / name for name in ("token", "ca.crt"))
            InClusterConfigLoader(str(token), str(authority)).load_and_set(client)  # type: ignore[no-untyped-call]
            return _login(client, {}, origin=origin, remedy=remedy, token_file=token)
    names = os.pathsep.join(map(str, files))
    origin, remedy = f"The kubeconfig {names}", "Mend it, or fetch a new one."
    # The client writes embedded keys to files. Here they last only until they are read back.
    with _explained(origin, remedy), TemporaryDirectory() as scratch:
        sources = {file: file.read_bytes() for file in files}
        filled = os.pathsep.join(str(file) for file in files if file.stat().st_size)  # kubectl allows empty ones
        merger: Any = KubeConfigMerger(filled)  # type: ignore[no-untyped-call]
        context = _choose_context(merger, context, names)
        loader: Any = _Loader(  # type: ignore[no-untyped-call]
            merger.config,
            active_context=context,
            config_base_path=None,
            config_persister=merger.save_changes,  # a refresh token may be good for one use only
            temp_file_path=scratch,
        )
        _check_unique(merger, loader.current_context)
        check_entries(loader.current_context["context"], loader.cluster, loader.user)
        impersonation = impersonation_headers(loader.user)
        client.host = ""  # the client's default is localhost, which nobody asked for
        loader.load_and_set(client)
        login = _login(
            client,
            sources,
            origin=origin,
            remedy=remedy,
            context=context,
            token_file=loader.token_file,
            has_provider="auth-provider" in loader.user,
            plugin=loader.plugin,
            proxy=loader.cluster.get("proxy-url"),
            impersonation=impersonation,
        )
    for embedded in [path for path in sources if path not in files and not path.exists()]:
        del login.sources[embedded]
    return login


def _check_unique(merger: Any, context: dict[str, Any]) -> None:
    """Refuses a name that one file gives twice, as kubectl does. The entry that is dropped may be the narrower."""
    chosen = {"context": context["name"], **{key: context["context"].get(key) for key in ("cluster", "user")}}
    for config in merger.config_files.values():
        for section, name in chosen.items():
            if sum(entry["name"] == name for entry in config.get(f"{section}s") or ()) > 1:
                raise EntryError(f"it has more than one {section} named {name!r}")


def _choose_context(merger: Any, context: str | None, names: str) -> str:
    known = [str(entry["name"]) for entry in merger.config.value["contexts"]] if merger.config else []
    # As in kubectl, the first file to name a current context wins. The client would take the last.
    current = (config.get("current-context") for config in merger.config_files.values())
    chosen = context or next(filter(None, current), None)
    if chosen is not None and chosen in known:
        return chosen
    problem = f"has no context {chosen!r}" if chosen else "names no current context"
    remedy = f"Choose one with --context: {', '.join(known[:20])}." if known else "It has none: fetch a new one."
    raise ClusterError(f"The kubeconfig {names} {problem}. {remedy}")


def _login(client: Any, sources: dict[Path, bytes], **fields: Any) -> Login:
    """Returns what the client was told, and adds the files that this names to `sources`."""

    def read(*names: str | None) -> bytes | None:
        contents = {Path(name): Path(name).read_bytes() for name in names if name}
        sources.update(contents)
        return b"\n".join(contents.values()) if names[0] else None

    return Login(
        sources=sources,
        server=client.host,
        verifies=client.verify_ssl,
        authority=read(client.ssl_ca_cert),
        certificate=read(client.cert_file, client.key_file),
        tls_server_name=client.tls_server_name,
        authorization=client.api_key.get("BearerToken", "").strip() or None,
        **fields,
    )


@contextmanager
def _explained(subject: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except ClusterError:
        raise
    except Exception as error:  # the client checks no types, so a wrong one surfaces as any exception at all
        raise ClusterError(f"{subject} cannot be used: {_problem(error)}. {remedy}") from None


def _problem(error: Exception) -> str:
    if isinstance(error, EntryError):
        return str(error)
    if isinstance(error, yaml.YAMLError):
        mark = getattr(error, "problem_mark", None)
        return f"line {mark.line + 1} is not valid YAML" if mark else "it is not valid YAML"
    if isinstance(error, ssl.SSLError):
        return "a certificate or key in it is not valid"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ConfigException):
        if missing := re.search(r"Expected (?:key|object with name) (\S+) in ", str(error)):
            return f"it lacks an entry {missing[1]!r}"
        if re.match(r"File does not exist|Service |Token file|Cert file", str(error)):
            return str(error).rstrip(".")
    return f"an entry has the wrong form, or its login failed ({type(error).__name__})"
