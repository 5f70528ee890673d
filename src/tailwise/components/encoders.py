"""Fit the encoding that a family of learners reads, on training rows only."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from tailwise.components.effects import shrunk_effects
from tailwise.components.gaps import Gaps, find_gaps
from tailwise.data.screening import screened
from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import SHARED, Encoding, Levels
from tailwise.runtime.learners.members import in_chunks
from tailwise.runtime.sparse import SparseRows

_INNER_FOLDS = 5
_PRIOR_ROWS = 10.0  # a level's target mean is pulled towards the overall mean as by this many rows
_MOST_TARGET_CLASSES = 8
_FLOAT32_SAFE = 1e30
_MANY_LEVELS = 200
_AMPLE_ROWS_A_LEVEL = 400  # from which a level's plain mean will do
_MOST_COVARIATES = 100
_ROWS_A_COVARIATE = 50
_ROWS_OF_OTHER_LEVELS = 20  # from this many rows of rare levels, a booster learns what a level without a code means


@dataclass(frozen=True)
class View:
    """What a family of learners needs.

    Categories with up to `few` levels become indicators. Larger ones become cross-fitted target means, with
    indicators for their `frequent` commonest levels. With `codes`, the learner also splits on levels itself. One of
    hundreds of levels also gets its shrunk effects, which are cross-fitted too.

    A level that training lacks has the target mean of all the rows that name a level. A learner that `blends`
    gets each indicator's share of those rows. Any other gets the level that is most like them as a whole.
    """

    missing: str  # "keep", "below" (under the least value) or "median"
    scaling: str  # "none", "robust", "standard" or "squashed"
    few: int
    frequent: int
    codes: bool = False

    @property
    def blends(self) -> bool:
        return self.scaling in ("standard", "squashed")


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
    gaps: Gaps | None


def many_levels(rows: int) -> int:
    return max(_MANY_LEVELS, rows // _AMPLE_ROWS_A_LEVEL)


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
    if isinstance(X, SparseRows):
        cardinalities = screened(X, cardinalities, y[:, None] == np.arange(classes) if classes else y[:, None])
    blocks = [_fit_numbers(view, X[:, some], some) for some in in_chunks(np.flatnonzero(cardinalities == 0), len(y))]
    numbers, centre, scale, low, high, fill, gaps = map(np.concatenate, zip(*blocks, strict=True))
    flagged = numbers[gaps] if view.blends else numbers[:0]

    means = _TargetMeans(y, classes, np.ones(len(y)) if weight is None else weight, units, seed)
    categories = np.flatnonzero(cardinalities > 0).tolist()
    sizes = [int(cardinalities[at]) + 2 for at in categories]  # the levels, a new one, and a gap
    cells = [np.nan_to_num(X[:, at], nan=size - 1).astype(np.intp) for at, size in zip(categories, sizes, strict=True)]
    many = [at for at, own in enumerate(cells) if np.count_nonzero(np.bincount(own)) >= many_levels(len(y))]
    effects = {}
    if many:
        covariates = numbers[: min(_MOST_COVARIATES, len(y) // _ROWS_A_COVARIATE)]
        effects = means.effects(cells, sizes, many, X[:, covariates])
    fitted = [
        _fit_levels(view, column, cells[at], sizes[at], means, effects.get(at)) for at, column in enumerate(categories)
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
    marked = gaps if view.missing != "median" or view.blends else np.zeros_like(gaps)
    return Encoded(encoding, Z, categorical, codes, find_gaps(encoding, X, numbers[marked], codes))


def _fit_numbers(view: View, block: Array, numbers: Array) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    ordered = np.sort(block, axis=0)
    present = (~np.isnan(block)).sum(axis=0)
    columns = np.arange(block.shape[1])

    def quantile(share: float) -> Array:
        return np.nan_to_num(ordered[((present - 1).clip(0) * share).astype(int), columns])

    least, median, most = quantile(0), quantile(0.5), quantile(1)
    span = np.where(most > least, most - least, 1.0)
    fill = median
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
        # A gap in a column that had none in training is most safely read as a typical value.
        fill = np.where(gaps, np.nan if view.missing == "keep" else low - scale, median)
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
        self._y, self._classes, self.weight = y, classes, weight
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
            targets = targets - np.average(targets, axis=0, weights=self.weight)
            deviation = targets.std(axis=0)
            self._targets = (targets / np.where(deviation > 0, deviation, 1)).astype(np.float32)
        return self._targets

    def _sums(self, codes: Array, size: int, weight: Array) -> tuple[Array, Array]:
        """Each level's sums of the targets less their mean where a level is named, and its weight."""
        sums = np.stack([np.bincount(codes, weight * target, size) for target in self._standard_targets().T], axis=1)
        mass = np.bincount(codes, weight, size)[:, None]
        if mass[-1] and mass[:-1].any():
            sums = sums - mass * sums[:-1].sum(axis=0) / mass[:-1].sum()
        return sums, mass

    def _table(self, codes: Array, size: int, weight: Array) -> Array:
        sums, mass = self._sums(codes, size, weight)
        return sums / (mass + _PRIOR_ROWS)

    def fit(self, codes: Array, size: int) -> tuple[Array, Array]:
        """The table for new rows, and each training row's value from the other inner folds."""
        table = self._table(codes, size, self.weight)
        cross_fitted = np.empty((len(codes), table.shape[1]))
        for fold in range(_INNER_FOLDS):
            inside = self._folds == fold
            cross_fitted[inside] = self._table(codes, size, self.weight * ~inside)[codes[inside]]
        return table, cross_fitted

    def effects(
        self, cells: list[Array], sizes: list[int], wanted: list[int], numbers: Array
    ) -> dict[int, tuple[Array, Array]]:
        """As `fit`, for the `wanted` categories, net of the other ones and of a linear trend in `numbers`.

        A level of few rows owes much of its mean to whatever else those rows hold.
        """
        gaps = np.isnan(numbers)
        numbers = np.where(gaps, 0, numbers - np.nansum(numbers, axis=0) / np.maximum((~gaps).sum(axis=0), 1))
        numbers /= np.maximum(np.abs(numbers).max(axis=0), 1e-300)
        targets = self._standard_targets()

        def tables(weight: Array) -> list[Array]:
            weighted = numbers.T * weight
            left = targets - numbers @ np.linalg.lstsq(weighted @ numbers, weighted @ targets, rcond=1e-10)[0]
            found = [shrunk_effects(cells, sizes, target, weight) for target in left.T]
            return [np.column_stack([own[at] for own in found]) for at in wanted]

        cross_fitted = np.empty((len(wanted), *targets.shape))
        for fold in range(_INNER_FOLDS):
            inside = self._folds == fold
            for place, table in enumerate(tables(self.weight * ~inside)):
                cross_fitted[place, inside] = table[cells[wanted[place]][inside]]
        return dict(zip(wanted, zip(tables(self.weight), cross_fitted, strict=True), strict=True))

    def most_typical(self, codes: Array, size: int, among: Array) -> int:
        """The level whose mean is most surely near that of all the rows that name a level."""
        sums, mass = self._sums(codes, size, self.weight)
        mass = np.maximum(mass[among], 1e-9)
        distances = ((sums[among] / mass) ** 2 + 1 / mass).mean(axis=1)
        return int(among[distances.round(6).argmin()])  # rounded, so that the target's unit breaks no tie


def _fit_levels(
    view: View, column: int, codes: Array, size: int, means: _TargetMeans, effects: tuple[Array, Array] | None
) -> tuple[Levels, Array | None]:
    counts = np.bincount(codes, minlength=size)
    seen, absent = np.flatnonzero(counts), counts == 0
    few = len(seen) <= max(view.few, 2)
    values, cross_fitted = (np.zeros((size, 0)), None) if few else means.fit(codes, size)
    if effects is not None and cross_fitted is not None:
        values, cross_fitted = np.hstack([values, effects[0]]), np.hstack([cross_fitted, effects[1]])

    slots, shares = np.full(size, -1, np.int32), None
    common = np.argsort(-counts, kind="stable")[: len(seen)]
    common = common[counts[common] >= 3]
    shown = common[:64] if view.codes else seen if few else common[: view.frequent]
    named = shown[shown < size - 1]
    others = counts[:-1].sum() - counts[named].sum()
    stands_in = len(named) > 0 and others < _ROWS_OF_OTHER_LEVELS
    if view.codes:
        own = np.full((size, 1), np.nan)
        own[shown, 0] = np.arange(len(shown))
        if stands_in:
            own[absent] = own[means.most_typical(codes, size, named)]
        values = np.hstack([values, own])
    else:
        slots[shown] = np.arange(len(shown))
        if stands_in and view.blends:
            mass = np.bincount(codes, means.weight, size)
            mass[-1] = 0
            slots[absent], shares = SHARED, (mass[shown] / (mass.sum() or 1.0)).astype(np.float32)
        elif stands_in:
            slots[absent] = slots[means.most_typical(codes, size, named)]
    return Levels(column, values.astype(np.float32), slots, 0 if view.codes else len(shown), shares), cross_fitted
