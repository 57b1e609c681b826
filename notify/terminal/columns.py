"""Lays out plain text in columns."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len


def padded(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[list[str]]:
    """Pads each cell to its column's width in a terminal. The columns numbered in `right` are aligned right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return space + cell if column in right else cell + space

    return [[pad(column, cell) for column, cell in enumerate(row)] for row in rows]


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """Lays out plain columns as kubectl does, so that nothing is cut and grep works. The cells must be clean."""
    return ["  ".join(row).rstrip() for row in padded(rows, right)]
