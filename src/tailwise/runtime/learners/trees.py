"""Trees and rules as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..storage import stored
from .members import Member, in_chunks, softmax


@stored
@dataclass(frozen=True, eq=False)
class Forest:
    """The mean leaf of several trees. Only splits are nodes; a negative reference `i` is the leaf `~i`."""

    roots: Array
    features: Array
    thresholds: Array
    children: Array  # the left child of node i at 2i, the right one at 2i + 1
    values: Array  # leaves x outputs

    def leaves(self, Z: Array) -> Array:
        """The leaf that each row reaches in each tree."""
        cells = np.ascontiguousarray(Z).ravel()
        reached = np.tile(self.roots, len(Z))
        moving = np.flatnonzero(reached >= 0)
        at, starts = reached[moving], moving // len(self.roots) * Z.shape[1]
        while len(moving):
            right = cells[starts + self.features[at]] > self.thresholds[at]
            at = self.children[2 * at + right]
            inside = at >= 0
            if not inside.all():
                reached[moving] = at
                moving, at, starts = moving[inside], at[inside], starts[inside]
        return ~reached.reshape(len(Z), len(self.roots))

    def predict(self, Z: Array) -> Array:
        chunks = in_chunks(Z, 20 * len(self.roots))
        return np.concatenate([self.values[self.leaves(rows)].mean(1, dtype=np.float64) for rows in chunks])


@stored
@dataclass(frozen=True, eq=False)
class ModelTree:
    """One tree with a model in each leaf."""

    tree: Forest
    models: Sequence[Member]

    def predict(self, Z: Array) -> Array:
        leaves = self.tree.leaves(Z)[:, 0]
        out = np.empty((len(Z), self.tree.values.shape[1]))
        for leaf in np.unique(leaves):
            out[leaves == leaf] = self.models[leaf].predict(Z[leaves == leaf])
        return out


@stored
@dataclass(frozen=True, eq=False)
class Rules:
    """An ordered list: a row takes the first rule whose tree sends it to that rule's leaf."""

    trees: Sequence[Forest]
    chosen: Array
    values: Array  # a row per rule, and a last one for rows that no rule covers

    def predict(self, Z: Array) -> Array:
        covered = [tree.leaves(Z)[:, 0] == leaf for tree, leaf in zip(self.trees, self.chosen, strict=True)]
        return self.values[np.argmax([*covered, np.ones(len(Z), bool)], axis=0)]


@stored
@dataclass(frozen=True, eq=False)
class ObliviousTrees:
    """The sum of trees that each ask one question at every depth, as CatBoost's do. A gap is below any threshold."""

    features: Array  # depth x trees
    thresholds: Array
    values: Array  # trees x leaves
    bias: float

    def predict(self, Z: Array) -> Array:
        return np.concatenate([self._sum(rows) for rows in in_chunks(Z, 4 * len(self.values))])[:, None]

    def leaves(self, Z: Array) -> Array:
        """Rows x trees: positions among the leaves of all trees."""
        leaves = np.tile(np.arange(len(self.values), dtype=np.int32) * self.values.shape[1], (len(Z), 1))
        for depth, (features, thresholds) in enumerate(zip(self.features, self.thresholds, strict=True)):
            leaves += (Z[:, features] > thresholds) * np.int32(2**depth)
        return leaves

    def _sum(self, Z: Array) -> Array:
        return self.values.take(self.leaves(Z)).sum(axis=1, dtype=np.float64) + self.bias


@stored
@dataclass(frozen=True, eq=False)
class ObliviousClasses:
    """Each class has its logit from trees that differ only in their values. A single logit is the second class's."""

    logits: Sequence[ObliviousTrees]

    def predict(self, Z: Array) -> Array:
        return np.concatenate([self._shares(rows) for rows in in_chunks(Z, 4 * len(self.logits[0].values))])

    def _shares(self, Z: Array) -> Array:
        leaves = self.logits[0].leaves(Z)
        sums = [trees.values.take(leaves).sum(axis=1, dtype=np.float64) + trees.bias for trees in self.logits]
        return softmax(np.column_stack(sums if len(sums) > 1 else [np.zeros(len(Z)), *sums]))
