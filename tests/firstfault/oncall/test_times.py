from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from firstfault.errors import UsageError
from firstfault.oncall.times import moment

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


NOW = at("2027-01-06 03:00")
"""A Wednesday."""


@pytest.mark.parametrize(
    ("texts", "start", "end"),
    [
        (["7d", "1w", "7 days ago", "a week ago", "last 7 days"], "2026-12-30 03:00", None),
        (["90m", "1h30m", "90 minutes", "90 min ago"], "2027-01-06 01:30", None),
        (["today", "Wed"], "2027-01-06", "2027-01-07"),
        (["yesterday", "tuesday", "last Tuesday"], "2027-01-05", "2027-01-06"),
        (["last wednesday"], "2026-12-30", "2026-12-31"),
        (
            ["2026-12-21", "2026/12/21", "21.12.2026", "21 Dec", "Dec 21st", "December 21, 2026"],
            "2026-12-21",
            "2026-12-22",
        ),
        (["last week", "2026-W53"], "2026-12-28", "2027-01-04"),
        (["last month", "2026-12", "december", "Dec 2026"], "2026-12-01", "2027-01-01"),
        (
            ["22:00", "10pm", "yesterday 22:00", "Jan 5 at 10 pm", "2027-01-05T21:00Z", "2027-01-05 22:00"],
            "2027-01-05 22:00",
            None,
        ),
        (["2027-01-05 22:00:00+01:00", "2027-01-05 23:00+02:00"], "2027-01-05 22:00", None),
        (["20261221", "Mon 21 Dec", "Monday, December 21"], "2026-12-21", "2026-12-22"),
        (["wednesday 22:00", "2026-12-30 21:00:00 UTC"], "2026-12-30 22:00", None),
        (["last hour", "an hour ago"], "2027-01-06 02:00", None),
        (["12:30am", "0:30"], "2027-01-06 00:30", None),
        (["6 Jan 22:00", "Jan 6 22:00pm"], "2027-01-06 22:00", None),
        (["1.5h", "1 hour 30 min ago", "00:30 UTC", "9:30 Asia/Tokyo", "1:30 CET"], "2027-01-06 01:30", None),
        (["2026-10-25"], "2026-10-25", "2026-10-26"),
    ],
)
def test_times_as_people_type_them(texts, start, end):
    for text in texts:
        found = [moment(text, "--since", NOW, zone=BERLIN, end=is_end) for is_end in (False, True)]
        assert found == [at(start), at(end or start)], text


@pytest.mark.parametrize(
    "text", ["", "soon", "01/02/2026", "31 Feb", "25:00", "2025-W53", "7", "am", "9999-12-31", "-1d", "3M", "202612"]
)
def test_what_is_ambiguous_or_no_time_is_refused(text):
    with pytest.raises(UsageError, match="is not a time"):
        moment(text, "--since", NOW, end=True)
