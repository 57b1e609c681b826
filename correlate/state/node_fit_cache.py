"""Why no node takes a pod, by what the pod asks of a node. Each answer takes a pass over all the nodes."""

from collections.abc import Callable

from correlate.finding import Obstacle

_MOST_LASTING = 1000


class NodeFitCache:
    def __init__(self) -> None:
        self._lasting: dict[bytes, Obstacle | None] = {}
        """Those that follow from the nodes alone."""
        self._passing: dict[bytes, Obstacle | None] = {}

    def get(self, shape: bytes, survey: Callable[[], Obstacle | None]) -> Obstacle | None:
        for known in (self._lasting, self._passing):
            if shape in known:
                return known[shape]
        found = survey()
        lasts = found is None or not (found.passing or found.suspicion)
        (self._lasting if lasts else self._passing)[shape] = found
        return found

    def pods_changed(self) -> None:
        self._passing.clear()
        if len(self._lasting) > _MOST_LASTING:
            self._lasting.clear()

    def nodes_changed(self) -> None:
        """Also for a GPU driver that fails or mends."""
        self._passing.clear()
        self._lasting.clear()
