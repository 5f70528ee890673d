"""Decide whether a column holds numbers, categories, dates or text, and freeze how to encode it."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tailwise.data.inference.levels import NULL_TO_PANDAS, find_levels
from tailwise.data.inference.values import ValueReader
from tailwise.files.spelling import Reading
from tailwise.files.table import Values
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING, NOT_A_VALUE, Cells, distinct, fold, spell
from tailwise.runtime.inputs.columns import WORD, Category, Date, Feature, Number, Text
from tailwise.runtime.inputs.dates import DAY, date_parts, from_count, parse_date, to_seconds
from tailwise.runtime.inputs.frames import listed
from tailwise.utils.notes import count

VOCABULARY = 50
_SAMPLE = 2000
_MOST_STRAYS = 20
_FEW_NUMBERS = 10
_DATE_NAME = re.compile(r"date|time|stamp|datum|day$|[ _](?:at|on)$", re.IGNORECASE)
_CLOCK_SPANS = {"spreadsheet days": (1e4, 7e4), "Unix seconds": (1e8, 4e9), "Unix milliseconds": (1e11, 4e12)}
_CALENDAR = ("days", "month", "day", "weekday", "yearday")


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column with its cells, or for a number or a date its floats. `is_id` marks a code per row."""

    column: Feature
    values: Values
    is_id: bool = False

    def encode(self) -> Array:
        """The column's part of the matrix, but for infinities."""
        if isinstance(self.values, Cells):
            return self.column.encode(self.values)
        if isinstance(self.column, Date):
            return date_parts(self.values, self.column.parts)
        return self.values[:, None]


def parse_column(
    name: str, values: Values, reader: ValueReader, kind: str | None = None, *, keep_case: bool = False
) -> Parsed:
    """The column as `kind`, or as the kind that its cells suggest."""
    kind = kind or ("category" if name in reader.table.nominal else None)
    if not isinstance(values, Cells):
        if values.dtype.kind == "M" and kind in (None, "date"):
            return _date(name, to_seconds(values), "iso", ())
        if values.dtype.kind != "M" and kind in (None, "number", "date"):
            return _from_numbers(name, values.astype(np.float64, copy=False), reader, kind)
    cells = distinct(values)
    may_be_number = kind == "number" or (kind is None and not are_codes(name, cells, reader))
    if may_be_number and (parsed := _as_number(name, cells, reader, forced=kind is not None)):
        return parsed
    if kind in (None, "date") and (parsed := _as_date(name, cells, reader, forced=kind is not None)):
        return parsed
    if kind in ("number", "date"):
        raise InputError(f"Column {name!r} cannot be read as {kind}s: it holds {listed(cells.values, 3)}.")
    if kind is None:
        kind = _kind_of_words(cells)
    if kind == "id":
        return Parsed(Category(name), cells, is_id=True)
    if kind == "text":
        return Parsed(Text(name, reader.missing, _vocabulary(cells)), cells)
    return Parsed(_category(name, cells, reader, keep_case), cells)


def are_codes(name: str, cells: Cells, reader: ValueReader) -> bool:
    """Whether cells that would parse as numbers are labels: true and false, 007, or too long for a float."""
    texts = [text for text in map(fold, map(spell, cells.values[:_SAMPLE])) if text not in NOT_A_VALUE]
    if texts and set(texts) <= {"true", "false"}:
        return True
    if not texts or not all(map(str.isdecimal, texts)):
        return False
    if not any(re.fullmatch(r"0\d+|\d{17,}", spell(cell).strip()) for cell in cells.values):
        return False
    reader.notes.about(name, "Read {} as codes, for leading zeros or very many digits; see --numeric.")
    return True


def _from_numbers(name: str, numbers: Array, reader: ValueReader, kind: str | None) -> Parsed:
    """Plain numbers, which may stand for dates."""
    if kind != "number" and _are_compact_dates(numbers, at_least=1 if kind else 10):
        reader.notes.about(name, "Read numbers like 20240131 as dates in {}; see --numeric.")
        return _date(name, Date(name).parse(numbers), "iso", reader.missing)
    if kind == "date" or (kind is None and _DATE_NAME.search(name)):
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        clock = next((clock for clock, span in _CLOCK_SPANS.items() if span[0] < low <= high < span[1]), None)
        if kind and not clock:
            raise InputError(f"Column {name!r} cannot be read as dates: it runs from {low:g} to {high:g}.")
        if kind and clock:
            reader.notes.about(name, f"Read {{}} as dates counted in {clock}.")
            return _date(name, from_count(numbers, clock), clock, reader.missing)
        if clock:
            reader.notes.about(name, f"Read {{}} as numbers. If they are dates in {clock}, give --date.")
    return Parsed(Number(name, reader.missing), numbers)


def _as_number(name: str, cells: Cells, reader: ValueReader, *, forced: bool) -> Parsed | None:
    found = reader.numbers(name, cells)
    if found is None:
        return None
    reading, unit = found
    if not forced and reading.bad.any() and np.count_nonzero(~np.isnan(reading.numbers)) <= _FEW_NUMBERS:
        if cells.counts()[reading.bad].sum() < 0.05 * len(cells):
            cited = cells.cite(int(reading.bad.argmax()))
            reader.notes.about(name, f"Read {{}} as categories because of {cited}; see --numeric.")
        return None
    strays = _strays(name, cells, reading, reader, "number", forced=forced)
    if strays is None:
        return None
    reader.note_numbers(name, cells, reading, unit)
    column = Number(name, reader.missing + strays, reading.spelling, unit)
    numbers = np.where(np.isin(reading.numbers, column.missing_codes), np.nan, reading.numbers)
    return Parsed(column, cells.spread(numbers))


def _as_date(name: str, cells: Cells, reader: ValueReader, *, forced: bool) -> Parsed | None:
    reading = reader.dates(name, cells)
    if reading is None or (strays := _strays(name, cells, reading, reader, "date", forced=forced)) is None:
        return None
    reader.note_dates(name, reading)
    return _date(name, cells.spread(reading.numbers), reading.spelling, reader.missing + strays)


def _strays(
    name: str, cells: Cells, reading: Reading, reader: ValueReader, kind: str, *, forced: bool
) -> tuple[str, ...] | None:
    """The few cells to read as missing, or None if there are too many for the column to be of this kind."""
    if not reading.bad.any():
        return ()
    counts = cells.counts()
    bad, good = int(counts[reading.bad].sum()), int(counts[~np.isnan(reading.numbers)].sum())
    codes = np.flatnonzero(reading.bad).tolist()
    cited = cells.cite(codes[0])
    strays = tuple(sorted({fold(spell(cells.values[code])) for code in codes}))
    if kind == "number":
        spelled = [code for code in codes if re.fullmatch(r"[-+]?\d+[.,]\d+%?", spell(cells.values[code]).strip())]
    else:
        orders = ("dmy", "mdy")
        spelled = [code for code in codes[:100] if any(parse_date(cells.values[code], o) for o in orders)]
    if spelled:
        raise InputError(
            f"Column {name!r} holds {cells.cite(spelled[0])}, which is not spelled like its other {kind}s "
            f"or as {'--decimal' if kind == 'number' else '--date-order'} says. Spell them all one way, "
            "or leave the column out with --drop."
        )
    # One word, such as "pending", may stand for missing in many rows.
    share = 0.5 if len(strays) == 1 and reading.spelling != "time" else 0.1
    if not forced and (len(strays) > _MOST_STRAYS or bad > max(1, share * good)):
        if good > bad:
            option = "--numeric" if kind == "number" else "--date"
            reader.notes.about(name, f"Did not read {{}} as {kind}s, because of cells like {cited}; see {option}.")
        return None
    reader.notes.about(
        name,
        f"Read {{}} as {kind}s, and {count(bad, 'other cell')} as missing, such as {cited}. --categorical keeps them.",
    )
    return strays


def _date(name: str, seconds: Array, order: str, missing: tuple[str, ...]) -> Parsed:
    days = seconds / DAY
    has_clock = bool((days > np.floor(days)).any())
    parts = ("hour",) if order == "time" else (*_CALENDAR, "hour") if has_clock else _CALENDAR
    return Parsed(Date(name, missing, order, parts), seconds)


def _are_compact_dates(numbers: Array, at_least: int) -> bool:
    """Whether these are numbers like 20240131. A few could be so by chance."""
    if not len(numbers) or numbers[0] < 19000101 or not np.fmax.reduce(numbers) < 21000000:
        return False
    values = np.unique(numbers[~np.isnan(numbers)]).tolist()
    return len(values) >= at_least and all(parse_date(spell(value)) is not None for value in values)


def _kind_of_words(cells: Cells) -> str:
    """Cells that repeat are levels. Those that do not are text if they have several words, or else ids."""
    counts = cells.counts()
    rows, levels = int(counts.sum()), len(counts)
    if levels and fold(spell(cells.values[counts.argmax()])) in MISSING:
        rows, levels = rows - int(counts.max()), levels - 1
    if levels < 20 or (levels <= 200 and levels < rows / 2):
        return "category"
    words = np.mean([len(spell(cell).split()) for cell in cells.values[:: max(1, levels // _SAMPLE)]])
    if words >= 5 or (words >= 1.5 and levels >= rows / 2):
        return "text"
    return "id" if levels >= 0.95 * rows else "category"


def _vocabulary(cells: Cells) -> tuple[str, ...]:
    """The words that most cells hold. A word of one cell only teaches nothing."""
    sample = cells.values[:: max(1, len(cells.values) // 20_000)]
    counts = Counter(word for cell in sample for word in set(WORD.findall(fold(spell(cell)))))
    common = sorted((word for word, n in counts.items() if n > 1), key=lambda word: (-counts[word], word))
    return tuple(common[:VOCABULARY])


def _category(name: str, cells: Cells, reader: ValueReader, keep_case: bool) -> Category:
    levels = find_levels(name, cells, reader.notes, real=reader.options.not_missing, keep_case=keep_case)
    column = Category(name, reader.missing, tuple(levels))
    if not (fragile := sorted(NULL_TO_PANDAS & levels.keys())):
        return column
    if len(fragile) == 1 and not np.isnan(column.encode(cells)).any():
        reader.notes.about(
            name,
            f"pandas reads the level {fragile[0]!r} of {{}} as missing, "
            "so the model takes an empty cell there for that level.",
        )
        return replace(column, null_level=fragile[0])
    reader.notes.about(
        name,
        f"pandas, and a model server given CSV, read the level {fragile[0]!r} of {{}} as missing. "
        "Send JSON, or use tailwise predict.",
    )
    return column
