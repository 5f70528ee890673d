"""Fitted learners that compare a row with stored points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..storage import stored
from .members import Linear, Member, in_chunks

_FAR = 30.0  # further out, products become denormal numbers, which are slow


def squared_distances(Z: Array, points: Array, dtype: type = np.float64) -> Array:
    Z, points = Z.astype(dtype, copy=False), points.astype(dtype, copy=False)
    distances = Z @ (-2 * points.T)
    distances += np.einsum("ij,ij->i", points, points)
    distances += np.einsum("ij,ij->i", Z, Z)[:, None]
    return distances


def similarity(distances: Array, gamma: float, power: float) -> Array:
    """From squared distances: the Gaussian kernel for power 2, and the Laplacian for 1."""
    scaled = np.multiply(distances, gamma, dtype=np.float32)
    if power == 1:
        # The square root is so steep at zero that it would magnify rounding errors.
        np.sqrt(scaled.clip(1e-5, _FAR**2, out=scaled), out=scaled)
    else:
        scaled.clip(0, _FAR, out=scaled)
    return np.exp(np.negative(scaled, out=scaled), out=scaled)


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
    """A linear model on similarities to `points`.

    Distances and the final sum are in float64, because a matrix product rounds differently for each size of batch.
    """

    points: Array
    gamma: float
    power: float
    head: Linear

    @cached_property
    def _terms(self) -> Array:
        """A row, its squared length and a 1, times this, are its squared distances."""
        points = self.points.astype(np.float64)
        return np.vstack([-2 * points.T, np.ones(len(points)), (points**2).sum(axis=1)])

    def predict(self, Z: Array) -> Array:
        rows = np.ones((len(Z), Z.shape[1] + 2))
        rows[:, :-2] = Z
        rows[:, -2] = np.einsum("ij,ij->i", rows[:, :-2], rows[:, :-2])
        similar = (similarity(at @ self._terms, self.gamma, self.power) for at in in_chunks(rows, 4 * len(self.points)))
        return np.concatenate([self.head.predict(block) for block in similar])


@stored
@dataclass(frozen=True, eq=False)
class Halves:
    """One member on each side of a plane."""

    direction: Array
    cut: float
    below: Member
    above: Member

    def predict(self, Z: Array) -> Array:
        beyond = Z @ self.direction > self.cut
        if beyond.all() or not beyond.any():
            return (self.above if beyond.any() else self.below).predict(Z)
        lower = self.below.predict(Z[~beyond])
        out = np.empty((len(Z), lower.shape[1]))
        out[~beyond], out[beyond] = lower, self.above.predict(Z[beyond])
        return out
