from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from notify import times

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


NOW = at("2027-01-01 15:00")
"""A Friday."""

ENDS = {
    "2027-01-01 15:30": ["30m", "30 min", "for 30 minutes", "0.5h", "half an hour", "in 30 mins"],
    "2027-01-01 16:00": ["an hour", "1H", "4pm", "today 16:00", "30m30m"],
    "2027-01-01 17:00": ["2 hours", "2h,", "1 hour and 60 minutes", "1h 60m"],
    "2027-01-01 22:00": ["22:00", "until 10 PM", "at 10 p.m.", "21:00Z", "4pm EST", "1pm PT"],
    "2027-01-02 00:00": ["2027-01-02", "20270102", "midnight"],
    "2027-01-02 09:00": [
        *("2027-01-02T09:00", "2027-01-02 09:00", "2027-01-02 9:00", "2027-01-02T08:00Z", "2027-01-02t08:00z"),
        *("2027-01-02T08:00 UTC", "2027-01-02 10:00+02:00", "2027-01-02 at 9am", "2.1.2027", "2027/01/02"),
        *("tomorrow", "Tomorrow morning", "9am", "9 am", "9am CET", "08:00 utc", "10:00 UTC+2", "13:30 +05:30"),
        *("sat", "Saturday", "17:00 asia/tokyo", "9am tomorrow", "8am UTC on sat", "8am tomorrow UTC"),
        *("8am (UTC)", "8am in Europe/London", "2027-01-02 07:00-01:00", "tomorrow."),
    ],
    "2027-01-02 14:00": ["tomorrow 14:00", "tomorrow at 2pm", "14:00 Europe/Berlin", "tomorrow, 2 pm"],
    "2027-01-03 03:00": ["1d 12h", "1d12h", "1 day, 12 hours", "1.5d"],
    "2027-01-04 09:00": ["monday", "next monday", "until Mon", "on monday"],
    "2027-01-04 09:30": ["mon 9:30", "9:30 monday"],
    "2027-01-05 09:00": ["Jan 5", "5 jan", "5th of January", "Tue, January 5th, 2027", "tues"],
    "2027-01-08 09:00": ["friday", "next friday"],
    "2027-07-01 09:00": ["1 July 9am CEST", "1 July 07:00 GMT"],
    "2028-01-01 09:00": ["Jan 1"],
}
REASONS = ["", "disk swap", "3 nodes down", "may need reboot", "second try", "2 disks", "a second try", "GPU swap"]
REASONS += ["12 disks", "nlp/pretrain is broken", "west wing", "500ms latency", "swap at 14:00", "2nd try", "on it"]
REASONS += ["1.29 upgrade", "1/2 nodes down", "1:1 with kim"]


@pytest.mark.parametrize("end", ENDS)
def test_the_whole_end_is_read_and_no_word_of_the_reason(end):
    for text in ENDS[end]:
        for reason in REASONS:
            words = [*text.split(), *reason.split()]
            assert times.split_end(words, NOW, BERLIN) == (at(end), reason.split()), words


@pytest.mark.parametrize(
    ("words", "end", "reason"),
    [
        (["tomorrow 14:00", "disk swap"], "2027-01-02 14:00", ["disk swap"]),
        (["9am", "-10", "pods"], "2027-01-02 09:00", ["-10", "pods"]),
        (["for 2 hours"], "2027-01-01 17:00", []),
        (["2h", "3 days of work lost"], "2027-01-01 17:00", ["3 days of work lost"]),
        (["2h", "monday", "maintenance"], "2027-01-01 17:00", ["monday", "maintenance"]),
        (["tomorrow", "mon", "is", "down"], "2027-01-02 09:00", ["mon", "is", "down"]),
    ],
)
def test_quotes_and_days_in_a_reason(words, end, reason):
    assert times.split_end(words, NOW, BERLIN) == (at(end), reason)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("until", "is missing"),
        ("30", "no unit"),
        ("30 disk swap", "no unit"),
        ("01/02", "month first"),
        ("01/02/2027 09:00", "month first"),
        ("9am IST", "IST does not name one time zone"),
        ("9am Europe/Berln disk", "Europe/Berln is not a time zone"),
        ("1 July 9am CET", "is on CEST that day"),
        ("tomorrow 25:00", "25:00 is not a time of day"),
        ("31 Feb", "no such day"),
        ("2027-13-01", "no such day"),
        ("mon Jan 5", "is a Tuesday"),
        ("monday midnight", "each end"),
        ("22:00 mon is down", "a day or the start of the reason"),
        ("2026-12-01", "in the future"),
        ("today 14:00", "in the future"),
        ("0m", "in the future"),
        *((text, "does not say for how long") for text in ("may", "disk", "soon", "3M", "-1h", "5mon", "next week")),
        *(
            (text, "looks like a time")
            for text in (
                *("tomorrow 9", "tomorrow at 9 disk", "tomorrow 14.00 disk", "tomorrow 1400 disk", "tomorrow 14h disk"),
                *("tomorrow evening", "monday next week", "9am Tokyo time disk", "9am Tokyo", "9am 01/02", "2h 30"),
                *("1d 9am", "12h 1d disk", "2h 30 second timeouts", "an hour and a half", "9am to 5pm", "2h tomorrow"),
                "9am UTC +2 disk",
                *(
                    "tomorrow 14:00-16:00",
                    "2027-01-05 09:00-11:00 disk",
                    "tomorrow 9-11am disk",
                    "tomorrow 9.30am disk",
                ),
            )
        ),
    ],
)
def test_an_end_in_doubt_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        times.split_end(text.split(), NOW, BERLIN)


@pytest.mark.parametrize(
    ("now", "text", "end"),
    [
        ("2027-01-01T03:00+01:00", "tomorrow", "2027-01-01T09:00+01:00"),
        ("2027-01-01T03:00+01:00", "tomorrow 14:00", "2027-01-02T14:00+01:00"),
        ("2027-03-27T22:00+01:00", "2:30", "2027-03-28T03:30+02:00"),
        ("2027-03-27T22:00+01:00", "9am", "2027-03-28T09:00+02:00"),
        ("2027-03-27T22:00+01:00", "1d", "2027-03-28T23:00+02:00"),
        ("2027-10-31T02:45+02:00", "2:30", "2027-10-31T02:30+01:00"),
        ("2027-12-30T12:00+01:00", "29 Feb", "2028-02-29T09:00+01:00"),
    ],
)
def test_ends_at_night_and_when_the_clocks_change(now, text, end):
    now, end = (datetime.fromisoformat(stamp).timestamp() for stamp in (now, end))
    assert times.split_end(text.split(), now, BERLIN) == (end, [])


def test_an_abbreviation_of_several_zones_is_the_readers_own():
    assert times.split_end(["13:30", "IST"], NOW, ZoneInfo("Asia/Kolkata")) == (at("2027-01-02 09:00"), [])


@pytest.mark.parametrize("text", ["", "30", "1:30", "-1h", "1,5h", "1e3", "nan", "h", "1h 30", "2 most", "1h " * 999])
def test_what_is_no_length(text):
    assert times.length(text) is None


@pytest.mark.parametrize(
    "typed",
    [
        *(f"tomorrow {word} disk swap" for word in ("by 14:00", "around 2pm", "@ 14:00", "@14:00", "before 5pm", "14")),
        *(f"tomorrow 14:00 {zone} disk swap" for zone in ("Berlin", "Pacific", "pt")),
        "1h 30 disk swap",
        "9am day after tomorrow",
    ],
)
def test_a_part_of_the_end_never_becomes_the_reason(typed):
    with pytest.raises(ValueError, match="looks like a time"):
        times.split_end(typed.split(), 1_800_000_000, times.zone("Asia/Tokyo"))
