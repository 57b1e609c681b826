"""Reads kinds as kubectl spells them, and the words before a name in KIND/NAME and NAMESPACE/NAME."""

import re
from collections.abc import Iterable

from correlate.globs import Words, listed
from ingest.kind_entry import ALIASES
from ingest.kind_entry import Kind as Kind
from ingest.kinds import Catalog
from ingest.signals import Ref

_BUILT_IN = Catalog()


def qualifies(word: str, ref: Ref, kind: Kind) -> bool:
    return word == ref.namespace or spells(word, kind)


def spells(word: str, kind: Kind) -> bool:
    """Tells whether kubectl takes the word for this kind: `job`, `jobs`, `jobs.batch`, `jobs.v1.batch` or `cj`."""
    name, _, group = ALIASES.get(word.lower(), word.lower()).partition(".")
    is_named = name in (kind.kind.lower(), kind.plural, kind.short_name or None)
    return is_named and kind.group in (group or kind.group, re.sub(r"^v\d+(?:(?:alpha|beta)\d+)?\.?", "", group))


def kind_names(word: str, catalog: Iterable[Kind] | None = None) -> tuple[str, ...]:
    """Returns the proper names of the kinds that a typed word stands for, such as `Job` for `jobs`.

    A glob, or a word that spells no kind of the catalog, comes back as it is: any kind can own a pod.
    """
    kinds = _BUILT_IN if catalog is None else catalog
    return tuple(dict.fromkeys(kind.kind for kind in kinds if spells(word, kind))) or (word,)


def proper_kinds(words: Words, catalog: Iterable[Kind] | None = None) -> tuple[str, ...]:
    """Applies `kind_names` to each value of a setting, keeping its `!`."""
    return tuple(
        "!" * word.startswith("!") + name for word in listed(words) for name in kind_names(word.lstrip("!"), catalog)
    )


def is_kind_of(word: str, ref: Ref) -> bool:
    """Tells whether the word spells the object's kind. A kind that is not built in gets the usual English plural."""
    kind = _BUILT_IN.find(ref.group, ref.kind)
    if kind is None:
        stem = re.sub(r"(?<=[^aeiou])y$", "ie", ref.kind.lower())
        kind = Kind(group=ref.group, kind=ref.kind, plural=stem + ("es" if re.search("([sxz]|[cs]h)$", stem) else "s"))
    return spells(word, kind)
