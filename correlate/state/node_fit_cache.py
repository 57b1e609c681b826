"""Caches why no node takes a pod, by what the pod asks of a node. Each answer takes a pass over all the nodes."""

from collections.abc import Callable

from correlate.finding import Obstacle

_MOST_LASTING = 1000


class NodeFitCache:
    def __init__(self) -> None:
        self._lasting: dict[bytes, Obstacle | None] = {}
        """The answers that follow from the nodes alone."""
        self._transient: dict[bytes, Obstacle | None] = {}

    def get(self, shape: bytes, check_nodes: Callable[[], Obstacle | None]) -> Obstacle | None:
        for known in (self._lasting, self._transient):
            if shape in known:
                return known[shape]
        found = check_nodes()
        lasts = found is None or not (found.transient or found.suspicion)
        (self._lasting if lasts else self._transient)[shape] = found
        return found

    def pods_changed(self) -> None:
        self._transient.clear()
        if len(self._lasting) > _MOST_LASTING:
            self._lasting.clear()

    def nodes_changed(self) -> None:
        """Drops every answer. Call it also when a GPU driver fails or recovers."""
        self._transient.clear()
        self._lasting.clear()
