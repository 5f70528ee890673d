"""Rows of totals at the end of a table, which may have come in blocks."""

import re
from collections import Counter
from typing import Any

import numpy as np

from tailwise.files.body import RULE, is_absent
from tailwise.files.spelling import is_value
from tailwise.files.table import Table, Values, blank, cell_at
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.cells import Cells, quote, spell
from tailwise.runtime.inputs.numerals import parse_number

_TOTAL = re.compile(
    r"\s*(?:grand |sub-? ?|overall )?(?:totals?|totale|totaal|sum|summe|(?:ins)?gesamt|zusammen|average|avg|mean)"
    r"(?: \(.*\)| all| general)? ?:?\s*",
    re.IGNORECASE,
)
_TOTAL_OF = re.compile(r"\s*total[ ,]", re.IGNORECASE)
_STATISTIC = re.compile(
    r"\s*(?:median|min(?:imum)?|max(?:imum)?|count|sd|st(?:d|andard)\.? ?(?:dev(?:iation)?)?)\.? ?:?\s*", re.IGNORECASE
)
MOST_TOTALS = 10
_LABEL_COLUMNS = 8
_SPELLED_COLUMNS = 4  # parsing them costs as much again as reading them
_PLAIN_COLUMNS = 60
_MANY = 10


def is_total_label(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_TOTAL.fullmatch(cell) or _TOTAL_OF.match(cell))


def _is_statistic_label(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_STATISTIC.fullmatch(cell))


def _is_summary_label(cell: Any) -> bool:
    return is_total_label(cell) or _is_statistic_label(cell)


def _is_rule(cells: list[Any]) -> bool:
    return all(RULE.fullmatch(text) for cell in cells if (text := spell(cell).strip()))


class Totals:
    """Keeps the sums of a table's earlier blocks, so that its last rows are judged as they are in the whole."""

    def __init__(self, value_columns: list[int], spelled_columns: list[int]) -> None:
        """Both lists hold columns of values. Those that are `spelled` hold no plain numbers."""
        self._values = set(value_columns)
        plain = [at for at in value_columns if at not in spelled_columns][:_PLAIN_COLUMNS]
        self._tallies = {at: np.zeros(4) for at in (*plain, *spelled_columns[-_SPELLED_COLUMNS:])}
        self._labels: Counter[tuple[int, str]] = Counter()

    def add(self, table: Table) -> None:
        for at, tally in self._tallies.items():
            tally += _tally(_numbers(table.columns[at], table.decimal))
        self._labels += _labels(table)

    def drop(self, table: Table) -> None:
        """Remove the totals that end the last block, with the empty rows, rules and other statistics around them."""
        tail = np.arange(max(2, len(table) - 3 * MOST_TOTALS), len(table))
        last = tail[~np.all([blank(column, tail) for column in table.columns], axis=0)].tolist()[-MOST_TOTALS:]
        rows = {at: [cell_at(column, at) for column in table.columns] for at in last}
        last = [at for at in last if not _is_rule(rows[at])]
        if len(table.columns) < 2 or not last:
            return
        numbers = {at: _numbers(table.columns[at], table.decimal) for at in self._tallies}
        labels, end = self._labels + _labels(table), len(table)
        for place in range(len(last) - 1, -1, -1):
            top = place  # A mean is of the rows above the total.
            while top and any(map(_is_summary_label, rows[last[top - 1]][:_LABEL_COLUMNS])):
                top -= 1
            row = last[place]
            if any(self._is_total(rows[row], row, above, numbers, labels) for above in {row, last[top]}):
                end = last[place - 1] + 1 if place else row
            elif not any(map(_is_statistic_label, rows[row][:_LABEL_COLUMNS])):  # which goes only with a total above
                break
        for row in [row for row in last if row >= end]:
            shown = quote(", ".join(spell(cell) for cell in rows[row][:8] if spell(cell).strip()))
            table.notes.add(f"Skipped a total at the end: {shown}. --footer 0 keeps it.")
        if end < len(table):
            table.keep_rows(slice(end))

    def _is_total(
        self, cells: list[Any], row: int, above: int, numbers: dict[int, Array], labels: Counter[tuple[int, str]]
    ) -> bool:
        """A label alone is not enough, since Total is also a company, and average a level."""
        present = [at for at, cell in enumerate(cells) if not isinstance(cell, str) or not is_absent(cell)]
        words = [at for at in present if isinstance(cells[at], str) and not is_value(cells[at])]
        figures = [at for at in numbers if np.isfinite(numbers[at][row])]
        sums, means, many = 0, 0, 0
        for at in figures:
            total, size, nonzero, squares = self._tallies[at] + _tally(numbers[at][:above])
            if nonzero >= 3 and numbers[at][row] and squares * size > total**2 * (1 + 1e-12):
                is_sum, is_mean = np.isclose(numbers[at][row], [total, total / size], rtol=1e-3, atol=0).tolist()
                sums, means, many = sums + is_sum, means + is_mean, many + (is_sum and nonzero >= _MANY)
        if many >= 2 or (not words and sums == len(figures) >= min(2, len(cells) - 1)):
            return True
        if not words or not is_total_label(label := cells[words[0]]):
            return many == len(figures) == 1 and len(cells) == 2
        if labels[words[0], label] > 1:
            return False
        is_apart = len(present) < len(cells) or words[0] in self._values
        return bool(sums or means) or (bool(_TOTAL.fullmatch(label)) and len(words) == 1 and is_apart)


def _labels(table: Table) -> Counter[tuple[int, str]]:
    found: Counter[tuple[int, str]] = Counter()
    for at, column in enumerate(table.columns[:_LABEL_COLUMNS]):
        if isinstance(column, Cells):
            for code in [code for code, cell in enumerate(column.values) if is_total_label(cell)][:100]:
                found[at, column.values[code]] = int((column.codes == code).sum())
    return found


def _numbers(column: Values, decimal: str | None) -> Array:
    if not isinstance(column, Cells):
        return np.full(len(column), np.nan) if column.dtype.kind == "M" else column
    numbers = [parse_number(cell, decimal or ".") for cell in column.values]
    return column.spread([np.nan if number is None else number for number in numbers])


def _tally(numbers: Array) -> Array:
    """The sum, the count, the count of those that are not 0, and the sum of squares."""
    numbers = numbers[np.abs(numbers) < 1e100].astype(np.float64, copy=False)
    return np.array([numbers.sum(), len(numbers), np.count_nonzero(numbers), np.square(numbers).sum()])
