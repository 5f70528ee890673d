"""Fitted learners that are a few plain arrays. Each maps an encoded matrix to rows x outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Array
from .storage import stored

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


def squared_distances(Z: Array, points: Array, dtype: type = np.float64) -> Array:
    Z, points = Z.astype(dtype, copy=False), points.astype(dtype, copy=False)
    distances = Z @ (-2 * points.T)
    distances += np.einsum("ij,ij->i", points, points)
    distances += np.einsum("ij,ij->i", Z, Z)[:, None]
    return distances


def similarity(distances: Array, gamma: float, power: float) -> Array:
    """From squared distances: the Gaussian kernel for power 2, and the Laplacian for 1."""
    scaled = np.maximum(distances * gamma, 0)
    if power == 1:
        # The square root is so steep at zero that it would magnify rounding errors.
        scaled += 1e-5
        np.sqrt(scaled, out=scaled)
    np.minimum(scaled, 30, out=scaled)  # further out, products become denormal numbers, which are slow
    return np.exp(np.negative(scaled, out=scaled), out=scaled)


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
class Neighbours:
    """The weighted mean of `targets` over the k nearest points.

    Points that tie with the k-th all count, so that rounding cannot make a row's answer depend on its batch.
    """

    points: Array
    targets: Array
    weights: Array
    k: int

    def predict(self, Z: Array) -> Array:
        return np.concatenate([self._predict(rows) for rows in in_chunks(Z, len(self.points))])

    def _predict(self, Z: Array) -> Array:
        distances = squared_distances(Z, self.points)
        reach = np.partition(distances, self.k - 1, axis=1)[:, self.k - 1]
        rows, near = np.nonzero(distances <= (reach * (1 + 1e-9) + 1e-9)[:, None])
        weights = self.weights[near].astype(np.float64)
        sums = [np.bincount(rows, weights * target, len(Z)) for target in self.targets[near].T]
        return np.stack(sums, axis=1) / np.bincount(rows, weights, len(Z))[:, None]


@stored
@dataclass(frozen=True, eq=False)
class Kernel:
    """A linear model on similarities to `points`."""

    points: Array
    gamma: float
    power: float
    head: Linear

    def predict(self, Z: Array) -> Array:
        points = self.points.astype(np.float64)
        distances = (squared_distances(rows, points) for rows in in_chunks(Z, len(points)))
        return np.concatenate([self.head.predict(similarity(rows, self.gamma, self.power)) for rows in distances])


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

    def predict(self, Z: Array) -> Array:
        hidden = Z.astype(np.float64)
        for weights, bias in zip(self.weights, self.biases, strict=True):
            hidden = np.maximum(hidden @ weights + bias, 0)
        return self.head.predict(hidden)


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
