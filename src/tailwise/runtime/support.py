"""The values that a target can take, and how knots and predictions are kept to them."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .curves import ABOVE, Curves, Rounded, mean_weights, neighbours
from .distribution import Distribution
from .graph import Node
from .storage import stored

_NARROWEST = 0.1  # of a row's variance, that is left before it is rounded


@stored
@dataclass(frozen=True, eq=False)
class Support:
    """The target is `floor`, if there is one, or lies from `low` to `high`, and on any `grid`.

    An end with a margin is never reached: values bend away from it within that distance. Any other end is an atom.
    """

    low: float
    high: float
    low_margin: float
    high_margin: float
    floor: float | None
    grid: Array | None

    @property
    def least(self) -> float:
        return self.low if self.floor is None else self.floor

    def inside(self, values: Array) -> Array:
        return -_above(-_above(values, self.low, self.low_margin), -self.high, self.high_margin)

    def with_mean(self, knots: Array, wanted: Array, shape: float) -> Array:
        """Move each row's knots to that mean, and leave the ends where they are. Only a mean past one shifts them."""
        low, high, weights = self.low, self.high, mean_weights(shape)
        free = (wanted < low) | (wanted > high) | (np.isinf(low) & np.isinf(high))
        if free.all() or low == high:
            return knots + np.where(free, wanted - knots @ weights, 0)[:, None]
        for _ in range(3 if np.isfinite(high - low) else 0):
            room = (knots - low) * ((high - knots) / (high - low))
            most = np.maximum(room @ weights, 1e-12 * (high - low))
            knots = knots + np.where(free, 0, (wanted - knots @ weights).clip(-most, most) / most)[:, None] * room
        mean = knots @ weights
        end = np.where(np.isinf(high) | (np.isfinite(low) & (wanted < mean)), low, high)
        gap = np.where(np.abs(wanted - mean) > 1e-12 * np.abs(mean - end), wanted - mean, 0)
        stretch = np.where(free | (mean == end), 0, gap / np.where(mean == end, 1, mean - end))
        moved = (knots + stretch[:, None] * (knots - end[:, None])).clip(low, high)
        return moved + np.where(free | (mean == end), gap, 0)[:, None]

    def narrowed(self, knots: Array, shape: float) -> Array:
        """Less the variance that rounding to the grid will add."""
        if self.grid is None:
            return knots
        middles, masses, mean = (knots[:, 1:] + knots[:, :-1]) / 2, -np.diff(ABOVE), knots @ mean_weights(shape)
        low, high = neighbours(self.grid, middles)
        added, variance = ((middles - low) * (high - middles)) @ masses, np.square(middles - mean[:, None]) @ masses
        factor = np.sqrt(np.maximum(1 - added / np.maximum(variance, 1e-300), _NARROWEST))
        narrow = knots + (factor - 1)[:, None] * (knots - mean[:, None])
        narrow[:, [0, -1]] = knots[:, [0, -1]]
        return narrow

    def distribution(self, knots: Array, chance: Array, shape: float) -> Distribution:
        curves = Curves(np.maximum.accumulate(knots, axis=1), chance, self.floor or 0.0, shape)
        return curves if self.grid is None else Rounded(curves, self.grid)


def _above(values: Array, end: float, margin: float) -> Array:
    if not margin:
        return np.maximum(values, end)
    bent = margin * (margin / (2 * margin - np.minimum(values - end, margin)))
    return np.where(values - end < margin, end + bent, values)


@stored
@dataclass(frozen=True, eq=False)
class Bounded(Node):
    """A prediction, kept from `low` to `high` for each unit of the second input."""

    low: float
    high: float

    def compute(self, *values: Array) -> Array:
        return self.of(*values)

    def of(self, mean: Array, exposure: Array) -> Array:
        units = np.where(exposure > 0, exposure, 1)
        return np.where(exposure > 0, np.clip(mean, self.low * units, self.high * units), 0.0)
