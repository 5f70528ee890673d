"""The four kinds of feature column, and how each turns its cells into numbers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .cells import MISSING, Cells, distinct, fold, spell
from .dates import CLOCKS, DAY, date_parts, from_count, parse_date, parse_iso, to_seconds
from .numerals import parse_number

WORD = re.compile(r"\w+")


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

    def _parse(self, cells: Cells, parse: Callable[[Any], float | None], cure: str) -> Array:
        markers = set(self.missing)
        parsed = [np.nan if markers and fold(spell(c)) in markers else parse(c) for c in cells.values]
        if None in parsed:
            raise InputError(
                f"Column {self.name!r} holds {cells.cite(parsed.index(None))}, which is not a {self.kind} "
                f"as the model knows them. {cure}, or leave the cell empty."
            )
        return cells.spread(parsed)


@dataclass(frozen=True)
class Number(Feature):
    """Numbers. Infinities count as missing."""

    decimal: str = "."
    unit: str = ""
    kind = "number"

    def parse(self, values: Any) -> Array:
        """A new float array of the cells' numbers, infinities included."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            numbers = values.astype(np.float64)
        else:
            numbers = self._parse(distinct(values), self._number, f"Write it like 1234{self.decimal}5")
        if self.missing_codes:
            numbers[np.isin(numbers, self.missing_codes)] = np.nan
        return numbers

    @cached_property
    def missing_codes(self) -> tuple[float, ...]:
        """The numbers, such as -200, that stand for a missing cell."""
        return tuple(code for code in map(self._number, self.missing) if code is not None and code == code)

    def encode(self, values: Any) -> Array:
        numbers = self.parse(values)
        numbers[np.isinf(numbers)] = np.nan
        return numbers[:, None]

    def example(self, row: int) -> float:
        return row + 0.5

    def _number(self, cell: Any) -> float | None:
        number = parse_number(cell, self.decimal, self.unit)
        if number is None and self.decimal == ",":  # Programs write a point, whatever the training file did.
            return parse_number(cell, ".", self.unit)
        return number


@dataclass(frozen=True)
class Category(Feature):
    """Levels, coded by position. Any level that is new has the code after the last.

    `null_level` is a level such as "NA" that pandas turns into a null on its way here.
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
        out = cells.spread([code(cell) for cell in cells.values])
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
            code = self._numeric.get(_as_number(text))
        return np.nan if code is None else code

    def is_new(self, cell: Any) -> bool:
        """Whether the cell is neither a known level nor a marker of a missing one."""
        if not np.isnan(self.code(cell)):
            return False
        text = fold(spell(cell))
        # pandas turns "None" into a null, so it is missing by every route.
        return not (text in MISSING or text == "none" or text in self.missing or _as_number(text) in self._gap_numbers)

    def _code_or_new(self, cell: Any) -> float:
        code = self.code(cell)
        return len(self.levels) if code != code and self.levels and self.is_new(cell) else code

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
    """Dates or times of day, as the calendar's `parts`. `order` may also name a clock that counts."""

    order: str = "iso"
    parts: tuple[str, ...] = ("days",)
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
        by_instant = len(self.missing) == len(self.missing_instants)
        if by_instant and self.order != "time" and (seconds := parse_iso(cells.values)) is not None:
            return cells.spread(seconds)
        return self._parse(cells, self._seconds, f"Write it like {self.example(0)}")

    def encode(self, values: Any) -> Array:
        return date_parts(self.parse(values), self.parts)

    def example(self, row: int) -> str:
        return f"{row % 12 + 10}:30:00" if self.order == "time" else f"2001-{row % 12 + 1:02}-23"

    def _seconds(self, cell: Any) -> float | None:
        if self.order in CLOCKS:
            count = parse_number(cell)
            return parse_date(cell) if count is None else from_count(count, self.order)
        # pandas writes datetimes to JSON as milliseconds. Smaller numbers could as well be seconds.
        if isinstance(cell, int | float) and (1e10 < abs(cell) < 1e13 or cell / 1000 in self.missing_instants):
            return cell / 1000
        return parse_date(cell, self.order)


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
