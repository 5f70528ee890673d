"""The columns that moved an answer most: Shapley values against the model's typical rows.

They add across a blend with fixed weights. So the boosters among its members get exact ones, and only what is left of
the answer is estimated.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .background import typical_rows
from .encoding import Encoding
from .graph import Node
from .inputs.schema import Schema
from .layers import Blend, Clipped, Exposure, Fitted, Product, Weights
from .learners.members import Constant, Filled, in_chunks
from .shapley import Walks, column_of
from .support import Bounded
from .tree_effects import TreeEffects, is_tabled, trees_of

_BUDGET = 3000.0  # microseconds for a row
_FEWEST_CALLS = 16  # of the model, for a row
_STARTS = (2, 8)
_USUAL_PLAYERS = 7
_MOST_SPARES = 4  # columns that are measured beyond those that are asked for
_LEAF_MICROSECONDS = 0.17
_CHECKED_ROWS = 16


@dataclass(frozen=True, eq=False)
class _Booster:
    """A member that counts by `weight`. `base` is its mean over the background."""

    node: Fitted
    weight: float
    trees: TreeEffects
    base: float

    def effects(self, X: Array) -> Array:
        return self.weight * self.node.scale * self.trees.of(_encoded(self.node, X))


def _encoded(node: Fitted, X: Array) -> Array:
    Z = node.inputs[0].compute(X)
    return node.member.fill(Z) if isinstance(node.member, Filled) else Z


def _terms(node: Node, weight: float) -> Iterator[tuple[float, Fitted]]:
    """The learners whose weighted sum is `node` for one unit of exposure, as long as no limit is met."""
    if isinstance(node, Clipped | Bounded):
        yield from _terms(node.inputs[0], weight)
    elif isinstance(node, Blend) and type(node.weights) is Weights:
        for share, source in zip(node.weights.values.tolist(), node.inputs, strict=True):
            yield from _terms(source, weight * share)
    elif isinstance(node, Product):
        if isinstance(factor := node.inputs[1], Exposure):
            yield from _terms(node.inputs[0], weight)
        elif isinstance(factor, Fitted) and isinstance(factor.member, Constant):
            yield from _terms(node.inputs[0], weight * float(factor.member.values[0]))
    elif isinstance(node, Fitted) and node.inputs and isinstance(node.inputs[0], Encoding):
        yield weight, node


def _boosters(root: Node, schema: Schema, typical: Array, spare: float) -> tuple[list[_Booster], float]:
    """Heaviest first, those that `spare` microseconds a row allow; and how many are then left."""
    found = []
    for weight, node in sorted(_terms(root, 1.0), key=lambda term: -term[0]):
        if (trees := trees_of(node.member.member if isinstance(node.member, Filled) else node.member)) is None:
            continue
        cost = _LEAF_MICROSECONDS * (len(trees) if is_tabled(trees) else sum(len(at.values) for at in trees))
        if cost > spare:
            continue
        owners, rows = column_of(schema)[node.inputs[0].sources], typical[:_CHECKED_ROWS]
        exact = TreeEffects(trees, owners, len(schema.columns), _encoded(node, typical))
        values = node.member.predict(node.inputs[0].compute(rows))[:, 0]
        bases = values - exact.of(_encoded(node, rows)).sum(axis=1)
        if np.ptp(bases) <= 1e-4 * np.ptp(values):  # under a log link, say, the answer is not the sum of the leaves
            found.append(_Booster(node, weight, exact, node.offset + node.scale * float(bases.mean())))
            spare -= cost
    return found, spare


class Reasons:
    """`values` takes rows and nodes, and gives the answers to explain, rows x outputs, and then the nodes' values.

    It takes `cost` microseconds a row. If the answer is that of a `root`, its boosters are exact.
    """

    def __init__(
        self, values: Callable[..., Sequence[Array]], schema: Schema, table: Array, cost: float, root: Node | None
    ) -> None:
        self._values, self._names = values, np.array(schema.names, dtype=object)
        spare = _BUDGET - _FEWEST_CALLS * cost
        self._exact, spare = (
            ([], spare) if root is None else _boosters(root, schema, typical_rows(schema, table), spare)
        )
        estimated = max(0.0, 1 - sum(booster.weight for booster in self._exact))
        self._calls = _FEWEST_CALLS + int(estimated * max(spare, 0) / cost)
        most = min(_STARTS[1], (len(table) - 2) // 4)
        self._starts = int(np.clip(self._calls // (4 * min(len(self._names), _USUAL_PLAYERS)) * 2, _STARTS[0], most))
        self._walks = Walks(self._rest, schema, table, self._starts)

    def _rest(self, X: Array) -> Array:
        answers, *members = self._values(X, *(booster.node for booster in self._exact))
        return answers - sum(at.weight * (own - at.base) for at, own in zip(self._exact, members, strict=True))

    def _leading(self, X: Array, outputs: Array, count: int) -> list[Array]:
        """The positions, effects and errors of each row's `count` leading columns."""
        spares = np.clip(self._calls // (2 * self._starts) - count, 1, _MOST_SPARES)
        singles = len(self._names) if count + spares >= len(self._names) - 1 else count + spares
        exact = sum((booster.effects(X) for booster in self._exact), np.zeros((len(X), len(self._names))))
        likely = np.abs(exact) + self._walks.likely_sizes(X, outputs)
        chosen = np.sort(_largest(likely, singles), axis=1)
        effects, errors = self._walks.effects(X, outputs, chosen)
        effects += np.take_along_axis(exact, chosen, axis=1)
        order = _largest(np.abs(effects), count)
        return [np.take_along_axis(at, order, axis=1) for at in (chosen, effects, errors)]

    def columns(self, X: Array, outputs: Array, answers: Array, scales: Array, count: int) -> list[Any]:
        """What the param `reasons` adds. A row's answer is its one of the `outputs`, times its scale."""
        chunks = filter(len, in_chunks(np.arange(len(X)), X.shape[1]))
        parts = [self._leading(np.asarray(X[at]), outputs[at], count) for at in chunks]
        chosen, effects, errors = map(np.concatenate, zip(*parts or [[np.zeros((0, count), int)] * 3], strict=True))
        effects, base = effects * scales[:, None], self._walks.base[outputs] * scales
        error = np.sqrt(np.square(errors).mean(axis=1)) * scales
        pairs = (column for at in range(count) for column in (self._names[chosen[:, at]], effects[:, at]))
        return [*pairs, base, answers - base - effects.sum(axis=1), error]


def _largest(sizes: Array, count: int) -> Array:
    """Rounding keeps columns that tie in one order, whatever batch their row is in."""
    shares = np.round(sizes / np.maximum(sizes.max(axis=1, keepdims=True), 1e-300), 6)
    return np.argsort(-shares, axis=1, kind="stable")[:, :count]
