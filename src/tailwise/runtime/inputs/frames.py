"""One view of the containers that tables come in, and finding columns in them by name."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from .cells import fold, spell, tidy

_SHORT = 32
_PLAIN_TYPES = {float, int, bool, type(None)}


class Frame:
    """Read-only columns by position. `names` is None where the data has none, or is just `numbered` from 0.

    With `boxed`, a short pandas frame gives its columns as objects, which spares pandas' cost per column.
    """

    def __init__(self, data: Any, *, boxed: bool = False) -> None:
        self.names: list[str] | None = None
        self.numbered = False
        self._plain: Array | None = None
        self._data: Any = _standard(data)
        if isinstance(self._data, np.ndarray):
            self.rows, self.width = self._data.shape
            return
        labels = list(self._data) if isinstance(self._data, dict) else self._data.columns.tolist()
        self.width = len(labels)
        self.numbered = labels == list(range(self.width))
        if not self.numbered:
            self.names = [label if type(label) is str and label.isascii() else spell(label) for label in labels]
        if isinstance(self._data, dict):
            self._data = list(self._data.values())
            self.rows = len(self._data[0]) if labels else 0
        else:
            self.rows = len(self._data)
            self._plain = np.array([dtype.kind in "biuf" for dtype in self._data.dtypes.tolist()], dtype=bool)
            if boxed and self.rows <= _SHORT and not self._plain.all():
                self._data = self._data.to_numpy(dtype=object)
                self._data = np.where(pd.isna(self._data), np.nan, self._data)

    def column(self, position: int) -> Any:
        """A NumPy array, or a pandas array for the types that NumPy lacks."""
        if isinstance(self._data, np.ndarray):
            return self._data[:, position]
        if isinstance(self._data, list):
            return _cells(self._data[position])
        return _cells(self._data.iloc[:, position])

    def numbers(self, positions: Array) -> tuple[Array, Array]:
        """Which of the positions hold plain numbers, and those columns as one block, maybe not a copy."""
        data = self._data
        if isinstance(data, list):
            columns = [data[position] for position in positions.tolist()]
            plain = np.ones(len(columns), dtype=bool)
            if self.rows > _SHORT or not set(map(type, chain.from_iterable(columns))) <= _PLAIN_TYPES:
                plain = np.array([_plain(column) for column in columns], dtype=bool)
            try:
                block = np.array([columns[at] for at in np.flatnonzero(plain).tolist()], dtype=np.float64)
            except OverflowError:  # an integer of hundreds of digits, which is read like its text
                plain[:], block = False, np.empty(0)
            return plain, block.reshape(int(plain.sum()), self.rows).T
        if self._plain is None:
            plain = np.full(len(positions), data.dtype.kind in "biuf")
        else:
            plain = self._plain[positions]
            if isinstance(data, pd.DataFrame):
                if not self._plain.all():
                    return plain, data.take(positions[plain], axis=1).to_numpy(np.float64, na_value=np.nan)
                data = data.to_numpy(np.float64, na_value=np.nan)
        if not plain.any():
            return plain, np.empty((self.rows, 0))
        whole = np.array_equal(positions[plain], np.arange(self.width))
        return plain, data if whole else data.take(positions[plain], axis=1)


def index_columns(data: Any) -> dict[str, Any]:
    """The named levels of a pandas frame's index."""
    if not isinstance(data, pd.DataFrame):
        return {}
    names = enumerate(data.index.names)
    return {spell(name): _cells(data.index.get_level_values(at)) for at, name in names if name is not None}


def unique_names(names: Sequence[str]) -> list[str]:
    """Names without stray spaces. Blank and repeated ones are filled in and numbered as pandas does it."""
    cleaned = [name.strip("\ufeff").strip() or f"Unnamed: {at}" for at, name in enumerate(names)]
    taken = set(cleaned)
    if len(taken) == len(cleaned):
        return cleaned
    counts: dict[str, int] = {}
    for at, name in enumerate(cleaned):
        if name not in counts:
            counts[name] = 0
            continue
        while cleaned[at] in taken:
            counts[name] += 1
            cleaned[at] = f"{name}.{counts[name]}"
        taken.add(cleaned[at])
    return cleaned


def locate(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name is: as spelled, or else apart from spaces and case, if only one name fits."""
    names = unique_names(names)
    exact = {name: at for at, name in enumerate(names)}
    found = [exact.get(name) for name in wanted]
    for loosen in (tidy, fold, _squeeze):
        if None not in found:
            break
        taken = set(found)
        loose: dict[str, int | None] = {}
        for at, name in enumerate(names):
            if at not in taken:
                loose[loosen(name)] = None if loosen(name) in loose else at
        found = [loose.pop(loosen(n), None) if at is None else at for n, at in zip(wanted, found, strict=True)]
    return found


def suggest(name: str, names: Iterable[str]) -> str:
    """A sentence that offers the nearest of `names`, or lists a few."""
    folded = {fold(other): other for other in names}
    near = difflib.get_close_matches(fold(name), folded, n=1) or [n for n in folded if fold(name) in n][:1]
    if near:
        return f"Did you mean {folded[near[0]]!r}?"
    return f"There are: {listed(list(folded.values()), 12)}." if folded else ""


def listed(names: Sequence[Any], limit: int = 5) -> str:
    """Some names for a message, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more


def _squeeze(name: str) -> str:
    return re.sub(r"[ _]", "", fold(name))


def _plain(column: Any) -> bool:
    if isinstance(column, list):
        return set(map(type, column)) <= _PLAIN_TYPES
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _cells(column: Any) -> Any:
    if isinstance(column, list):
        return np.fromiter(column, dtype=object, count=len(column))
    if isinstance(column, pd.Series | pd.Index):
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return column


def _standard(data: Any) -> Any:
    """A pandas frame, a 2-D array, or a dictionary of equally long columns."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame()
    if hasattr(data, "toarray"):
        return _standard(data.toarray())
    if hasattr(data, "get_columns"):  # Polars
        return {at.name: _from_polars(at) for at in data.get_columns()}
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a lazy one
        return _standard(data.collect())
    if hasattr(data, "num_columns"):  # Arrow, which would round long codes as NumPy does
        return _standard(data.to_pandas(integer_object_nulls=True))
    if hasattr(data, "to_pandas"):
        return _standard(data.to_pandas())
    if isinstance(data, Mapping):
        return _from_mapping(data)
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asarray(data)
    if array.ndim == 1 and len(array) and all(isinstance(row, Mapping) for row in array):
        keys = dict.fromkeys(key for row in array for key in row)
        return {key: [_item(row.get(key)) for row in array] for key in keys}
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim != 2:
        raise InputError(
            f"Expected a table of rows and columns, got {type(data).__name__} of shape {array.shape}. "
            "Reshape your data to rows x columns, or pass a data frame or a list of records."
        )
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass the real and imaginary parts as columns.")
    return np.where(np.ma.getmaskarray(data), np.nan, array) if np.ma.is_masked(data) else array


def _from_polars(column: Any) -> Any:
    """NumPy would make floats of integers with gaps, and so round long codes."""
    exact = column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count())
    return column.to_numpy() if exact else column.to_list()


def _item(cell: Any) -> Any:
    """MLflow wraps each cell of a record in an array."""
    return cell.item() if isinstance(cell, np.ndarray) and not cell.ndim else cell


def _from_mapping(data: Mapping[Any, Any]) -> dict[Any, Any]:
    columns = {}
    for name, column in data.items():
        if isinstance(column, np.ndarray) and column.ndim != 1:
            column = column.tolist()
        elif isinstance(column, np.ndarray) and column.dtype == object and np.ndarray in set(map(type, column)):
            column = list(map(_item, column))
        if isinstance(column, str | bytes) or not isinstance(column, Iterable):
            column = [column]
        elif isinstance(column, Mapping):
            column = column.values()
        columns[name] = _cells(column) if isinstance(getattr(column, "dtype", None), np.dtype) else list(column)
    lengths = {len(column): name for name, column in columns.items()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise InputError(f"Every column needs the same number of cells, but {sizes}.")
    return columns
