"""Lengths of time: "2:08:51", "1 days 02:03:04", "PT2H8M51S", "2h 8m"."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from typing import Any

from .cells import NOT_A_VALUE, fold, spell

_CLOCK = re.compile(
    r"(?:(?P<days>[-+]?\d{1,6})(?: ?days?,? | |\.(?=\d\d:\d\d:)))?(?P<sign>[-+]?)"
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
)
_STEPS = (86_400, 3600, 60, 1)
_IN_PARTS = [
    re.compile(pattern.replace("N", r"(-?\d+(?:\.\d+)?)"))
    for pattern in (
        r"(-?)p(?:Nd)?(?:t(?:Nh)?(?:Nm)?(?:Ns)?)?",
        r"(-?)(?:N ?d(?:ays?)?,? ?)?(?:N ?h(?:ou)?r?s?,? ?)?(?:N ?m(?:in(?:ute)?s?)?,? ?)?(?:N ?s(?:ec(?:ond)?s?)?)?",
    )
]


def parse_duration(cell: Any, form: str = "h:mm:ss") -> float | None:
    """Seconds, NaN if the cell is missing, or None if it is no duration. A bare number has no unit, unless it is 0.

    `form` is "h:mm", "m:ss" or "h:mm:ss". It says what a cell like 8:51 means, and the last refuses such a cell.
    """
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    if isinstance(cell, dt.time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    text = fold(spell(cell)).removeprefix("'")
    if text in NOT_A_VALUE or text in ("0", "0.0"):
        return math.nan if text in NOT_A_VALUE else 0.0
    if len(text) > 60:
        return None
    if clock := _CLOCK.fullmatch(text):
        return _from_clock(clock, form)
    for pattern in _IN_PARTS:
        if (match := pattern.fullmatch(text)) and any(counts := match.groups()[1:]):
            seconds = sum(step * float(count or 0) for step, count in zip(_STEPS, counts, strict=True))
            return -seconds if match[1] else seconds
    return None


def duration_form(cells: Sequence[Any]) -> str:
    """Among cells like 1:02:03, one like 59:30 is minutes and seconds. With no such neighbour, it is hours."""
    clocks = [clock for cell in cells if isinstance(cell, str) and (clock := _CLOCK.fullmatch(cell.strip()))]
    if all(clock["third"] or clock["days"] for clock in clocks):
        return "h:mm:ss"
    return "m:ss" if any(clock["third"] or clock["fraction"] for clock in clocks) else "h:mm"


def _from_clock(clock: re.Match[str], form: str) -> float | None:
    counts = [int(count) for count in clock.group("first", "second", "third") if count]
    if len(counts) == 3:
        if form == "h:mm" and counts[2] and not clock["days"]:  # then the training cells may have been minutes
            return None
    elif clock["fraction"] or (form == "m:ss" and not clock["days"]):
        counts.insert(0, 0)
    elif form == "h:mm:ss" and not clock["days"]:
        return None
    seconds = sum(step * count for step, count in zip(_STEPS[1:], counts, strict=False))
    fraction = float((clock["fraction"] or "0").replace(",", "."))
    return _STEPS[0] * int(clock["days"] or 0) + (-1 if clock["sign"] == "-" else 1) * (seconds + fraction)
