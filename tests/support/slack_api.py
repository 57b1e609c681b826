"""The Web API's methods, with their scopes, rates and errors."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from tests.support.slack_rules import Json, Refusal
from tests.support.slack_workspace import MANIFEST, Channel, Message, User, Workspace, is_true

T = TypeVar("T")

_TIER_1 = 5  # One a minute, with a small burst.
_TIER_2, _TIER_3, _TIER_4 = 20, 50, 100
# Slack says "several hundred", for a workspace's posts and for two cheap look-ups.
_SPECIAL = 300
_TRIGGER_LIFE = 3
_SCOPE_FAMILIES = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}


class _Method(NamedTuple):
    serve: Callable[[Json], Json]
    per_minute: int
    required: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    """Those that do not depend on the type of channel."""


class WebApi:
    def __init__(self, workspace: Workspace, socket_url: Callable[[], str]) -> None:
        self._workspace = workspace
        self._recent: dict[str, deque[float]] = defaultdict(deque)
        self._paused_until: dict[str, float] = {}
        self._methods = {
            "apps.connections.open": _Method(lambda _: {"url": socket_url()}, _TIER_1),
            "auth.test": _Method(self._identity, _SPECIAL),
            "chat.getPermalink": _Method(self._permalink, _SPECIAL, ("channel", "message_ts")),
            "chat.postMessage": _Method(self._post, _SPECIAL, ("channel",), ("chat:write",)),
            "chat.update": _Method(self._update, _TIER_3, ("channel", "ts"), ("chat:write",)),
            "conversations.history": _Method(self._history, _TIER_3, ("channel",)),
            "conversations.info": _Method(self._channel_info, _TIER_3, ("channel",)),
            "conversations.list": _Method(self._list, _TIER_2),
            "conversations.open": _Method(self._open_dm, _TIER_3, (), ("im:write",)),
            "conversations.replies": _Method(self._replies, _TIER_3, ("channel", "ts")),
            "usergroups.list": _Method(self._groups, _TIER_2, (), ("usergroups:read",)),
            "usergroups.users.list": _Method(self._members, _TIER_2, ("usergroup",), ("usergroups:read",)),
            "users.conversations": _Method(lambda arguments: self._list(arguments, joined=True), _TIER_2),
            "users.info": _Method(self._user_info, _TIER_4, ("user",), ("users:read",)),
            "users.lookupByEmail": _Method(self._look_up, _TIER_3, ("email",), ("users:read", "users:read.email")),
            "views.open": _Method(self._open_view, _TIER_4, ("trigger_id", "view")),
            "views.update": _Method(self._update_view, _TIER_4, ("view",)),
        }

    def call(self, name: str, arguments: Json) -> Json:
        if (method := self._methods.get(name)) is None:
            raise Refusal("unknown_method")
        self._need(*method.scopes)
        self.check_pause(name)
        self._pace(name, method.per_minute, 60)
        if missing := [f"[ERROR] missing required field: {one}" for one in method.required if one not in arguments]:
            raise Refusal("invalid_arguments", response_metadata={"messages": missing})
        return method.serve(arguments)

    def webhook(self, arguments: Json) -> None:
        if self._workspace.default_channel.archived:
            raise Refusal("channel_is_archived", 410)
        self.check_pause("webhook")
        self._post_to(self._workspace.default_channel, arguments)

    def pause(self, name: str, seconds: float) -> None:
        self._paused_until[name] = self._workspace.clock() + seconds

    def forget_rates(self) -> None:
        self._recent.clear()

    def check_pause(self, name: str) -> None:
        self._refuse_until(self._paused_until.get(name, 0))

    def _pace(self, key: str, most: int, window: float) -> None:
        now, recent = self._workspace.clock(), self._recent[key]
        while recent and recent[0] <= now - window:
            recent.popleft()
        if len(recent) >= most:
            self._refuse_until(recent[0] + window)
        recent.append(now)

    def _refuse_until(self, moment: float) -> None:
        if (wait := moment - self._workspace.clock()) > 0.001:
            raise Refusal("ratelimited", 429, math.ceil(wait))

    def _need(self, *scopes: str) -> None:
        if missing := [scope for scope in scopes if scope not in self._workspace.scopes]:
            raise Refusal("missing_scope", needed=",".join(missing), provided=",".join(sorted(self._workspace.scopes)))

    def _channel(self, channel_id: object, *, joined: bool = True, to: str = "") -> Channel:
        """`to` is the verb of the scope that the channel's type calls for."""
        channel = next((one for one in self._workspace.conversations if one.id == channel_id), None)
        if channel is None or (channel.private and not channel.is_member):
            raise Refusal("channel_not_found")
        if to:
            self._need(f"{_SCOPE_FAMILIES[channel.kind]}:{to}")
        if joined and not channel.is_member:
            raise Refusal("not_in_channel")
        return channel

    def _user(self, user_id: object) -> User:
        if (user := self._workspace.users.get(str(user_id))) is None:
            raise Refusal("user_not_found")
        return user

    def _page(self, items: list[T], arguments: Json) -> tuple[list[T], Json]:
        cursor, limit = str(arguments.get("cursor") or "next:0"), str(arguments.get("limit", 100))
        if not (cursor.startswith("next:") and cursor[5:].isdecimal()):
            raise Refusal("invalid_cursor")
        if not limit.isdecimal():
            raise Refusal("invalid_limit")
        start = int(cursor[5:])
        end = start + min(self._workspace.page_size, int(limit) or 100)
        return items[start:end], {"response_metadata": {"next_cursor": f"next:{end}" if end < len(items) else ""}}

    def _identity(self, _arguments: Json) -> Json:
        ids = {"team_id": Workspace.team_id, "user_id": Workspace.bot_user_id, "bot_id": Workspace.bot_id}
        return {"url": "https://fake.slack.com/", "team": "Fake", "user": "firstfault", **ids}

    def _post(self, arguments: Json) -> Json:
        # Only posting takes a channel's name or a user's ID.
        target = str(arguments["channel"])
        if user := self._workspace.users.get(target):
            target = user.dm.id
        elif named := self._workspace.channels.get(target.removeprefix("#")):
            target = named.id
        channel = self._channel(target, joined=False)
        if channel.archived:
            raise Refusal("is_archived")
        if not channel.is_member and "chat:write.public" not in self._workspace.scopes:
            raise Refusal("not_in_channel")
        if channel.user_id and self._user(channel.user_id).deleted:
            raise Refusal("channel_not_found")
        if channel.user_id and not MANIFEST["features"].get("app_home", {}).get("messages_tab_enabled"):
            raise Refusal("messages_tab_disabled")
        if arguments.get("thread_ts") and not channel.takes_replies:
            raise Refusal("restricted_action_non_threadable_channel")
        message = self._post_to(channel, arguments)
        return {"channel": channel.id, "ts": message.ts, "message": message.as_json()}

    def _post_to(self, channel: Channel, arguments: Json) -> Message:
        self._pace(channel.id, 1, 0.95)
        return self._workspace.post(channel, arguments)

    def _update(self, arguments: Json) -> Json:
        channel = self._channel(arguments["channel"])
        if channel.archived:
            raise Refusal("is_inactive")
        message = channel.find(arguments["ts"], "message_not_found")
        message.edit(arguments)
        return {"channel": channel.id, "ts": message.ts, "text": message.text, "message": message.as_json()}

    def _permalink(self, arguments: Json) -> Json:
        channel = self._channel(arguments["channel"])
        message = channel.find(arguments["message_ts"], "message_not_found")
        link = f"https://fake.slack.com/archives/{channel.id}/p{message.ts.replace('.', '')}"
        thread = f"?thread_ts={message.parent.ts}&cid={channel.id}" if message.parent else ""
        return {"channel": channel.id, "permalink": link + thread}

    def _history(self, arguments: Json) -> Json:
        posts = self._channel(arguments["channel"], to="history").posts
        shown = posts + [reply for post in posts for reply in post.replies if reply.broadcast]
        return self._messages(sorted(shown, key=lambda message: -float(message.ts)), arguments)

    def _replies(self, arguments: Json) -> Json:
        parent = self._channel(arguments["channel"], to="history").find(arguments["ts"], "thread_not_found")
        return self._messages([parent, *parent.replies], arguments)

    def _messages(self, messages: list[Message], arguments: Json) -> Json:
        oldest, latest = _bound(arguments, "oldest", 0), _bound(arguments, "latest", math.inf)
        edges = (oldest, latest) if is_true(arguments.get("inclusive")) else ()
        within = [one for one in messages if oldest < float(one.ts) < latest or float(one.ts) in edges]
        page, more = self._page(within, arguments)
        found = [one.as_json(with_metadata=is_true(arguments.get("include_all_metadata"))) for one in page]
        return {"messages": found, "has_more": bool(more["response_metadata"]["next_cursor"]), **more}

    def _list(self, arguments: Json, *, joined: bool = False) -> Json:
        kinds = str(arguments.get("types", "public_channel")).split(",")
        if not set(kinds) <= _SCOPE_FAMILIES.keys():
            raise Refusal("invalid_types")
        self._need(*(f"{_SCOPE_FAMILIES[kind]}:read" for kind in kinds))
        seen = [one for one in self._workspace.conversations if one.is_member or not one.private]
        if joined:
            user = self._user(arguments["user"]) if "user" in arguments else None
            seen = [one for one in seen if (user in one.people if user else one.is_member)]
        page, more = self._page([one for one in seen if one.kind in kinds], arguments)
        # Slack filters after paging, so a page can be empty without being the last.
        found = [_describe(one) for one in page if not (one.archived and is_true(arguments.get("exclude_archived")))]
        if joined:
            found = [{name: value for name, value in one.items() if name != "is_member"} for one in found]
        return {"channels": found, **more}

    def _channel_info(self, arguments: Json) -> Json:
        return {"channel": _describe(self._channel(arguments["channel"], joined=False, to="read"))}

    def _open_dm(self, arguments: Json) -> Json:
        if "channel" in arguments:
            user_id = self._channel(arguments["channel"]).user_id
            if user_id is None:
                raise Refusal("method_not_supported_for_channel_type")
        elif not (user_id := arguments.get("users")):
            raise Refusal("users_list_not_supplied")
        elif "," in user_id:
            self._need("mpim:write")
        user = self._user(user_id)
        if user.deleted:
            raise Refusal("user_disabled")
        return {"channel": _describe(user.dm) if is_true(arguments.get("return_im")) else {"id": user.dm.id}}

    def _user_info(self, arguments: Json) -> Json:
        return self._profile(self._user(arguments["user"]))

    def _look_up(self, arguments: Json) -> Json:
        for user in self._workspace.users.values():
            if user.email and user.email.lower() == str(arguments["email"]).lower() and not user.deleted:
                return self._profile(user)
        raise Refusal("users_not_found")

    def _profile(self, user: User) -> Json:
        profile = {"display_name": user.name, "real_name": user.name.title()}
        if user.email and "users:read.email" in self._workspace.scopes:
            profile["email"] = user.email
        found = {"id": user.id, "team_id": Workspace.team_id, "name": user.name, "deleted": user.deleted}
        if not user.deleted:
            found |= {"real_name": profile["real_name"], "tz": user.tz, "tz_offset": self._offset(user.tz)}
        return {"user": found | {"is_bot": False, "profile": profile}}

    def _offset(self, zone: str) -> int:
        try:
            return int(datetime.fromtimestamp(self._workspace.clock(), ZoneInfo(zone)).utcoffset().total_seconds())
        except (KeyError, ValueError):
            # Slack may know a zone that this machine does not.
            return 0

    def _groups(self, arguments: Json) -> Json:
        return {"usergroups": [{"id": group.id, "handle": group.handle} for group in self._workspace.groups.values()]}

    def _members(self, arguments: Json) -> Json:
        if (group := self._workspace.groups.get(str(arguments["usergroup"]))) is None:
            raise Refusal("no_such_subteam")
        return {"users": [user.id for user in group.users if not user.deleted]}

    def _open_view(self, arguments: Json) -> Json:
        if (trigger := self._workspace.triggers.get(str(arguments["trigger_id"]))) is None:
            raise Refusal("invalid_trigger_id")
        if trigger.view:
            raise Refusal("exchanged_trigger_id")
        if self._workspace.clock() - trigger.issued > _TRIGGER_LIFE:
            raise Refusal("expired_trigger_id")
        trigger.view = self._workspace.add_view(arguments["view"], trigger.user)
        return {"view": trigger.view.as_json()}

    def _update_view(self, arguments: Json) -> Json:
        views = [view for view in self._workspace.views.values() if not view.closed]
        if "view_id" in arguments:
            views = [view for view in views if view.id == arguments["view_id"]]
        elif "external_id" in arguments:
            views = [view for view in views if view.content.get("external_id") == arguments["external_id"]]
        else:
            raise Refusal("invalid_arguments")
        if not views:
            raise Refusal("not_found")
        view = views[-1]
        if arguments.get("hash", view.hash) != view.hash:
            raise Refusal("hash_conflict")
        view.edit(arguments["view"])
        return {"view": view.as_json()}


def _bound(arguments: Json, name: str, default: float) -> float:
    try:
        return float(arguments.get(name, default))
    except ValueError:
        raise Refusal(f"invalid_ts_{name}") from None


def _describe(channel: Channel) -> Json:
    common = {"id": channel.id, "is_im": bool(channel.user_id), "is_archived": channel.archived}
    if channel.user_id:
        return common | {"user": channel.user_id}
    kind = {"is_channel": True, "is_group": False, "is_mpim": False, "is_private": channel.private}
    return common | kind | {"name": channel.name, "name_normalized": channel.name, "is_member": channel.is_member}
