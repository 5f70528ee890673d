"""Tell a learner's bias from the moves of the level between folds that run forward in time."""

from dataclasses import dataclass

import numpy as np

from tailwise.ensembles.columns import OutOfFold
from tailwise.runtime.arrays import Array

_RECENT_FOLDS = 2


@dataclass(frozen=True)
class Bias:
    """The mean target and the mean prediction, where the level is known to the learner."""

    actual: float
    expected: float

    @classmethod
    def of(cls, y: Array, mean: Array, weight: Array) -> "Bias":
        return cls(float(np.average(y, weights=weight)), float(np.average(mean, weights=weight)))

    @classmethod
    def shared(cls, rows: OutOfFold, mean: Array) -> "Bias":
        """From the folds alone: the least that they all miss by, which is nothing if they differ in sign."""
        folds = [cls.of(rows.y[at], mean[at], rows.weights[at]) for at in _periods(rows)]
        if len({fold.actual > fold.expected for fold in folds}) != 1:
            return cls(1.0, 1.0)
        return min(folds, key=lambda fold: abs(fold.actual - fold.expected))

    @property
    def ratio(self) -> float:
        return self.actual / self.expected if min(self.actual, self.expected) > 0 else 1.0


def drift(rows: OutOfFold, mean: Array, bias: Bias) -> tuple[Array, Array]:
    """How far the level had moved under each prediction, and for each row a move such as the future may hold.

    Those are of the size of the latest moves, and as often down as up: they widen a distribution and leave its centre.
    """
    periods, weight = _periods(rows), rows.weights
    relative = rows.y.min() >= 0 and bias.expected > 0 and all(weight[at] @ mean[at] > 0 for at in periods)
    unbiased = mean * bias.ratio if relative else mean + bias.actual - bias.expected
    unit = unbiased if relative else np.ones(len(mean))
    moves, noise = np.zeros((2, len(periods)))
    for number, at in enumerate(periods):
        misses, whole = rows.y[at] - unbiased[at], weight[at] @ unit[at]
        moves[number] = weight[at] @ misses / whole
        noise[number] = np.square(weight[at] * (misses - moves[number] * unit[at]) / whole).sum()
    moved = np.zeros(len(mean))
    if not periods or (real := np.mean(moves**2 - noise)) <= 0:
        return moved, moved
    moves *= real / (real + noise)
    for at, move in zip(periods, moves, strict=True):
        moved[at] = move * unit[at]
    recent = moves[-_RECENT_FOLDS:]
    return moved, np.resize(np.r_[recent, -recent], len(mean)) * (unit + moved if relative else unit)


def _periods(rows: OutOfFold) -> list[Array]:
    """The positions of each fold that has weight, earliest first."""
    periods = rows.periods
    assert periods is not None
    return [np.flatnonzero(periods == period) for period in np.unique(periods[rows.weights > 0])]
