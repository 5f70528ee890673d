"""The four kinds of feature column. Whatever route a cell has taken, it is here that it becomes numbers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from .cells import MISSING, TRUTHS, Cells, distinct, fold, spell, truth
from .dates import CLOCKS, DAY, date_parts, from_count, in_utc, parse_date, parse_iso, read_date, to_seconds, zone_of
from .durations import parse_duration
from .numerals import BARE, currencies, is_bound, parse_number, side_of

WORD = re.compile(r"\w+")
_EXACT_INTEGERS = 2**53
FEWEST_TO_JUDGE = 5  # cells, before a whole column is taken to be in another unit
_NEAR_1970 = 1e10  # milliseconds. A smaller count could as well be of seconds.
_LAST_SECOND = 2.6e11  # the year 10000


class _Refusal(Exception):
    """The rest of a sentence that cites a cell."""


def _check(default: Any) -> Any:
    """A field that says how to read new rows. It cannot change the training rows, so their digest leaves it out."""
    return field(default=default, compare=False)


@dataclass(frozen=True)
class Feature(ABC):
    """A feature column. `missing` holds further markers of a missing cell, folded."""

    name: str
    missing: tuple[str, ...] = ()
    kind: ClassVar[str]

    @property
    def width(self) -> int:
        """How many matrix columns this one becomes."""
        return 1

    @abstractmethod
    def encode(self, values: Any) -> Array:
        """The float matrix (rows x width) for `Cells`, or for a NumPy or pandas array."""

    def read(self, values: Any) -> Array:
        """`encode`, for rows that may hold what the training rows did not."""
        return self.encode(values)

    @abstractmethod
    def example(self, row: int) -> Any:
        """A made-up cell."""

    def _each(self, cells: Cells, parse: Callable[[Any], float]) -> Array:
        parsed = []
        try:
            for cell in cells.values:
                parsed.append(parse(cell))
        except _Refusal as refusal:
            raise InputError(f"Column {self.name!r} holds {cells.cite(len(parsed))}, {refusal}") from None
        return cells.spread(parsed)

    def _is_marker(self, cell: Any) -> bool:
        return bool(self.missing) and fold(spell(cell)) in self.missing

    def _unreadable(self, like: str) -> _Refusal:
        return _Refusal(
            f"which is not a {self.kind} as the model knows them. Write it like {like}, or leave the cell empty."
        )


@dataclass(frozen=True)
class Number(Feature):
    """Numbers. Infinities count as missing.

    `grouped` says whether cells with a decimal comma parted their thousands, and `mark` is the decimal mark of the
    file in hand. `duration` is the form of a column of durations, which are in seconds. `span` holds the lowest and the
    highest training value, and the least and the median size of those that are not 0. `ends` are the values of cells
    like "<LOD" and ">ULOQ", if training had any.
    """

    decimal: str = "."
    unit: str = ""
    grouped: bool | None = _check(None)
    mark: str = _check("")
    currency: str = _check("")
    duration: str = _check("")
    span: tuple[float, ...] = _check(())
    ends: tuple[float, ...] = _check(())
    kind = "number"

    @property
    def is_plain(self) -> bool:
        """Whether a bare number can mean only itself."""
        return not self.duration and self.unit != "%"

    def parse(self, values: Any) -> Array:
        """A new float array of the cells' numbers, infinities included."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            numbers = values.astype(np.float64)
        else:
            numbers = self._each(distinct(values), self._duration if self.duration else self._number)
        if self.missing_codes:
            numbers[np.isin(numbers, self.missing_codes)] = np.nan
        return numbers

    @cached_property
    def missing_codes(self) -> tuple[float, ...]:
        """The numbers, such as -200, that stand for a missing cell."""
        codes = (self._either(marker) for marker in self.missing if not is_bound(marker))
        return tuple(code for code in codes if code is not None and code == code)

    def encode(self, values: Any) -> Array:
        numbers = self.parse(values)
        numbers[np.isinf(numbers)] = np.nan
        return numbers[:, None]

    def read(self, values: Any) -> Array:
        numbers = self.encode(distinct(values) if self.duration else values)
        if self.unit == "%" and self.span and self._are_fractions(numbers[:, 0]):
            cells = distinct(values)
            if not any(isinstance(cell, str) and "%" in cell for cell in cells.values):
                raise InputError(
                    f"Column {self.name!r} holds {cells.cite(cells.codes[np.nanargmax(abs(numbers))])}, which looks "
                    "like a fraction, but the model was fitted on percentages, where 45% is 45. Multiply by 100, or "
                    "write each cell with its percent sign."
                )
        return numbers

    def example(self, row: int) -> Any:
        number = float(f"{np.interp(row + 1, [0, 4], self.span[:2]):.3g}") if self.span else row + 0.5
        return str(pd.Timedelta(seconds=round(number))) if self.duration else number

    def _are_fractions(self, numbers: Array) -> bool:
        """Whether all would fit if multiplied by 100, and are too small to be percentages like those in training."""
        low, high, least, usual = self.span
        sizes = abs(numbers[abs(numbers) > 0])
        if not (sizes % 1).any() or 100 * (most := sizes.max()) > 2 * max(-low, high):
            return False
        return bool(most < least or (len(sizes) >= FEWEST_TO_JUDGE and 5 * most < usual))

    def _either(self, cell: Any) -> float | None:
        """Programs write a point, whatever the training file did."""
        number = parse_number(cell, self.decimal, self.unit)
        return parse_number(cell, ".", self.unit) if number is None and self.decimal == "," else number

    def _number(self, cell: Any) -> float:
        if self._is_marker(cell):
            return np.nan
        number = parse_number(cell, self.mark, self.unit) if self.mark else self._either(cell)
        if number is None and self.ends and (side := side_of(cell)) is not None:
            return self.ends[side]
        if number is None and self.span[:2] == (0, 1):
            number = truth(fold(spell(cell)))
        if number is None and not self.unit and parse_number(cell, self.mark or self.decimal, "%") is not None:
            raise _Refusal("but the training cells had no percent sign. Write it as they did, such as 0.45 for 45%.")
        if number is None:
            like = f"1234{self.mark or self.decimal}5"
            raise self._unreadable(f"{like} {self.unit}" if self.unit else like)
        if isinstance(cell, str) and number == number:
            self._check_dress(cell, number)
        return number

    def _check_dress(self, cell: str, number: float) -> None:
        if (own := self.currency or self.unit) and currencies(cell, self.unit) - {own}:
            raise _Refusal(f"but the model was fitted on amounts in {own!r}. Convert the column.")
        doubtful = self.grouped is False and not self.mark and "." in cell
        if doubtful and parse_number(cell, ".", self.unit) not in (None, number):
            raise _Refusal(
                "in which the point may part thousands or decimals. Send it as a number, or with a decimal comma and "
                "no point."
            )

    def _duration(self, cell: Any) -> float:
        seconds = np.nan if self._is_marker(cell) else parse_duration(cell, self.duration)
        if seconds is None:
            raise _Refusal(
                "which could be a duration in more than one unit, or is none. Write it like 0 days 02:08:51, or like "
                "PT2H8M51S as pandas does under date_format='iso'."
            )
        return seconds


@dataclass(frozen=True)
class Category(Feature):
    """Levels, coded by position. Any level that is new has the code after the last.

    `null_level` is a level such as "NA" that pandas may have turned into a null on its way here.
    """

    levels: tuple[str, ...] = ()
    null_level: str | None = None
    kind = "category"

    def encode(self, values: Any) -> Array:
        """Only the known levels get a code."""
        return self._coded(values, self.code)

    def read(self, values: Any) -> Array:
        return self._coded(values, self._code_or_new)

    def _coded(self, values: Any, code: Callable[[Any], float]) -> Array:
        if len(values) == 1 and not isinstance(values, Cells) and type(values[0]) is str:  # a served row
            return np.array([[code(values[0])]], dtype=np.float64)
        cells = distinct(values)
        out = self._each(cells, code)
        if self.null_level is not None:
            out[cells.codes < 0] = self.code(self.null_level)
        return out[:, None]

    def code(self, cell: Any) -> float:
        """The position of the cell's level, or NaN."""
        text = spell(cell).strip() or self.null_level or ""
        code = self._exact.get(text)
        if code is None:
            code = self._folded.get(fold(text))
        if code is None and fold(text) not in self.missing:
            number = _as_number(text)
            code = self._numeric.get(number)
            if code is None and isinstance(number, int) and number < 1e300 and not self._has_long_codes:
                code = self._numeric.get(float(number))  # the training rows came as floats
            if code is None:
                code = self._truths.get(truth(fold(text if number is None else spell(number))))
        return np.nan if code is None else code

    def is_new(self, cell: Any) -> bool:
        """Whether the cell is neither a known level nor a marker of a missing one."""
        if not np.isnan(self.code(cell)):
            return False
        text = fold(spell(cell))
        # pandas turns "None" into a null, so it is missing by every route.
        return not (text in MISSING or text == "none" or text in self.missing or _as_number(text) in self._gap_numbers)

    def _code_or_new(self, cell: Any) -> float:
        if isinstance(cell, int | float | np.number) and not isinstance(cell, bool):
            if cell in self._numeric and self._numeric[cell] is None:
                alike = " and ".join([repr(level) for level in self.levels if _as_number(level) == cell][:2])
                raise _Refusal(f"a number that cannot tell the levels {alike} apart. Send the column as text.")
            if (
                isinstance(cell, float | np.floating)
                and _EXACT_INTEGERS <= abs(float(cell)) < np.inf
                and self._has_long_codes
            ):
                raise _Refusal("a float that has lost the last digits of its code. Send the column as text.")
        code = self.code(cell)
        return len(self.levels) if code != code and self.levels and self.is_new(cell) else code

    @cached_property
    def _has_long_codes(self) -> bool:
        return any(isinstance(at, int) and (at > 1e300 or float(at) != at) for at in self._numeric)

    @cached_property
    def _truths(self) -> dict[bool | None, int | None]:
        """The levels that mean yes and no. A letter or a digit means that only where there is nothing else."""
        words = [fold(level) for level in self.levels]
        alone = len(words) <= 2 and {truth(word) for word in words} == {True, False}
        alone |= len(words) == 1 and words[0] in TRUTHS
        meant = [truth(word) if alone or word in ("yes", "no", "true", "false") else None for word in words]
        return _unambiguous(meant) | {None: None}

    @cached_property
    def _gap_numbers(self) -> set[float]:
        return {number for number in map(_as_number, self.missing) if number is not None} | {np.inf, -np.inf}

    def example(self, row: int) -> str:
        return self.levels[row % len(self.levels)] if self.levels else "example"

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {level.strip(): code for code, level in enumerate(self.levels)}

    @cached_property
    def _folded(self) -> dict[Any, int | None]:
        return _unambiguous([fold(level) for level in self.levels])

    @cached_property
    def _numeric(self) -> dict[Any, int | None]:
        """Levels by their value, since "007" may arrive as 7 and "true" as 1."""
        return _unambiguous([_as_number(level) for level in self.levels]) | {None: None}


@dataclass(frozen=True)
class Date(Feature):
    """Dates or times of day, as the calendar's `parts`. `order` may also name a clock that counts.

    `zone` is that of the training cells, as `read_date` names it, and `span` their first and last second.
    """

    order: str = "iso"
    parts: tuple[str, ...] = ("days",)
    zone: str = _check("")
    span: tuple[float, ...] = _check(())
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
            raise _Refusal(clash)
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


@dataclass(frozen=True)
class Text(Feature):
    """Free text, as its length, its count of words, and which of `words` it holds."""

    words: tuple[str, ...] = ()
    kind = "text"

    @property
    def width(self) -> int:
        return 2 + len(self.words)

    def encode(self, values: Any) -> Array:
        cells = distinct(values)
        out = np.zeros((len(cells.values) + 1, self.width))
        out[-1] = np.nan
        for row, cell in zip(out, cells.values, strict=False):
            text = fold(spell(cell))
            if text in MISSING or text == "none" or text in self.missing:
                row[:] = np.nan
                continue
            words = WORD.findall(text)
            row[:2] = len(text), len(words)
            for word in self._places.keys() & words:
                row[self._places[word]] = 1
        return out[cells.codes]

    def example(self, row: int) -> str:
        return f"example text {row + 1}"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words, 2)}


KINDS: dict[str, type[Feature]] = {column.kind: column for column in (Number, Category, Date, Text)}


def _is_count(cell: Any) -> bool:
    return BARE.fullmatch(spell(cell).strip()) is not None


def _as_number(text: str) -> float | None:
    try:
        return int(text) if text.isdecimal() else float(text)  # Long codes differ beyond a float's digits.
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(fold(text))


def _unambiguous(keys: list[Any]) -> dict[Any, int | None]:
    """Each key's position, or None for a key that repeats."""
    codes: dict[Any, int | None] = {}
    for code, key in enumerate(keys):
        codes[key] = None if key in codes else code
    return codes
