"""Fitted learners that are a few plain arrays. Each maps an encoded matrix to rows x outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ..arrays import Array
from ..storage import stored

_CELLS_AT_ONCE = 2_000_000


class Member(Protocol):
    """One output for a number; one probability per class for classes."""

    def predict(self, Z: Array) -> Array: ...


def softmax(scores: Array) -> Array:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def in_chunks(Z: Array, cells_per_row: int) -> list[Array]:
    """Slices of rows that keep a temporary array of `cells_per_row` small."""
    step = max(1, _CELLS_AT_ONCE // max(1, cells_per_row))
    return [Z[start : start + step] for start in range(0, max(1, len(Z)), step)]


@stored
@dataclass(frozen=True, eq=False)
class Constant:
    values: Array

    def predict(self, Z: Array) -> Array:
        return np.tile(self.values, (len(Z), 1))


@stored
@dataclass(frozen=True, eq=False)
class Curve:
    """Straight lines between points, over the first feature."""

    knots: Array
    values: Array

    def predict(self, Z: Array) -> Array:
        return np.interp(Z[:, [0]], self.knots, self.values)


@stored
@dataclass(frozen=True, eq=False)
class Linear:
    """With several outputs, the scores are the logits of classes."""

    coefficients: Array
    intercept: Array

    def predict(self, Z: Array) -> Array:
        scores = Z.astype(np.float64, copy=False) @ self.coefficients + self.intercept
        return scores if scores.shape[1] == 1 else softmax(scores)


@stored
@dataclass(frozen=True, eq=False)
class NaiveBayes:
    means: Array
    variances: Array
    priors: Array

    def predict(self, Z: Array) -> Array:
        Z = Z.astype(np.float64)
        base = np.log(self.priors) - 0.5 * (np.log(self.variances) + self.means**2 / self.variances).sum(1)
        return softmax(base + Z @ (self.means / self.variances).T - 0.5 * Z**2 @ (1 / self.variances).T)


@stored
@dataclass(frozen=True, eq=False)
class Sum:
    members: Sequence[Member]

    def predict(self, Z: Array) -> Array:
        return np.sum([member.predict(Z) for member in self.members], axis=0)


@stored
@dataclass(frozen=True, eq=False)
class Stretched:
    """A member that reads some features through a matrix, or through a scale for each."""

    member: Member
    features: Array
    stretch: Array

    def predict(self, Z: Array) -> Array:
        Z = Z[:, self.features].astype(np.float64)
        return self.member.predict(Z * self.stretch if self.stretch.ndim == 1 else Z @ self.stretch)


@stored
@dataclass(frozen=True, eq=False)
class Ramped:
    """A member that reads the features times `scales`, and then ramps that each rise over one stretch of a feature."""

    member: Member
    scales: Array
    features: Array
    starts: Array
    widths: Array
    means: Array
    height: float

    def widen(self, Z: Array) -> Array:
        ramps = (Z[:, self.features] - self.starts) / self.widths
        return np.hstack([Z * self.scales, (ramps.clip(0, 1) - self.means) * np.float32(self.height)])

    def predict(self, Z: Array) -> Array:
        return self.member.predict(self.widen(Z))


def marked(Z: Array, marks: Array, signs: Array) -> Array:
    """Rows x marks: whether each of these features holds its sign, which may be NaN."""
    cells = Z[:, marks]
    return (cells == signs) | (np.isnan(cells) & np.isnan(signs))


@stored
@dataclass(frozen=True, eq=False)
class Filled:
    """A member that reads `typical` values in place of the gaps that its own rows never had.

    A gap shows as one of `signs` in one of the features `marks`. `owners` holds the mark of each of `features`.
    """

    member: Member
    marks: Array
    signs: Array
    features: Array
    owners: Array
    typical: Array

    def fill(self, Z: Array) -> Array:
        if (gaps := marked(Z, self.marks, self.signs)).any():
            Z = Z.copy()
            Z[:, self.features] = np.where(gaps[:, self.owners], self.typical, Z[:, self.features])
        return Z

    def predict(self, Z: Array) -> Array:
        return self.member.predict(self.fill(Z))


@stored
@dataclass(frozen=True, eq=False)
class Exponential:
    """Takes a member's answer back from a standardised logarithm."""

    member: Member
    centre: float
    spread: float
    highest: float
    factor: float
    shift: float

    def predict(self, Z: Array) -> Array:
        logs = np.minimum(self.member.predict(Z) * self.spread + self.centre, self.highest)
        return self.factor * np.exp(logs) - self.shift


@stored
@dataclass(frozen=True, eq=False)
class Network:
    """Rectified hidden layers under a linear head."""

    weights: Sequence[Array]
    biases: Sequence[Array]
    head: Linear

    @cached_property
    def _layers(self) -> list[tuple[Array, Array]]:
        pairs = zip(self.weights, self.biases, strict=True)
        return [(weights.astype(np.float64), bias.astype(np.float64)) for weights, bias in pairs]

    def predict(self, Z: Array) -> Array:
        hidden = Z.astype(np.float64)
        for weights, bias in self._layers:
            hidden = hidden @ weights
            hidden += bias
            np.maximum(hidden, 0, out=hidden)
        return self.head.predict(hidden)


@stored
@dataclass(frozen=True, eq=False)
class Indicators:
    """Probabilities from regressions on standardised class indicators. A single member is the second class's."""

    members: Sequence[Member]
    means: Array
    deviations: Array

    def predict(self, Z: Array) -> Array:
        shares = np.hstack([member.predict(Z) for member in self.members]) * self.deviations + self.means
        shares = shares.clip(self.means / 50, 1 - (1 - self.means) / 50)
        return np.hstack([1 - shares, shares]) if len(self.members) == 1 else shares / shares.sum(1, keepdims=True)


@stored
@dataclass(frozen=True, eq=False)
class Widened:
    """Puts the classes that a member was fitted on back among all classes; the others get zero."""

    member: Member
    present: Array
    classes: int

    def predict(self, Z: Array) -> Array:
        out = np.zeros((len(Z), self.classes))
        out[:, self.present] = self.member.predict(Z)
        return out
