"""The out-of-fold rows that a distribution is learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tailwise.runtime.arrays import Array

_BY_ROW = ("X", "y", "mean", "exposure", "weight", "units", "half", "caps")


@dataclass(frozen=True, eq=False)
class Sample:
    """Every weight and exposure is above 0. What is learned on one `half` is judged on the other.

    `caps` is the cap of a row that reached it, whose `y` is a draw from above, and infinite for any other row.
    `gates` hold the outputs of `GateQuantiles`.
    """

    X: Array
    cardinalities: Array
    y: Array
    mean: Array
    exposure: Array
    weight: Array
    units: Array
    half: Array
    caps: Array
    gates: Sequence[Array]
    seed: int

    def __len__(self) -> int:
        return len(self.y)

    @property
    def rate(self) -> Array:
        return self.mean / self.exposure

    def take(self, rows: Array) -> "Sample":
        taken = {name: getattr(self, name)[rows] for name in _BY_ROW}
        return replace(self, **taken, gates=[gate[rows] for gate in self.gates])


def quantiles(values: Array, weight: Array, levels: Array) -> Array:
    """A new value lies under the k-th of n with chance k / (n + 1)."""
    order = np.argsort(values, kind="stable")
    mass = weight[order] / weight.sum()
    reached = (np.cumsum(mass) - mass / 2 + 0.5 / len(mass)) * len(mass) / (len(mass) + 1)
    return np.interp(levels, reached, values[order])


def pinball(y: Array, quantiles: Array, levels: Array) -> Array:
    """Rows x levels."""
    misses = y[:, None] - quantiles
    return misses * (levels - (misses < 0))
