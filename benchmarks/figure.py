"""Holds one measured result and its target."""

from typing import NamedTuple


class Figure(NamedTuple):
    measure: str
    value: float
    unit: str = ""
    most: float | None = None
    least: float | None = None
    note: str = ""

    @property
    def holds(self) -> bool:
        return (self.most is None or self.value <= self.most) and (self.least is None or self.value >= self.least)

    def __str__(self) -> str:
        number = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        target = f"at most {self.most:g}" if self.most is not None else f"at least {self.least:g}" if self.least else ""
        verdict = "" if self.holds else "MISSED"
        return f"  {self.measure:58}{number:>9} {self.unit:8}{target:14}{verdict:7}{self.note}".rstrip()
