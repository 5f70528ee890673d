"""Decide whether a column holds numbers, categories, dates or text, and freeze how to encode it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tailwise.data.inference.levels import NULL_TO_PANDAS, find_levels
from tailwise.data.inference.ngrams import with_ngrams
from tailwise.data.inference.values import ValueReader
from tailwise.files.sparse import SparseColumn
from tailwise.files.spelling import Reading
from tailwise.files.table import EXACT_INTEGERS, Values
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING, NOT_A_VALUE, Cells, distinct, fold, spell
from tailwise.runtime.inputs.columns import WORD, Category, Date, Feature, Number, Text
from tailwise.runtime.inputs.dates import DAY, from_count, parse_date, read_date, to_seconds, zone_of
from tailwise.runtime.inputs.durations import duration_form, parse_duration
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.inputs.numerals import beyond, is_bound, side_of
from tailwise.utils.notes import count

VOCABULARY = 50
_SAMPLE = 2000
_MOST_STRAYS = 20
_FEW_NUMBERS = 10
_DATE_NAME = re.compile(r"date|time|stamp|datum|day$|[ _](?:at|on)$", re.IGNORECASE)
_CLOCK_SPANS = {"spreadsheet days": (1e4, 7e4), "Unix seconds": (1e8, 4e9), "Unix milliseconds": (1e11, 4e12)}
_PERIOD = re.compile(r"[hqmw]\d|\d q ")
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
            return self.column.expand(self.values)
        return self.values[:, None]


def parse_column(
    name: str, values: Values, reader: ValueReader, kind: str | None = None, *, keep_case: bool = False
) -> Parsed:
    """The column as `kind`, or as the kind that its cells suggest."""
    kind = kind or ("category" if name in reader.table.nominal else None)
    if isinstance(values, SparseColumn):
        return Parsed(Number(name, reader.missing, omissible=bool(np.isfinite(values.cells).all()), thin=True), values)
    if not isinstance(values, Cells):
        if values.dtype.kind == "M" and kind in (None, "date"):
            return _date(name, to_seconds(values), "iso", (), zone_of(values))
        if values.dtype.kind != "M" and kind in (None, "number", "date") and (kind or not are_long_codes(values)):
            return _from_numbers(name, values.astype(np.float64, copy=False), reader, kind)
    cells = distinct(values)
    if kind in (None, "number") and (parsed := as_durations(name, cells, reader, forced=kind is not None)):
        return parsed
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
        return Parsed(with_ngrams(Text(name, reader.missing, _vocabulary(cells)), cells), cells)
    return Parsed(_category(name, cells, reader, keep_case), cells)


def are_codes(name: str, cells: Cells, reader: ValueReader) -> bool:
    """Whether cells that would parse as numbers are labels: true and false, 007, or too long for a float."""
    texts = [text for text in map(fold, map(spell, cells.values[:_SAMPLE])) if text not in NOT_A_VALUE]
    if texts and set(texts) <= {"true", "false"}:
        return True
    if not texts or not all(text.removeprefix("-").isdecimal() for text in texts):
        return False
    codes = (re.fullmatch(r"0\d+|-?\d{17,}|-?(9\d{15})", spell(cell).strip()) for cell in cells.values)
    if not any(code and (not code[1] or int(code[1]) >= EXACT_INTEGERS) for code in codes):
        return False
    reader.notes.about(name, "Read {} as codes, for leading zeros or very many digits; see --numeric.")
    return True


def are_long_codes(values: Values) -> bool:
    """Whether these are integers that repeat, and have more digits than a float."""
    if isinstance(values, Cells) or values.dtype.kind not in "iu":
        return False
    longest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    return longest >= EXACT_INTEGERS and len(np.unique(values)) < len(values) / 2


def as_durations(name: str, cells: Cells, reader: ValueReader, *, forced: bool) -> Parsed | None:
    """The column in seconds, if it holds lengths of time. Unless `forced`, what could be times of day are not."""
    probe = [cell for cell in cells.values[:: max(1, len(cells.values) // 200)] if not _could_be_amount(cell)]
    if not any(abs(parse_duration(cell, "m:ss") or 0) > 0 for cell in probe):
        return None
    reading = Reading.of(cells.values, duration_form(cells.values), parse_duration)
    known = [(cell, seconds) for cell, seconds in zip(cells.values, reading.numbers, strict=True) if seconds == seconds]
    if len(known) < reading.bad.sum() or any(isinstance(cell, int | float) and cell for cell in cells.values):
        return None
    if not forced and all(seconds <= DAY and parse_date(cell, "time") is not None for cell, seconds in known):
        return None
    if (strays := _strays(name, cells, reading, reader, "duration", forced=forced)) is None:
        return None
    short = {"h:mm": " 8:51 is hours and minutes; write 0:08:51 for minutes.", "m:ss": " 8:51 is minutes and seconds."}
    reader.notes.about(name, "Read {} as durations, in seconds." + short.get(reading.spelling, ""))
    return Parsed(Number(name, reader.missing + strays, duration=reading.spelling), cells.spread(reading.numbers))


def _could_be_amount(cell: Any) -> bool:
    """5m may as well be metres."""
    return isinstance(cell, str) and re.fullmatch(r"[-+]?[\d.]+ ?[a-z]*", fold(cell)) is not None


def are_bands(cells: Cells, reading: Reading) -> bool:
    """Whether the cells are labels such as 1, 2 and "3+": a few numbers, and limits beside them."""
    if np.count_nonzero(~np.isnan(reading.numbers)) > 2 * _FEW_NUMBERS:
        return False
    limits = np.array(list(map(is_bound, cells.values)), dtype=bool)
    return bool(limits.any() and np.count_nonzero(~np.isnan(reading.numbers) & ~limits) <= _FEW_NUMBERS)


def _from_numbers(name: str, numbers: Array, reader: ValueReader, kind: str | None) -> Parsed:
    """Plain numbers, which may stand for dates."""
    if kind != "number" and _are_compact_dates(numbers, at_least=1 if kind else 10):
        reader.notes.about(name, "Read numbers like 20240131 as dates in {}; see --numeric.")
        return _date(name, Date(name).parse(numbers), "iso", reader.missing, "none")
    if kind == "date" or (kind is None and _DATE_NAME.search(name)):
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        clock = next((clock for clock, span in _CLOCK_SPANS.items() if span[0] < low <= high < span[1]), None)
        if kind and not clock:
            raise InputError(f"Column {name!r} cannot be read as dates: it runs from {low:g} to {high:g}.")
        if kind and clock:
            reader.notes.about(name, f"Read {{}} as dates counted in {clock}.")
            zone = "utc" if clock.startswith("Unix") else "none"
            return _date(name, from_count(numbers, clock), clock, reader.missing, zone)
        if clock:
            reader.notes.about(name, f"Read {{}} as numbers. If they are dates in {clock}, give --date.")
    omissible = name in reader.table.sparse and bool(np.isfinite(numbers).all() and not numbers.all())
    return Parsed(Number(name, reader.missing, omissible=omissible), numbers)


def _as_number(name: str, cells: Cells, reader: ValueReader, *, forced: bool) -> Parsed | None:
    found = reader.numbers(name, cells)
    if found is None or (not forced and are_bands(cells, found[0])):
        return None
    reading, unit = found
    if not forced and reading.bad.any() and np.count_nonzero(~np.isnan(reading.numbers)) <= _FEW_NUMBERS:
        if cells.counts()[reading.bad].sum() < 0.05 * len(cells):
            cited = cells.cite(int(reading.bad.argmax()))
            reader.notes.about(name, f"Read {{}} as categories because of {cited}; see --numeric.")
        return None
    reading, ends = _with_ends(name, cells, reading, reader)
    strays = _strays(name, cells, reading, reader, "number", forced=forced)
    if strays is None:
        return None
    reader.note_numbers(name, cells, reading, unit)
    dress = reader.dress(name, cells, reading, unit, forced=forced)
    column = replace(dress, missing=reader.missing + strays, ends=ends)
    numbers = np.where(np.isin(reading.numbers, column.missing_codes), np.nan, reading.numbers)
    return Parsed(column, cells.spread(numbers))


def _with_ends(name: str, cells: Cells, reading: Reading, reader: ValueReader) -> tuple[Reading, tuple[float, ...]]:
    """Cells like "<LOD" as values just beyond all the others, and those two values."""
    sides = {at: side for at in np.flatnonzero(reading.bad) if (side := side_of(cells.values[at])) is not None}
    if not sides or not len(known := reading.numbers[np.isfinite(reading.numbers)]):
        return reading, ()
    ends = beyond(float(known.min()), -1), beyond(float(known.max()), 1)
    numbers, bad = reading.numbers.copy(), reading.bad.copy()
    numbers[list(sides)], bad[list(sides)] = [ends[side] for side in sides.values()], False
    reader.notes.about(name, f"Read cells like {cells.cite(int(min(sides)))} as lying beyond the other values of {{}}.")
    return Reading(reading.spelling, numbers, bad), ends


def _as_date(name: str, cells: Cells, reader: ValueReader, *, forced: bool) -> Parsed | None:
    reading = reader.dates(name, cells)
    literal = getattr(reader.options, "literal", False) and not forced
    if literal and reading and any(_PERIOD.search(fold(spell(cell))) for cell in cells.values[:_FEW_NUMBERS]):
        return None
    if reading is None or (strays := _strays(name, cells, reading, reader, "date", forced=forced)) is None:
        return None
    reader.note_dates(name, reading)
    zone = "" if reading.spelling == "time" else _zone(name, cells, reading)
    return _date(name, cells.spread(reading.numbers), reading.spelling, reader.missing + strays, zone)


def _zone(name: str, cells: Cells, reading: Reading) -> str:
    """The zone of a column's times, by a sample of them. It is empty where bare dates stand among times with zones."""
    first: dict[str, int] = {}
    for at in np.flatnonzero(~np.isnan(reading.numbers))[:: max(1, len(cells.values) // _SAMPLE)].tolist():
        seconds, zone = read_date(cells.values[at], reading.spelling) or (0, "none")
        first.setdefault("bare date" if zone == "none" and not seconds % DAY else zone, at)
    if "local" not in first:
        return "utc" if "utc" in first else "none"
    if "none" in first:
        raise InputError(
            f"Column {name!r} holds {cells.cite(first['local'])} with a time zone, and {cells.cite(first['none'])} "
            "with none. Give every time its zone, or leave the column out with --drop."
        )
    return "" if "bare date" in first else "local"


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
    if kind == "duration":
        spelled = []
    elif kind == "number":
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
            option = "--date" if kind == "date" else "--numeric"
            reader.notes.about(name, f"Did not read {{}} as {kind}s, because of cells like {cited}; see {option}.")
        return None
    reader.notes.about(
        name,
        f"Read {{}} as {kind}s, and {count(bad, 'other cell')} as missing, such as {cited}. --categorical keeps them.",
    )
    return strays


def _date(name: str, seconds: Array, order: str, missing: tuple[str, ...], zone: str) -> Parsed:
    days = seconds / DAY
    has_clock = bool((days > np.floor(days)).any())
    parts = ("hour",) if order == "time" else (*_CALENDAR, "hour") if has_clock else _CALENDAR
    return Parsed(Date(name, missing, order, parts, zone), seconds)


def _are_compact_dates(numbers: Array, at_least: int) -> bool:
    """Whether these are numbers like 20240131 or 20240131235959. A few could be so by chance."""
    if not len(numbers) or numbers[0] < 19e6:
        return False
    if not ((high := np.fmax.reduce(numbers)) < 21e6 or 19e12 < high < 21e12):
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
        f"pandas reads the level {fragile[0]!r} of {{}} as missing. For rows to predict, give read_csv "
        "keep_default_na=False.",
    )
    return column
