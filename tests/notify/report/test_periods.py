from datetime import datetime, time
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from notify.report.period import between, latest_due, week_named

BERLIN = ZoneInfo("Europe/Berlin")


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


LATER = berlin("2027-06-01")


@pytest.mark.parametrize(
    ("name", "monday", "sunday_hours", "neighbours"),
    [
        ("2026-W13", "2026-03-23", 23, ("2026-W12", "2026-W14")),
        ("2026-w43", "2026-10-19", 25, ("2026-W42", "2026-W44")),
        ("2026-W01", "2025-12-29", 24, ("2025-W52", "2026-W02")),
        ("2026-W53", "2026-12-28", 24, ("2026-W52", "2027-W01")),
        ("2027-W01", "2027-01-04", 24, ("2026-W53", "2027-W02")),
    ],
)
def test_weeks_follow_the_wall_clock_and_the_iso_year(name, monday, sunday_hours, neighbours):
    week = week_named(name, BERLIN, LATER)
    assert (week.start, week.previous_week, week.next_week) == (berlin(monday), *neighbours)
    assert [(end - start) / 3600 for start, end in pairwise([*week.cuts(), week.end])] == [24] * 6 + [sunday_hours]


def test_this_and_last_turn_at_local_midnight():
    moments = ("2027-01-03 23:59", "2027-01-04 00:00")
    names = [week_named(word, BERLIN, berlin(now)).week for now in moments for word in ("this", "last")]
    assert names == ["2026-W53", "2026-W52", "2027-W01", "2026-W53"]


def test_the_time_before_ends_or_begins_at_the_same_hour_on_the_wall():
    assert week_named("this", BERLIN, berlin("2026-10-27 09:00")).previous_end == berlin("2026-10-20 09:00")
    days = between(berlin("2026-10-26"), berlin("2026-10-29"), BERLIN, LATER)
    assert (days.previous_start, days.previous_week, days.next_week) == (berlin("2026-10-23"), None, None)


@pytest.mark.parametrize("name", ["2027-W53", "2026-W00", "2028-W01", "0000-W01", "soon", ""])
def test_what_is_no_past_week_is_refused(name):
    with pytest.raises(ValueError, match="week"):
        week_named(name, BERLIN, LATER)


def test_a_week_is_due_from_its_scheduled_time():
    moments = ("2027-01-04 08:59", "2027-01-04 09:00", "2027-01-10 23:00", "2026-03-30 08:59", "2026-03-30 09:00")
    due = [latest_due(0, time(9), BERLIN, berlin(each)).week for each in moments]
    assert due == ["2026-W52", "2026-W53", "2026-W53", "2026-W12", "2026-W13"]
