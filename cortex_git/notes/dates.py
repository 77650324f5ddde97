"""The days, months and years that a question names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidTime

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d\b"
# A month alone needs a preposition, since "may" and "march" are also verbs.
_DATE = (
    rf"\b(?:(?P<date>{_DAY} (?:of )?{_MONTH}|{_MONTH}\.? {_DAY}|{_MONTH}(?=,? (?:of )?{_YEAR}))"
    rf"(?:,? (?:of )?(?P<year>{_YEAR}))?"
    rf"|(?:in|during|of|early|late|mid)[ -](?P<month>{_MONTH})(?!,? (?:of )?\d)"
    rf"|(?P<whole>\d{{4}}[-/]\d\d?(?:[-/]\d\d?)?\b|\d\d?[./]\d\d?[./]{_YEAR}|{_YEAR}|yesterday|today"
    rf"|(?:last|this) (?:week|month|year|{_MONTH}|(?:mon|tues|wednes|thurs|fri|satur|sun)day))\b)"
)
# Compiling the pattern takes longer than most searches, so a query must first look as if it might need it.
_SIGNS = "19 20 jan feb mar apr may jun jul aug sep oct nov dec day last this"
_MOST = 8


class Date(NamedTuple):
    """A period as typed. One that is `yearly` lacks its year, and so stands for every year's."""

    text: str
    yearly: bool


def named(question: str) -> list[Date]:
    """Return the first few dates in a question."""
    text = " ".join(question.lower().split())
    if not any(sign in text for sign in _SIGNS.split()):
        return []
    dates = [
        Date(f"{found['date']} {found['year']}", False)
        if found["year"]
        else Date(found["whole"] or found["date"] or found["month"], not found["whole"])
        for found in re.finditer(_DATE, text)
    ]
    return dates[:_MOST]


def without(question: str) -> str:
    """What a question says besides its dates."""
    return re.sub(_DATE, " ", " ".join(question.lower().split()))


def periods(dates: Iterable[Date], years: range) -> list[when.Period]:
    """The periods meant, of which yearly ones in these years. What is no possible date is only words."""
    found = []
    for date in dates:
        for text in [f"{date.text} {year}" for year in years] if date.yearly else [date.text]:
            with suppress(InvalidTime):
                found.append(when.parse(text))
    return [period for period in found if period]
