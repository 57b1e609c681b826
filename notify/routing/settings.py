"""Defines the settings that say who hears of what. Every command imports this module, so keep it cheap."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Literal, NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from notify import times
from notify.routing.match import Match, Words, allows, listed

Length = Annotated[float, Meta(ge=0, le=10**9)]
"""Seconds. The settings file may give such as `15m`."""
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_REMIND_AFTER = 900
DAY_RANGE = " *[-:\u2013] *| to "
"""Stands between two days. Alertmanager has the colon."""

CHANNEL_ID = re.compile(r"[CGD][A-Z0-9]{8,20}")
CHANNEL_NAME = re.compile(r"#[\w.-]{1,80}")
USER_ID = re.compile(r"[UW][A-Z0-9]{8,20}")
GROUP_ID = re.compile(r"S[A-Z0-9]{8,20}")
EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
HANDLE = re.compile(r"@[a-z0-9][a-z0-9._-]{0,79}")
BROADCASTS = ("@here", "@channel")
LINK_FIELDS = ("id", "cluster", "namespace", "kind", "name", "node", "pod", "cause", "pattern", "from", "to")


class _Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class EscalationStep(_Section, frozen=True, kw_only=True):
    after: Length
    """Counted from when the incident was first routed as critical, reopened, or outlasted a mute."""
    to: Words = "default"
    mention: Words = ()


class EscalationLevel(NamedTuple):
    after: float
    step: EscalationStep | None
    """None for the reminder."""


class Escalation(_Section, frozen=True, kw_only=True):
    remind_after: Length | None = None
    """0 for no reminder. Unset, there is one only if there are steps, or buttons to acknowledge with."""
    steps: tuple[EscalationStep, ...] = ()

    def levels(self, *, buttons: bool) -> list[EscalationLevel]:
        """Returns the reminder and the steps, in the order in which they fall due."""
        default = _REMIND_AFTER if buttons or self.steps else 0
        remind_after = default if self.remind_after is None else self.remind_after
        reminder = [EscalationLevel(remind_after, None)] if remind_after else []
        steps = [EscalationLevel(step.after, step) for step in self.steps]
        return sorted(reminder + steps, key=lambda level: level.after)


class Route(_Section, frozen=True, kw_only=True):
    name: str = ""
    match: Match = Match()
    to: Words = "default"
    mention: Words = ()
    goes_on: bool = field(default=False, name="continue")
    escalation: Escalation | None = None
    digest: bool | None = None
    """Whether its incidents go to the day's digest. Unset, those of severity `info` do."""


class Annotations(_Section, frozen=True, kw_only=True):
    """Limits what an annotation on a workload or a namespace may ask for."""

    channels: Words = ()
    owners: Words = ()
    opt_out: Literal["all", "owner", "none"] = "owner"

    def allows_channel(self, channel: str) -> bool:
        # With or without the #, which YAML takes for a comment.
        return allows(tuple(glob.replace("#", "") for glob in listed(self.channels)), channel.removeprefix("#"))


class QuietHours(_Section, frozen=True, kw_only=True):
    start: str = field(default="00:00", name="from")
    end: str = field(default="00:00", name="to")
    days: Words = _DAYS
    """The days on which the quiet hours begin."""
    timezone: str | None = None
    match: Match = Match()

    def __post_init__(self) -> None:
        force_setattr(self, "days", _days(self.days))

    def ends(self, now: float, default: ZoneInfo) -> datetime | None:
        """Returns when these hours end, or None outside them. They follow local time, daylight saving included."""
        local = datetime.fromtimestamp(now, times.zone(self.timezone) if self.timezone else default)
        start = minutes_of(self.start)
        lasts = (minutes_of(self.end) - start) % 1440 or 1440
        for days_ago in (0, 1):
            day = local.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days_ago)
            begins = day + timedelta(minutes=start)
            if _DAYS[day.weekday()] in self.days and begins <= local < begins + timedelta(minutes=lasts):
                return begins + timedelta(minutes=lasts)
        return None


def minutes_of(clock: str) -> int:
    """Reads a time of day or a bare hour as minutes after midnight."""
    text = f"{clock}:00" if clock.isdigit() else clock
    if text == "24:00":
        return 1440
    if (found := times.clock(text)) is None or found.second:
        raise ValueError(f"{clock!r} is not a time of day such as 22:00 or 10pm")
    return found.hour * 60 + found.minute


def _days(words: Words) -> tuple[str, ...]:
    """Reads names of days and ranges such as `mon-fri`."""
    days: list[str] = []
    for word in listed(words):
        span = {"weekday": "mon-fri", "weekend": "sat-sun"}.get(word.lower().removesuffix("s"), word)
        ends = re.split(DAY_RANGE, span)
        first, last = times.weekday(ends[0]), times.weekday(ends[-1])
        if first is None or last is None:
            raise ValueError(f"days takes such as sat, Sunday or mon-fri, not {word!r}")
        days += (_DAYS[(first + step) % 7] for step in range((last - first) % 7 + 1))
    return tuple(days)


class LinkTemplate(_Section, frozen=True, kw_only=True):
    title: str
    url: str
    match: Match = Match()


class Policy(Struct, frozen=True, kw_only=True):
    routes: tuple[Route, ...] = ()
    annotations: Annotations = Annotations()
    quiet_hours: tuple[QuietHours, ...] = ()
    escalation: Escalation = Escalation()
    links: tuple[LinkTemplate, ...] = ()
    timezone: str = "UTC"
    budget: int = 5
    """How many incidents get a message of their own in five minutes, in each channel."""
    buttons: bool = False
    recording: bool = False
    """A recording goes to the default target in the order that it happened, and nothing mutes or escalates it."""

    @property
    def zone(self) -> ZoneInfo:
        return times.zone(self.timezone)

    @property
    def destinations(self) -> list[str]:
        """Returns each word that a route or an escalation step has in `to`."""
        return list(dict.fromkeys(word for sender in self.senders for word in listed(sender.to)))

    @property
    def mentions(self) -> list[str]:
        return [word for sender in self.senders for word in listed(sender.mention)]

    @property
    def senders(self) -> list[Route | EscalationStep]:
        escalations = [self.escalation, *(route.escalation for route in self.routes if route.escalation)]
        return [*self.routes, *(step for escalation in escalations for step in escalation.steps)]
