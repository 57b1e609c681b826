"""Splits long lists of keys, since both databases limit the values in one statement."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

_Key = TypeVar("_Key")


def batches(keys: Sequence[_Key], size: int = 2_000) -> Iterator[Sequence[_Key]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
