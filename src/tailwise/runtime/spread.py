"""The pull of the rare cases on a distribution, and the tables of residuals that models of format 1 hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .compound import Compound
from .distribution import Deferred, Distribution
from .graph import Node
from .ladder import Ladder
from .storage import stored
from .tails import Tailed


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

    That chance and the distribution of z are tables over the mean.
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

    @property
    def has_zero_bin(self) -> bool:
        return self.floor == 0 < self.low

    def given(self, place: Array, novelty: Array | None = None) -> Distribution:
        """The columns of `place` are the mean, the scale and, if the features tell it, the chance of the floor."""
        at_floor = place[:, 2] if place.shape[1] > 2 else np.interp(place[:, 0], self.floor_knots, self.floor_chances)
        return _LocationScale(self, place[:, 0], place[:, 1], at_floor)


@dataclass(frozen=True, eq=False)
class _LocationScale:
    spread: Spread
    mean: Array
    scale: Array
    at_floor: Array

    def take(self, rows: Array) -> Distribution:
        return _LocationScale(self.spread, self.mean[rows], self.scale[rows], self.at_floor[rows])

    def _values(self, table: Array) -> Array:
        position = np.interp(self.mean, self.spread.knots, np.arange(len(table)))
        below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
        z = table[below] + (position - below)[:, None] * (table[above] - table[below])
        return self.mean[:, None] + self.scale[:, None] * z

    def _possible(self, values: Array) -> Array:
        values, grid = np.maximum(values, self.spread.low), self.spread.grid
        return values if grid is None else grid[np.searchsorted((grid[1:] + grid[:-1]) / 2, values)]

    def quantile(self, level: float | Array) -> Array:
        spread = self.spread
        within = (level - self.at_floor) / np.maximum(1 - self.at_floor, 1e-12)
        position = np.interp(within, spread.levels, np.arange(len(spread.levels)))
        values, rows = self._values(spread.z_quantiles), np.arange(len(self.mean))
        below, above = values[rows, np.floor(position).astype(int)], values[rows, np.ceil(position).astype(int)]
        return np.where(within <= 0, spread.floor, self._possible(below + position % 1 * (above - below)))

    def excess(self, value: float | Array) -> Array:
        values, chances = self.atoms()
        return (chances * np.maximum(values - np.asarray(value)[..., None], 0)).sum(axis=1)

    def exceed(self, value: float | Array) -> Array:
        if isinstance(value, np.ndarray):
            return np.concatenate([self.take(np.array([row])).exceed(at) for row, at in enumerate(value.tolist())])
        spread, grid = self.spread, self.spread.grid
        if value < spread.low:
            return 1 - self.at_floor if value >= spread.floor else np.ones(len(self.mean))
        if grid is not None:
            if value >= grid[-1]:
                return np.zeros(len(self.mean))
            step = int(np.searchsorted(grid, value, side="right"))
            value = float(grid[step - 1] + grid[step]) / 2 if step else -np.inf
        values = self._values(spread.z_quantiles)
        widths = np.diff(values, axis=1)
        above = np.where(widths > 0, (values[:, 1:] - value) / np.where(widths > 0, widths, 1), values[:, 1:] > value)
        return (1 - self.at_floor) * (above.clip(0, 1) * np.diff(spread.levels)).sum(axis=1).clip(max=1)

    def atoms(self) -> tuple[Array, Array]:
        spread, at_floor = self.spread, self.at_floor[:, None]
        values = np.hstack([np.full_like(at_floor, spread.floor), self._possible(self._values(spread.z_means))])
        return values, np.hstack([at_floor, (1 - at_floor) * np.diff(spread.levels)])


@stored
@dataclass(frozen=True, eq=False)
class Tilt(Node):
    """Two outputs: `E[w y | x] / E[w | x]`, the prediction with the least SERA, and `E[w | x]`.

    `w` is relevance over its training mean, given as a curve, plus `least`. So a row with hardly a chance of a rare
    target keeps its mean.
    """

    spread: Spread | Tailed | Compound | Ladder
    curve_y: Array
    curve_w: Array
    least: float = 1e-9

    def compute(self, *values: Array) -> Array:
        return self.of(self.spread.given(values[0]))

    def of(self, distribution: Distribution) -> Array:
        atoms, chances = distribution.atoms()
        weights = chances * np.interp(atoms, self.curve_y, self.curve_w)
        total = weights.sum(axis=1) + self.least
        return np.column_stack([((weights * atoms).sum(axis=1) + self.least * distribution.mean) / total, total])


@stored
@dataclass(frozen=True, eq=False)
class RisingTilt(Tilt):
    """Under monotone constraints: the tilt at the rungs of a `Ladder`, evened out wherever it would fall.

    Its pull is 1, so that the focus dial is a straight line between two monotone ends.
    """

    def _table(self, ladder: Ladder) -> Array:
        tilted = super().of(ladder.rungs)[:, 0].reshape(ladder.means.shape)
        highest, lowest = np.maximum.accumulate(tilted, 1), np.minimum.accumulate(tilted[:, ::-1], 1)[:, ::-1]
        return (highest + lowest)[:, :, None] / 2

    @cached_property
    def _own(self) -> Array:
        assert isinstance(self.spread, Ladder)
        return self._table(self.spread)

    def of(self, distribution: Distribution) -> Array:
        assert isinstance(distribution, Deferred) and isinstance(distribution.spread, Ladder)
        ladder = distribution.spread
        tilted = ladder.read(self._own if ladder is self.spread else self._table(ladder), distribution.place)
        return np.hstack([tilted, np.ones_like(tilted)])
