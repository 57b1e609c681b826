"""Looks up channels, people and user groups, and remembers the answers for a few minutes."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from notify.routing.settings import CHANNEL_ID, EMAIL
from notify.routing.targets import is_person
from notify.slack.api import Refused, SlackApi

T = TypeVar("T")

_FRESH = 300
_CHANNELS = "public_channel,private_channel"


class Directory:
    """Its methods raise `Refused` for what does not exist, or what the app has no scope to see."""

    def __init__(self, api: SlackApi) -> None:
        self.api = api
        self._known: dict[tuple[str, str], tuple[float, Any]] = {}

    def channel_id(self, address: str) -> str:
        """Of a channel that the app is in, or of its conversation with a person."""
        if CHANNEL_ID.fullmatch(address):
            return address
        return self._remembered("channel", address, self._conversation if is_person(address) else self._joined)

    def user_id(self, person: str) -> str:
        return self._remembered("user", person, self._by_email) if EMAIL.fullmatch(person) else person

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

    def members(self, group: str) -> list[str]:
        def ask(_: str) -> list[str]:
            return list(self.api.call("usergroups_users_list", f"the user group {group}", usergroup=group)["users"])

        return self._remembered("group", group, ask)

    def _profile(self, user: str) -> dict[str, Any]:
        return dict(self._remembered("profile", user, lambda _: self.api.call("users_info", user, user=user)["user"]))

    def _by_email(self, email: str) -> str:
        return str(self.api.call("users_lookupByEmail", email, email=email)["user"]["id"])

    def _conversation(self, person: str) -> str:
        return str(self.api.call("conversations_open", person, users=self.user_id(person))["channel"]["id"])

    def _joined(self, name: str) -> str:
        for channel in self.api.pages("users_conversations", name, "channels", most=10, types=_CHANNELS):
            if f"#{channel['name']}" == name:
                return str(channel["id"])
        raise Refused(f"The app is not in {name}. Check the name, and type /invite @firstfault there.", None)

    def _remembered(self, kind: str, name: str, ask: Callable[[str], T]) -> T:
        now = time.monotonic()
        # Replaced whole rather than changed, since several threads read it.
        self._known = {key: entry for key, entry in self._known.items() if now - entry[0] < _FRESH}
        entry = self._known.get((kind, name))
        if entry is None:
            entry = (now, ask(name))
            self._known = self._known | {(kind, name): entry}
        answer: T = entry[1]
        return answer
