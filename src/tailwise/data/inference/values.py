"""Read a column of text as numbers or dates, using what the rest of the table shows."""

import re
from dataclasses import replace
from functools import cached_property

import numpy as np

from tailwise.files.options import ReadOptions
from tailwise.files.spelling import Reading, date_readings, find_unit, number_readings, thousands_mark
from tailwise.files.table import Table
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, fold, spell
from tailwise.runtime.inputs.columns import Number
from tailwise.runtime.inputs.numerals import currencies, is_bound, side_of

_MARKS = {".": "point", ",": "comma"}
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class ValueReader:
    """Chooses each column's spelling: by option, by its own cells, by other columns, or as it was trained."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options, self.notes = table, options, table.notes
        self.missing = tuple(map(fold, options.missing))

    def numbers(
        self, name: str, cells: Cells, unit: str | None = None, trained: str | None = None
    ) -> tuple[Reading, str] | None:
        """The column as numbers, and their unit; None if most cells are something else."""
        unit = find_unit(cells.values) if unit is None else unit
        readings = number_readings(cells.values, unit, self.options.decimal_mark)
        if not readings and self.options.decimal_mark and (others := number_readings(cells.values, unit)):
            raise InputError(
                f"Column {name!r} has a {_MARKS[others[0].spelling]} as its decimal mark, against the "
                "options. Change --decimal or --thousands, or give --categorical if these are labels."
            )
        if len(readings) > 1:
            decimal = self._decimal(name, cells, readings, trained)
            readings = [reading for reading in readings if reading.spelling == decimal]
        if readings and unit == "%" and trained is None:
            factors = self.percent_factors(name, cells, 100.0)
            return replace(readings[0], numbers=in_percent(readings[0].numbers, factors)), unit
        return (readings[0], unit) if readings else None

    def percent_factors(self, name: str, cells: Cells, most: float) -> Array:
        """What makes a percentage of each cell, in a column that reaches `most`. A workbook keeps 45% as 0.45."""
        factors = np.ones(len(cells.values))
        if self.table.read_as.get("format") != "excel":
            return factors
        sizes = np.array([abs(cell) if isinstance(cell, int | float) else 0.0 for cell in cells.values])
        fit = 100 * sizes[sizes > 0] <= 2 * most
        if len(fit) and fit.all():
            self.notes.about(name, "Read the numbers in {} as a workbook keeps percentages: 0.45 is 45%.")
            return np.where(sizes > 0, 100.0, factors)
        if 2 * fit.sum() > len(fit) or 0 < 10 * sizes.max(initial=0) < most:
            raise InputError(
                f"Column {name!r} holds {cells.cite(int(sizes.argmax()))}, and its numbers could be fractions, so "
                "0.45 may mean 45% or 0.45%. Format the column as percentages, and save the sheet as CSV."
            )
        return factors

    def dress(self, name: str, cells: Cells, reading: Reading, unit: str, *, forced: bool = False) -> Number:
        """A column that knows how these numbers are written. Several currencies stop the work, unless `forced`."""
        joined = "\n".join(_texts(cells, reading))
        found = sorted(currencies(joined, unit))
        if len(found) > 1 and not forced:
            raise InputError(
                f"Column {name!r} mixes the currencies {' and '.join(found[:3])}. Convert it to one, or move the "
                "currency to a column of its own."
            )
        grouped = re.search(r"\d\.\d", joined) is not None if reading.spelling == "," else None
        return Number(name, self.missing, reading.spelling, unit, grouped, currency=found[0] if len(found) == 1 else "")

    def dates(self, name: str, cells: Cells, trained: str | None = None, *, alone: bool = False) -> Reading | None:
        """The column as seconds; None if most cells are something else. Other columns say nothing of one `alone`."""
        readings = date_readings(cells.values, self.options.date_order)
        if len(readings) < 2:
            return readings[0] if readings else None
        orders = {reading.spelling: reading for reading in readings}
        for order in (None if alone else self._table_order, trained):
            if order in orders:
                return orders[order]
        flags = " or ".join(f"--date-order {order}" for order in orders if order in _ORDERS)
        raise InputError(
            f"The dates in column {name!r} can be read in more than one way, such as "
            f"{cells.cite(_first_difference(readings))}. Give {flags}, or write them like 2024-01-31."
        )

    def note_numbers(self, name: str, cells: Cells, reading: Reading, unit: str) -> None:
        texts = _texts(cells, reading)
        joined = "\n".join(texts)
        group = "," if reading.spelling == "." else "."
        if reading.spelling == "," and "," in joined:
            self.notes.about(name, "Read a comma as the decimal mark in {}; see --decimal.")
        if re.search(rf"\d[{group}]\d", joined):
            self.notes.about(name, f"Read a {_MARKS[group]} as parting thousands in {{}}; see --decimal.")
        if unit:
            self.notes.about(name, f"Read {{}} as numbers without their {unit!r}: 45 {unit} is 45.")
        if unit == "%" and not all("%" in text for text in texts):
            self.notes.about(name, "Only some cells of {} have a percent sign. Check that all share a scale.")
        if re.search(r"[<>+\u2264\u2265]", joined) and any(map(is_bound, texts)):
            self.notes.about(name, "Read cells like <0.2 and >5 in {} as values just beyond their limits.")
        if len(found := sorted(currencies(joined, unit))) > 1:
            self.notes.about(name, f"Currencies are mixed in {{}} ({', '.join(found)}), and not converted.")
        elif found:
            self.notes.about(name, f"Read {{}} as amounts in {found[0].replace('USD', '$')}.")

    def note_dates(self, name: str, reading: Reading) -> None:
        if reading.spelling in _ORDERS:
            self.notes.about(name, f"Read the dates in {{}} {_ORDERS[reading.spelling]}; see --date-order.")

    def _decimal(self, name: str, cells: Cells, readings: list[Reading], trained: str | None) -> str:
        separator = self.table.read_as.get("separator")
        code = _first_difference(readings)
        if self.table.decimal:
            return self.table.decimal
        if trained and not (trained == "," and separator == ","):
            return trained
        if not trained and separator not in (None, ",") and (mark := thousands_mark(cells)):
            return "," if mark == "." else "."
        has_comma = "," in spell(cells.values[code])
        if not trained and (separator in (None, ",") or not (has_comma or separator == ";")):
            return "."
        raise InputError(
            f"Column {name!r} holds {cells.cite(code)}, which is {readings[0].numbers[code]:g} with "
            f"--decimal '.' and {readings[1].numbers[code]:g} with --decimal ',' and no cell shows which. "
            "Give one of the two."
        )

    @cached_property
    def _table_order(self) -> str | None:
        """The order that the table's other dates have, if they agree."""
        orders = set()
        for column in self.table.columns:
            readings = date_readings(column.values[:2000]) if isinstance(column, Cells) else []
            if len(readings) == 1 and readings[0].spelling in _ORDERS:
                orders.add(readings[0].spelling)
        return orders.pop() if len(orders) == 1 else None


def in_percent(numbers: Array, factors: Array) -> Array:
    """Rounded, since 100 * 0.07 is not quite 7."""
    return np.where(factors == 1, numbers, (factors * numbers).round(10))


def _texts(cells: Cells, reading: Reading) -> list[str]:
    """The numbers that are written as text."""
    texts = (cell for cell, n in zip(cells.values, reading.numbers, strict=True) if isinstance(cell, str) and n == n)
    return [text for text in texts if text[0] not in "<>" or side_of(text) is None]


def _first_difference(readings: list[Reading]) -> int:
    first, second = (np.nan_to_num(reading.numbers) for reading in readings[:2])
    return int(np.argmax(first != second))
