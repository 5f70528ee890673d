"""Work out how a column spells its numbers or dates. Where the cells cannot tell, say so."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.cells import NOT_A_VALUE, Cells, fold, spell, tidy
from tailwise.runtime.inputs.dates import parse_date, parse_iso
from tailwise.runtime.inputs.numerals import parse_number

_PROBE = 200
_WITH_UNIT = re.compile(
    r"[<>\u2264\u2265]?=? ?[-+\u2212]?[\d.,' ]*\d"
    r"( ?[^\W\d_][^\W\d]{1,9}[23]?(?:/\w+)?| [^\W\d_](?:/\w+)?| ?\u00b0[CF]?)"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, eq=False)
class Reading:
    """A column's distinct cells under one spelling: their numbers, and which have none."""

    spelling: str
    numbers: Array
    bad: Array

    @classmethod
    def of(cls, cells: Sequence[Any], spelling: str, parse: Callable[[Any, str], float | None]) -> "Reading":
        parsed = [parse(cell, spelling) for cell in cells]
        return cls(spelling, np.array(parsed, dtype=np.float64), np.array([p is None for p in parsed], dtype=bool))


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """Whether the text is a number, a date or a time in any spelling."""
    if fold(cell) in NOT_A_VALUE or len(cell) > 60:
        return False
    if any(parse_number(cell, decimal, "%") is not None for decimal in ".,"):
        return True
    return any(parse_date(cell, order) is not None for order in ("dmy", "mdy", "time"))


def decimal_of_rows(rows: Sequence[Sequence[Any]]) -> str | None:
    """The decimal mark, if some columns of these rows can have only one mark and none only the other."""
    marks = set()
    for column in list(zip(*rows, strict=True))[:200]:
        texts = [cell for cell in dict.fromkeys(column) if isinstance(cell, str)]
        marked = [cell for cell in texts if "." in cell or "," in cell][:50]
        readings = number_readings(marked, "%") if marked else []
        if len(readings) == 1 and readings[0].bad.mean() < 0.1:
            other = "," if readings[0].spelling == "." else "."
            if any(parse_number(cell, other, "%") is None for cell in marked):
                marks.add(readings[0].spelling)
    return marks.pop() if len(marks) == 1 else None


def find_unit(cells: Sequence[Any]) -> str:
    """A percent sign, or the unit that follows every one of the numbers."""
    texts = [tidy(cell) for cell in _probe(cells) if isinstance(cell, str) and fold(cell) not in NOT_A_VALUE]
    if any("%" in text for text in texts):
        return "%"
    units = {match and match[1].strip() for match in map(_WITH_UNIT.fullmatch, texts)}
    unit = units.pop() if len(units) == 1 else None
    return unit if unit and parse_number(texts[0]) is None and parse_number(texts[0], ",") is None else ""


def number_readings(cells: Sequence[Any], unit: str, decimal: str | None = None) -> list[Reading]:
    """The best readings as numbers: two if both decimal marks fit, none if the cells are something else."""
    marks = [decimal] if decimal else [".", ","]
    return _best(cells, marks, lambda cell, mark: parse_number(cell, mark, unit))


def date_readings(cells: Sequence[Any], order: str | None = None) -> list[Reading]:
    """The best readings as dates: several if the order of day and month is open, none for other cells."""
    if (seconds := parse_iso(cells)) is not None:
        return [Reading("iso", seconds, np.zeros(len(cells), dtype=bool))]
    readings = _best(cells, ["iso", *([order] if order else ["dmy", "mdy", "ymd"]), "time"], parse_date)
    sample = " ".join(map(spell, _probe(cells)))
    # A short year comes first only with dashes, and a month comes first never with points.
    for unusual, pattern in (("ymd", r"\d[/.]\d+[/.]\d"), ("mdy", r"\d\. ?\d+\. ?\d")):
        if len(readings) > 1 and re.search(pattern, sample):
            readings = [reading for reading in readings if reading.spelling != unusual]
    return readings


def thousands_mark(cells: Cells) -> str | None:
    """The mark in cells like 1,234, if the column's other cells show that it parts thousands."""
    texts = [tidy(spell(cell)) for cell in cells.values]
    grouped = [match[0] for match in map(_GROUPED.search, texts) if match]
    marks = {text[-4] for text in grouped}
    # Money has two decimals. Decimals that are sometimes absent would sometimes be short as well.
    money = any(re.search(r"[$\u00a3\u00a5\u20ac]", text) for text in texts)
    whole = any(text.lstrip("-").isdecimal() for text in texts)
    return marks.pop() if len(marks) == 1 and (money or (whole and len(grouped) >= 10)) else None


def _probe(cells: Sequence[Any]) -> Sequence[Any]:
    return cells[:: max(1, len(cells) // _PROBE)]


def _best(cells: Sequence[Any], spellings: list[str], parse: Callable[[Any, str], float | None]) -> list[Reading]:
    """The different readings with the fewest bad cells. A spelling that fails a probe is not tried."""
    readings: list[Reading] = []
    probe = _probe(cells)
    for spelling in spellings:
        reading = Reading.of(probe, spelling, parse)
        if reading.bad.sum() > np.count_nonzero(~np.isnan(reading.numbers)):
            continue
        if len(probe) < len(cells):
            reading = Reading.of(cells, spelling, parse)
        if not any(np.array_equal(reading.numbers, other.numbers, equal_nan=True) for other in readings):
            readings.append(reading)
    fewest = min((reading.bad.sum() for reading in readings), default=0)
    return [reading for reading in readings if reading.bad.sum() == fewest]
