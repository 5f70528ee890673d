"""Dates and times in their usual spellings, and the numbers that a learner gets from them."""

import calendar
import datetime as dt
import math
import re
import zoneinfo
from collections.abc import Sequence
from functools import cache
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
    r"(?:^|,? (?:at )?|(?<=\d)[t_]|(?<=[a-z]\d\d):|(?<=\d{4}):|(?<=\d{4}-\d\d-\d\d)-(?=\d\d\.))"
    r"(?P<hour>\d{1,2})(?P<mark>[:.])(?P<minute>\d\d)"
    r"(?:(?P=mark)(?P<second>\d\d(?:[.,]\d+|:\d{3})?))? ?(?P<half>[ap]\.?m\.?(?![a-z]))?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d|(?<=[ct][-+])\d):?(?P<minutes>\d\d)?)?"
    r" ?(?P<zone>[a-z]{3,4}|[a-z]+/[a-z_/-]+)?(?: ?[\[(][^\[(]*[\])])?$"
)
# Only abbreviations that stand for one offset. CST, BST and IST do not.
_HOURS_AHEAD = {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "wet": 0, "west": 1}
_HOURS_AHEAD |= {"cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
# Spellings with the year after the clock, with no marks in the clock, or with signs for year, month and day.
_REORDERED = [
    (re.compile(r"(.+?) (\d\d?:\d\d.*) (\d{4})"), r"\1 \3 \2"),
    (re.compile(r"(\d{8})[t _]?(\d\d)(\d\d)(\d\d(?:\D.*)?)"), r"\1 \2:\3:\4"),
    (re.compile(r"(\d{4}) ?[\u5e74\ub144] ?(\d\d?) ?[\u6708\uc6d4] ?(\d\d?) ?[\u65e5\uc77c] ?(.*)"), r"\1-\2-\3 \4"),
]
_PERIODS = [
    re.compile(pattern.replace("YEAR", r"(?P<year>(?:1[6-9]|2[01])\d\d)"))
    for pattern in (
        r"YEAR[- ]?(?P<kind>[hqmw])(?P<number>\d\d?)(?:-(?P<weekday>[1-7]))?",
        r"(?P<kind>[hq])(?P<number>\d)[-/ ]YEAR",
        r"(?P<number>\d) (?P<kind>q) YEAR",
    )
]
_MONTHS_IN = {"h": 6, "q": 3, "m": 1}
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
        r"(?P<year>\d{4}) (?P<month>[a-z]+)(?: DAY)?",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?")


def parse_date(cell: Any, order: str = "iso") -> float | None:
    """Seconds since 1970 in UTC, NaN if the cell is missing, or None if it is no date.

    `order` is "dmy", "mdy" or "ymd", and matters only for a date like 01/02/03; "iso" refuses such a
    date, and alone reads a period like 2020Q1. The order "time" reads a time of day, as seconds since midnight.
    """
    found = read_date(cell, order)
    return None if found is None else found[0]


def read_date(cell: Any, order: str = "iso") -> tuple[float, str] | None:
    """`parse_date`, and the cell's zone: "none", "utc", or "local" for any other."""
    if isinstance(cell, dt.datetime):
        return (cell - (_EPOCH.replace(tzinfo=dt.UTC) if cell.tzinfo else _EPOCH)).total_seconds(), _zone(cell.tzinfo)
    text = fold(spell(cell)).removeprefix("'")
    if text in NOT_A_VALUE:
        return math.nan, "none"
    if len(text) > 100:
        return None
    if found := _read(text, order):
        return found
    matches = ((pattern.fullmatch(text), usual) for pattern, usual in _REORDERED)
    return next((_read(match.expand(usual).rstrip(), order) for match, usual in matches if match), None)


def in_utc(stamps: Any) -> Array:
    """pandas' datetimes as NumPy's, which have no zone. `zone_of` still tells what they had."""
    index = pd.DatetimeIndex(stamps)
    return index.to_numpy() if index.tz is None else with_zone(index.tz_convert(None).to_numpy(), _zone(index.tz))


def with_zone(stamps: Array, zone: str) -> Array:
    """Datetimes in UTC, with a record of their zone that lasts through any choice of rows."""
    return stamps.astype(np.dtype(stamps.dtype.str, metadata={"zone": zone}))


def zone_of(stamps: Array) -> str:
    return "none" if stamps.dtype.metadata is None else str(stamps.dtype.metadata.get("zone", "none"))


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
    stamps = stamps if isinstance(stamps, np.ndarray) else in_utc(stamps)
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


def _zone(zone: dt.tzinfo | None) -> str:
    return "none" if zone is None else "utc" if zone.utcoffset(None) == dt.timedelta(0) else "local"


def _read(text: str, order: str) -> tuple[float, str] | None:
    clock = _CLOCK.search(text)
    if order == "time":
        day = 0.0 if clock and not clock.start() and (clock["mark"] == ":" or clock["second"]) else None
    else:
        clock = clock if clock and clock.start() else None
        day = _day(_WEEKDAY.sub("", text[: clock.start()] if clock else text), order)
    if day is None or clock is None:
        return None if day is None else (day, "none")
    if (seconds := _seconds(clock)) is None:
        return None
    if not (clock["utc"] or clock["sign"] or clock["zone"]):
        return day + seconds, "none"
    ahead = _ahead(clock, day + seconds)
    return None if ahead is None else (day + seconds - ahead, "local" if ahead else "utc")


def _ahead(clock: re.Match[str], shown: float) -> float | None:
    """The seconds by which the clock's zone is ahead of UTC."""
    if clock["sign"] or clock["utc"]:
        ahead = 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"] or 0)
        return -ahead if clock["sign"] == "-" else ahead
    if "/" not in clock["zone"]:
        return 3600 * _HOURS_AHEAD[clock["zone"]] if clock["zone"] in _HOURS_AHEAD else None
    region = _regions().get(clock["zone"])
    offset = region and zoneinfo.ZoneInfo(region).utcoffset(_EPOCH + dt.timedelta(seconds=shown))
    return offset.total_seconds() if isinstance(offset, dt.timedelta) else None


@cache
def _regions() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def _seconds(clock: re.Match[str]) -> float | None:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    second = float((clock["second"] or "0").replace(",", ".").replace(":", "."))
    if hour > (12 if clock["half"] else 24) or minute > 59 or second >= 61:
        return None
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"][0] == "p" else 0)
    return 3600 * hour + 60 * minute + second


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
            return _midnight(match["year"], _MONTHS[match["month"]], match.groupdict().get("day") or "1")
    periods = (pattern.fullmatch(text) for pattern in _PERIODS if order == "iso")
    return next((_period(match.groupdict()) for match in periods if match), None)


def _period(fields: dict[str, str]) -> float | None:
    """The first day of a half year, a quarter, a month or an ISO week."""
    number = int(fields["number"])
    if fields["kind"] in _MONTHS_IN:
        return _midnight(fields["year"], _MONTHS_IN[fields["kind"]] * (number - 1) + 1, "1")
    try:
        day = dt.date.fromisocalendar(int(fields["year"]), number, int(fields["weekday"] or 1))
    except ValueError:
        return None
    return float(calendar.timegm(day.timetuple()))


def _midnight(year: str, month: int, day: str) -> float | None:
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # As POSIX reads two digits.
    try:
        return float(calendar.timegm(dt.date(century + int(year), month, int(day)).timetuple()))
    except ValueError:
        return None
