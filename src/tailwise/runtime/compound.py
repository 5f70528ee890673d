"""Under an exposure, a target that is often 0 is a count of events, each with a size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .body import Estimate, Ruler, rows_of
from .curves import BODY, FAR, mean_weights
from .distribution import Deferred, Distribution
from .storage import stored
from .support import Support
from .tails import Tail, resizing, widening


def chance_of_any(events: Array, dispersion: float) -> Array:
    """Of a Poisson count whose mean, `events` on average, has this relative variance."""
    return -np.expm1(-np.log1p(dispersion * events) / dispersion if dispersion else -events)


@stored
@dataclass(frozen=True, eq=False)
class Events:
    """The logs of a row's events for each unit of exposure, and of their mean size."""

    ruler: Ruler
    frequency: Estimate
    size: Estimate

    def describe(self, rate: Array, X: Array, gates: Sequence[Array]) -> Array:
        position = self.ruler.of(rate)
        return np.exp(np.column_stack([self.frequency.of(position, X), self.size.of(position, X)]))


@stored
@dataclass(frozen=True, eq=False)
class Compound:
    """For each number of expected `events`, `table` has the knots of the sum if there is any, in mean sizes.

    `upper` is the tail of one event's size. If the spread is `anchored`, the prediction is its mean, and sizes are
    multiplied by `level` to keep the chance of an event right on average. Events that are `counted` have one size.
    """

    support: Support
    events: Array
    table: Array
    dispersion: float
    upper: Tail
    anchored: bool
    counted: bool
    level: float = 1.0

    @property
    def low(self) -> float:
        return 0.0

    @property
    def has_zero_bin(self) -> bool:
        return True

    def given(self, place: Array, novelty: Array | None = None) -> Distribution:
        """The columns of `place` are the prediction, the exposure, and what `Events` describes."""
        return Deferred(self, place, np.ones(len(place)) if novelty is None else widening(novelty))

    def split(self, place: Array) -> tuple[Array, Array]:
        """Each row's expected number of events, and their mean size."""
        mean, exposure, frequency, size = place.T
        own = np.maximum(frequency * exposure * size, 1e-300)
        mean = mean if self.anchored else own
        size = np.maximum(size * resizing(mean / own) * self.level * (not self.counted), self.support.low)
        return np.where(exposure > 0, mean / size, 0.0), size

    def build(self, place: Array, wider: Array) -> Distribution:
        (events, size), shape, support = self.split(place), self.upper.far_shape, self.support
        chance = chance_of_any(events, self.dispersion)
        knots = size[:, None] * rows_of(self.table, self.events, events)
        if (wider > 1).any():
            median = knots[:, [len(FAR) + len(BODY) // 2]]
            knots = np.maximum(knots, median + wider[:, None] * (knots - median))
        knots = np.maximum(knots, support.low)
        wanted = size * np.where(chance > 0, np.maximum(events / np.maximum(chance, 1e-300), 1), 1)
        stretch = (wanted - support.low) / ((knots - support.low) @ mean_weights(shape))
        return support.distribution(support.low + stretch[:, None] * (knots - support.low), chance, shape)
