"""A model is a graph of nodes, and each node is computed once for a batch of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Node:
    """A step that turns the values of its inputs into an array of rows x outputs."""

    inputs: Sequence[Any]

    def compute(self, *values: Array) -> Array:
        raise NotImplementedError

    def gather(self, X: Any, known: dict[Any, Array]) -> list[Array]:
        """The values that `compute` takes."""
        return [evaluate(source, X, known) for source in self.inputs] or [X]


def evaluate(node: Any, X: Any, known: dict[Any, Array] | None = None) -> Array:
    """The value of `node` on the rows `X`, which are the input of every node that has no other.

    `known` holds the values found so far, and gains those found now. The search passes cached out-of-fold
    predictions that way, so the code that scores a design is the code that later serves it.
    """
    known = {} if known is None else known
    if node not in known:
        known[node] = node.compute(*node.gather(X, known))
    return known[node]


def walk(node: Any) -> Iterator[Any]:
    """Everything that `node` rests on, depth first, and then `node`. Shared nodes repeat."""
    if isinstance(node, Node):
        for source in node.inputs:
            yield from walk(source)
    yield node
