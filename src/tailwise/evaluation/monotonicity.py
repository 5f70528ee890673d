"""Check on pairs of rows that a model keeps its monotone constraints."""

import math
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.model import ClassModel, Model

_STEPS = 9  # values that each row is given
PAIRS_OF_A_ROW = math.comb(_STEPS, 2)
_LEVELS = [0.01, 0.5, 0.9, 0.99, 0.9999]


def violations(model: Model, X: Array, column: str, sign: int, rows: int, seed: int = 0, rounding: float = 1e-9) -> int:
    """In how many pairs any answer moves against the `sign`. The two rows of a pair differ only in that `column`.

    So many `rows` are drawn from `X`, and each is given some random values, of which every two make a pair. A quarter
    of the values lie outside the column's range, by up to a thousand times its length. A move within
    `rounding`, as a share of the answer or of a typical one, does not count.
    """
    rng, at, shape = np.random.default_rng(seed), model.schema.sources.index(column), (_STEPS, rows)
    least, most = (np.nan_to_num(end.reduce(X[:, at])) for end in (np.fmin, np.fmax))
    values = rng.choice(X[:, at], shape)
    values = np.where(np.isnan(values), rng.uniform(least, most, shape), values)
    far = rng.choice([-1, 0, 0, 0, 0, 0, 0, 1], shape) * 10 ** rng.uniform(-2, 3, shape)
    values = np.where(far > 0, most, np.where(far < 0, least, values)) + far * (most - least)
    swept = np.tile(X[rng.integers(len(X), size=rows)], (_STEPS, 1))
    swept[:, at] = np.sort(values, axis=0)[::sign].ravel()
    (lower, higher), broken = np.triu_indices(_STEPS, 1), np.zeros((PAIRS_OF_A_ROW, rows), bool)
    for answers in (own.reshape(shape) for own in _bound_answers(model, swept)):
        slack = rounding * (np.abs(answers[lower]) + np.abs(answers).mean())
        broken |= ~(answers[higher] >= answers[lower] - slack)
    return int(broken.sum())


def _bound_answers(model: Model, X: Array) -> list[Array]:
    """One or more of each kind of answer that the constraints bind."""
    if isinstance(model, ClassModel):
        (probabilities, chosen), positive = model.classify(X), model.decision.positive
        return [probabilities[:, positive], 1.0 * (chosen == positive)]
    if "focus" not in model.defaults():
        return list(model.answer(X).values())
    edges = model.about.get("edges") or [0.0]
    params: dict[str, Any] = {"quantiles": _LEVELS, "exceed": [*edges, edges[-1] + 10 * abs(edges[-1])]}
    found = model.answer(X, focus=0, shortfall=[0.99], layers=[f"{edges[0]!r}:inf"], **params)
    return [*found.values(), *(model.answer(X, focus=focus)["prediction"] for focus in (0.5, 1))]
