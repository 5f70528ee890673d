"""A table made ready for learning."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tailwise.files.limits import MAX_CELLS
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Text
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.learners.members import in_chunks
from tailwise.runtime.sparse import SparseRows, of_columns

_BY_ROW = ("X", "y", "rows", "weight", "groups", "times", "fold_ids", "caps", "audit_cells")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, target and whatever else belongs to each row.

    `X` is the schema's matrix. `y` holds floats, or codes into `classes`. `rows` holds each row's
    position among the data rows of the source. The target grows with the column `exposure`, and is
    not known beyond its row's cap in `caps`.
    """

    schema: Schema
    X: Array
    y: Array
    task: str
    classes: Array | None
    target: str
    rows: Array
    weight: Array | None = None
    groups: Array | None = None
    times: Array | None = None
    fold_ids: Array | None = None
    notes: list[str] = field(default_factory=list)
    source: str | None = None
    exposure: str | None = None
    caps: Array | None = None
    audited: Schema | None = None  # of columns that are no features, and whose matrix is `audit_cells`
    audit_cells: Any = None
    monotone: dict[str, int] = field(default_factory=dict)  # 1 for a column that no answer may fall with, or -1

    def __post_init__(self) -> None:
        if self.weight is not None and (self.weight == 1).all():  # Then the digest, and so the fit, is the same.
            object.__setattr__(self, "weight", None)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def exposures(self) -> Array | None:
        return None if self.exposure is None else self.X[:, self.schema.sources.index(self.exposure)]

    def take(self, indices: Array) -> "Dataset":
        arrays = {name: getattr(self, name) for name in _BY_ROW}
        return replace(self, **{name: array[indices] for name, array in arrays.items() if array is not None})

    @property
    def without_ngrams(self) -> "Dataset":
        """Their codes are no measurements, so only the sparse learners may read them."""
        if (kept := self.schema.cardinalities >= 0).all():
            return self
        columns = [replace(at, ngrams=(), slots=0) if isinstance(at, Text) else at for at in self.schema.columns]
        return replace(self, schema=self.schema.with_columns(columns), X=of_columns(self.X, kept))

    @cached_property
    def digest(self) -> str:
        """A hash of all that a fit depends on."""
        classes = None if self.classes is None else self.classes.tolist()
        digest = hashlib.sha256(json.dumps([self.schema.to_dict(), classes, self.exposure], default=str).encode())
        plain = self.without_ngrams
        for name in _BY_ROW:
            array = getattr(plain, name)
            if array is not None and name not in ("rows", "audit_cells"):
                digest.update(f"{name}{array.shape}".encode())
                for piece in pieces(array):
                    digest.update(piece.data)
        return digest.hexdigest()


def pieces(array: Array) -> Iterator[Array]:
    """Its bytes. A sparse matrix gives those of the dense one, if that is within the limits."""
    if not isinstance(array, SparseRows):
        yield np.ascontiguousarray(array)
    elif array.size <= MAX_CELLS:
        yield from map(np.asarray, in_chunks(array, array.shape[1]))
    else:
        yield from (array.csr.data, array.csr.indices.astype(np.int64), array.csr.indptr.astype(np.int64))
