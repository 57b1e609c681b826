"""Defines the settings under `report:`."""

from datetime import time

from msgspec import Struct
from msgspec.structs import force_setattr

from notify import times
from notify.routing.targets import in_slack


class ReportSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schedule: str | None = None
    """When `watch` posts the last whole week, such as `mon 09:00`."""
    timezone: str | None = None
    night: str = "22:00-07:00"
    to: str = "default"
    cluster: str | None = None
    namespace: str | None = None

    def __post_init__(self) -> None:
        self.weekly(), self.night_hours()
        if self.to != "default" and not in_slack(self.to):
            force_setattr(self, "to", f"#{self.to}")

    def weekly(self) -> tuple[int, time] | None:
        """Returns the schedule's weekday, with Monday as 0, and its time."""
        if self.schedule is None:
            return None
        name, _, hour = " ".join(self.schedule.lower().replace(",", " ").split()).removeprefix("every ").partition(" ")
        day, clock = times.weekday(name.replace("days", "day")), times.clock(hour.removeprefix("at "))
        if day is None or clock is None:
            raise ValueError(f"schedule takes a day and a time such as mon 09:00, not {self.schedule!r}")
        return day, clock

    def night_hours(self) -> tuple[time, time]:
        first, _, last = self.night.partition("-")
        start, end = times.clock(first), times.clock(last)
        if start is None or end is None:
            raise ValueError(f"night takes two times such as 22:00-07:00, not {self.night!r}")
        return start, end
