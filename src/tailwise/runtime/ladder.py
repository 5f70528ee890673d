"""A distribution that rises as a whole with the prediction, for a model under monotone constraints.

Quantiles are tabulated at rungs of the prediction and of the exposure, and are straight lines in between. None falls
from one rung of the prediction to the next, and nor does the chance of leaving the floor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .curves import mean_weights
from .distribution import Deferred, Distribution
from .storage import stored
from .support import Support
from .tails import Tail


def _between(rungs: Array, values: Array) -> tuple[Array, Array]:
    """The rung under each value, and how far the value is on its way to the next."""
    at = (np.searchsorted(rungs, values, side="right") - 1).clip(0, len(rungs) - 2)
    return at, ((values - rungs[at]) / (rungs[at + 1] - rungs[at])).clip(0, 1)


@stored
@dataclass(frozen=True, eq=False)
class Ladder:
    """`knots` are exposures x rates x levels, off any floor, and `means` those of the whole distribution.

    A rate is the prediction for one unit of exposure. If the spread is `anchored`, the prediction is its mean.
    """

    support: Support
    upper: Tail
    shape: float
    anchored: bool
    exposures: Array
    rates: Array
    means: Array
    knots: Array

    @property
    def low(self) -> float:
        return self.support.least

    @property
    def has_zero_bin(self) -> bool:
        return self.support.floor == 0

    def describe(self, rate: Array, X: Array, gates: Sequence[Array]) -> Array:
        """Nothing, for whatever else it read of a row could break the order."""
        return np.empty((len(rate), 0))

    def given(self, place: Array, novelty: Array | None = None) -> Distribution:
        """The columns of `place` are the prediction and the exposure."""
        return Deferred(self, place, np.ones(len(place)))

    def read(self, table: Array, place: Array) -> Array:
        """Each row's amounts from a table of exposures x rates x amounts. Past the rungs they follow the exposure."""
        exposure = np.where(place[:, 1] > 0, place[:, 1], 1.0)
        (row, up), (rung, along) = _between(self.exposures, exposure), _between(self.rates, place[:, 0] / exposure)
        near, far = (
            table[at, rung] + along[:, None] * (table[at, rung + 1] - table[at, rung]) for at in (row, row + 1)
        )
        return ((1 - up)[:, None] * near + up[:, None] * far) * self._beyond(exposure)[:, None]

    def _beyond(self, exposure: Array) -> Array:
        return exposure / exposure.clip(self.exposures[0], self.exposures[-1])

    def build(self, place: Array, wider: Array) -> Distribution:
        knots, chance = self.read(self.knots, place), np.ones(len(place))
        if (floor := self.support.floor) is not None:  # there, a brief exposure has fewer events, and no smaller ones
            knots /= np.minimum(self._beyond(np.where(place[:, 1] > 0, place[:, 1], 1.0)), 1)[:, None]
            gap = self.read(self.means[:, :, None], place)[:, 0] - floor
            chance = (gap / np.maximum(knots @ mean_weights(self.shape) - floor, 1e-300)).clip(0, 1)
        return self.support.distribution(knots, chance, self.shape)

    @cached_property
    def rungs(self) -> Distribution:
        """The distribution at every rung, exposure by exposure."""
        exposures, rates = (at.ravel() for at in np.meshgrid(self.exposures, self.rates, indexing="ij"))
        return self.build(np.column_stack([rates * exposures, exposures]), np.ones(len(rates)))
