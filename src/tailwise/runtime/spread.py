"""The distribution of the target around a prediction: quantiles, chances, and the pull of the rare cases."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .graph import Node
from .storage import stored


@stored
@dataclass(frozen=True, eq=False)
class Rows(Node):
    """The schema's matrix itself."""

    def compute(self, *values: Array) -> Array:
        return values[0]


@stored
@dataclass(frozen=True, eq=False)
class Beside(Node):
    def compute(self, *values: Array) -> Array:
        return np.hstack(values)


@stored
@dataclass(frozen=True, eq=False)
class Output(Node):
    at: int

    def compute(self, *values: Array) -> Array:
        return values[0][:, [self.at]]


@stored
@dataclass(frozen=True, eq=False)
class Spread:
    """The target is `floor` with some chance, and otherwise `mean + scale x z`.

    That chance and the distribution of z are tables over the mean. Every method takes `place`, whose columns
    are the mean, the scale and, if the features tell it better than the table does, the chance of the floor.
    """

    knots: Array
    levels: Array  # rising from 0 to 1
    z_quantiles: Array  # knots x levels
    z_means: Array  # knots x the slices between levels
    floor: float
    floor_knots: Array
    floor_chances: Array
    low: float  # no value but the floor lies under this
    grid: Array | None  # every value there is, for a target with few

    def _at_floor(self, place: Array) -> Array:
        return place[:, [2]] if place.shape[1] > 2 else np.interp(place[:, [0]], self.floor_knots, self.floor_chances)

    @property
    def has_zero_bin(self) -> bool:
        return self.floor == 0 < self.low

    def _values(self, table: Array, place: Array) -> Array:
        position = np.interp(place[:, 0], self.knots, np.arange(len(self.knots)))
        below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
        z = table[below] + (position - below)[:, None] * (table[above] - table[below])
        return place[:, [0]] + place[:, [1]] * z

    def _possible(self, values: Array) -> Array:
        values = np.maximum(values, self.low)
        if self.grid is None:
            return values
        return self.grid[np.searchsorted((self.grid[1:] + self.grid[:-1]) / 2, values)]

    def quantile(self, place: Array, level: float) -> Array:
        at_floor = self._at_floor(place)[:, 0]
        within = (level - at_floor) / np.maximum(1 - at_floor, 1e-12)
        position = np.interp(within, self.levels, np.arange(len(self.levels)))
        values, rows = self._values(self.z_quantiles, place), np.arange(len(place))
        below, above = values[rows, np.floor(position).astype(int)], values[rows, np.ceil(position).astype(int)]
        return np.where(within <= 0, self.floor, self._possible(below + position % 1 * (above - below)))

    def exceed(self, place: Array, value: float) -> Array:
        """The chance of a target strictly above `value`."""
        at_floor = self._at_floor(place)[:, 0]
        if value < self.low:
            return 1 - at_floor * (value >= self.floor)
        if self.grid is not None:
            if value >= self.grid[-1]:
                return np.zeros(len(place))
            step = int(np.searchsorted(self.grid, value, side="right"))
            value = float(self.grid[step - 1] + self.grid[step]) / 2 if step else -np.inf
        values = self._values(self.z_quantiles, place)
        widths = np.diff(values, axis=1)
        above = np.where(widths > 0, (values[:, 1:] - value) / np.where(widths > 0, widths, 1), values[:, 1:] > value)
        return (1 - at_floor) * (above.clip(0, 1) * np.diff(self.levels)).sum(axis=1).clip(max=1)

    def atoms(self, place: Array) -> tuple[Array, Array]:
        """Values and their chances, over which a mean can be taken."""
        at_floor = self._at_floor(place)
        values = np.hstack([np.full_like(at_floor, self.floor), self._possible(self._values(self.z_means, place))])
        return values, np.hstack([at_floor, (1 - at_floor) * np.diff(self.levels)])


@stored
@dataclass(frozen=True, eq=False)
class Tilt(Node):
    """Two outputs: `E[w y | x] / E[w | x]`, the prediction with the least SERA, and `E[w | x]`.

    `w` is relevance over its training mean, given as a curve.
    """

    spread: Spread
    curve_y: Array
    curve_w: Array

    def compute(self, *values: Array) -> Array:
        (place,) = values
        atoms, chances = self.spread.atoms(place)
        weights = chances * np.interp(atoms, self.curve_y, self.curve_w)
        tiny = 1e-9  # a row with no chance of a rare target keeps its mean
        total = weights.sum(axis=1) + tiny
        return np.column_stack([((weights * atoms).sum(axis=1) + tiny * place[:, 0]) / total, total])
