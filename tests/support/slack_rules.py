"""What Slack accepts in a message, what it shows of it, and what in it would ping or link."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_CHILDREN = {
    "context": {"plain_text", "mrkdwn", "image"},
    "rich_text": {"rich_text_section", "rich_text_list", "rich_text_preformatted", "rich_text_quote"},
    "rich_text_list": {"rich_text_section"},
    "rich_text_preformatted": {"text", "link"},
    "rich_text_quote": {"text", "link", "emoji", "user", "usergroup", "channel", "broadcast"},
}
_CHILDREN["rich_text_section"] = _CHILDREN["rich_text_quote"]
_MARKUP = re.compile(r"<[^>]*>")
_BARE = re.compile(r"(?<!\w)[@#]\w+|https?://\S+|www\.\S+")


class Refusal(Exception):
    def __init__(self, code: str, status: int = 200, retry_after: int | None = None) -> None:
        self.code, self.status, self.retry_after = code, status, retry_after


def check_content(arguments: Json) -> None:
    text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
    if not text and not blocks:
        raise Refusal("no_text")
    if len(text) > 4_000:
        raise Refusal("msg_too_long")
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    if len(blocks) > 50 or not all(map(_is_valid_block, blocks)):
        raise Refusal("invalid_blocks")
    # Slack documents the error but not the figure. This is the one that users report.
    if len(visible_text("", blocks)) > 13_000:
        raise Refusal("msg_blocks_too_long")
    try:
        json.dumps(arguments, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Refusal("invalid_json") from None


def _is_valid_block(block: Json) -> bool:
    if len(block.get("block_id", "")) > 255:
        return False
    match block.get("type"):
        case "header":
            return block["text"]["type"] == "plain_text" and 0 < len(block["text"]["text"]) <= 150
        case "section":
            fields = block.get("fields", [])
            if len(fields) > 10 or any(not 0 < len(field["text"]) <= 2_000 for field in fields):
                return False
            return _is_valid(block["text"]) if "text" in block else bool(fields)
        case "context":
            return len(block["elements"]) <= 10 and _is_valid(block)
        case "rich_text":
            return _is_valid(block)
    return block.get("type") == "divider"


def _is_valid(node: Json) -> bool:
    kind = node["type"]
    if kind in _CHILDREN:
        children = node.get("elements")
        if kind == "rich_text_list" and node.get("style") not in ("bullet", "ordered"):
            return False
        return bool(children) and all(child["type"] in _CHILDREN[kind] and _is_valid(child) for child in children)
    if kind == "text":
        return bool(node["text"]) and set(node.get("style", ())) <= {"bold", "italic", "strike", "code"}
    return kind not in ("plain_text", "mrkdwn") or 0 < len(node["text"]) <= 3_000


def nodes(tree: Any) -> Iterator[Json]:
    """Every block and element, in reading order."""
    if isinstance(tree, dict) and "type" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def visible_text(text: str, blocks: list[Json]) -> str:
    if not blocks:
        return html.unescape(text)
    lines = []
    for node in nodes(blocks):
        if node["type"] in ("plain_text", "mrkdwn"):
            lines.append(html.unescape(node["text"]))
        elif node["type"] in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
            lines.append("".join(element.get("text", "") for element in node["elements"]))
    return "\n".join(lines)


def code_blocks(blocks: list[Json]) -> list[str]:
    return [visible_text("", [node]) for node in nodes(blocks) if node["type"] == "rich_text_preformatted"]


def alerts_in(arguments: Json) -> list[str]:
    """The mentions and links. To be on the safe side, `text` counts as parsed whatever `parse` says."""
    text = arguments.get("text", "")
    found = _MARKUP.findall(text) + _BARE.findall(text)
    for node in nodes(arguments.get("blocks", [])):
        if node["type"] == "mrkdwn":
            found += _MARKUP.findall(node["text"]) + ([] if node.get("verbatim") else _BARE.findall(node["text"]))
        elif node["type"] in ("link", "user", "usergroup", "channel", "broadcast"):
            found.append(node.get("url", node["type"]))
    return found
