"""Resolves the ways in which kubectl and its users spell a kind."""

from collections import defaultdict
from collections.abc import Collection

from ingest.kind_entry import ALIASES, Kind
from ingest.kinds import INSTALLERS, Catalog
from ingest.paste.model import Body

NAME = r"[a-z0-9][a-z0-9.:-]{0,252}+"

_BUILT_IN_GROUPS = ("", "apps", "batch")
_CLUSTER_WIDE = ("PersistentVolume", "Webhook")
_UNWATCHED = {
    kind.lower(): Kind(group=group, kind=kind, plural=kind.lower(), role="part", namespaced=kind not in _CLUSTER_WIDE)
    for group, kind in (
        *INSTALLERS,
        ("", "Service"),
        ("", "PersistentVolume"),
        ("", "ConfigMap"),
        ("", "Webhook"),
        ("autoscaling", "HorizontalPodAutoscaler"),
    )
}
"""Kinds that Events and owners name, for their group and capitals."""


class Names:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._kinds: dict[str, list[Kind]] = defaultdict(list)
        for kind in sorted(catalog, key=lambda kind: kind.group not in _BUILT_IN_GROUPS):
            for word in {kind.kind.lower(), kind.plural, kind.short_name} - {""}:
                self._kinds[word].append(kind)

    def find(self, text: str, labels: Collection[str] = ()) -> Kind | None:
        """Finds the kind for `po`, `Pod` or `jobs.v1.batch`. A pod's labels choose among kinds of the same name."""
        word, _, group = ALIASES.get(text.lower(), text.lower()).partition(".")
        kinds = self._kinds.get(word, [])
        if group and group != "extensions":
            # kubectl accepts a version before the group, and the start of a group.
            groups = (group, group.partition(".")[2] or group)
            return next((kind for kind in kinds if kind.group.startswith(groups)), None)
        if word in ("service", "services"):
            return None  # As for kubectl, the bare word is the core kind and never Knative's.
        labelled = (kind for kind in kinds if any("/" in label and label in labels for label in kind.pod_labels))
        return next(labelled, kinds[0] if kinds else None)

    def get(self, text: str, labels: Collection[str] = ()) -> Kind:
        """Returns the kind as `find` does, or a generic entry for an unknown kind."""
        word, _, group = text.partition(".")
        known = self.find(text, labels) or (None if group else _UNWATCHED.get(word.lower()))
        return known or self.catalog.get(group, word[:1].upper() + word[1:])


def placeholder(kind: Kind, serial: int) -> str:
    """Makes a name for an object whose own is not shown. In a suggested command, it shows as a blank to fill in."""
    return f"<{kind.kind.upper()}>" if serial == 1 else f"<{kind.kind.upper()}-{serial}>"


def api_version(kind: Kind) -> str:
    """Returns an `apiVersion` with the kind's group. The version is made up, since nothing reads it."""
    return f"{kind.group}/v1" if kind.group else "v1"


def owner_reference(kind: Kind, name: str) -> Body:
    return {"apiVersion": api_version(kind), "kind": kind.kind, "name": name, "controller": True}
