"""Fitted gates that give a probability for each of many ordered bins."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..storage import stored
from .members import Member, in_chunks
from .trees import Forest


@stored
@dataclass(frozen=True, eq=False)
class LeafBins:
    """The bins of the training rows that share a leaf with a row. Leaf `i` has those from `starts[i]` on."""

    forest: Forest
    starts: Array
    bins: Array
    shares: Array
    classes: int

    def predict(self, Z: Array) -> Array:
        return np.concatenate([self._count(rows) for rows in in_chunks(Z, 40 * len(self.forest.roots))])

    def _count(self, Z: Array) -> Array:
        leaves = self.forest.leaves(Z)
        first, sizes = self.starts[leaves], self.starts[leaves + 1] - self.starts[leaves]
        at = np.repeat(first.ravel() - np.cumsum(sizes) + sizes.ravel(), sizes.ravel()) + np.arange(sizes.sum())
        cells = np.repeat(np.arange(len(Z)) * self.classes, sizes.sum(axis=1)) + self.bins[at]
        counts = np.bincount(cells, self.shares[at], len(Z) * self.classes).reshape(-1, self.classes)
        return counts / counts.sum(axis=1, keepdims=True)


@stored
@dataclass(frozen=True, eq=False)
class Ordinal:
    """A latent score is a `location` plus a `scale` times noise, and `edges` cut it into bins.

    `noise` gives the chance of each stretch between `knots`. The scale reads the location as its last feature.
    """

    location: Member
    scale: Member | None
    noise: Member
    knots: Array
    edges: Array

    def predict(self, Z: Array) -> Array:
        location, chances = self.location.predict(Z), self.noise.predict(Z)
        scale = 1.0 if self.scale is None else self.scale.predict(np.hstack([Z, location.astype(Z.dtype)]))
        reached = np.interp((self.edges - location) / scale, self.knots, np.arange(len(self.knots)))
        stretch, rows = np.minimum(reached.astype(np.intp), len(self.knots) - 2), np.arange(len(Z))[:, None]
        below = chances.cumsum(axis=1)[rows, stretch] - (stretch + 1 - reached) * chances[rows, stretch]
        return np.diff(below.clip(0, 1), axis=1, prepend=0, append=1).clip(0)


@stored
@dataclass(frozen=True, eq=False)
class SecondStage:
    """A member whose last feature is a first stage's answer, as a normal score. `Stacked` supplies that answer."""

    member: Member
    knots: Array
    scores: Array

    def features(self, Z: Array) -> Array:
        scored = Z.copy()
        scored[:, -1] = np.interp(Z[:, -1], self.knots, self.scores)
        return scored.astype(np.float32)

    def predict(self, Z: Array) -> Array:
        return self.member.predict(self.features(Z))
