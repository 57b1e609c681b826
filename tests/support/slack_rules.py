"""What Slack accepts in a message or a modal, what it shows of it, and what in it would ping or link."""

import html
import json
import re
from collections.abc import Container, Iterator
from typing import Any

from tests.support.slack_schema import MESSAGE_BLOCKS, MODAL, Check, Invalid

Json = dict[str, Any]

_CONTROLS = ("button", "static_select", "overflow", "plain_text_input")
_MENTIONS = {"user": "user_id", "usergroup": "usergroup_id", "broadcast": "range"}
_MARKUP = re.compile(r"<[^>]*>")
_MENTION = re.compile(r"<(?:@|!subteam\^|!(?=(?:here|channel|everyone)\b))(\w+)(?:\|[^>]*)?>")
_BARE = re.compile(r"(?<!\w)[@#]\w+|https?://\S+|www\.\S+")


class Refusal(Exception):
    def __init__(self, code: str, status: int = 200, retry_after: int | None = None, **details: Any) -> None:
        self.code, self.status, self.retry_after, self.details = code, status, retry_after, details

    def __str__(self) -> str:
        return f"{self.code} {self.details}" if self.details else self.code


def check_content(arguments: Json) -> None:
    text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
    if not text and not blocks:
        raise Refusal("no_text")
    if not isinstance(text, str):
        raise Refusal("invalid_arguments")
    if len(text) > 4_000:
        raise Refusal("msg_too_long")
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    _check(MESSAGE_BLOCKS, blocks, "/blocks", "invalid_blocks")
    # Slack documents the error but not the figure. This is the one that users report.
    if len(visible_text("", blocks)) > 13_000:
        raise Refusal("msg_blocks_too_long")
    _encode(arguments)


def check_view(view: Any) -> None:
    _check(MODAL, view, "/view", "invalid_arguments")
    if len(_encode(view)) > 250_000:
        raise Refusal("view_too_large")


def _check(shape: Check, value: Any, path: str, code: str) -> None:
    try:
        shape(value, path)
    except Invalid as invalid:
        raise Refusal(code, response_metadata={"messages": [f"[ERROR] {invalid}"]}) from None


def _encode(value: Json) -> bytes:
    try:
        return json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Refusal("invalid_json") from None


def nodes(tree: Any, leaves: Container[str] = ()) -> Iterator[Json]:
    """Every block and element, in reading order, except what is inside those of the types in `leaves`."""
    if isinstance(tree, dict) and "type" in tree:
        yield tree
        if tree["type"] in leaves:
            return
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child, leaves)


def controls(blocks: list[Json]) -> list[Json]:
    return [node for node in nodes(blocks) if node["type"] in _CONTROLS]


def label_of(control: Json) -> str | None:
    """A button's text or a select's placeholder."""
    label = control.get("placeholder" if control["type"] == "static_select" else "text")
    return label and html.unescape(label["text"])


def visible_text(text: str, blocks: list[Json]) -> str:
    if not blocks:
        return html.unescape(_MENTION.sub(r"@\1", text))
    lines = []
    for node in nodes(blocks, _CONTROLS):
        if node["type"] == "plain_text":
            lines.append(html.unescape(node["text"]))
        elif node["type"] == "mrkdwn":
            lines.append(visible_text(node["text"], []))
        elif node["type"] in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
            lines.append("".join(map(_inline_text, node["elements"])))
    return "\n".join(lines)


def _inline_text(element: Json) -> str:
    match element["type"]:
        case kind if kind in _MENTIONS:
            return f"@{element[_MENTIONS[kind]]}"
        case "channel":
            return f"#{element['channel_id']}"
        case "date":
            return element.get("fallback", element["format"])
        case "emoji":
            return f":{element['name']}:"
    return element.get("text") or element["url"]


def code_blocks(blocks: list[Json]) -> list[str]:
    return [visible_text("", [node]) for node in nodes(blocks) if node["type"] == "rich_text_preformatted"]


def alerts_in(arguments: Json) -> list[str]:
    """The mentions and links. To be on the safe side, `text` counts as parsed whatever `parse` says."""
    found = [_MENTION.sub(r"@\1", one) for one in _parsed(arguments.get("text", ""), verbatim=False)]
    for node in nodes(arguments.get("blocks", [])):
        if node["type"] == "mrkdwn":
            found += _parsed(node["text"], verbatim=node.get("verbatim", False))
        elif node["type"] in (*_MENTIONS, "channel"):
            found.append(_inline_text(node))
        elif "url" in node:
            found.append(node["url"])
    return found


def _parsed(text: str, *, verbatim: bool) -> list[str]:
    return _MARKUP.findall(text) + ([] if verbatim else _BARE.findall(_MARKUP.sub(" ", text)))
