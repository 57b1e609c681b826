"""The shapes of Block Kit. Like Slack, these refuse unknown fields, nulls, and empty strings and lists."""

import math
import re
from collections.abc import Callable
from typing import Any

Check = Callable[[Any, str], None]
"""Takes a value and the path to it."""


class Invalid(Exception):
    """Says where and why."""


def _require(holds: object, path: str, complaint: str) -> None:
    if not holds:
        raise Invalid(f"{path}: {complaint}")


def _rule(holds: Callable[[Any], object], complaint: str) -> Check:
    return lambda value, path: _require(holds(value), path, complaint)


def _string(most: float = math.inf, least: int = 1) -> Check:
    return _rule(lambda it: isinstance(it, str) and least <= len(it) <= most, f"must be {least} to {most} characters")


def _matching(pattern: str) -> Check:
    return _rule(lambda it: isinstance(it, str) and re.fullmatch(pattern, it), f"must match {pattern}")


def _number(least: int, most: float) -> Check:
    return _rule(lambda it: type(it) is int and least <= it <= most, f"must be from {least} to {most}")


def _list(item: Check, most: float = math.inf, *, least: int = 1, unique: str = "") -> Check:
    def check(value: Any, path: str) -> None:
        _require(isinstance(value, list) and least <= len(value) <= most, path, f"must have {least} to {most} items")
        for index, one in enumerate(value):
            item(one, f"{path}/{index}")
        names = [one[unique] for one in value if unique in one]
        _require(len(names) == len(set(names)), path, f"repeats a value of {unique}")

    return check


def _object(required: dict[str, Check], *rules: Check, **optional: Check) -> Check:
    fields = required | optional

    def check(value: Any, path: str) -> None:
        _require(isinstance(value, dict), path, "must be an object")
        _require(required.keys() <= value.keys(), path, f"lacks {sorted(required.keys() - value.keys())}")
        for name, field in value.items():
            _require(name in fields, path, f"has no field {name}")
            fields[name](field, f"{path}/{name}")
        for rule in rules:
            rule(value, path)

    return check


def _typed(**kinds: Check) -> Check:
    def check(value: Any, path: str) -> None:
        _require(isinstance(value, dict) and str(value.get("type")) in kinds, path, f"must be one of {list(kinds)}")
        kinds[value["type"]]({name: field for name, field in value.items() if name != "type"}, path)

    return check


def _plain(most: int) -> Check:
    return _typed(plain_text=_object({"text": _string(most)}, emoji=_FLAG))


def _text(most: int, **others: Check) -> Check:
    text = {"text": _string(most)}
    return _typed(plain_text=_object(text, emoji=_FLAG), mrkdwn=_object(text, verbatim=_FLAG), **others)


def options_of(menu: dict[str, Any]) -> list[dict[str, Any]]:
    return [option for group in menu.get("option_groups", [menu]) for option in group["options"]]


_FLAG = _rule(lambda it: isinstance(it, bool), "must be true or false")
_ID = _string(255)
_URL = _string(3_000)
_COLOUR = _matching("primary|danger")
_IMAGE = _object({"image_url": _URL, "alt_text": _string(2_000)})

_CONFIRM = _object({"title": _plain(100), "text": _text(300), "confirm": _plain(30), "deny": _plain(30)}, style=_COLOUR)
_CHOICE = {"text": _plain(75), "value": _string(150)}
_OPTION = _object(_CHOICE, description=_plain(75))
_SELECT = _object(
    {},
    _rule(lambda it: ("options" in it) != ("option_groups" in it), "needs either options or option_groups"),
    _rule(lambda it: "initial_option" not in it or it["initial_option"] in options_of(it), "lacks its initial_option"),
    action_id=_ID,
    placeholder=_plain(150),
    options=_list(_OPTION, 100),
    option_groups=_list(_object({"label": _plain(75), "options": _list(_OPTION, 100)}), 100),
    initial_option=_OPTION,
    confirm=_CONFIRM,
    focus_on_load=_FLAG,
)
_CONTROLS = {
    "button": _object(
        {"text": _plain(75)},
        action_id=_ID,
        value=_string(2_000),
        url=_URL,
        style=_COLOUR,
        confirm=_CONFIRM,
        accessibility_label=_string(75),
    ),
    "static_select": _SELECT,
    "overflow": _object(
        {"options": _list(_object(_CHOICE, description=_plain(75), url=_URL), 5)}, action_id=_ID, confirm=_CONFIRM
    ),
}
_TEXT_INPUT = _object(
    {},
    _rule(lambda it: it.get("min_length", 0) <= it.get("max_length", 3_000), "has min_length above max_length"),
    action_id=_ID,
    placeholder=_plain(150),
    initial_value=_string(3_000, least=0),
    multiline=_FLAG,
    min_length=_number(0, 3_000),
    max_length=_number(1, 3_000),
    focus_on_load=_FLAG,
)

_STYLE = _object({}, bold=_FLAG, italic=_FLAG, strike=_FLAG, code=_FLAG)
_MENTION_STYLE = _object({}, bold=_FLAG, italic=_FLAG, strike=_FLAG)
_LITERAL = {
    "text": _object({"text": _string()}, style=_STYLE),
    "link": _object({"url": _URL}, text=_string(), unsafe=_FLAG, style=_STYLE),
}
_DATE_TOKENS = "date(?:_long|_short)?(?:_pretty)?|date_(?:num|slash|long_full)|day_divider_pretty|time|time_secs|ago"
_INLINE = _typed(
    **_LITERAL,
    date=_object(
        {"timestamp": _number(0, math.inf), "format": _matching(rf"(?:[^{{}}]|\{{(?:{_DATE_TOKENS})\}})+")},
        timezone=_string(),
        url=_URL,
        fallback=_string(),
        style=_MENTION_STYLE,
    ),
    emoji=_object({"name": _string()}, unicode=_string()),
    user=_object({"user_id": _matching("[UW][A-Z0-9]+")}, style=_MENTION_STYLE),
    usergroup=_object({"usergroup_id": _matching("S[A-Z0-9]+")}, style=_MENTION_STYLE),
    channel=_object({"channel_id": _matching("[CG][A-Z0-9]+")}, style=_MENTION_STYLE),
    broadcast=_object({"range": _matching("here|channel|everyone")}, style=_MENTION_STYLE),
)
_LINE = _object({"elements": _list(_INLINE)})
_RICH_TEXT = _typed(
    rich_text_section=_LINE,
    rich_text_quote=_object({"elements": _list(_INLINE)}, border=_number(0, 1)),
    rich_text_preformatted=_object({"elements": _list(_typed(**_LITERAL))}, border=_number(0, 1)),
    rich_text_list=_object(
        {"style": _matching("bullet|ordered"), "elements": _list(_typed(rich_text_section=_LINE))},
        indent=_number(0, 8),
        offset=_number(0, math.inf),
        border=_number(0, 1),
    ),
)

_BLOCK = _typed(
    actions=_object({"elements": _list(_typed(**_CONTROLS), 25, unique="action_id")}, block_id=_ID),
    context=_object({"elements": _list(_text(3_000, image=_IMAGE), 10)}, block_id=_ID),
    divider=_object({}, block_id=_ID),
    header=_object({"text": _plain(150)}, block_id=_ID),
    input=_object(
        {"label": _plain(2_000), "element": _typed(plain_text_input=_TEXT_INPUT, static_select=_SELECT)},
        block_id=_ID,
        hint=_plain(2_000),
        optional=_FLAG,
        dispatch_action=_FLAG,
    ),
    rich_text=_object({"elements": _list(_RICH_TEXT)}, block_id=_ID),
    section=_object(
        {},
        _rule(lambda it: "text" in it or "fields" in it, "needs text or fields"),
        block_id=_ID,
        text=_text(3_000),
        fields=_list(_text(2_000), 10),
        accessory=_typed(**_CONTROLS, image=_IMAGE),
        expand=_FLAG,
    ),
)

MESSAGE_BLOCKS = _list(_BLOCK, 50, least=0, unique="block_id")
MODAL = _typed(
    modal=_object(
        {"title": _plain(24), "blocks": _list(_BLOCK, 100, least=0, unique="block_id")},
        _rule(lambda it: "submit" in it or all(one["type"] != "input" for one in it["blocks"]), "needs submit"),
        close=_plain(24),
        submit=_plain(24),
        private_metadata=_string(3_000, least=0),
        callback_id=_string(255, least=0),
        external_id=_string(255, least=0),
        clear_on_close=_FLAG,
        notify_on_close=_FLAG,
    )
)
