"""Remove the rows and columns of a sheet that are not data: gaps, repeated headers and totals."""

import re

import numpy as np

from tailwise.files.body import COLUMNS_JUDGED, Body
from tailwise.files.table import ReadHints, Table, blank
from tailwise.files.totals import Totals
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, spell
from tailwise.utils.notes import count


class Trimmer:
    """Trims the blocks of one table in their order, and notes each removal."""

    def __init__(self, body: Body, width: int, hints: ReadHints) -> None:
        self._hints = hints
        values = [at for at in body.value_columns if at < width]
        self._totals = Totals(values, [at for at in values if not body.columns[at].plain])
        self._empty: set[int] | None = None

    def trim(self, table: Table, *, last: bool) -> Table:
        if not self._hints.every_row:
            _drop_rows(table, _empty_rows(table), "empty row")
        elif empty := len(_empty_rows(table)):
            table.notes.add(f"Kept {count(empty, 'empty row')}, so that answers line up with rows.")
        _drop_rows(table, _repeated_headers(table), "repeated header")
        if self._hints.options.footer is None:
            (self._totals.drop if last else self._totals.add)(table)
        self._drop_empty_columns(table)
        return table

    def _drop_empty_columns(self, table: Table) -> None:
        """A column that is asked for by name stays, and so does the last of as many as the model has."""
        wanted, width = {*self._hints.expected, *self._hints.verbatim}, len(table.names)
        unnamed = [at for at, name in enumerate(table.names) if name == f"Unnamed: {at}" and name not in wanted]
        if not table.named and width > 1 and width != len(self._hints.expected) - 1:
            unnamed = [width - 1]
        empty = {at for at in unnamed if blank(table.columns[at]).all()}
        if self._empty is None:
            self._empty = empty
        elif self._empty - empty and not table.named:
            raise InputError(
                "The last column is empty in the first rows only, and no header names it. Add a header to the file."
            )
        if empty := empty & self._empty:
            table.names = [name for at, name in enumerate(table.names) if at not in empty]
            table.columns = [column for at, column in enumerate(table.columns) if at not in empty]
            table.notes.add(f"Skipped {count(len(empty), 'column')} with no name and no values.")


def _drop_rows(table: Table, rows: Array, noun: str) -> None:
    if len(rows):
        table.keep_rows(np.delete(np.arange(len(table)), rows))
        table.notes.add(f"Skipped {count(len(rows), noun)}.")


def _empty_rows(table: Table) -> Array:
    rows = np.arange(len(table) if len(table.columns) > 1 else 0)  # A lone column's gap is a missing cell.
    for column in sorted(table.columns, key=lambda column: isinstance(column, Cells)):
        if not len(rows := rows[blank(column, rows)]):
            break
    return rows


def _repeated_headers(table: Table) -> Array:
    named = [(name, column) for name, column in zip(table.names, table.columns, strict=True) if "Unnamed: " not in name]
    if len(named) < 2 or not all(isinstance(column, Cells) for _, column in named):
        return np.arange(0)
    same = np.ones(len(table), dtype=bool)
    for name, column in named[:COLUMNS_JUDGED]:
        if isinstance(column, Cells) and same.any():
            spellings = (name, re.sub(r"\.\d+$", "", name))
            same &= column.spread([spell(cell).strip("\ufeff ") in spellings for cell in column.values]) == 1
    return np.flatnonzero(same)
