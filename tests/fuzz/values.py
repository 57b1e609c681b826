"""Mutations of JSON and YAML that leave the syntax sound, and change a value, its type or its place."""

import json
from copy import deepcopy

import msgspec
import yaml

from tests.fuzz import text
from tests.fuzz.seeds import json_lines

_NUMBERS = [0, -1, 1, 0.5, 1e-320, 2**31, 2**63 - 1, -(2**63), 10**30, 10**400, 253402300800, 1e18, 1e308, -1e308]
_OTHERS = [None, True, False, "", "x", [], {}, [None], [[]], [{}], ["x"], {"x": None}, float("inf"), float("nan")]
_STRINGS = text.WORDS + text.NUMBERS + text.DATES
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def mutate(data, other, random, *, as_yaml=False):
    """None if the input is neither JSON lines nor YAML."""
    if not (documents := _parsed(data)):
        return None
    for _ in range(random.choice([1, 1, 2, 4, 12])):
        if places := list(_places(documents)):
            _change(places, other, random)
    try:
        return yaml.dump_all(documents, Dumper=_DUMPER).encode() if as_yaml else json_lines(documents)
    except (ValueError, TypeError, yaml.YAMLError):
        return None


def _change(places, other, random):
    # A key is chosen first, so that a rare field is changed as often as a common one.
    name = random.choice(list(dict.fromkeys(key for _, key in places)))
    namesakes = [holder for holder, key in places if key == name]
    holder = random.choice(namesakes)
    old, way = holder[name], random.randrange(10)
    if way == 0:
        del holder[name]
        return
    if way == 1:
        new = random.choice(_OTHERS + _NUMBERS)
    elif way < 4:
        donors = [each[key] for each, key in _places(_parsed(other)) if key == name]
        new = random.choice(donors + [each[name] for each in namesakes])
    elif isinstance(old, bool):
        new = not old
    elif isinstance(old, int | float):
        new = random.choice(_NUMBERS)
    elif isinstance(old, str):
        extremes = text.DATES if old.endswith("Z") else _STRINGS
        new = random.choice([random.choice(extremes), text.replace_token(old, old, random)])
    elif isinstance(old, list):
        new = random.choice([[], old[1:], old[:4] * 2, old[::-1]])
    else:
        new = random.choice(_OTHERS + _NUMBERS)
    for each in namesakes if way > 7 and not isinstance(new, dict | list) else [holder]:
        each[name] = deepcopy(new)


def _places(value):
    holders = [value]
    while holders:
        holder = holders.pop()
        for key, each in holder.items() if isinstance(holder, dict) else enumerate(holder):
            yield holder, key
            if isinstance(each, dict | list):
                holders.append(each)


def _parsed(data):
    try:
        if data.lstrip().startswith(b"{"):
            return [json.loads(line) for line in data.splitlines() if line.startswith(b"{")]
        return [] if b" *" in data else msgspec.to_builtins(list(yaml.load_all(data, _LOADER)))
    except Exception:  # The fuzzer's own input, which may be broken in any way.
        return []
