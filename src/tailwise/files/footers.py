"""Rows and columns of a sheet that are not data: gaps, repeated headers, totals and footnotes."""

import re
from typing import Any

import numpy as np

from tailwise.files.spelling import is_value
from tailwise.files.table import Table, Values, blank, cell_at
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.cells import NOT_A_VALUE, Cells, fold, quote, spell
from tailwise.runtime.inputs.numerals import parse_number
from tailwise.utils.notes import count

TOTAL = re.compile(
    r"(?:grand |sub-? ?|overall )?(?:totals?|totale|totaal|sum|summe|gesamt|average|avg|mean)"
    r"(?: \(.*\)| all| general)? ?:?"
)
_MOST_FOOTERS = 10
_COLUMNS_JUDGED = 60
# By column, the sum and the count of the plain numbers in a file's earlier blocks.
Sums = dict[str, Array]


def trim(table: Table, footer: int | None, above: Sums) -> None:
    """Remove what is not data, and note each removal. `footer` counts the last rows to remove."""
    _drop_empty_columns(table, above)
    if not len(table):
        return
    _drop_rows(table, _empty_rows(table), "empty row")
    _drop_rows(table, _repeated_headers(table), "repeated header")
    if footer:
        table.keep_rows(slice(max(0, len(table) - footer)))
    if footer is not None:
        return
    for _ in range(_MOST_FOOTERS):
        last = [cell_at(column, -1) for column in table.columns] if len(table) > 2 else []
        filled = [at for at, cell in enumerate(last) if not isinstance(cell, str) or fold(cell) not in NOT_A_VALUE]
        if not filled or not (_is_footnote(table, last, filled) or _is_total(table, last, filled, above)):
            break
        shown = quote(", ".join(spell(last[at]) for at in filled[:8]))
        table.notes.add(f"Skipped a total or footnote at the end: {shown}. --footer 0 keeps it.")
        table.keep_rows(slice(-1))


def add_sums(table: Table, above: Sums) -> None:
    for name, column in zip(table.names, table.columns, strict=True):
        numbers = np.empty(0) if isinstance(column, Cells) or column.dtype.kind != "f" else column[np.isfinite(column)]
        above[name] = above.get(name, 0) + np.array([numbers.sum(), len(numbers)])


def _drop_empty_columns(table: Table, above: Sums) -> None:
    last = len(table.names) - 1
    unnamed = [
        at for at, name in enumerate(table.names) if name == f"Unnamed: {at}" or (not table.named and at == last)
    ]
    empty = {at for at in unnamed if table.names[at] not in above and blank(table.columns[at]).all()}
    if empty:
        table.names = [name for at, name in enumerate(table.names) if at not in empty]
        table.columns = [column for at, column in enumerate(table.columns) if at not in empty]
        table.notes.add(f"Skipped {count(len(empty), 'column')} with no name and no values.")


def _drop_rows(table: Table, rows: Array, noun: str) -> None:
    if 0 < len(rows) < len(table):
        table.keep_rows(np.delete(np.arange(len(table)), rows))
        table.notes.add(f"Skipped {count(len(rows), noun)}.")


def _empty_rows(table: Table) -> Array:
    rows = np.arange(len(table) if len(table.columns) > 1 else 0)  # A lone column's gap is a missing cell.
    for column in sorted(table.columns, key=lambda column: isinstance(column, Cells)):
        if not len(rows := rows[blank(column, rows)]):
            break
    return rows


def _repeated_headers(table: Table) -> Array:
    if len(table.columns) < 2 or not all(isinstance(column, Cells) for column in table.columns):
        return np.arange(0)
    same = np.ones(len(table), dtype=bool)
    for name, column in zip(table.names[:_COLUMNS_JUDGED], table.columns, strict=False):
        if isinstance(column, Cells) and same.any() and not name.startswith("Unnamed: "):
            same &= column.spread([spell(cell).strip("\ufeff ") == name for cell in column.values]) == 1
    return np.flatnonzero(same)


def _is_footnote(table: Table, last: list[Any], filled: list[int]) -> bool:
    if filled != [0] or len(last) < 2 or not _is_new_word(table.columns[0], last[0]):
        return False
    return _holds_values(table.columns[0]) or (len(last) > 2 and bool(re.search(r"^[#*(]|: | .* ", last[0])))


def _is_total(table: Table, last: list[Any], filled: list[int], above: Sums) -> bool:
    """A label alone is not enough, since Total is also a company, and average a level."""
    words = [at for at in filled if isinstance(last[at], str) and not is_value(last[at])]
    numbers = sorted(set(filled) - set(words))[:_COLUMNS_JUDGED]
    if not words:
        sums = (_sums_up(table, at, above, mean=False) for at in numbers)
        return len(numbers) >= min(2, len(last) - 1) and len(last) > 1 and all(sums)
    column, label = table.columns[words[0]], last[words[0]]
    if not _is_new_word(column, label) or not (TOTAL.fullmatch(fold(label)) or fold(label).startswith("total ")):
        return False
    if any(_sums_up(table, at, above, mean=True) for at in numbers):
        return True
    has_gaps = len(filled) < len(last)
    return bool(TOTAL.fullmatch(fold(label))) and len(words) == 1 and (has_gaps or _holds_values(column))


def _is_new_word(column: Values, cell: Any) -> bool:
    """Whether the column's last cell is text that occurs nowhere above."""
    if not isinstance(column, Cells) or not isinstance(cell, str) or is_value(cell):
        return False
    return int((column.codes == column.codes[-1]).sum()) == 1


def _holds_values(column: Values) -> bool:
    cells = [spell(cell_at(column, row)) for row in range(min(20, len(column) - 1))]
    return sum(map(is_value, cells)) > len(cells) / 2


def _sums_up(table: Table, at: int, earlier: Sums, *, mean: bool) -> bool:
    """Whether the last number is the sum of those above, or with `mean` perhaps their mean."""
    column = table.columns[at]
    if isinstance(column, Cells):
        numbers = [parse_number(cell, table.decimal or ".") for cell in column.values]
        column = column.spread([np.nan if number is None else number for number in numbers])
    if column.dtype.kind == "M":
        return False
    above = column[:-1][np.isfinite(column[:-1])]
    if np.count_nonzero(above) < 3 or not np.ptp(above):
        return False
    total, size = earlier.get(table.names[at], 0) + np.array([above.sum(), len(above)])
    answers = [total, total / size] if mean else [total]
    return bool(column[-1]) and bool(np.isclose(column[-1], answers, rtol=1e-3, atol=0).any())
