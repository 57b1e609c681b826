"""Caches what it takes a pass over the nodes, or over their pods, to know about the pods that wait for a node."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

_MOST_LASTING = 500
_MOST_LABELS = 1000
_Answer = TypeVar("_Answer")


class NodeFitCache:
    def __init__(self) -> None:
        self._lasting: dict[Hashable, Any] = {}
        self._transient: dict[Hashable, Any] = {}
        self._labels: set[str] = set()

    def __getstate__(self) -> dict[str, object]:
        """Leaves the answers out, since a copy can work them out again."""
        return self.__dict__ | {"_lasting": {}, "_transient": {}}

    def of_nodes(self, question: Hashable, work_out: Callable[[], _Answer]) -> _Answer:
        """Returns an answer that follows from the nodes alone."""
        if len(self._lasting) > _MOST_LASTING:
            self._lasting.clear()
        return _remembered(self._lasting, question, work_out)

    def of_pods(self, question: Hashable, work_out: Callable[[], _Answer]) -> _Answer:
        """Returns an answer that also depends on pods, and so holds for one round."""
        return _remembered(self._transient, question, work_out)

    def note_labels(self, keys: Iterable[str]) -> None:
        """Notes that an answer depends on these labels of the nodes."""
        if len(self._labels) < _MOST_LABELS:
            self._labels.update(keys)

    def depends_on(self, keys: Iterable[str]) -> bool:
        return len(self._labels) >= _MOST_LABELS or not self._labels.isdisjoint(keys)

    def pods_changed(self) -> None:
        self._transient.clear()

    def nodes_changed(self) -> None:
        """Drops every answer. The waiting pods must then be examined again."""
        self._transient.clear()
        self._lasting.clear()
        self._labels.clear()


def _remembered(known: dict[Hashable, Any], question: Hashable, work_out: Callable[[], _Answer]) -> _Answer:
    if question not in known:
        known[question] = work_out()
    answer: _Answer = known[question]
    return answer
