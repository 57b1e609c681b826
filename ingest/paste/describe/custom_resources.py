"""Rebuilds a custom resource from the outline that `kubectl describe` prints for any kind it has no layout for.

kubectl turns `lastTransitionTime` into `Last Transition Time`, and prints a list's items one after another with no
mark between them.
"""

from collections.abc import Iterator

from ingest.kind_entry import Kind
from ingest.paste.describe.key_values import split
from ingest.paste.model import Body
from ingest.paste.nesting import Entry, by_depth, by_order
from ingest.paste.normalize import indent, without_elisions
from ingest.patterns import lazy

SECTIONS = ("Metadata", "Spec", "Status")

_TITLE = lazy(r"[A-Z][\w-]*+(?: [A-Z\d./-][\w.-]*+)*+")
_VERBATIM = lazy(r"[\w./-]++")


def outline(kind: Kind, lines: list[str]) -> Body:
    """Builds an object's metadata, spec and status from lines that start at the first of `SECTIONS`."""
    lines = without_elisions(lines)
    margin = min((indent(line) for line in lines if line.strip()[:-1] in SECTIONS), default=0)
    keyed = [(indent(line), text) for line in lines for label, text in [split(line)] if _TITLE.fullmatch(label)]
    depths = {depth for depth, _ in keyed if depth > margin}
    # Some editors squeeze every indent to one space or tab. Then a key with things under it has them beside it.
    squeezed = len(depths) == 1 and any(depth > margin and not text for depth, text in keyed)
    indented = bool(depths) and not squeezed
    body: Body = {}
    for name, part in _sections(lines, margin, indented):
        entries = list(_entries(part, margin if indented else None))
        body[name] = by_depth(entries) if indented else by_order(kind, name, entries)
    return body


def _sections(lines: list[str], margin: int, indented: bool) -> Iterator[tuple[str, list[str]]]:
    """Yields the name and lines of each top-level section.

    Templates have a Metadata and a Spec of their own, which come after the real ones and before the real Status.
    """
    starts: dict[str, int] = {}
    for index, line in enumerate(lines):
        word = line.strip()[:-1]
        is_heading = word in SECTIONS and line.endswith(":") and (not indented or indent(line) <= margin)
        if is_heading and (word == "Status" or starts.keys().isdisjoint((word, "Spec", "Status"))):
            starts[word] = index
    ordered = sorted(starts.items(), key=lambda heading: heading[1])
    for (word, start), end in zip(ordered, [*(heading[1] for heading in ordered[1:]), None], strict=False):
        yield word.lower(), lines[start + 1 : end]


def _entries(lines: list[str], margin: int | None) -> Iterator[Entry]:
    """Yields each key with its value. Any other line continues the value before it, which kubectl does not indent."""
    last: Entry | None = None
    more: list[str] = []
    for line in [*lines, "End:"]:
        label, text = split(line)
        titled = _TITLE.fullmatch(label) is not None
        is_key = titled or _VERBATIM.fullmatch(label) is not None
        if last and last.key and last.text and line != "End:":
            if margin is None:
                spills = not is_key or (last.key.endswith("essage") and not _follows_message(label))
            else:
                spills = not (titled if more else is_key) or not margin < indent(line) <= last.depth
            if spills:
                more.append(line)
                continue
        if last:
            last.text = "\n".join([last.text, *more]).strip() if last.key.endswith("essage") else last.text
            yield last
        more = []
        last = Entry(_camel(label), text, indent(line)) if is_key else Entry("", line.strip(), indent(line))
        last = last if line.strip() else None


def _follows_message(label: str) -> bool:
    """Tells a real key, made of plain words, from a line of a message such as `ValueError: ...`."""
    return _TITLE.fullmatch(label) is not None and label.istitle() and label not in ("Error", "Exception", "Warning")


def _camel(label: str) -> str:
    """Turns `Start Time` back into `startTime`. Since 1.14, kubectl leaves a key with a digit or a dot as it is."""
    if not label[:1].isupper():
        return label
    first, *others = label.split(" ")
    return "".join([first.lower(), *others]).lower() if "-" in label else first.lower() + "".join(others)
