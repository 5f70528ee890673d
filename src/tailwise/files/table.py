"""A table as it was read, before its columns have kinds or roles."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.files import limits
from tailwise.files.options import ReadOptions
from tailwise.files.sparse import SparseColumn, columns_of
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, distinct
from tailwise.runtime.inputs.dates import in_utc
from tailwise.runtime.inputs.frames import Frame, locate, suggest, unique_names
from tailwise.runtime.sparse import stays_sparse
from tailwise.utils.notes import Notes

# An array holds plain numbers or datetimes. A `SparseColumn` may stand in for one. All else is kept as spelled.
Values = Array | Cells
EXACT_INTEGERS = 2**53
_PLACES = {"first": 0, "first column": 0, "last": -1, "last column": -1, "-1": -1}


@dataclass(frozen=True)
class ReadHints:
    """What a reader is told: the options, names that the header should have, and columns to keep as text.

    A level of a frame's index is read as a column if it is `wanted`.
    """

    options: ReadOptions
    expected: Sequence[str] = ()
    verbatim: Sequence[str] = ()
    wanted: Sequence[str] = ()
    every_row: bool = False  # an empty row is kept, since it is owed an answer


@dataclass
class Table:
    """Named columns, and what the reader learned on the way.

    `typed` says that the source has types of its own, so that its text is meant as text. `nominal`
    names the columns that it declares as categories. `decimal` is the decimal mark if the cells show it.
    A block of a Parquet or Arrow file keeps its `batch`, whose types are the file's own.
    """

    names: list[str]
    columns: list[Values]
    named: bool = True
    typed: bool = False
    nominal: set[str] = field(default_factory=set)
    decimal: str | None = None
    read_as: dict[str, Any] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    source: str | None = None
    batch: Any = None
    numbered: bool = False  # a frame whose columns are 0, 1, 2 and so on
    integers: set[str] = field(default_factory=set)  # the columns that are floats only to hold their nulls
    sparse: set[str] = field(default_factory=set)  # the columns that the source holds without their zeros
    omits_zeros: bool = False  # so that a column which holds nothing else is not there at all

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def copy(self) -> "Table":
        """A table that shares the cells, and nothing that can change."""
        return replace(self, names=list(self.names), columns=list(self.columns), notes=copy.deepcopy(self.notes))

    def keep_rows(self, rows: Any) -> None:
        self.columns = [column[rows] for column in self.columns]

    def find(self, name: Any, purpose: str) -> int:
        """The position of the column that the user named for `purpose`, which from now on is dense."""
        at = self._position(str(name), purpose)
        if isinstance(self.columns[at], SparseColumn):
            self.columns[at] = np.asarray(self.columns[at])
        return at

    def _position(self, name: str, purpose: str) -> int:
        position = locate([name.strip()], self.names)[0]
        if position is not None:
            return position
        if name in _PLACES:
            return _PLACES[name] % len(self.names)
        hint = suggest(name, self.names)
        if not self.named:
            hint = (
                f"The data has no header, so its columns are {self.names[0]!r} to {self.names[-1]!r}, or "
                "'first' and 'last'. If it has one, give its row with --header."
            )
        elif len(self.names) == 1 and self.read_as.get("format") == "csv":
            hint += " If the file has more columns, give its --separator."
        raise InputError(f"There is no column {name!r} for {purpose}. {hint}")


def name_columns(header: Sequence[str], notes: Notes) -> list[str]:
    """Names that are all different."""
    names = unique_names(header)
    for given, name in zip(header, names, strict=True):
        if given.strip("\ufeff").strip() not in ("", name):
            notes.about(name, "Some column names repeat. The later ones are now {}.")
    return names


def is_kept_sparse(data: Any) -> bool:
    return hasattr(data, "tocsc") and data.dtype.kind in "biuf" and stays_sparse(data.shape, data.nnz)


def from_memory(data: Any) -> Table:
    """The table in a frame, an array, a sparse matrix, a dictionary of columns or a list of records."""
    if is_kept_sparse(data):
        limits.check_sparse(data.shape[0], data.shape[1], data.nnz)
        names = [str(at) for at in range(data.shape[1])]
        return Table(names, columns_of(data), named=False, typed=True, read_as={"format": "table"}, sparse={*names})
    if len(shape := getattr(data, "shape", ())) == 2:
        limits.check_shape(*shape)
    frame = Frame(data)
    limits.check_shape(frame.rows, frame.width)
    table = Table([], [], named=frame.names is not None, typed=True, read_as={"format": "table"})
    table.numbered = frame.numbered
    table.names = name_columns(frame.names or [str(at) for at in range(frame.width)], table.notes)
    for at, name in enumerate(table.names):
        column = frame.column(at)
        if isinstance(column.dtype, pd.CategoricalDtype):
            table.nominal.add(name)
        table.columns.append(values := as_values(column))
        if values.dtype.kind == "f" != column.dtype.kind and _holds_integers(column):
            table.integers.add(name)
    return table


def _holds_integers(column: Any) -> bool:
    return all(type(cell) is int for cell in distinct(column).values)


def as_values(column: Any) -> Values:
    """A NumPy array, a pandas array or a list as a table's column."""
    if isinstance(column, list):
        column = np.fromiter(column, dtype=object, count=len(column))
    if column.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass the real and imaginary parts as columns.")
    if isinstance(column, np.ndarray) and column.dtype.kind in "iufM":
        return column
    if column.dtype.kind == "M":
        return in_utc(column)
    cells = distinct(column)
    if all(type(cell) is float or (type(cell) is int and abs(cell) < EXACT_INTEGERS) for cell in cells.values):
        whole = len(cells) and cells.codes.min() >= 0 and all(type(cell) is int for cell in cells.values)
        return cells.spread(cells.values).astype(np.int64 if whole else np.float64)
    return cells


def as_array(column: Values) -> Array:
    """Each row's cell, with None for a null among text."""
    if not isinstance(column, Cells):
        return column
    return np.fromiter([*column.values, None], dtype=object, count=len(column.values) + 1)[column.codes]


def cell_at(column: Values, row: int) -> Any:
    """One cell, or "" for a null."""
    if isinstance(column, Cells):
        return "" if column.codes[row] < 0 else column.values[column.codes[row]]
    return "" if np.isnan(column[row]) else column[row].item()


def blank(column: Values, rows: Any = slice(None)) -> Array:
    """Which of the rows hold nothing at all."""
    if not isinstance(column, Cells):
        return np.isnan(column[rows])
    empty = [isinstance(cell, str) and not cell.strip() for cell in column.values]
    return np.array([*empty, True])[column.codes[rows]]
