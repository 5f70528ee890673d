"""The body of a row's distribution: its chance of leaving the floor, and its quantiles from 0.01 to 0.99 then."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Array
from .curves import BODY
from .encoding import Encoding
from .graph import Node
from .learners.members import Member
from .storage import stored

_LEAST_CHANCE = 1e-6
_NEIGHBOURS = np.clip(np.arange(len(BODY))[:, None] + [-2, 2], 0, len(BODY) - 1).T


def to_logit(chance: Array) -> Array:
    chance = np.clip(chance, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.log(chance / (1 - chance))


def from_logit(logit: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(logit, -40, 40)))


def linked(values: Array, link: str) -> Array:
    """A learner's outputs on the scale of the "log", the "logit" or the "identity"."""
    return np.log(values[:, 0]) if link == "log" else to_logit(values[:, 1]) if link == "logit" else values[:, 0]


def rows_of(table: Array, knots: Array, at: Array) -> Array:
    """For each of `at`, a row between those of its neighbouring knots."""
    position = np.interp(at, knots, np.arange(len(knots)))
    below = position.astype(np.intp)
    return table[below] + (position - below)[:, None] * (table[np.minimum(below + 1, len(knots) - 1)] - table[below])


def widths(quantiles: Array) -> Array:
    """How far the quantiles on either side of each lie apart."""
    return quantiles[:, _NEIGHBOURS[1]] - quantiles[:, _NEIGHBOURS[0]]


@stored
@dataclass(frozen=True, eq=False)
class Ruler:
    """Turns a prediction into a position: the log of its distance from an `origin`, or itself if there is none."""

    origin: float | None
    least: float

    def of(self, values: Array) -> Array:
        return values if self.origin is None else np.log(np.maximum(values - self.origin, self.least))

    def back(self, positions: Array) -> Array:
        return positions if self.origin is None else self.origin + np.exp(positions)


@stored
@dataclass(frozen=True, eq=False)
class Estimate:
    """Something about a row, on the scale of a `link`: a curve over its position, and what its features add.

    The `members` count by `strength`. They learned what the curve leaves or, for a chance, the whole.
    """

    link: str
    slope: float
    knots: Array
    values: Array
    encoding: Encoding | None = None
    members: Sequence[Member] = ()
    strength: float = 0.0

    def of(self, position: Array, X: Array) -> Array:
        curve = self.slope * position + np.interp(position, self.knots, self.values)
        if self.encoding is None:
            return curve
        Z = self.encoding.compute(np.column_stack([position, X]))
        learned = sum(linked(member.predict(Z), self.link) for member in self.members) / len(self.members)
        return curve + self.strength * (learned - curve if self.link == "logit" else learned)


@stored
@dataclass(frozen=True, eq=False)
class Residuals:
    """The target, or with a `centre` its position, is a location plus a scale times a residual from a `table`."""

    centre: Estimate | None
    scale: Estimate
    knots: Array
    table: Array  # knots x levels

    def quantiles(self, ruler: Ruler, rate: Array, X: Array) -> Array:
        position = ruler.of(rate)
        centre = None if self.centre is None else self.centre.of(position, X)
        return self.around(ruler, rate, centre, self.scale.of(position, X))

    def around(self, ruler: Ruler, rate: Array, centre: Array | None, log_scale: Array) -> Array:
        offsets = np.exp(log_scale)[:, None] * rows_of(self.table, self.knots, ruler.of(rate))
        return rate[:, None] + offsets if centre is None else ruler.back(centre[:, None] + offsets)


@stored
@dataclass(frozen=True, eq=False)
class GateQuantiles(Node):
    """From a gate's probabilities of the fine bins: the chance of leaving any floor, and the quantiles then.

    Each bin's targets run from its `lows` to its `highs`. The first `skipped` bins are the floor.
    """

    lows: Array
    highs: Array
    skipped: int

    def compute(self, *values: Array) -> Array:
        shares = values[0][:, self.skipped :].astype(np.float64) + 1e-9
        reached, rows = shares.cumsum(axis=1), np.arange(len(shares))[:, None]
        wanted = BODY * reached[:, -1:]
        # Each row is lifted above the one before, so that one search serves them all.
        at = np.searchsorted((reached + 2 * rows).ravel(), wanted + 2 * rows) - rows * shares.shape[1]
        left = ((reached[rows, at] - wanted) / shares[rows, at]).clip(0, 1)
        lows, highs = self.lows[self.skipped + at], self.highs[self.skipped + at]
        return np.column_stack([reached[:, -1], highs - left * (highs - lows)])


@stored
@dataclass(frozen=True, eq=False)
class Body:
    """The quantiles of the `residuals` and of some gates, averaged level by level and then recalibrated.

    `weights` are sources x levels, and `shifts` are in `widths`. The `chance` is averaged with the gates' too.
    """

    ruler: Ruler
    residuals: Sequence[Residuals]
    weights: Array
    shifts: Array
    chance: Estimate | None
    chance_weights: Array

    def describe(self, rate: Array, X: Array, gates: Sequence[Array]) -> Array:
        own = [source.quantiles(self.ruler, rate, X) for source in self.residuals]
        return self.mix(own, None if self.chance is None else self.chance.of(self.ruler.of(rate), X), gates)

    def mix(self, own: Sequence[Array], logit: Array | None, gates: Sequence[Array]) -> Array:
        sources = np.array([*own, *(gate[:, 1:] for gate in gates)])
        quantiles = np.sort(np.einsum("sl,snl->nl", self.weights, sources), axis=1)
        chance = np.ones(len(quantiles))
        if logit is not None:
            mixed = self.chance_weights @ np.array([from_logit(logit), *(gate[:, 0] for gate in gates)])
            chance = mixed.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        return np.column_stack([chance, np.sort(quantiles + self.shifts * widths(quantiles), axis=1)])


class Describer(Protocol):
    def describe(self, rate: Array, X: Array, gates: Sequence[Array]) -> Array:
        """What a spread needs to know of each row, from its prediction for one unit of exposure."""


@stored
@dataclass(frozen=True, eq=False)
class Placed(Node):
    """The inputs are the rows, the prediction, the exposure and any gates. The outputs are what a spread is given."""

    body: Describer

    def compute(self, *values: Array) -> Array:
        X, mean, exposure, *gates = values
        rate = (mean / np.where(exposure > 0, exposure, 1))[:, 0]
        return np.hstack([mean, exposure, self.body.describe(rate, X, gates)])
