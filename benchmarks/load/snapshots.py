"""Writes a simulated cluster as `kubectl get` would."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec
import ryaml

from benchmarks.load.cluster import Cluster


def write_list(cluster: Cluster, path: Path, *kinds: str) -> Path:
    """Writes the objects of these kinds, or all, as YAML or JSON by the path's suffix."""
    changes = (change for kind in kinds or list(cluster.live) for change in cluster.listing(kind))
    objects = (msgspec.json.decode(msgspec.json.encode(change.object())) for change in changes)
    with path.open("w") as file:
        file.writelines(_yaml(objects) if path.suffix == ".yaml" else _json(objects))
    return path


def _yaml(objects: Iterator[object]) -> Iterator[str]:
    yield "apiVersion: v1\nitems:\n"
    yield from (ryaml.dumps([each]) for each in objects)
    yield "kind: List\n"


def _json(objects: Iterator[object]) -> Iterator[str]:
    yield '{\n    "apiVersion": "v1",\n    "items": ['
    for index, each in enumerate(objects):
        yield "," * bool(index) + "\n" + textwrap.indent(json.dumps(each, indent=4), " " * 8)
    yield '\n    ],\n    "kind": "List"\n}\n'
