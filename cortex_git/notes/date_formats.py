"""Spells a time in the formats of Moment.js, which Obsidian uses, and of Java, which Logseq uses."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split()  # noqa: SIM905

# Text in square brackets, an escaped character, or a token. Of two tokens that begin alike, the longer is first.
_PART = (
    r"\[([^\[\]]*)\]|\\(.)|MMMM?|DDDD?|d{1,4}|YYYY|yyyy|GGGG|gggg|YY|GG|gg|ZZ?|L[LT]?|ll|[eEAaXY]"
    r"|([MQDWHmwhs])(?:\3|o)?"
)
_LONG_FORMS = {"LT": "h:mm A", "L": "MM/DD/YYYY", "LL": "MMMM D, YYYY", "ll": "MMM D, YYYY"}
# The tokens of Java's that differ from Moment.js's.
_JAVA = {
    "yyyy": "YYYY", "yy": "YY", "dd": "DD", "do": "Do", "d": "D", "E": "ddd", "EE": "ddd", "EEE": "ddd", "EEEE": "dddd",
}  # fmt: skip


def formatted(day: datetime, pattern: str) -> str:
    """Return a time in a format of Moment.js's, in English. Text in square brackets stays as it is."""
    tokens = _tokens(day.isoformat())

    def spelled(found: re.Match[str]) -> str:
        if found[0] in _LONG_FORMS:
            return formatted(day, _LONG_FORMS[found[0]])
        return tokens.get(found[0]) or found[1] or found[2] or ""

    return re.sub(_PART, spelled, pattern)


def from_java(pattern: str) -> str:
    """Return one of Java's date patterns as Moment.js writes it."""
    return re.sub(
        r"'([^']*)'|do|([a-zA-Z])\2*",
        lambda found: _JAVA.get(found[0], found[0]) if found[1] is None else f"[{found[1]}]",
        pattern,
    )


@lru_cache(maxsize=1)
def _tokens(time: str) -> dict[str, str]:
    """Return the text of each token at an ISO time. It comes as text, since datetimes in two zones can be equal."""
    day = datetime.fromisoformat(time)
    weekday, iso, offset = day.isoweekday() % 7, day.isocalendar(), f"{day:%z}"
    month, name = MONTHS[day.month - 1], WEEKDAYS[weekday]
    # The `w` weeks begin on Sunday, and the first is the one with 1 January.
    saturday = day + timedelta(6 - weekday)
    numbers = {
        "M": day.month, "Q": (day.month + 2) // 3, "D": day.day, "W": iso.week, "H": day.hour, "m": day.minute,
        "w": (saturday.timetuple().tm_yday + 6) // 7, "h": day.hour % 12 or 12, "s": day.second,
    }  # fmt: skip
    tokens = {
        "MMMM": month, "MMM": month[:3], "DDDD": f"{day:%j}", "DDD": f"{day:%j}".lstrip("0"), "dddd": name,
        "ddd": name[:3], "dd": name[:2], "d": str(weekday), "e": str(weekday), "E": str(iso.weekday),
        "A": "AM" if day.hour < 12 else "PM", "a": "am" if day.hour < 12 else "pm", "X": str(int(day.timestamp())),
        "ZZ": offset, "Z": f"{offset[:3]}:{offset[3:]}", "Y": str(day.year), "yyyy": str(day.year),
    }  # fmt: skip
    for letter, number in numbers.items():
        ending = "th" if 10 < number < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
        tokens |= {letter: str(number), letter * 2: f"{number:02}", f"{letter}o": f"{number}{ending}"}
    for letter, year in (("Y", day.year), ("G", iso.year), ("g", saturday.year)):
        tokens |= {letter * 4: str(year), letter * 2: f"{year % 100:02}"}
    return tokens
