"""The columns that a model needs, and the float matrix that its learners get from them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from ..sparse import SparseRows, as_csr, side_by_side
from .columns import KINDS, Category, Date, Feature, LegacyDate, Number, Text
from .frames import Frame, index_columns, listed, locate, suggest, unique_names
from .nested import needed_parts

_SHOWN_OF_SPARSE = 5


class Schema:
    """Feature columns, frozen at fit, so that a row encodes the same wherever it comes from.

    `layout` names all columns of the training table in order, features or not, and `named` says
    whether those names were the user's. Data with no names may hold just the features, the whole
    layout, or the layout without `target`.

    A schema is `sparse` if some of its columns came from a sparse source. New rows may leave those out, to mean 0.

    `cardinalities` holds, for each feature, a category's number of levels or else 0. For a slot of a text's n-grams, it
    is minus one less their number.

    A `legacy` schema is one that was saved before new levels had a code. Its model takes them for missing, and
    knows a date's markers only as they are spelled.
    """

    def __init__(
        self,
        columns: Sequence[Feature],
        *,
        named: bool = True,
        layout: Sequence[str] | None = None,
        target: str | None = None,
        legacy: bool = False,
    ) -> None:
        self.columns = tuple(columns)
        self.named = named
        self.legacy, self.sparse = legacy, bool(self.omissible)
        self._readers = [_legacy(column).encode if legacy else column.read for column in self.columns]
        self.names = [column.name for column in self.columns]
        self.layout = list(self.names if layout is None else layout)
        self.target = target
        self.sources = [column.name for column in self.columns for _ in range(column.width)]
        self.starts = np.cumsum([0] + [column.width for column in self.columns])
        self.cardinalities = np.zeros(len(self.sources), dtype=np.int64)
        self._numbers = np.flatnonzero([isinstance(column, Number) and column.is_plain for column in self.columns])
        self._missing_codes: dict[tuple[float, ...], list[int]] = {}
        for start, column in zip(self.starts, self.columns, strict=False):
            if isinstance(column, Category):
                self.cardinalities[start] = len(column.levels)
            elif isinstance(column, Text):
                self.cardinalities[start + column.width - column.slots : start + column.width] = -1 - len(column.ngrams)
            elif column.missing and isinstance(column, Number) and column.missing_codes:
                self._missing_codes.setdefault(column.missing_codes, []).append(start)

    def with_columns(self, columns: Sequence[Feature]) -> "Schema":
        return Schema(columns, named=self.named, layout=self.layout, target=self.target)

    @property
    def seasons(self) -> tuple[tuple[int, ...], ...]:
        """For each date, the matrix's column of its days, and then those that need a year to come round."""
        return tuple(
            tuple(int(start) + at.parts.index(part) for part in ("days", "month", "yearday") if part in at.parts)
            for start, at in zip(self.starts, self.columns, strict=False)
            if isinstance(at, Date) and "days" in at.parts
        )

    def matrix(self, data: Any) -> Array:
        """A new float64 matrix, rows x features, from a frame, an array, a dictionary or records."""
        if self.sparse and hasattr(data, "tocsr"):
            return self._from_sparse(data)
        frame = Frame(data, boxed=True)
        if frame.names is not None and self.may_omit(frame.names):
            return self._from_some(frame, frame.names)
        names = self.name_columns(frame.names, frame.width, frame.numbered)
        if names != self.names and not set(self.names).issubset(names):
            columns = {name: frame.column(at) for at, name in enumerate(unique_names(names))}
            indexes = {name: cells for name, cells in index_columns(data).items() if name not in columns}
            if more := indexes | needed_parts(columns, self.names, self.layout):
                frame, names = Frame(columns | more), list(columns | more)
        positions = self.positions(names)
        plain, block = frame.numbers(positions[self._numbers])
        done = self._numbers[plain]
        if len(done) == len(self.sources):
            out = np.array(block, dtype=np.float64, order="C")
        else:
            out = np.empty((frame.rows, len(self.sources)))
            out[:, self.starts[done]] = block
            for at in np.delete(np.arange(len(self.columns)), done):
                cells = frame.column(positions[at])
                out[:, self.starts[at] : self.starts[at + 1]] = self._readers[at](cells)
        out[np.isinf(out)] = np.nan
        if self.sparse:
            out[np.isnan(out) & self._gap_is_zero] = 0
        for codes, places in self._missing_codes.items():
            out[:, places] = np.where(np.isin(out[:, places], codes), np.nan, out[:, places])
        return out

    def may_omit(self, names: Sequence[str]) -> bool:
        """Whether these columns are a sparse row's. Among those, a name that the model does not know may be a typo."""
        if not self.sparse or len(names) >= len(self.names):
            return False
        if strange := [name for name in names if name not in self._known]:
            raise InputError(
                f"The data leaves out some of the model's columns, which then are 0, and has {listed(strange)}, which "
                "the model does not know. Correct those names, or take those columns out."
            )
        return True

    def around(self, zeros: Any, places: Sequence[int], others: Mapping[str, Any]) -> Any:
        """The matrix, from the sparse `zeros` of the columns at `places` and the cells of all `others` by name."""
        rest = np.delete(np.arange(len(self.columns)), places).tolist()
        blocks, owners = [zeros], np.repeat(np.arange(len(self.columns)), np.diff(self.starts))
        if rest:
            dense = Schema([self.columns[at] for at in rest], legacy=self.legacy)
            dense.positions(list(others))  # which refuses what is absent
            blocks.append(dense.matrix(others))
        X = side_by_side(blocks, np.r_[self.starts[list(places)], np.flatnonzero(np.isin(owners, rest))])
        cells = X.csr.data
        cells[np.isinf(cells)] = np.nan
        cells[
            np.isnan(cells) & self._gap_is_zero[X.csr.indices] & np.isin(X.csr.indices, self.starts[list(places)])
        ] = 0
        for codes, columns in self._missing_codes.items():
            cells[np.isin(cells, codes) & np.isin(X.csr.indices, columns)] = np.nan
        return X

    def _from_sparse(self, data: Any) -> Any:
        given = as_csr(data).astype(np.float64)
        given.sum_duplicates()
        positions = self.positions(self.names_for(given.shape[1]))
        rest = np.delete(np.arange(len(self.columns)), self._numbers)
        others = {self.names[at]: SparseRows(given)[:, int(positions[at])] for at in rest}
        return self.around(given[:, positions[self._numbers]], self._numbers.tolist(), others)

    def _from_some(self, frame: Frame, names: list[str]) -> Any:
        from scipy.sparse import csr_array

        given = {name: frame.column(at) for at, name in enumerate(names)}
        absent = [at for at in self.omissible if self.names[at] not in given]
        return self.around(csr_array((frame.rows, len(absent))), absent, given)

    @cached_property
    def _gap_is_zero(self) -> Array:
        return np.isin(np.arange(len(self.sources)), self.starts[self.omissible])

    @cached_property
    def _known(self) -> set[str]:
        return set(self.layout)

    @cached_property
    def omissible(self) -> list[int]:
        """The positions of the columns that new rows may leave out."""
        return [at for at, column in enumerate(self.columns) if isinstance(column, Number) and column.omissible]

    def name_columns(self, names: list[str] | None, width: int, numbered: bool = False) -> list[str]:
        """The names to find features by. Where either side has none of its own, columns go by position.

        Integers are names like any other. A frame that is `numbered` from 0 has them only if the model has.
        """
        if names is None:
            by_number = numbered and self.named and all(map(str.isdecimal, self.names))
            return list(map(str, range(width))) if by_number else self.names_for(width)
        if self.named or None not in locate(self.names, names):
            return names
        if set(names) == set(map(str, range(width))):
            in_order = self.names_for(width)
            return [in_order[int(name)] for name in names]
        return names if all(map(str.isdecimal, [*names, *self.names])) else self.names_for(width)

    def positions(self, names: list[str]) -> Array:
        """Where each feature is among columns of these names."""
        if names == self.names:
            return np.arange(len(names))
        found = locate(self.names, names)
        if None not in found:
            return np.array(found, dtype=np.intp)
        absent = [name for name, at in zip(self.names, found, strict=True) if at is None]
        taken = set(found)
        spare = [name for at, name in enumerate(names) if at not in taken and name != self.target]
        hint = suggest(absent[0], spare)
        raise InputError(
            f"The data lacks the {'columns' if len(absent) > 1 else 'column'} {listed(absent)}, which the model needs. "
            + (f"{hint} " if hint.endswith("?") else "")
            + "A column may be empty, but it must be there."
        )

    def names_for(self, width: int) -> list[str]:
        """The names of `width` columns that came without any."""
        for names in (self.names, [name for name in self.layout if name != self.target], self.layout):
            if len(names) == width:
                return names
        raise InputError(
            f"The data has {width} columns that are matched by position, but the model needs "
            f"{len(self.names)}: {listed(self.names)}."
        )

    def example(self) -> pd.DataFrame:
        """Three made-up rows that the model accepts."""
        omitted = set(self.omissible[_SHOWN_OF_SPARSE:])
        columns = [column for at, column in enumerate(self.columns) if at not in omitted]
        rows = [[column.example(row) for column in columns] for row in range(3)]
        return pd.DataFrame(rows, columns=[column.name for column in columns])

    def to_dict(self, *, whole: bool = False) -> dict[str, Any]:
        """What the training rows' digest holds. The `whole` adds what only new rows are checked against."""
        columns = [_to_dict(column, whole) for column in self.columns]
        return {"columns": columns, "named": self.named, "layout": self.layout, "target": self.target}

    def to_saved(self, serialization_format: str) -> dict[str, Any]:
        """`legacy`, whose stored key is "literal", is no part of the training rows' digest: it cannot change them."""
        return self.to_dict(whole=True) | {"literal": self.legacy}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "Schema":
        columns = [_from_dict(column) for column in state["columns"]]
        legacy = state.get("literal", True)
        return cls(columns, named=state["named"], layout=state["layout"], target=state["target"], legacy=legacy)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self.to_dict() == other.to_dict()


def _legacy(column: Feature) -> Feature:
    return LegacyDate(column.name, column.missing, column.order, column.parts) if isinstance(column, Date) else column


def _to_dict(column: Feature, whole: bool) -> dict[str, Any]:
    own = {at.name: getattr(column, at.name) for at in fields(column) if at.compare}
    if whole:
        own |= {at.name: value for at in fields(column) if (value := getattr(column, at.name)) != at.default}
    return {"kind": column.kind} | {key: list(v) if isinstance(v, tuple) else v for key, v in own.items()}


def _from_dict(state: dict[str, Any]) -> Feature:
    settings: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in state.items()}
    return KINDS[settings.pop("kind")](**settings)
