"""The nodes of a layer whose gate and regressor serve other layers too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .graph import Node, evaluate
from .layers import Mixture, as_shares
from .storage import stored


@stored
@dataclass(frozen=True, eq=False)
class Stacked(Node):
    """The first input is a fitted learner, which reads the second as its last feature."""

    def gather(self, X: Any, known: dict[Any, Array]) -> list[Array]:
        learner, first_stage = self.inputs
        if learner not in known:
            known[learner] = learner.compute(np.hstack([*learner.gather(X, known), evaluate(first_stage, X, known)]))
        return [known[learner]]

    def compute(self, *values: Array) -> Array:
        return values[0]


@stored
@dataclass(frozen=True, eq=False)
class Pooled(Node):
    """Probabilities of bins that are runs of fine bins, each from its place in `starts`, weighted by `factors`."""

    starts: Array
    factors: Array

    def compute(self, *values: Array) -> Array:
        bins = np.searchsorted(self.starts, np.arange(len(self.factors)), side="right") - 1
        return as_shares(values[0] @ (np.eye(len(self.starts))[bins] * self.factors[:, None]))


@stored
@dataclass(frozen=True, eq=False, kw_only=True)
class SharedMixture(Mixture):
    """The inputs are the gate, one regressor, and any trend beyond the training range.

    A bin's expert is a line in the regressor's answer, through `centres` and the bin's mean in `stand_ins`.
    """

    centres: Array
    slopes: Array
    lows: Array
    highs: Array
    floor: float

    def gather(self, X: Any, known: dict[Any, Array]) -> list[Array]:
        return Node.gather(self, X, known)

    def answers(self, gate: Array, experts: Sequence[Array]) -> Array:
        lines = np.clip(self.stand_ins + self.slopes * (experts[0] - self.centres), self.lows, self.highs)
        return lines if len(experts) == 1 else np.maximum(lines + experts[1], self.floor)
