"""Looks up channels, people, user groups and links, and caches the answers for a few minutes."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cachetools import TTLCache, cachedmethod

from notify.errors import NotifyError
from notify.routing.settings import BROADCASTS, CHANNEL_ID, EMAIL, HANDLE
from notify.routing.targets import is_person
from notify.slack.api import Refused, SlackApi

_CACHE_SECONDS = 300
_CACHE_SIZE = 10_000
_CHANNELS = "public_channel,private_channel"


class Directory:
    """Looks up names in one workspace. Raises `Refused` for what does not exist, or the app has no scope to see."""

    def __init__(self, api: SlackApi, channel_ids: dict[str, str] | None = None) -> None:
        self.api = api
        self.channel_ids = {} if channel_ids is None else channel_ids
        """By name. A name keeps its ID through a renaming, until the app is found in another channel of that name."""
        self._caches: dict[str, TTLCache[Any, Any]] = defaultdict(lambda: TTLCache(_CACHE_SIZE, _CACHE_SECONDS))
        self._lock = threading.Lock()

    def channel_id(self, address: str) -> str:
        """Returns the id of a channel that the app is in, or of the app's conversation with a person."""
        if CHANNEL_ID.fullmatch(address):
            return address
        return self._conversation(address) if is_person(address) else self._joined_channel(address)

    def list_channels(self) -> None:
        """Learns the IDs of the channels that the app is in."""
        joined = self.api.pages(
            "users_conversations", "its channels", "channels", most=10, types=_CHANNELS, exclude_archived=True
        )
        self.channel_ids.update({f"#{channel['name']}": str(channel["id"]) for channel in joined})

    def user_id(self, person: str) -> str:
        """Returns the ID of a member, or of a user group that is given as `@handle`."""
        if HANDLE.fullmatch(person) and person not in BROADCASTS:
            if (id := self._groups().get(person)) is None:
                raise Refused(f"Slack has no user group {person}. For a person, give an e-mail address or an ID.", None)
            return id
        return self._by_email(person) if EMAIL.fullmatch(person) else person

    def timezone(self, user: str) -> str:
        return str(self._profile(user).get("tz") or "")

    def email(self, user: str) -> str:
        return str(self._profile(user).get("profile", {}).get("email") or "")

    def channels_of(self, user: str) -> dict[str, str]:
        """Returns the names of a person's channels, by id. It asks each time, since joining must count at once.

        Slack lists a private channel only if the app is in it too.
        """
        channels = self.api.pages("users_conversations", user, "channels", most=10, types=_CHANNELS, user=user)
        return {str(channel["id"]): f"#{channel['name']}" for channel in channels}

    def addresses_of(self, channels: Mapping[str, str]) -> set[str]:
        """Returns the addresses whose messages go to these channels: their ids, and the names that they have or had."""
        ids = self.channel_ids
        if any(ids.get(name, id) != id for id, name in channels.items()):
            with suppress(NotifyError):
                self.list_channels()
        known = {name: id for id, name in channels.items()} | ids
        return {*channels, *(name for name, id in known.items() if id in channels)}

    @cachedmethod(lambda self: self._caches["members"], lock=lambda self: self._lock)
    def members(self, group: str) -> list[str]:
        return list(self.api.call("usergroups_users_list", f"the user group {group}", usergroup=group)["users"])

    @cachedmethod(lambda self: self._caches["permalink"], lock=lambda self: self._lock)
    def permalink(self, channel: str, message: str) -> str:
        return str(self.api.call("chat_getPermalink", channel=channel, message_ts=message)["permalink"])

    @cachedmethod(lambda self: self._caches["profile"], lock=lambda self: self._lock)
    def _profile(self, user: str) -> dict[str, Any]:
        return dict(self.api.call("users_info", user, user=user)["user"])

    @cachedmethod(lambda self: self._caches["groups"], lock=lambda self: self._lock)
    def _groups(self) -> dict[str, str]:
        groups = self.api.call("usergroups_list", "its user groups")["usergroups"]
        return {f"@{group['handle'].lower()}": str(group["id"]) for group in groups}

    @cachedmethod(lambda self: self._caches["email"], lock=lambda self: self._lock)
    def _by_email(self, email: str) -> str:
        return str(self.api.call("users_lookupByEmail", email, email=email)["user"]["id"])

    @cachedmethod(lambda self: self._caches["conversation"], lock=lambda self: self._lock)
    def _conversation(self, person: str) -> str:
        return str(self.api.call("conversations_open", person, users=self.user_id(person))["channel"]["id"])

    def _joined_channel(self, name: str) -> str:
        if name not in self.channel_ids:
            self.list_channels()
        if (id := self.channel_ids.get(name)) is None:
            raise Refused(f"The app is not in {name}. Check the name, and type /invite @firstfault there.", None)
        return id
