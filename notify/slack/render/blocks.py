"""Builds the few Block Kit elements that messages are made of.

Cluster text goes into `rich_text`, where a mention or a link is an element of its own and text is only text, so it
needs no escaping and a command stays exact. The two places that Slack does parse go through `inert`.
"""

import html
import re
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from notify.wording import clipped, moment, one_line, printable, spelled
from storage.incidents.phrases import Phrase

Element = dict[str, Any]

_JOINER = "\N{WORD JOINER}"
# Where Slack would find a mention, a channel or an address in bare text.
_TRIGGER = re.compile(r"[@#](?=\w)|:(?=//)|www(?=\.)", re.IGNORECASE)
_SPACE = re.compile(r"\s+")
_SMALL_PRINT = 500
_LAST_DATE = 2**31 - 1


@dataclass(frozen=True)
class Payload:
    text: str
    """What a notification shows."""
    blocks: list[Element]
    fallback: str
    """The whole message, for when Slack refuses the blocks."""

    def fields(self, *, plain: bool) -> dict[str, Any]:
        return {"text": self.fallback, "blocks": []} if plain else {"text": self.text, "blocks": self.blocks}


def clip(text: str, most: int) -> str:
    """Returns the text as one line of at most this length, ending in an ellipsis if it was cut."""
    return clipped(one_line(text), most)


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def inert(text: str, most: int) -> str:
    """Returns one line that Slack's markup shows as it is, of at most this length once escaped."""
    start = one_line(text)[: 2 * most]  # The rest would be cut off, since escaping only lengthens.
    safe = escape(_TRIGGER.sub(rf"\g<0>{_JOINER}", start.replace("`", "'")))
    return safe if len(safe) <= most else re.sub(r"&\w*$", "", safe[: most - 1]) + "…"


def text(content: str, *styles: str) -> Element:
    element: Element = {"type": "text", "text": content}
    return element | {"style": dict.fromkeys(styles, True)} if styles else element


def date(at: float, zone: tzinfo) -> Element:
    """Makes a time that Slack shows in each reader's own zone. `zone` is for a client that cannot."""
    # An onset comes from the cluster, and can be any number. Slack does not document which ones it takes.
    if not 1 <= at <= _LAST_DATE:
        return text(moment(at, zone))
    return {"type": "date", "timestamp": int(at), "format": "{date_num} {time}", "fallback": moment(at, zone)}


def dated(phrase: Phrase, zone: tzinfo, most: int) -> list[Element]:
    """Makes the elements of one line of about this length at most: literal text, and a date for each time."""
    elements = []
    for part in phrase:
        if isinstance(part, str):
            words = _SPACE.sub(" ", printable(part))
            elements.append(text(clipped(words, max(1, most))))
            if len(words) > most:
                break
            most -= len(words)
        else:
            elements.append(date(part, zone))
            most -= len(moment(part, zone))
    return elements


def link(url: str, title: str) -> Element:
    return {"type": "link", "url": url, "text": title}


def line(*elements: Element) -> Element:
    # Slack refuses an element with no text.
    return {"type": "rich_text_section", "elements": [element for element in elements if element.get("text", True)]}


def bullets(lines: list[Element]) -> Element:
    return {"type": "rich_text_list", "style": "bullet", "elements": [item for item in lines if item["elements"]]}


def code(content: str) -> Element:
    return {"type": "rich_text_preformatted", "elements": [text(content)]}


def quote(content: str) -> Element:
    return line(text(content)) | {"type": "rich_text_quote"}


def rich(*parts: Element) -> list[Element]:
    """Returns a rich-text block of the parts that are not empty, or no block if all are."""
    filled = [part for part in parts if part["elements"]]
    return [{"type": "rich_text", "elements": filled}] if filled else []


def small_print(content: str) -> list[Element]:
    return [{"type": "context", "elements": [label(content, _SMALL_PRINT)]}] if content else []


def facts(phrase: Phrase, zone: tzinfo) -> list[Element]:
    """Makes small print, or a line of rich text if the phrase has a time, since only that can hold a date."""
    if all(isinstance(part, str) for part in phrase):
        return small_print(spelled(phrase, zone))
    return rich(line(*dated(phrase, zone, _SMALL_PRINT)))


def label(content: str, most: int) -> Element:
    return {"type": "plain_text", "text": inert(content, most) or "…", "emoji": False}
