"""A distribution as each row's quantiles at fixed levels. The levels are part of the model format."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array
from .distribution import Distribution

_OUTER = np.array([0.01, 0.02, 0.035, 0.05, 0.075])
BODY = np.r_[_OUTER, np.linspace(0.1, 0.9, 17), 1 - _OUTER[::-1]]
FAR = np.array([5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 4e-5, 1e-5, 3e-6, 1e-6, 1e-7, 1e-8, 1e-9])
ABOVE = np.r_[1, 1 - FAR[-2::-1], 1 - BODY, FAR]  # the chance of a value above each knot
_MASSES, _MIDDLES = -np.diff(ABOVE), (ABOVE[1:] + ABOVE[:-1]) / 2


def _last_scale(shape: float) -> float:
    """The scale of the tail past the last knot, over the last step between knots."""
    return shape / (1 - (ABOVE[-1] / ABOVE[-2]) ** shape) if shape else 0.0


def mean_weights(shape: float) -> Array:
    """A row's knots times these are its mean."""
    weights = np.r_[_MASSES / 2, ABOVE[-1]] + np.r_[0, _MASSES / 2]
    weights[-2:] += np.array([-1, 1]) * ABOVE[-1] * _last_scale(shape) / (1 - shape)
    return weights


@dataclass(frozen=True, eq=False)
class Curves:
    """With some `chance` the target is spread evenly between its row's `knots`, and otherwise it is `floor`.

    Past the last knot lies a generalized Pareto tail of this `shape` or, if that is 0, nothing.
    """

    knots: Array
    chance: Array
    floor: float
    shape: float

    def take(self, rows: Array) -> "Curves":
        return replace(self, knots=self.knots[rows], chance=self.chance[rows])

    @cached_property
    def _scale(self) -> Array:
        return _last_scale(self.shape) * (self.knots[:, -1] - self.knots[:, -2])

    @cached_property
    def _excesses(self) -> Array:
        areas = np.column_stack([np.diff(self.knots) * _MIDDLES, ABOVE[-1] * self._scale / (1 - self.shape)])
        return areas[:, ::-1].cumsum(axis=1)[:, ::-1]

    @property
    def mean(self) -> Array:
        return self.chance * (self.knots @ mean_weights(self.shape)) + (1 - self.chance) * self.floor

    def quantile(self, level: float | Array) -> Array:
        above, rows = (1 - level) / np.maximum(self.chance, 1e-300), np.arange(len(self.knots))
        position = np.interp(-above, -ABOVE, np.arange(len(ABOVE)))
        at = np.minimum(position.astype(np.intp), len(ABOVE) - 2)
        low, high = self.knots[rows, at], self.knots[rows, at + 1]
        values = np.minimum(low + (position - at) * (high - low), high)
        if self.shape and (above < ABOVE[-1]).any():
            values += self._scale / self.shape * (np.maximum(ABOVE[-1] / above, 1) ** self.shape - 1)
        return np.where((above >= 1) & (self.chance < 1), self.floor, values)

    def _locate(self, value: float | Array) -> tuple[Array, Array]:
        """Off the floor: how many knots are at or under `value`, and the chance of more."""
        rows, passed = np.arange(len(self.knots)), (self.knots <= np.asarray(value)[..., None]).sum(axis=1)
        at = passed.clip(1, len(ABOVE) - 1)
        low, high = self.knots[rows, at - 1], self.knots[rows, at]
        left = (high - np.clip(value, low, high)) / np.where(high > low, high - low, 1)
        above = np.where(passed > 0, ABOVE[at] + left * _MASSES[at - 1], 1.0)
        if (beyond := passed == len(ABOVE)).any():
            scale = np.where(self._scale > 0, self._scale, np.inf)
            logs = np.log1p(self.shape * np.maximum(value - high, 0) / scale) / (self.shape or 1)
            above = np.where(beyond, ABOVE[-1] * np.exp(-logs) * (self._scale > 0), above)
        return passed, above

    def exceed(self, value: float | Array) -> Array:
        return self.chance * self._locate(value)[1] + (1 - self.chance) * (value < self.floor)

    def excess(self, value: float | Array) -> Array:
        passed, above = self._locate(value)
        rows, at = np.arange(len(passed)), np.minimum(passed, len(ABOVE) - 1)
        gap = self.knots[rows, at] - value
        inside = self._excesses[rows, at] + gap * (above + ABOVE[at]) / 2
        beyond = above * (self._scale - self.shape * gap) / (1 - self.shape)
        at_floor = (1 - self.chance) * np.maximum(self.floor - value, 0)
        return self.chance * np.where(passed == len(ABOVE), beyond, inside) + at_floor

    def atoms(self) -> tuple[Array, Array]:
        knots, last = self.knots, self.knots[:, -1] + self._scale / (1 - self.shape)
        values = np.column_stack([np.full(len(knots), self.floor), (knots[:, 1:] + knots[:, :-1]) / 2, last])
        return values, np.column_stack([1 - self.chance, self.chance[:, None] * np.r_[_MASSES, ABOVE[-1]]])


def neighbours(grid: Array, values: Array) -> tuple[Array, Array]:
    """The points at or under each value, and above it, of a grid that goes on with its outer steps."""
    at = (np.searchsorted(grid, values, side="right") - 1).clip(0, len(grid) - 2)
    step = grid[at + 1] - grid[at]
    steps = np.where((values < grid[0]) | (values >= grid[-1]), np.floor((values - grid[at]) / step), 0)
    return grid[at] + steps * step, grid[at + 1] + steps * step


@dataclass(frozen=True, eq=False)
class Rounded:
    """A target that takes only the values of a `grid`. Each value goes to its two neighbours so as to keep the mean."""

    curves: Curves
    grid: Array

    def take(self, rows: Array) -> Distribution:
        return Rounded(self.curves.take(rows), self.grid)

    @property
    def mean(self) -> Array:
        return self.curves.mean

    def _between(self, low: Array, high: Array) -> Array:
        """The chance of `high` or more. The limits only undo rounding errors."""
        curves = self.curves
        return np.clip((curves.excess(low) - curves.excess(high)) / (high - low), *map(curves.exceed, (high, low)))

    def quantile(self, level: float | Array) -> Array:
        low, high = neighbours(self.grid, self.curves.quantile(level))
        return np.where(self._between(low, high) <= 1 - level, low, high)

    def exceed(self, value: float | Array) -> Array:
        return self._between(*neighbours(self.grid, np.asarray(value, float)))

    def excess(self, value: float | Array) -> Array:
        low, high = neighbours(self.grid, np.asarray(value, float))
        return self.curves.excess(high) + (high - value) * self._between(low, high)

    def atoms(self) -> tuple[Array, Array]:
        values, chances = self.curves.atoms()
        low, high = neighbours(self.grid, values)
        up = chances * ((values - low) / (high - low)).clip(0, 1)
        return np.hstack([low, high]), np.hstack([chances - up, up])
