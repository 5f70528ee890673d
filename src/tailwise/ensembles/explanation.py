"""Why a model gave one row its answer: the likely ranges, and what each member and expert said."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.graph import Node, evaluate
from tailwise.runtime.layers import Blend, Mixture, Product
from tailwise.runtime.model import ClassModel, Model, RegressionModel
from tailwise.runtime.support import Bounded


def explain(model: Model, X: Array) -> dict[str, Any]:
    """`X` is one row of the schema's matrix. The result holds plain values only."""
    answer = {name: values.tolist()[0] for name, values in model.answer(X).items()}
    known: dict[Any, Array] = {}
    output = model.decision.positive if isinstance(model, ClassModel) else 0
    members: list[dict[str, Any]] = [
        {"member": name, "weight": weight, "answer": times * float(evaluate(node, X, known)[0, output])}
        | ({"bins": _bins(node, times, X, known)} if isinstance(node, Mixture) else {})
        for name, weight, times, node in _members(model.root, "the layer", 1.0, 1.0, X, known)
    ]
    result = answer | {"members": sorted(members, key=lambda member: -member["weight"])}
    if isinstance(model, ClassModel):
        return result | {"positive": model.classes[output], "threshold": model.decision.threshold}
    assert isinstance(model, RegressionModel)
    result["mean"] = float(evaluate(model.root, X, known)[0, 0])
    if model.dial is not None and "edges" in model.about:
        edges = model.about["edges"]
        _, *chances = model.answer(X, exceed=edges).values()
        above = [1.0, *(float(chance[0]) for chance in chances), 0.0]
        result["bins"] = _between(edges, -np.diff(above))
    return result


def _members(
    node: Node, name: str, weight: float, times: float, X: Array, known: dict[Any, Array]
) -> Iterator[tuple[str, float, float, Node]]:
    """Each member's name and weight, and what its answer is multiplied by for the exposure and the total."""
    if isinstance(node, Bounded):
        bounded, free = (float(evaluate(at, X, known)[0, 0]) for at in (node, node.inputs[0]))
        node, times = node.inputs[0], times * (bounded / free if free > 0 else 1.0)
    while isinstance(node, Product):
        node, times = node.inputs[0], times * float(evaluate(node.inputs[1], X, known)[0, 0])
    if not isinstance(node, Blend):
        yield name, weight, times, node
        return
    shares = node.weights.by_row(np.stack(node.gather(X, known)))[:, 0]
    names = node.names or [f"{name}, fold {at + 1}" for at in range(len(shares))]
    for own, share, source in zip(names, shares.tolist(), node.inputs, strict=True):
        yield from _members(source, own, weight * share, times, X, known)


def _bins(layer: Mixture, times: float, X: Array, known: dict[Any, Array]) -> list[dict[str, Any]]:
    gate, *experts = layer.gather(X, known)
    said = (times * layer.answers(gate, experts)[0]).tolist()
    return [bin_ | {"expert": value} for bin_, value in zip(_between(layer.edges, gate[0]), said, strict=True)]


def _between(edges: Any, chances: Array) -> list[dict[str, Any]]:
    """A bin holds what is `above` one edge and `up_to` the next; None is no bound."""
    bounds = zip([None, *edges], [*edges, None], chances.tolist(), strict=True)
    return [{"above": low, "up_to": high, "probability": abs(chance)} for low, high, chance in bounds]
