"""Turns the findings into signals, once the paste's moment and the rest of the input are known."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ingest.decode.fields import get
from ingest.kinds import EVENT, POD
from ingest.paste.assemble.merge import merged
from ingest.paste.assemble.owners import Owners
from ingest.paste.model import Body, Detail, PasteContents, PastedEvent, PastedLog, PastedObject, Target, put
from ingest.paste.names import Names, api_version, owner_reference
from ingest.paste.times import Ago, format_time
from ingest.redact import clean_tail
from ingest.signals import AnyObject, Event, Link, LogTail, Pod, Ref, Seen, Signal

Decode = Callable[[Body, str], Seen | Event | None]
"""Takes an object and where it was found."""


class Assembly:
    def __init__(self, found: PasteContents, names: Names, others: Sequence[AnyObject]) -> None:
        """`others` came from JSON or YAML files, and outrank what a paste says of the same objects."""
        self._found, self._names = found, names
        self._others = {each.ref: each for each in others}
        self._settle_services()
        self._settle_namespaces()
        sightings = defaultdict(list)
        for each in found.objects:
            sightings[ref_of(each.target)].append(each)
        self._objects = {ref: merged(group) for ref, group in sightings.items()}

    def _targets(self) -> list[Target]:
        found = self._found
        return [each.target for group in (found.objects, found.events, found.logs) for each in group]

    def _settle_services(self) -> None:
        """An Event's `Service/NAME` has no group. It is Knative's if a Configuration of that name goes with it."""
        knative = self._names.find("ksvc")
        configured = {each.name for each in self._targets() if each.kind.kind in ("Configuration", "Route")}
        configured |= {each.target.name for each in self._found.events if "Configuration" in each.body["message"]}
        for each in self._found.events:
            if knative and each.target.kind.kind == knative.kind and each.target.name in configured:
                each.target.kind = knative

    def _settle_namespaces(self) -> None:
        targets = self._targets()
        placed = [*self._others, *(ref_of(each) for each in targets)]
        by_name = defaultdict(set)
        for ref in placed:
            if ref.namespace:
                by_name[ref.kind, ref.name].add(ref.namespace)
        # People look at kube-system with -n, in between commands about their own namespace.
        seen = self._found.current_namespaces or {ref.namespace for ref in placed} - {"", "kube-system"}
        usual = min(seen) if len(seen) == 1 else "default"
        for each in targets:
            if not each.namespace:
                same = by_name.get((each.kind.kind, each.name), ())
                each.namespace = min(same) if len(same) == 1 else usual

    def signals(self, now: float, decode: Decode) -> Iterator[Signal]:
        decoded = {
            ref: decode(_dated(self._body(each), now), each.where)
            for ref, each in self._objects.items()
            if each.detail > Detail.MENTION and ref not in self._others
        }
        seen = {ref: each.obj for ref, each in decoded.items() if isinstance(each, Seen)}
        reported = (decode(_dated(_event(each), now), each.where) for each in self._found.events)
        events = [each for each in (*decoded.values(), *reported) if isinstance(each, Event)]
        known = self._others | seen
        logged = [ref_of(each.target) for each in self._found.logs if each.target.name]
        refs = [*self._objects, *(each.about for each in events), *logged]
        shown = {ref: owner for ref in [*self._objects, *known] if (owner := self._owner_shown(ref, known))}
        owners = Owners(self._names, [*refs, *known, *shown.values()], ((each.about, each.message) for each in events))

        parents = dict(shown)
        visited: set[Ref] = set()
        while refs:
            ref = refs.pop()
            if ref in visited or ref in self._others:
                continue
            visited.add(ref)
            sighting = self._objects.get(ref)
            if owner := shown.get(ref) or (None if sighting and sighting.owner_shown else owners.of(ref)):
                parents[ref] = owner
                refs.append(owner)
        for ref, obj in seen.items():
            if ref in parents and obj.owner is None:
                sighting = self._objects[ref]
                yield from filter(None, [decode(_dated(self._body(sighting, parents[ref]), now), sighting.where)])
            else:
                yield Seen(now, obj)
        yield from (Link(now, child, owner) for child, owner in sorted(parents.items()) if child not in known)
        yield from events
        yield from self._tails(now, known, parents)

    def _body(self, sighting: PastedObject, owner: Ref | None = None) -> Body:
        kind, ref = sighting.target.kind, ref_of(sighting.target)
        body = sighting.body | {"apiVersion": api_version(kind), "kind": kind.kind}
        put(body, "metadata.name", ref.name)
        put(body, "metadata.namespace", ref.namespace)
        if kind == POD and get(body, "spec.restartPolicy") is None:
            put(body, "spec.restartPolicy", "")
        if owner:
            kind = self._names.catalog.get(owner.group, owner.kind)
            put(body, "metadata.ownerReferences", [owner_reference(kind, owner.name)])
            if owner.kind == "ReplicaSet" and get(body, "metadata.labels.pod-template-hash") is None:
                put(body, "metadata.labels.pod-template-hash", owner.name.rpartition("-")[2])
        return body

    def _owner_shown(self, ref: Ref, known: dict[Ref, AnyObject]) -> Ref | None:
        if ref in known:
            return known[ref].owner
        references = get(self._objects[ref].body, "metadata.ownerReferences")
        first = references[0] if isinstance(references, list) and references else None
        version, kind, name = (get(first, key) for key in ("apiVersion", "kind", "name"))
        if isinstance(version, str) and isinstance(kind, str) and isinstance(name, str) and kind != "Node":
            return Ref(version.rpartition("/")[0], kind, ref.namespace, name)
        return None

    def _tails(self, now: float, known: dict[Ref, AnyObject], parents: dict[Ref, Ref]) -> Iterator[LogTail]:
        """One for each container. The run before a restart is the one that failed, and any text beats none."""
        below = defaultdict(list)
        for ref, obj in known.items():
            if isinstance(obj, Pod) and not obj.ready and obj.phase != "Succeeded":
                parent = parents.get(ref)
                for holder in (Ref("", "Pod", ref.namespace, ""), parent, parent and parents.get(parent)):
                    below[holder].append(ref)
        best: dict[tuple[Ref, str], PastedLog] = {}
        for log in sorted(self._found.logs, key=lambda each: (bool(each.text), each.previous)):
            ref = ref_of(log.target)
            if ref.kind == "Pod" and ref.name:
                best[ref, log.container] = log
            elif pods := below.get(ref):
                # `logs job/NAME` is one of its pods' logs. With no name at all, only a single candidate will do.
                best.update({(pods[0], log.container): log} if ref.name or len(pods) == 1 else {})
        for (ref, container), log in best.items():
            yield LogTail(now, ref, known[ref].uid if ref in known else "", container, clean_tail(log.text))


def ref_of(target: Target) -> Ref:
    kind = target.kind
    return Ref(kind.group, kind.kind, target.namespace if kind.namespaced else "", target.name)


def _event(report: PastedEvent) -> Body:
    ref = ref_of(report.target)
    about = {"apiVersion": api_version(report.target.kind), "kind": ref.kind, "namespace": ref.namespace}
    about |= {"name": ref.name, "fieldPath": report.body["fieldPath"]}
    return report.body | {"apiVersion": "v1", "kind": EVENT.kind, "metadata": {}, "involvedObject": about}


def _dated(value: Any, now: float) -> Any:
    if isinstance(value, dict):
        return {key: _dated(each, now) for key, each in value.items()}
    if isinstance(value, list):
        return [_dated(each, now) for each in value]
    return format_time(now - value.seconds) if isinstance(value, Ago) else value
