"""The settings under `report:`."""

from msgspec import Struct


class ReportSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schedule: str | None = None
