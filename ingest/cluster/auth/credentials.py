"""Renews credentials before they expire, when their file rotates, and after the server refuses them."""

import asyncio
import logging
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

from ingest.cluster.auth.login import Login
from ingest.cluster.errors import ClusterError
from ingest.decode.fields import seconds

log = logging.getLogger(__name__)

REREAD = 60.0
"""How often a rotating token is read, and how long before its expiry a plugin's is renewed."""
PAUSE = 5.0
"""Seconds between renewals that did not help, so that dozens of failing watches do not each run the plugin."""


@dataclass(frozen=True, repr=False)
class Profile:
    """Holds what a request is sent with."""

    login: Login
    tls: ssl.SSLContext
    authorization: str | None


def read_login(files: Sequence[Path], context: str | None) -> Login:
    """Loads the kubernetes client, and reads the kubeconfig files or else the pod's service account."""
    from ingest.cluster.auth import kubeconfig

    return kubeconfig.read_login(files, context)


class Credentials:
    """Caches the current `Profile`. Expiry follows the wall clock, which runs on while a laptop sleeps."""

    def __init__(self, files: Sequence[Path], context: str | None, plugin_timeout: float, login: Login | None) -> None:
        """`login` is a reading of the files, if there is one already."""
        self._login = login
        self._files = files
        self._context = context
        self._plugin_timeout = plugin_timeout
        self._lock = asyncio.Lock()
        self._profile: Profile | None = None
        self._renew_at = self._expires_at = -inf
        self._failure: ClusterError | None = None
        self._failed_at = self._refused_at = -inf

    async def current(self) -> Profile:
        async with self._lock:
            if time.time() >= self._renew_at and time.monotonic() >= self._failed_at + PAUSE:
                await self._renew()
            if self._failure and time.time() >= self._expires_at:
                raise ClusterError(str(self._failure))
            assert self._profile
            return self._profile

    def refused(self, profile: Profile) -> None:
        """Reports a 401, after which `current` looks for other credentials."""
        if profile is self._profile and time.monotonic() >= self._refused_at + PAUSE:
            self._refused_at = time.monotonic()
            self._renew_at = self._expires_at = -inf

    async def _renew(self) -> None:
        try:
            profile, self._expires_at = await self._read()
        except ClusterError as error:
            if self._profile and not self._failure:
                log.warning("Cannot renew the cluster credentials. %s", error)
            self._failure, self._failed_at = error, time.monotonic()
            return
        self._profile, self._context, self._failure = profile, profile.login.context, None
        now = time.time()
        # A token that lives only briefly, or seems expired on a skewed clock, must not be renewed for every request.
        left = self._expires_at - now
        lasts = max(left - REREAD, left / 2) if left > 0 else PAUSE
        self._renew_at = now + (REREAD if profile.login.rotates else lasts)

    async def _read(self) -> tuple[Profile, float]:
        profile = await asyncio.to_thread(self._read_files)
        authorization, expires_at = profile.authorization, None
        if plugin := profile.login.plugin:
            credential = await plugin.log_in(profile.tls, self._plugin_timeout)
            authorization = f"Bearer {credential.token.strip()}" if credential.token else None
            expires_at = seconds(credential.expiration_timestamp)
        if authorization and not (authorization.isascii() and authorization.isprintable()):
            raise ClusterError("The cluster token holds a line break or another stray character. Copy it again.")
        return Profile(profile.login, profile.tls, authorization), expires_at or inf

    def _read_files(self) -> Profile:
        login, before = self._login, self._profile
        if login is None or not login.is_current():
            login = read_login(self._files, self._context)
        if before and login.server != before.login.server:
            raise ClusterError(f"The context {login.context} now names another server. Restart to watch that one.")
        self._login = login
        # A new TLS context costs every watch a new connection. A plugin may load another certificate into it.
        tls = before.tls if before and before.login is login and not login.plugin else login.new_tls()
        return Profile(login, tls, login.read_authorization())
