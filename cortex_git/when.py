"""Instants, as microseconds since the epoch: the clock, how they are printed, and how they are typed."""

from __future__ import annotations

import re
import time
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from cortex_git.errors import InvalidTime

When = str | datetime | date | int | float


# Later than any time: the `valid_until` of a current version.
FOREVER = 1 << 62
# What "local" means while a server answers someone whose zone is not the machine's.
local_zone: ContextVar[tzinfo | None] = ContextVar("local_zone", default=None)


class Period(NamedTuple):
    """The instants from `start` to `end`, both included."""

    start: int
    end: int


_SECOND = 1_000_000
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_TICK = timedelta(microseconds=1)
# A "wall" is a naive datetime: what a clock shows, before a zone makes it an instant.
_EPOCH = datetime(1970, 1, 1)
_FIRST = (datetime.min - _EPOCH) // _TICK
_LAST = (datetime.max - _EPOCH) // _TICK

_HINT = 'try 2024-01-15, "2024-01-15 09:30", "3 days ago" or "last month"'
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve"
_LENGTHS = {"second": _SECOND, "minute": _MINUTE, "hour": _HOUR, "day": _DAY, "week": 7 * _DAY}
_UNIT = r"s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?|mos?|months?|y|yrs?|years?"
# Hours east of UTC. Names that several zones share (CST, IST, BST) are understood only where they are local.
_ZONES = {
    "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11,
    "nzst": 12, "nzdt": 13, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_CLOCK = (
    r"(?:^|(?<=\d)[t_]|(?: at| -)? )"
    r"(noon|midnight|\d\d?(?=:\d\d| ?[ap]\.?m\b))(?::(\d\d)(?::(\d\d)(?:\.(\d+))?)?)?(?: ?([ap])\.?m\b\.?)?"
)


def now() -> int:
    """The present instant."""
    return time.time_ns() // 1000


def to_micros(dt: datetime) -> int:
    """The instant of a datetime; a naive one is local."""
    offset = dt.utcoffset()
    if offset is None:
        return _count(dt) - _readings(dt)[-dt.fold][0]
    return _count(dt.replace(tzinfo=None)) - offset // _TICK


def to_datetime(micros: int) -> datetime:
    """An instant as a datetime in UTC."""
    return _wall(micros).replace(tzinfo=UTC)


def iso(micros: int) -> str:
    """An instant as JSON and commit trailers hold it."""
    return _wall(micros).isoformat(timespec="microseconds") + "Z"


def local(moment: int | datetime, *, seconds: bool = False) -> str:
    """An instant for people, in a form that `parse` reads back."""
    micros = to_micros(moment) if isinstance(moment, datetime) else moment
    offset, name = _zone_at(micros)
    if not _FIRST <= micros + offset <= _LAST:
        offset, name = 0, "UTC"
    wall = _wall(micros + offset)
    if not (name.isascii() and name.isalpha() and 3 <= len(name) <= 5 and _offset(name, wall) == offset):
        digits = _wall(abs(offset)).time().isoformat().removesuffix(":00")
        name = ("-" if offset < 0 else "+") + digits
    return f"{wall.isoformat(' ', 'seconds' if seconds else 'minutes')} {name}"


def are_apart(one: datetime, other: datetime) -> bool:
    """Whether two times differ by enough to show both: a minute or more."""
    return abs((one - other).total_seconds()) >= 60


def parse(value: When) -> Period | None:
    """The period that a person means, or None if the value is no time at all.

    Raises InvalidTime for what is shaped like a time but is impossible or ambiguous.
    """
    return _parse(value, now())


def guess(value: object) -> int | None:
    """The start of the time that a tool stored in a field, or None unless it names one beyond doubt."""
    if isinstance(value, int | float):
        # A small number is a year, a date without dashes or a mere count, and never a day in 1970.
        value = value if 10**8 <= value < 10**10 or 10**12 <= value < 10**13 else _digits(value)
    if isinstance(value, str):
        value = value.strip().strip("\"'")
        if value.startswith("[[") and value.endswith("]]"):
            value = value[2:-2].partition("|")[0]
            value = value if value[:1].isdigit() else value.rpartition("/")[2]
    try:
        period = _parse(value, None)
    except InvalidTime:
        return None
    return period.start if period else None


def _digits(number: float) -> str:
    return str(number) if 1900 <= number < 10**14 else ""


def _count(wall: datetime) -> int:
    return (wall - _EPOCH) // _TICK


def _wall(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def _zone_at(micros: int) -> tuple[int, str]:
    """The local offset and its name at an instant."""
    if zone := local_zone.get():
        there = to_datetime(min(max(micros, _FIRST + _DAY), _LAST - _DAY)).astimezone(zone)
        return (there.utcoffset() or timedelta()) // _TICK, there.tzname() or ""
    try:
        fields = time.localtime(micros // _SECOND)
    except (OSError, OverflowError, ValueError):
        # Windows knows no local time before 1970 or after 3000.
        fields = time.localtime(_DAY // _SECOND)
    return fields.tm_gmtoff * _SECOND, fields.tm_zone


def _readings(wall: datetime) -> list[tuple[int, str]]:
    """The local zones in which clocks showed this: two in a repeated hour, the old one in a skipped hour."""
    count = _count(wall)
    near = [_zone_at(count - _DAY), _zone_at(count + _DAY)]
    return [zone for zone in near if _zone_at(count - zone[0]) == zone] or near[:1]


def _offset(zone: str, wall: datetime) -> int | None:
    """What a zone's name or number means at a wall time, if we can tell."""
    zone = zone.lower()
    if zone in ("z", "ut", "utc", "gmt"):
        return 0
    if zone.isalpha():
        year = [_zone_at(_count(wall) + days * _DAY) for days in (-180, 180)]
        known = (offset for offset, name in _readings(wall) + year if name.lower() == zone)
        return next(known, _ZONES[zone] * _HOUR if zone in _ZONES else None)
    if found := re.fullmatch(r"(?:utc|gmt)? ?([+-])([01]?\d|2[0-3])(?::?([0-5]\d)(?::([0-5]\d))?)?", zone):
        hours, minutes, seconds = (int(part or 0) for part in found.groups()[1:])
        return (hours * _HOUR + minutes * _MINUTE + seconds * _SECOND) * (-1 if found[1] == "-" else 1)
    return None


def _parse(value: object, present: int | None) -> Period | None:
    """Without a `present`, nothing relative is understood."""
    try:
        if isinstance(value, str):
            period = _text(" ".join(value.lower().split()), present)
        elif isinstance(value, datetime):
            period = Period(to_micros(value), to_micros(value))
        elif isinstance(value, date):
            period = _whole("day", datetime(value.year, value.month, value.day))
        elif isinstance(value, int | float) and not isinstance(value, bool):
            period = _unix(value)
        else:
            return None
        if period and (period.end < _FIRST or period.start > _LAST):
            raise OverflowError
    except (ValueError, OverflowError) as error:
        shown = f'"{value.strip()[:60]}"' if isinstance(value, str) else "that value"
        cause = str(error) if isinstance(error, ValueError) else "it is outside the years 1 to 9999"
        raise InvalidTime(f"{shown} is not a possible time: {cause}", _HINT) from None
    return period and Period(max(period.start, _FIRST), min(period.end, _LAST))


def _unix(number: float) -> Period:
    unit = 1000 if abs(number) >= 10**11 else _SECOND
    start = round(number * unit)
    return Period(start, start + unit - 1 if isinstance(number, int) else start)


def _text(text: str, present: int | None) -> Period | None:
    if present is not None and text == "now":
        return Period(present, present)
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return _unix(float(text) if "." in text else int(text))
    # Only likely dates, since other runs of digits may be commit ids.
    compact = (
        r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])(?:[t -]?([0-2]\d)([0-5]\d)([0-5]\d)?(z|[+-]\d+)?)?"
    )
    if text[:8].isdigit() and (found := re.fullmatch(compact, text)):
        clock = ":".join(filter(None, found.group(4, 5, 6)))
        text = f"{found[1]}-{found[2]}-{found[3]} {clock}{found[7] or ''}"
    text = " ".join(re.sub(r"(?<=:\d\d),(?=\d)", ".", text).replace(",", " ").split())
    if (":" in text or "m" in text or "noon" in text) and (found := re.search(_CLOCK, text)):
        return _with_clock(found, present)
    if found_date := _date(text, present):
        return _whole(*found_date)
    return None if present is None else _counted(text, present)


def _with_clock(clock: re.Match[str], present: int | None) -> Period | None:
    day, zone = clock.string[: clock.start()], clock.string[clock.end() :].partition("(")[0].strip()
    # Git and `date` put the year after the clock, on either side of the zone.
    if day and (year := re.search(r"(?:^| )(\d{4})(?: |$)", zone)):
        day, zone = f"{day} {year[1]}", zone[: year.start()] + zone[year.end() :]
    if day in ("", "at"):
        day, zone = (zone, "") if _date(zone, present) else ("today", zone)
    found = _date(day, present)
    if not found or found[0] != "day":
        return None
    hours, minutes, seconds, fraction, half = clock.groups("")
    hour = 12 if hours == "noon" else 0 if hours == "midnight" else int(hours)
    if half:
        if not 1 <= hour <= 12:
            raise ValueError(f"with {half}m the hour must be in 1..12")
        hour = hour % 12 + (12 if half == "p" else 0)
    micros = int(fraction[:6].ljust(6, "0"))
    wall = found[1].replace(hour=hour, minute=int(minutes or 0), second=int(seconds or 0), microsecond=micros)
    offset = _offset(zone, wall) if zone else _readings(wall)[0][0]
    if offset is None:
        raise InvalidTime(
            f'"{zone[:60].upper()}" names no time zone, or more than one',
            "give an offset such as +02:00, or leave it out for local time",
        )
    start = _count(wall) - offset
    return Period(start, start + (10 ** max(6 - len(fraction), 0) if seconds else _MINUTE) - 1)


def _date(text: str, present: int | None) -> tuple[str, datetime] | None:
    """The unit of the calendar that the text names, and its first midnight."""
    if found := re.fullmatch(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?: ([a-z]+))?", text):
        if found[5] and _named(found[5], _WEEKDAYS) is None:
            return None
        return "day", datetime(int(found[1]), int(found[3]), int(found[4]))
    if found := re.fullmatch(r"(?!0000$)(\d{4})(?:[-/](\d\d?))?", text):
        return "month" if found[2] else "year", datetime(int(found[1]), int(found[2] or 1), 1)
    if found := re.fullmatch(r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})", text):
        return "day", datetime(int(found[3]), int(found[2]), int(found[1]))
    if found := re.fullmatch(r"(\d\d?)([-/])(\d\d?)\2(\d\d|\d{4})", text):
        return "day", _either_order(text, int(found[1]), int(found[3]), found[4])
    if present is None:
        return _spelled(text, None)
    today = _wall(present + _zone_at(present)[0]).replace(hour=0, minute=0, second=0, microsecond=0)
    return _relative(text, today) or _spelled(text, today)


def _either_order(text: str, first: int, second: int, year: str) -> datetime:
    if len(year) < 4:
        raise InvalidTime(f'"{text}" does not say which number is the year', "write it as YYYY-MM-DD")
    month, day = sorted((first, second))
    reading = datetime(int(year), month, day)
    if month != day and day <= 12:
        both = reading, reading.replace(month=day, day=month)
        names = (f"{each.day} {_MONTHS.split()[each.month - 1].title()} {year}" for each in both)
        raise InvalidTime(
            f'"{text}" could be {" or ".join(names)}', f"write {both[0].date()} or {both[1].date()}"
        )
    return reading


def _named(word: str, names: str) -> int | None:
    """The position of the name that a word of three letters or more abbreviates."""
    return next((n for n, name in enumerate(names.split()) if len(word) > 2 and name.startswith(word)), None)


def _relative(text: str, today: datetime) -> tuple[str, datetime] | None:
    days = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1}
    text = text.removeprefix("the ")
    if text in days:
        return "day", today + timedelta(days[text])
    which, _, name = text.rpartition(" ")
    step = {"last": -1, "previous": -1, "this": 0, "": 0, "next": 1}.get(which)
    if step is None:
        return None
    monday = today - timedelta(today.weekday())
    if which and name == "week":
        return name, monday + timedelta(weeks=step)
    if which and name == "month":
        return name, _add_months(today.replace(day=1), step)
    if which and name == "year":
        return name, datetime(today.year + step, 1, 1)
    if (weekday := _named(name, _WEEKDAYS)) is not None:
        return "day", monday + timedelta(weekday + 7 * _cycles(which, step, weekday - today.weekday()))
    if (month := _named(name, _MONTHS)) is not None:
        return "month", datetime(today.year + _cycles(which, step, month + 1 - today.month), month + 1, 1)
    return None


def _cycles(which: str, step: int, ahead: int) -> int:
    """The weeks or years to add to this one's weekday or month; a bare name is the latest begun."""
    if not which:
        return -1 if ahead > 0 else 0
    return 0 if ahead * step > 0 else step


def _spelled(text: str, today: datetime | None) -> tuple[str, datetime] | None:
    """A date whose month is a word. Without a year, it is the latest such day that has begun."""
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|the)\b|[-./]", " ", text).split()
    if plain and _named(plain[0], _WEEKDAYS) is not None:
        del plain[0]
    names = [word for word in plain if not word.isdecimal()]
    years = [int(word) for word in plain if word.isdecimal() and len(word) == 4]
    days = [int(word) for word in plain if word.isdecimal() and len(word) <= 2]
    month = _named(names[0], _MONTHS) if len(names) == 1 else None
    if month is None or len(years) > 1 or len(days) > 1 or len(plain) != 1 + len(years) + len(days):
        return None
    if years:
        return "day" if days else "month", datetime(years[0], month + 1, days[0] if days else 1)
    if today and days:
        return "day", datetime(
            today.year - ((month + 1, days[0]) > (today.month, today.day)), month + 1, days[0]
        )
    return None


def _counted(text: str, present: int) -> Period | None:
    """A time that is counted from the present: "3 days ago", "the last 3 days" or "in 3 days"."""
    counts = _COUNTS.split()
    pattern = rf"((?:the )?(?:last|past) )?(?:(\d+|an?|{'|'.join(counts)})[ .]?)?({_UNIT})([ .]ago)?"
    ahead = re.fullmatch(r"in (?!the |last |past )(.+)|(.+) from now", text)
    found = re.fullmatch(pattern, f"{ahead[1] or ahead[2]} ago" if ahead else text)
    if not found:
        return None
    lasting, number, short, ago = found.groups("")
    # "123d" may be a commit id and "ad" a branch.
    if not (lasting or ago or (number.isdecimal() and (" " in text or len(text) < 4))):
        return None
    if short == "m":
        raise InvalidTime(f'"{text[:60]}" could count minutes or months', 'write "min" or "months"')
    if len(number) > 20:
        raise OverflowError
    count = int(number) if number.isdecimal() else counts.index(number) if number in counts else 1
    count = -count if ahead else count
    if short.startswith(("mo", "y")):
        wall = _wall(present + _zone_at(present)[0])
        then = to_micros(_add_months(wall, -count * (12 if short[0] == "y" else 1)))
    else:
        then = present - count * next(length for unit, length in _LENGTHS.items() if unit[0] == short[0])
    return Period(then, present if lasting and not ahead else then)


def _month_length(first: datetime) -> int:
    from calendar import monthrange

    return monthrange(first.year, first.month)[1]


def _add_months(wall: datetime, months: int) -> datetime:
    year, month = divmod(wall.year * 12 + wall.month - 1 + months, 12)
    first = wall.replace(year=year, month=month + 1, day=1)
    return first.replace(day=min(wall.day, _month_length(first)))


def _whole(unit: str, first: datetime) -> Period:
    """The local day, week, month or year that begins at a midnight."""
    year = first.replace(month=12, day=31).timetuple().tm_yday
    days = _month_length(first) if unit == "month" else {"day": 1, "week": 7, "year": year}[unit]
    after = _count(first) + days * _DAY
    return Period(to_micros(first), after - _readings(_wall(min(after, _LAST)))[0][0] - 1)
