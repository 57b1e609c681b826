"""Reads the fields of a kubeconfig that narrow rights or trust, and refuses those that cannot be obeyed.

The kubernetes client ignores impersonation and checks no types, so that it takes `"false"` for true.
"""

import re
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import Struct, field

Entry = Mapping[str, Any]
Headers = tuple[tuple[str, str], ...]

_IMPERSONATION = ("as", "as-uid", "as-groups", "as-user-extra")
_LIKE_IMPERSONATION = re.compile(r"(?i:(?:act[-_]?)?as(?:$|[-_]|user|group|uid)|impersonat)")
_AUTH_PROVIDERS = ("gcp", "oidc")
_LEGAL_IN_HEADER_NAME = "!#$&'*+^`|"
"""In addition to the characters that `quote` never escapes."""


class EntryError(Exception):
    """Says which field is wrong. It quotes no value, since that may be a secret."""


class _User(Struct, rename="kebab"):
    as_user: str | None = field(default=None, name="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None


def check_entries(context: Entry, cluster: Entry, user: Entry) -> None:
    """Raises `EntryError` if requests would have more rights, or trust more servers, than the entries ask for."""
    for section, entry in {"context": context, "cluster": cluster, "user": user}.items():
        for key in map(str, entry):
            if _LIKE_IMPERSONATION.match(key) and not (section == "user" and key in _IMPERSONATION):
                raise EntryError(f"its {section} has `{key}`, but only a user's {', '.join(_IMPERSONATION)} are sent")
    _check_trust(cluster)
    _check_login(user)


def impersonation_headers(user: Entry) -> Headers:
    """Returns the headers that client-go sends for `as`, `as-uid`, `as-groups` and `as-user-extra`."""
    try:
        wanted = msgspec.convert(user, _User)
    except msgspec.ValidationError as error:
        raise EntryError(f"its user's impersonation has the wrong form ({error})") from None
    if not wanted.as_user:
        if wanted.as_uid or wanted.as_groups or wanted.as_user_extra:
            raise EntryError("its user has as-uid, as-groups or as-user-extra without `as`, which they need")
        return ()
    headers = [("Impersonate-User", wanted.as_user)]
    headers += [("Impersonate-Uid", wanted.as_uid)] if wanted.as_uid else []
    headers += [("Impersonate-Group", group) for group in wanted.as_groups or ()]
    for key, values in (wanted.as_user_extra or {}).items():
        # The server lowers the key too. Of two names that differ only in case, aiohttp would send one.
        name = "Impersonate-Extra-" + quote(key.encode().lower(), safe=_LEGAL_IN_HEADER_NAME)
        headers += [(name, value) for value in values]
    # The server trims a blank name to none, and then uses the caller's own rights.
    if not wanted.as_user.strip() or not all(value.isprintable() for _, value in headers):
        raise EntryError("its user impersonates a blank name, or one with a line break or another stray character")
    return tuple(headers)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_trust(cluster: Entry) -> None:
    is_insecure = cluster.get("insecure-skip-tls-verify")
    if not isinstance(is_insecure, bool | None):
        raise EntryError("its insecure-skip-tls-verify is not true or false, without quotes")
    if cluster.get("certificate-authority") or cluster.get("certificate-authority-data"):
        if is_insecure:
            raise EntryError("its cluster has both a certificate authority and insecure-skip-tls-verify")
        server = urlsplit(cluster.get("server") or "")
        if server.scheme == "http" and not is_loopback(server.hostname or ""):
            raise EntryError("its cluster has a certificate authority, which cannot vouch for an http:// server")


def _check_login(user: Entry) -> None:
    provider, plugin = user.get("auth-provider"), user.get("exec")
    if provider and provider.get("name") not in _AUTH_PROVIDERS:
        raise EntryError(f"its auth-provider is not {' or '.join(_AUTH_PROVIDERS)}, and needs an exec plugin instead")
    if provider and plugin:
        raise EntryError("its user has both an auth-provider and an exec plugin")
    if (user.get("token") or user.get("tokenFile")) and (user.get("username") or user.get("password")):
        raise EntryError("its user has both a token and a username or password")
    if plugin and plugin.get("interactiveMode") == "Always":
        raise EntryError("its exec plugin has `interactiveMode: Always`, and gets no terminal; IfAvailable needs none")
