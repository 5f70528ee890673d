"""A column of dates, or of times of day."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..cells import distinct, spell
from ..dates import CLOCKS, DAY, date_parts, from_count, in_utc, parse_date, parse_iso, read_date, to_seconds, zone_of
from ..durations import parse_duration
from ..numerals import BARE, parse_number
from .feature import FEWEST_TO_JUDGE, Feature, Refusal, for_new_rows

_NEAR_1970 = 1e10  # milliseconds. A smaller count could as well be of seconds.
_LAST_SECOND = 2.6e11  # the year 10000


@dataclass(frozen=True)
class Date(Feature):
    """Dates or times of day, as the calendar's `parts`. `order` may also name a clock that counts.

    `zone` is that of the training cells, as `read_date` names it, and `span` their first and last second.
    """

    order: str = "iso"
    parts: tuple[str, ...] = ("days",)
    zone: str = for_new_rows("")
    span: tuple[float, ...] = for_new_rows(())
    kind = "date"

    @property
    def width(self) -> int:
        return len(self.parts)

    def parse(self, values: Any) -> Array:
        """Seconds since 1970, or since midnight for a time of day."""
        seconds = self._parse_seconds(values)
        if self.missing_instants:
            seconds[np.isin(seconds.round(3), self.missing_instants)] = np.nan
        return seconds

    @cached_property
    def missing_instants(self) -> tuple[float, ...]:
        """The ISO dates among the markers, such as 9999-12-31, in seconds. They are missing in any spelling."""
        instants = (parse_iso([marker.upper()]) for marker in self.missing if self.order != "time")
        return tuple(round(float(instant[0]), 3) for instant in instants if instant is not None)

    def _parse_seconds(self, values: Any) -> Array:
        if values.dtype.kind == "M":
            return to_seconds(values) % DAY if self.order == "time" else to_seconds(values)
        cells = distinct(values)
        quick = len(self.missing) == len(self.missing_instants) and self.order != "time" and self.zone != "local"
        if quick and (seconds := parse_iso(cells.values)) is not None:
            return cells.spread(seconds)
        return self._each(cells, self._time if self.order == "time" else self._seconds)

    def expand(self, seconds: Array) -> Array:
        """The `parts` of what `parse` gives. Times of day may be durations, so their hours go on past 24."""
        parts = date_parts(seconds, self.parts)
        return np.where(seconds[:, None] > DAY, seconds[:, None] / 3600, parts) if self.order == "time" else parts

    def encode(self, values: Any) -> Array:
        return self.expand(self.parse(values))

    def read(self, values: Any) -> Array:
        seconds = self.parse(values)
        known = np.flatnonzero(~np.isnan(seconds))
        if values.dtype.kind == "M" and len(known):
            zone = zone_of(values if isinstance(values, np.ndarray) else in_utc(values))
            if clash := self._zone_clash(zone):
                raise InputError(f"Column {self.name!r} holds times in row {known[0] + 1} and on, {clash}")
        elif self._huddle_at_1970(seconds[known]) and all(map(_is_count, distinct(values).values)):
            raise InputError(
                f"Column {self.name!r} holds numbers that are all near 1970 as Unix milliseconds, and may be seconds. "
                f"Write them like {self.example(0)}."
            )
        return self.expand(seconds)

    def _huddle_at_1970(self, seconds: Array) -> bool:
        if len(seconds) < FEWEST_TO_JUDGE or not self.span:
            return False
        return bool(abs(seconds).max() < _NEAR_1970 / 1000 < max(map(abs, self.span)) / 10)

    def example(self, row: int) -> str:
        day = f"2001-{row % 12 + 1:02}-23" + "T10:30:00+01:00" * (self.zone == "local")
        return f"{row % 12 + 10}:30:00" if self.order == "time" else day

    def _time(self, cell: Any) -> float:
        if self._is_marker(cell):
            return np.nan
        long, seconds = parse_duration(cell, "h:mm") or parse_duration(cell), parse_date(cell, "time")
        if long is not None and (long > DAY or (seconds is None and long >= 0)):
            return long
        if seconds is None:
            raise self._unreadable(self.example(0))
        return seconds % DAY

    def _seconds(self, cell: Any) -> float:
        if self._is_marker(cell):
            return np.nan
        found = read_date(cell, "iso" if self.order in CLOCKS else self.order)
        if found is None or self.order in CLOCKS:
            count = parse_number(cell) if self.order in CLOCKS or _is_count(cell) else None
            if count is not None and count == count and (seconds := self._counted(count)) is not None:
                return seconds
        if found is None:
            raise self._unreadable(self.example(0))
        if (clash := self._zone_clash(found[1])) and found[0] == found[0] and found[0] not in self.missing_instants:
            raise Refusal(clash)
        return found[0]

    def _zone_clash(self, zone: str) -> str | None:
        if (self.zone, zone) == ("local", "none"):
            return f"with no time zone, but the model was fitted on times with one. Add it, as in {self.example(0)}."
        if (self.zone, zone) == ("none", "local"):
            return "with a time zone, but the model was fitted on times with none. Give them on that clock, without it."
        return None

    def _counted(self, count: float) -> float | None:
        """A count on the column's own clock, or else of milliseconds, which is how pandas writes dates to JSON.

        A small count must be plausible as milliseconds: by the training dates, or by being whole days.
        """
        own = self.order in CLOCKS and (self.order != "Unix milliseconds" or not self.span)
        if own and abs(seconds := from_count(count, self.order)) < _LAST_SECOND:
            return float(seconds)
        seconds = count / 1000
        if _NEAR_1970 < abs(count) < 1e13 or seconds in self.missing_instants:
            return seconds
        if abs(count) > _NEAR_1970 or 0 < abs(count) < 1e6:
            return None
        first, last = self.span or (np.nan, np.nan)
        margin = (last - first) / 2 + _NEAR_1970 / 1000
        first, last = first - margin, last + margin
        if seconds % DAY:
            return seconds if "hour" in self.parts and first < 0 < last else None
        return seconds if first < 0 < last or not first < count < last else None


class LegacyDate(Date):
    """A date whose markers are missing only as they are spelled."""

    missing_instants = ()


def _is_count(cell: Any) -> bool:
    return BARE.fullmatch(spell(cell).strip()) is not None
