"""Every way of typing a time, and that what we print can be typed back."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from cortex_git import when
from cortex_git.errors import InvalidTime

SetZone = Callable[[str], None]
SECOND = 1_000_000
ZONES = [
    "UTC", "Europe/Berlin", "America/New_York", "America/Sao_Paulo", "America/Havana", "Europe/Istanbul",
    "Europe/Moscow", "Europe/Dublin", "Asia/Kathmandu", "Asia/Manila", "Australia/Lord_Howe", "Pacific/Apia",
    "Africa/Monrovia", "UTC+3",
]  # fmt: skip


def at(text: str) -> int:
    return when.to_micros(datetime.fromisoformat(text))


@pytest.fixture(autouse=True)
def present(monkeypatch: pytest.MonkeyPatch) -> None:
    """A Wednesday."""
    monkeypatch.setattr(when, "now", lambda: at("2024-07-31 12:00"))


@pytest.fixture
def set_zone() -> Iterator[SetZone]:
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change a process's time zone")
    with pytest.MonkeyPatch.context() as patch:

        def change(name: str) -> None:
            patch.setenv("TZ", name)
            time.tzset()

        yield change
    time.tzset()


PERIODS: dict[tuple[str, str], list[when.When]] = {
    ("2024-01-15", "2024-01-16"): [
        "2024-01-15", "2024/01/15", "15 Jan 2024", "January 15, 2024", "15.01.2024", " 2024-1-15 ",
        "Monday, the 15th of January 2024", "15/01/2024", "1/15/2024", "20240115", "15-Jan-2024", "jan. 15",
        "15th  JAN", "2024-01-15 Mon", date(2024, 1, 15),
    ],
    ("2024-02-01", "2024-03-01"): ["2024-02", "February 2024", "feb", "last february"],
    ("2024-01-01", "2025-01-01"): ["2024", "this year"],
    ("2023-01-01", "2024-01-01"): ["last year"],
    ("2023-12-24", "2023-12-25"): ["24 Dec"],
    ("2023-07-01", "2023-08-01"): ["last July"],
    ("2024-06-01", "2024-07-01"): ["Last Month"],
    ("2024-07-01", "2024-08-01"): ["this month", "july"],
    ("2024-07-22", "2024-07-29"): ["last week"],
    ("2024-07-29", "2024-08-05"): ["this week"],
    ("2024-07-31", "2024-08-01"): ["today", "wednesday"],
    ("2024-07-30", "2024-07-31"): ["yesterday", "last tuesday", "tue"],
    ("2024-07-24", "2024-07-25"): ["last wednesday"],
    ("2024-07-26", "2024-07-27"): ["friday", "last friday"],
    ("2024-01-15 09:30", "2024-01-15 09:31"): [
        "2024-01-15 09:30", "2024-01-15T09:30", "Jan 15, 2024 at 9:30 AM", "9:30a.m. 15 jan 2024",
        "202401150930",
    ],
    ("2024-07-30 15:00", "2024-07-30 15:01"): ["yesterday 3pm", "3 PM yesterday", "yesterday at 15:00"],
    ("2024-07-31 00:00", "2024-07-31 00:01"): ["12am", "midnight", "0:00"],
    ("2024-07-31 12:00", "2024-07-31 12:01"): ["12pm", "noon"],
    ("2024-01-15 09:30Z", "2024-01-15 09:30:01Z"): [
        "2024-01-15T09:30:00Z", "2024-01-15T11:30:00+02:00", "2024-01-15 10:30:00 +0100", "20240115T093000Z",
        "2024-01-15 04:30:00 EST", "Mon, 15 Jan 2024 09:30:00 GMT", "Mon Jan 15 06:30:00 2024 -0300",
        "Mon Jan 15 09:30:00 UTC 2024", "Mon Jan 15 2024 10:30:00 GMT+0100 (Central European Time)",
        "2024-01-15 12:30:00 +03", "1705311000", 1705311000,
    ],
    ("2024-01-15 09:30:00.123Z", "2024-01-15 09:30:00.124Z"): [
        "2024-01-15T09:30:00.123Z", "2024-01-15T09:30:00,123Z", "1705311000123", 1705311000123,
    ],
}  # fmt: skip


@pytest.mark.parametrize(("value", "span"), [(each, span) for span, all_ in PERIODS.items() for each in all_])
def test_periods(value: when.When, span: tuple[str, str]) -> None:
    assert when.parse(value) == (at(span[0]), at(span[1]) - 1)


@pytest.mark.parametrize(
    ("value", "instant"),
    [
        ("NOW", "2024-07-31 12:00"),
        ("an hour ago", "2024-07-31 11:00"),
        ("90 mins ago", "2024-07-31 10:30"),
        ("3 days ago", "2024-07-28 12:00"),
        ("3.days.ago", "2024-07-28 12:00"),
        ("3d", "2024-07-28 12:00"),
        ("two weeks ago", "2024-07-17 12:00"),
        ("5 months ago", "2024-02-29 12:00"),
        ("a year ago", "2023-07-31 12:00"),
        ("2024-01-15T09:30:00.123456Z", "2024-01-15 09:30:00.123456Z"),
        ("2024-01-15T09:30:00.123456789Z", "2024-01-15 09:30:00.123456Z"),
        (1705311000.5, "2024-01-15 09:30:00.5Z"),
        (datetime(2024, 1, 15, 9, 30, tzinfo=timezone(timedelta(hours=2))), "2024-01-15 07:30Z"),
    ],
)
def test_instants(value: when.When, instant: str) -> None:
    assert when.parse(value) == (at(instant), at(instant))


def test_the_last_days_reach_to_the_present() -> None:
    assert when.parse("last 7 days") == (at("2024-07-24 12:00"), when.now())


@pytest.mark.parametrize(
    "text",
    ["", "banana", "main", "HEAD~2", "v1.2.3", "1.2.3", "2024.1", "1234567", "12345678", "123d", "ad", "week",
     "2024-01-15-release", "release/2024-01", "may-fixes", "a1b2c3d", "HEAD@{1}"],
)  # fmt: skip
def test_what_may_be_a_revision_is_no_time(text: str) -> None:
    assert when.parse(text) is None


@pytest.mark.parametrize(
    "value",
    ["2024-13-45", "2023-02-29", "2024-13", "31 Feb 2024", "2024-01-15 25:00", "13pm", "13/13/2024",
     "2024-01-15 09:30 XYZ", "2024-01-15 09:30 +99:00", "0000-01-01", "3m ago", "99999 years ago",
     "01/02/24",
     "99999999999 days ago", pytest.param("9" * 5000 + " days ago", id="huge"), 1e300, float("nan"), 10**30],
)  # fmt: skip
def test_impossible_times_are_refused_with_a_hint(value: when.When) -> None:
    with pytest.raises(InvalidTime) as caught:
        when.parse(value)
    assert caught.value.hint


def test_an_ambiguous_date_names_both_readings() -> None:
    with pytest.raises(InvalidTime, match="2 January 2024 or 1 February 2024"):
        when.parse("01/02/2024")


@pytest.mark.parametrize(
    ("value", "instant"),
    [
        ("2024-01-15 09:30:00 +0100", "2024-01-15 08:30Z"),
        ("[[2024-01-15]]", "2024-01-15"),
        ("[[daily/2024-01-15|Monday]]", "2024-01-15"),
        (date(2024, 1, 15), "2024-01-15"),
        (20240115, "2024-01-15"),
        (202401150930, "2024-01-15 09:30"),
        (2024, "2024-01-01"),
        (1705311000, "2024-01-15 09:30Z"),
        (1705311000000.0, "2024-01-15 09:30Z"),
        ("1705311000000", "2024-01-15 09:30Z"),
    ],
)
def test_guess(value: object, instant: str) -> None:
    assert when.guess(value) == at(instant)


@pytest.mark.parametrize(
    "value",
    ["now", "yesterday", "3 days ago", "15 Jan", "09:30", "01/02/2024", "{{date}}", None, True, 0, 7, []],
)
def test_guess_declines(value: object) -> None:
    assert when.guess(value) is None


def test_conversions_are_exact() -> None:
    assert when.iso(1705311000123456) == "2024-01-15T09:30:00.123456Z"
    for moment in (datetime.min, datetime(1969, 12, 31, 23, 59, 59, 999999), datetime.max):
        micros = when.to_micros(moment.replace(tzinfo=UTC))
        assert when.to_datetime(micros) == moment.replace(tzinfo=UTC)
        assert when.parse(when.iso(micros)) == (micros, micros)


def test_a_change_of_the_clocks(set_zone: SetZone) -> None:
    set_zone("Europe/Berlin")
    assert when.local(at("2023-10-29 00:30Z")) == "2023-10-29 02:30 CEST"
    assert when.local(at("2023-10-29 01:30Z"), seconds=True) == "2023-10-29 02:30:00 CET"
    assert when.to_micros(datetime(2023, 10, 29, 2, 30, fold=1)) == at("2023-10-29 01:30Z")
    assert when.parse("2023-10-29") == (at("2023-10-28 22:00Z"), at("2023-10-29 23:00Z") - 1)
    set_zone("America/Sao_Paulo")
    assert when.parse("2017-10-15") == (at("2017-10-15 03:00Z"), at("2017-10-16 02:00Z") - 1)


def test_a_long_zone_name_is_printed_as_an_offset(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(when, "_zone_at", lambda _: (7200 * SECOND, "W. Europe Daylight Time"))
    assert when.local(at("2023-06-01 21:59Z")) == "2023-06-01 23:59 +02:00"


@pytest.mark.parametrize("zone", ZONES)
def test_printed_times_parse_back(zone: str, set_zone: SetZone) -> None:
    set_zone(zone)
    chance = random.Random(zone)
    instants = [chance.randrange(-(3 * 10**15), 3 * 10**15) for _ in range(100)]
    for day in range(at("2010-01-01 00:00Z") // SECOND, at("2017-01-01 00:00Z") // SECOND, 86400):
        if time.localtime(day).tm_gmtoff != time.localtime(day + 86400).tm_gmtoff:
            instants += range(day * SECOND, (day + 86400) * SECOND, 1700 * SECOND)
    for year in ("0001", "9999"):
        instants += when.parse(year) or []
    for instant in instants:
        text = when.local(instant, seconds=chance.random() < 0.5)
        period = when.parse(text)
        assert period and period.start <= instant <= period.end < period.start + 60 * SECOND, text


def test_any_text_gives_a_period_nothing_or_a_refusal() -> None:
    pieces = (
        "0001|9999|2024|12|31|00|1|99999999999|-|/|.|:|,| | | |T|Z|+|am|pm|jan|last|next|days|years|ago|mon"
    )
    choices = [
        *pieces.split("|"),
        "9999-12-31",
        "0001-01-01",
        " 23:59",
        "CET",
        "٣",
        "²",
        "\0",
        "\ud800",
        "[[",
    ]
    chance = random.Random(1)
    for _ in range(10_000):
        text = "".join(chance.choices(choices, k=chance.randint(1, 7)))
        when.guess(text)
        with suppress(InvalidTime):
            if period := when.parse(text):
                assert when.to_datetime(period.start) <= when.to_datetime(period.end), text
                assert when.local(period.start) and when.local(period.end)
