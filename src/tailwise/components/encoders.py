"""Fit the encoding that a family of learners reads, on training rows only."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Encoding, Levels

_INNER_FOLDS = 5
_PRIOR_ROWS = 10.0  # a level's target mean is pulled towards the overall mean as by this many rows
_MOST_TARGET_CLASSES = 8
_FLOAT32_SAFE = 1e30


@dataclass(frozen=True)
class View:
    """What a family of learners needs.

    Categories with up to `few` levels become indicators. Larger ones become cross-fitted target means, with
    indicators for their `frequent` commonest levels. With `codes`, the learner also splits on levels itself.
    """

    missing: str  # "keep", "below" (under the least value) or "median"
    scaling: str  # "none", "robust", "standard" or "squashed"
    few: int
    frequent: int
    codes: bool = False


VIEWS = {
    "native": View("keep", "robust", few=0, frequent=0, codes=True),
    "boosted": View("keep", "robust", few=8, frequent=0),
    "forest": View("below", "robust", few=4, frequent=0),
    "dense": View("median", "standard", few=24, frequent=24),
    "smooth": View("median", "squashed", few=12, frequent=12),
    "raw": View("median", "none", few=64, frequent=24),
}


@dataclass(frozen=True)
class Encoded:
    """An encoding and its training rows. `categorical` marks the columns whose values must not be mixed."""

    encoding: Encoding
    Z: Array
    categorical: Array
    codes: Array


def fit_encoding(
    view: View,
    X: Array,
    cardinalities: Array,
    y: Array,
    classes: int,
    weight: Array | None,
    units: Array,
    seed: int,
) -> Encoded:
    """`units` tie rows together: no row's target mean comes from its own unit."""
    numbers = np.flatnonzero(cardinalities == 0)
    numbers, centre, scale, low, high, fill, gaps = _fit_numbers(view, X[:, numbers], numbers)
    flagged = numbers[gaps] if view.scaling in ("standard", "squashed") else numbers[:0]

    means = _TargetMeans(y, classes, np.ones(len(y)) if weight is None else weight, units, seed)
    fitted = [
        _fit_levels(view, int(column), X[:, column], int(cardinalities[column]), means)
        for column in np.flatnonzero(cardinalities > 0)
    ]
    levels = [level for level, _ in fitted]
    dtype = "float64" if view.scaling == "none" else "float32"
    encoding = Encoding((), numbers, centre, scale, low, high, fill, flagged, levels, dtype, view.scaling == "squashed")

    Z = encoding.compute(X)
    categorical = np.arange(Z.shape[1]) >= len(numbers)
    codes = np.zeros(Z.shape[1], bool)
    at = len(numbers) + len(flagged)
    for level, cross_fitted in fitted:
        if cross_fitted is not None:
            Z[:, at : at + cross_fitted.shape[1]] = cross_fitted
            categorical[at : at + cross_fitted.shape[1]] = False
        codes[at + level.width - 1] = view.codes
        at += level.width
    return Encoded(encoding, Z, categorical, codes)


def _fit_numbers(
    view: View, block: Array, numbers: Array
) -> tuple[Array, Array, Array, Array, Array, Array | None, Array]:
    ordered = np.sort(block, axis=0)
    present = (~np.isnan(block)).sum(axis=0)
    columns = np.arange(block.shape[1])

    def quantile(share: float) -> Array:
        return np.nan_to_num(ordered[((present - 1).clip(0) * share).astype(int), columns])

    least, median, most = quantile(0), quantile(0.5), quantile(1)
    span = np.where(most > least, most - least, 1.0)
    fill = {"keep": None, "below": least - span, "median": median}[view.missing]
    gaps = present < len(block)
    if view.scaling == "none":
        unbounded = np.full(len(numbers), np.inf)
        return numbers, np.zeros(len(numbers)), np.ones(len(numbers)), -unbounded, unbounded, fill, gaps
    if view.scaling == "robust":
        # Centring keeps large values such as timestamps apart in float32, and leaves mostly-zero columns so.
        spread = quantile(0.75) - quantile(0.25)
        scale = np.where(spread > 0, spread, span)
        low = np.maximum(least, median - _FLOAT32_SAFE * scale)
        high = np.minimum(most, median + _FLOAT32_SAFE * scale)
        if fill is not None:
            # A gap in a column that had none in training is most safely read as a typical value.
            fill = np.where(gaps, low - scale, median)
        return numbers, median, scale, low, high, fill, gaps
    # Linear models may follow a trend some way past the training range, but no stray value may carry them off.
    low, high = least - 0.5 * (most - least), most + 0.5 * (most - least)
    unit = np.nan_to_num((block - median) / span)
    deviation = unit.std(axis=0)
    two_valued = ((block == least) | (block == most) | np.isnan(block)).all(axis=0)
    # Standardising would make a rare flag count for more than a common one.
    scale = span * np.where(two_valued | (deviation == 0), 0.5, deviation)
    if view.scaling == "squashed":
        spread = (quantile(0.85) - quantile(0.15)) / 2
        scale = np.where(two_valued, 0.8 * span, np.clip(spread, 0.05 * scale, None))
        return numbers, median, np.where(spread > 0, scale, np.maximum(scale, span * deviation)), low, high, fill, gaps
    return numbers, median + span * unit.mean(axis=0), scale, low, high, fill, gaps


class _TargetMeans:
    """Smoothed means of the target by level, scaled as the target is."""

    def __init__(self, y: Array, classes: int, weight: Array, units: Array, seed: int) -> None:
        self._y, self._classes, self._weight = y, classes, weight
        self._folds = np.random.default_rng(seed).permutation(units.max() + 1)[units] % _INNER_FOLDS
        self._targets: Array | None = None

    def _standard_targets(self) -> Array:
        if self._targets is None:
            if self._classes:
                rarest = np.argsort(np.bincount(self._y), kind="stable")
                chosen = rarest[: min(self._classes - 1, _MOST_TARGET_CLASSES)]
                targets = (self._y[:, None] == chosen).astype(float)
            else:
                targets = np.column_stack([self._y, rankdata(self._y)])
            targets = targets - np.average(targets, axis=0, weights=self._weight)
            deviation = targets.std(axis=0)
            self._targets = (targets / np.where(deviation > 0, deviation, 1)).astype(np.float32)
        return self._targets

    def _table(self, codes: Array, size: int, weight: Array) -> Array:
        sums = [np.bincount(codes, weight * target, size) for target in self._standard_targets().T]
        return np.stack(sums, axis=1) / (np.bincount(codes, weight, size) + _PRIOR_ROWS)[:, None]

    def fit(self, codes: Array, size: int) -> tuple[Array, Array]:
        """The table for new rows, and each training row's value from the other inner folds."""
        table = self._table(codes, size, self._weight)
        cross_fitted = np.empty((len(codes), table.shape[1]))
        for fold in range(_INNER_FOLDS):
            inside = self._folds == fold
            cross_fitted[inside] = self._table(codes, size, self._weight * ~inside)[codes[inside]]
        return table, cross_fitted


def _fit_levels(
    view: View, column: int, cells: Array, cardinality: int, means: _TargetMeans
) -> tuple[Levels, Array | None]:
    size = cardinality + 1
    codes = np.nan_to_num(cells, nan=cardinality).astype(np.intp)
    counts = np.bincount(codes, minlength=size)
    seen = np.flatnonzero(counts)
    few = len(seen) <= max(view.few, 2)
    values, cross_fitted = (np.zeros((size, 0)), None) if few else means.fit(codes, size)

    slots = np.full(size, -1, np.int32)
    common = np.argsort(-counts, kind="stable")[: len(seen)]
    if view.codes:
        own = np.full((size, 1), np.nan)
        kept = common[counts[common] >= 3][:64]
        own[kept, 0] = np.arange(len(kept))
        values = np.hstack([values, own])
    else:
        shown = seen if few else common[counts[common] >= 3][: view.frequent]
        slots[shown] = np.arange(len(shown))
    # A level that these training rows lack counts as missing.
    slots[counts == 0], values[counts == 0] = slots[-1], values[-1]
    return Levels(column, values.astype(np.float32), slots, int(slots.max()) + 1), cross_fitted
