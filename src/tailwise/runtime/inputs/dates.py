"""Dates and times in their usual spellings, and the numbers that a learner gets from them."""

import calendar
import datetime as dt
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from .cells import NOT_A_VALUE, fold, spell

DAY = 86_400
# Dates that are kept as a count: the seconds in one step, and the time at which the count is 0.
CLOCKS = {"spreadsheet days": (DAY, -25_569 * DAY), "Unix seconds": (1, 0), "Unix milliseconds": (0.001, 0)}
_EPOCH = dt.datetime(1970, 1, 1)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, len(name))}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:^|,? (?:at )?|(?<=\d)t)(?P<hour>\d{1,2})(?P<mark>[:.])(?P<minute>\d\d)"
    r"(?:(?P=mark)(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_MONTH = re.compile(r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)")
_MONTH_YEAR = re.compile(r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)")
_NAMED = [
    re.compile(pattern.replace(" ", r"[-/., ]{0,2}").replace("DAY", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"))
    for pattern in (
        r"(?P<month>[a-z]+) (?P<year>\d{4})",
        r"DAY (?P<month>[a-z]+) (?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+) DAY\b (?P<year>\d{4}|\d\d)",
        r"(?P<year>\d{4}) (?P<month>[a-z]+) DAY",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?")


def parse_date(cell: Any, order: str = "iso") -> float | None:
    """Seconds since 1970 in UTC, NaN if the cell is missing, or None if it is no date.

    `order` is "dmy", "mdy" or "ymd", and matters only for a date like 01/02/03; "iso" refuses such a
    date. The order "time" reads a time of day, as seconds since midnight.
    """
    if isinstance(cell, dt.datetime):
        return (cell - (_EPOCH.replace(tzinfo=dt.UTC) if cell.tzinfo else _EPOCH)).total_seconds()
    text = fold(spell(cell)).removeprefix("'")
    if text in NOT_A_VALUE:
        return math.nan
    clock = _CLOCK.search(text)
    if order == "time":
        alone = clock and not clock.start() and (clock["mark"] == ":" or clock["second"])
        return _seconds(clock) if clock and alone else None
    seconds: float | None = 0.0
    if clock and clock.start():
        text, seconds = text[: clock.start()], _seconds(clock)
    day = _day(_WEEKDAY.sub("", text), order)
    return None if day is None or seconds is None else day + seconds


def from_count(count: Any, clock: str) -> Any:
    """Seconds since 1970 for a count on one of the `CLOCKS`."""
    step, start = CLOCKS[clock]
    return count * step + start


def parse_iso(cells: Sequence[Any]) -> Array | None:
    """`parse_date` at NumPy's speed, if every cell is ISO text with no time zone."""
    try:
        if all(map(_ISO.fullmatch, cells)):
            return to_seconds(np.array(cells, dtype="datetime64[us]"))
    except (TypeError, ValueError):
        pass
    return None


def to_seconds(stamps: Any) -> Array:
    """Seconds since 1970 in UTC for an array of datetimes."""
    if not isinstance(stamps, np.ndarray):
        stamps = pd.DatetimeIndex(pd.to_datetime(stamps, utc=True)).tz_localize(None).to_numpy()
    return (stamps.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def date_parts(seconds: Array, parts: Sequence[str]) -> Array:
    """One column for each of `parts`: days (since 1970), month, day, weekday, yearday or hour."""
    gaps = np.isnan(seconds)
    seconds = np.where(gaps, 0.0, seconds).round(3)  # JSON carries milliseconds.
    whole = np.floor(seconds / DAY).astype(np.int64)
    rows, seen = pd.factorize(whole)
    days = seen.astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    by_day = {
        "month": months.astype(np.int64) % 12 + 1,
        "day": (days - months).astype(np.int64) + 1,
        "weekday": (seen + 3) % 7,
        "yearday": (days - months.astype("datetime64[Y]")).astype(np.int64) + 1,
    }
    out = np.empty((len(parts), len(seconds)))
    for column, part in zip(out, parts, strict=True):
        if part in by_day:
            column[:] = by_day[part][rows]
        else:
            column[:] = seconds / DAY if part == "days" else (seconds - whole * DAY) / 3600
    out[:, gaps] = np.nan
    return out.T


def _seconds(clock: re.Match[str]) -> float | None:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    second = float((clock["second"] or "0").replace(",", "."))
    if hour > (12 if clock["half"] else 24) or minute > 59 or second >= 61:
        return None
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"][0] == "p" else 0)
    offset = 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"] or 0)
    return 3600 * hour + 60 * minute + second + (offset if clock["sign"] == "-" else -offset)


def _day(text: str, order: str) -> float | None:
    if match := _NUMERIC.fullmatch(text):
        order = "ymd" if len(match[1]) == 4 else order
        # With points, a short year needs 01.02.03: 1.2.10 is a version.
        if order == "iso" or (match[2] == "." and len(text) < 8):
            return None
        fields = dict(zip(order, match.group(1, 3, 4), strict=True))
        return _midnight(fields["y"], int(fields["m"]), fields["d"])
    if match := _COMPACT.fullmatch(text):
        return _midnight(match[1], int(match[2]), match[3])
    if match := _YEAR_MONTH.fullmatch(text) or _MONTH_YEAR.fullmatch(text):
        return _midnight(match["year"], int(match["month"]), "1")
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and match["month"] in _MONTHS:
            return _midnight(match["year"], _MONTHS[match["month"]], match.groupdict().get("day", "1"))
    return None


def _midnight(year: str, month: int, day: str) -> float | None:
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # As POSIX reads two digits.
    try:
        return float(calendar.timegm(dt.date(century + int(year), month, int(day)).timetuple()))
    except ValueError:
        return None
