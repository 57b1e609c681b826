"""Builds settings that are valid but for one value, for each place that a value can stand in."""

from firstfault.settings import Settings
from firstfault.settings.shapes import Items, Map, Section, Tagged, section_of

_REQUIRED = {"group": "a.io", "kind": "A", "plural": "as", "match": "a", "cause": "a", "after": "5m", "title": "a"}
_REQUIRED |= {"namespace": "a"}
_REQUIRED |= {"name": "pager", "url": "https://a.example", "url_env": "A", "secret_env": "B"}


def _walk(shape, path, build):
    yield path, shape, build
    if isinstance(shape, Items):
        yield from _walk(shape.item, f"{path}[]", lambda value: build([value]))
    elif isinstance(shape, Map):
        name = "a" if shape.key.fits("a") else "*"
        yield from _walk(shape.value, f"{path}.*", lambda value: build({name: value}))
    elif isinstance(shape, Tagged):
        for tag, section in shape.sections.items():
            yield from list(_walk(section, f"{path}({tag})", lambda value, tag=tag: build(_typed(value, tag))))
    elif isinstance(shape, Section):
        needed = {name: _REQUIRED[name] for name, key in shape.keys.items() if key.is_required}
        for name, key in shape.keys.items():
            others = needed | ({"duration": "1h"} if "duration" in shape.keys and name != "seconds" else {})
            yield from _walk(key.shape, f"{path}.{name}", lambda v, name=name, others=others: build(others | {name: v}))


def _typed(value, tag):
    return value | {"type": tag} if isinstance(value, dict) else value


_ALL = list(_walk(section_of(Settings), "", lambda value: value))
SECTIONS = {shape for _, shape, _ in _ALL if isinstance(shape, Section)}


def places():
    """Returns one path for each shape of value, with a function that puts a value there."""
    first = {}
    for path, shape, build in _ALL[1:]:
        first.setdefault(shape, (path[1:], build))
    return list(first.values())
