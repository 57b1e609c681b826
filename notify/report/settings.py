"""The settings under `report:`."""

import re
from datetime import time
from typing import get_args

from msgspec import Struct

from notify import times
from notify.routing.settings import CHANNEL_ID, CHANNEL_NAME, EMAIL, USER_ID, Day

_CLOCK = r"([01]?[0-9]|2[0-3]):([0-5][0-9])"
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class ReportSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schedule: str | None = None
    """When `watch` posts the last whole week, such as `mon 09:00`."""
    timezone: str | None = None
    night: str = "22:00-07:00"
    to: str = "default"
    cluster: str | None = None
    namespace: str | None = None

    def __post_init__(self) -> None:
        self.weekly(), self.night_hours(), times.zone(self.timezone or "UTC")
        forms = (CHANNEL_ID, CHANNEL_NAME, EMAIL, USER_ID)
        if self.to != "default" and not any(form.fullmatch(self.to) for form in forms):
            raise ValueError(f'to takes a "#channel", an ID or an e-mail address, not {self.to!r}')

    def weekly(self) -> tuple[int, time] | None:
        """The day, with Monday as 0, and the time."""
        if self.schedule is None:
            return None
        found = re.fullmatch(rf"([a-z]+) +{_CLOCK}", self.schedule.strip().lower())
        names = (*get_args(Day), *_DAYS)
        if found is None or found[1] not in names:
            raise ValueError(f"schedule takes a day and a time such as mon 09:00, not {self.schedule!r}")
        return names.index(found[1]) % 7, time(int(found[2]), int(found[3]))

    def night_hours(self) -> tuple[time, time]:
        found = re.fullmatch(rf"{_CLOCK} *- *{_CLOCK}", self.night.strip())
        if found is None:
            raise ValueError(f"night takes two times such as 22:00-07:00, not {self.night!r}")
        return time(int(found[1]), int(found[2])), time(int(found[3]), int(found[4]))
