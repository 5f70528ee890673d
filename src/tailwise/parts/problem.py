"""The table and its folds: all that a worker needs, sent to it once."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from sklearn.base import clone

from tailwise.components.grid import fine_cuts
from tailwise.data.dataset import Dataset
from tailwise.data.screening import kept_dense
from tailwise.data.splits import Fold
from tailwise.metrics.relevance import Relevance
from tailwise.parts.clock import find_clock
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import powered
from tailwise.runtime.sparse import SparseRows, compact
from tailwise.utils.describe import describe

# Beside the numbered folds, two that predict nothing: every row the search may see, and every row there is.
SEARCHED = -1
WHOLE = -2
HALVES = (-3, -4)  # and two that predict each other: random halves of the searched rows, whatever their time
_AMPLE_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Censored:
    """Each row's cap is in `limits`, and in `caps` if its target reached it. Then `draws` has a value from above."""

    limits: Array
    caps: Array
    draws: Array


@dataclass(frozen=True, eq=False)
class Problem:
    """`classes` is 0 for a numeric target. All row indices are positions in `X`.

    `exposure` is the column of `X` that holds each row's exposure, to whose `exposure_power` the target is in
    proportion. Learners see no column of cardinality -1, and only the sparse ones a lower one's n-grams.
    `clock` holds each row's time, and is None unless the folds run forward.
    """

    X: Array
    cardinalities: Array
    y: Array
    classes: int
    weight: Array | None
    groups: Array | None
    folds: list[Fold]
    searched: Array
    seed: int
    relevance: Relevance  # unfitted
    exposure: int | None = None
    exposure_power: float = 1.0
    clock: Array | None = None
    seasons: tuple[tuple[int, ...], ...] = ()  # for each date, its column of days and then its other columns
    censored: Censored | None = None  # then a target that reached its cap is replaced by its expected value
    signs: Array | None = None  # for each feature, its monotone constraint on the target or on the class 1, or 0
    _sorted: dict[int, Array] = field(default_factory=dict, repr=False, init=False)
    _grids: dict[int, tuple[int, ...]] = field(default_factory=dict, repr=False, init=False)

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        folds: list[Fold],
        seed: int,
        searched: Array | None = None,
        relevance: Relevance | None = None,
    ) -> "Problem":
        """`folds` index into the `searched` rows, which are all rows unless some are held out."""
        rows = np.arange(len(dataset)) if searched is None else np.asarray(searched)
        weight, folds = dataset.weight, [(rows[train], rows[valid]) for train, valid in folds]
        return cls(
            compact(dataset.X),
            np.asarray(dataset.schema.cardinalities),
            dataset.y,
            0 if dataset.classes is None else len(dataset.classes),
            None if weight is None or np.ptp(weight) == 0 else weight / weight.mean(),
            dataset.groups,
            folds,
            rows,
            seed,
            relevance or Relevance(),
            None if dataset.exposure is None else dataset.schema.sources.index(dataset.exposure),
            clock=find_clock(folds, dataset.times, len(dataset)),
            seasons=dataset.schema.seasons,
            signs=np.array([dataset.monotone.get(at, 0) for at in dataset.schema.sources])
            if dataset.monotone
            else None,
        )

    def exposures(self, rows: Array | slice) -> Array | None:
        """What the targets of these rows are in proportion to."""
        return None if self.exposure is None else powered(self.X[rows, self.exposure], self.exposure_power)

    def as_rates(self) -> "Problem":
        """What the parts are fitted to: under an exposure, the target per unit of it, and with it as a weight."""
        if (exposure := self.exposures(slice(None))) is None:
            return self
        cardinalities = self.cardinalities.copy()
        cardinalities[self.exposure] = -1
        weight = exposure * (1 if self.weight is None else self.weight)
        rates = self.y / np.where(exposure > 0, exposure, 1)
        return replace(self, y=rates, weight=weight / weight.mean(), cardinalities=cardinalities)

    def digest(self) -> str:
        """A hash of all that a part's fit reads here."""
        cells = [self.X.csr.data, self.X.csr.indices, self.X.csr.indptr] if isinstance(self.X, SparseRows) else [self.X]
        digest = hashlib.sha256(repr((self.classes, self.seed, describe(self.relevance), self.seasons)).encode())
        arrays = (*cells, self.cardinalities, self.y, self.weight, self.groups, self.searched, *chain(*self.folds))
        for array in (*arrays, self.signs):
            digest.update(repr(getattr(array, "shape", None)).encode())
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def width(self, is_sparse: bool) -> int:
        """About how many features a learner has to read in a row."""
        return self._widths[is_sparse]

    @cached_property
    def _widths(self) -> tuple[int, int]:
        dense = len(self.cardinalities) + int(self.cardinalities.clip(-1, 4).sum())
        if isinstance(self.X, SparseRows):
            return kept_dense(len(self.y) * 2 // 3), 1 + 3 * self.X.csr.nnz // len(self.y)
        sample = self.X[:: max(1, len(self.y) // 200)]
        return dense, 1 + min(dense, 3 * int(np.count_nonzero(sample)) // len(sample))

    @property
    def has_one_split(self) -> bool:
        """Whether there is only one fold, which learns from most rows."""
        return len(self.folds) == 1 and len(self.folds[0][0]) >= 0.7 * len(self.searched)

    @property
    def needs_refit(self) -> bool:
        """On a long table, one split's models will do; but not forward in time, where the latest rows matter most."""
        return not self.has_one_split or len(self.y) < _AMPLE_ROWS or self.clock is not None

    def train(self, fold: int) -> Array:
        """The fold's training rows, less those of weight zero."""
        rows = self._fold(fold)[0]
        return rows if self.weight is None or not self.weight[rows].any() else rows[self.weight[rows] > 0]

    def valid(self, fold: int) -> Array:
        return self._fold(fold)[1]

    def _fold(self, fold: int) -> Fold:
        if fold in HALVES:
            inside = self._in_first_half == (fold == HALVES[0])
            return self.searched[inside], self.searched[~inside]
        if fold >= 0:
            return self.folds[fold]
        return self.searched if fold == SEARCHED else np.arange(len(self.y)), self.searched[:0]

    @cached_property
    def _in_first_half(self) -> Array:
        """Groups stay whole, and each class is shared evenly."""
        _, first, units = np.unique(self.units(self.searched), return_index=True, return_inverse=True)
        order = np.random.default_rng(self.seed_for("halves")).permutation(len(first))
        if self.classes:
            order = order[np.argsort(self.y[self.searched[first[order]]], kind="stable")]
        return np.argsort(order)[units] % 2 == 0

    @property
    def latest_fold(self) -> int:
        """The fold whose model is the least stale."""
        if (clock := self.clock) is None:
            return len(self.folds) - 1
        return int(np.argmax([clock[valid].min() for _, valid in self.folds]))

    def units(self, rows: Array) -> Array:
        """Codes that are equal for rows which must stay together."""
        return np.arange(len(rows)) if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]

    def fitted_relevance(self, fold: int) -> Relevance:
        return clone(self.relevance).fit(self.sorted_targets(fold))

    def sorted_targets(self, fold: int) -> Array:
        if fold not in self._sorted:
            self._sorted[fold] = np.sort(self.y[self.train(fold)])
        return self._sorted[fold]

    def grid(self, fold: int) -> tuple[int, ...]:
        """The cuts of the fold's fine grid."""
        if fold not in self._grids:
            self._grids[fold] = fine_cuts(self.sorted_targets(fold))
        return self._grids[fold]

    def edges(self, fold: int, cuts: tuple[int, ...]) -> Array:
        """The target values half way across each cut."""
        ordered, at = self.sorted_targets(fold), np.array(cuts, int)
        # Between neighbouring floats the midpoint can round up, into the bin above.
        return np.minimum(ordered[at - 1] / 2 + ordered[at] / 2, np.nextafter(ordered[at], -np.inf))

    def seed_for(self, *names: Any) -> int:
        """A seed that depends on the user's seed and on `names`, and never on the order of work."""
        return int.from_bytes(hashlib.blake2b(repr((self.seed, *names)).encode(), digest_size=4).digest()) >> 1
