"""The nodes that join fitted learners into layers, and layers into a blend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError
from .graph import Node, evaluate, walk
from .learners.members import Member
from .storage import stored


def as_shares(scores: Array) -> Array:
    """Rows scaled to sum to 1; a row of zeros becomes uniform."""
    scores = np.where(scores.sum(axis=1, keepdims=True) > 0, scores, 1.0)
    return scores / scores.sum(axis=1, keepdims=True)


@stored
@dataclass(frozen=True, eq=False)
class Fitted(Node):
    """A learner on its encoding, with its answer put back on the target's scale."""

    member: Member
    offset: float = 0.0
    scale: float = 1.0

    def compute(self, *values: Array) -> Array:
        return self.member.predict(values[0]) * self.scale + self.offset


@stored
@dataclass(frozen=True, eq=False)
class Clipped(Node):
    low: float
    high: float

    def compute(self, *values: Array) -> Array:
        return np.clip(values[0], self.low, self.high)


@stored
@dataclass(frozen=True, eq=False)
class Corrected(Node):
    """Probabilities learnt on balanced classes, taken back to the true shares."""

    factors: Array

    def compute(self, *values: Array) -> Array:
        return as_shares(values[0] * self.factors)


@stored
@dataclass(frozen=True, eq=False)
class Federation(Node):
    """Bin probabilities from one yes-or-no classifier per bin."""

    def compute(self, *values: Array) -> Array:
        return as_shares(np.column_stack([value[:, 1] for value in values]))


@stored
@dataclass(frozen=True, eq=False)
class Mixture(Node):
    """The first input is the gate and the others are its experts: the sum of probability x expert.

    Where a bin's probability is at most its `negligible`, the expert is not run and its `stand_in` answers.
    """

    negligible: Array
    stand_ins: Array
    edges: Sequence[float] = ()

    def gather(self, X: Any, known: dict[Any, Array]) -> list[Array]:
        gate = evaluate(self.inputs[0], X, known)
        values = [gate]
        for expert, wanted in zip(self.inputs[1:], (gate > self.negligible).T, strict=True):
            if X is None or wanted.all():
                values.append(evaluate(expert, X, known))
                continue
            values.append(np.zeros((len(gate), 1)))
            if wanted.any():
                encoded = {node: evaluate(node, X, known)[wanted] for node in walk(expert) if not node.inputs}
                values[-1][wanted] = evaluate(expert, None, encoded)
        return values

    def answers(self, gate: Array, experts: Sequence[Array]) -> Array:
        return np.where(gate > self.negligible, np.hstack(experts), self.stand_ins)

    def compute(self, *values: Array) -> Array:
        return (values[0] * self.answers(values[0], values[1:])).sum(axis=1, keepdims=True)


@stored
@dataclass(frozen=True, eq=False)
class Product(Node):
    """The first input times the second."""

    def compute(self, *values: Array) -> Array:
        return values[0] * values[1]


@stored
@dataclass(frozen=True, eq=False)
class Exposure(Node):
    """The feature `at`, which comes from the column `name`, to a `power`. No exposure gives 0 under any power.

    Unless it is `required`, a row without one is taken to have a single unit.
    """

    at: int
    name: str
    power: float = 1.0
    required: bool = False

    def compute(self, *values: Array) -> Array:
        exposure = values[0][:, [self.at]]
        if (exposure < 0).any():
            raise InputError(f"The exposure {self.name!r} holds {np.nanmin(exposure):g}, and cannot be negative.")
        if self.required and np.isnan(exposure).any():
            raise InputError(
                f"The exposure {self.name!r} is empty in a row, which then has no amount. Fill it in: 1 gives the "
                "amount for one unit."
            )
        return powered(np.nan_to_num(exposure, nan=1.0), self.power)


def powered(exposure: Array, power: float) -> Array:
    return np.where(exposure > 0, exposure**power, 0.0)


@stored
@dataclass(frozen=True, eq=False)
class HardVote(Node):
    def compute(self, *values: Array) -> Array:
        return np.eye(values[0].shape[1])[values[0].argmax(axis=1)]


@stored
@dataclass(frozen=True, eq=False)
class Weights:
    """One weight per column, the same for every row."""

    values: Array

    @property
    def used(self) -> Array:
        return np.flatnonzero(self.values)

    def select(self, columns: Array) -> "Weights":
        return Weights(self.values[columns])

    def by_row(self, columns: Array) -> Array:
        """Each column's weight for each row."""
        return np.broadcast_to(self.values[:, None], columns.shape[:2])

    def apply(self, columns: Array) -> Array:
        """From columns x rows x outputs to rows x outputs."""
        return np.einsum("m,mno->no", self.values, columns)


@stored
@dataclass(frozen=True, eq=False)
class RowWeights(Weights):
    """Weights that depend on the row.

    `values` give a pilot prediction. Each knot has a row of weights in `table`, and a row's weights are
    interpolated between the knots on either side of its pilot.
    """

    knots: Array
    table: Array

    @property
    def used(self) -> Array:
        return np.flatnonzero(self.values + self.table.sum(axis=0))

    def select(self, columns: Array) -> "RowWeights":
        return RowWeights(self.values[columns], self.knots, self.table[:, columns])

    def by_row(self, columns: Array) -> Array:
        pilot = super().apply(columns)[:, 0]
        return np.stack([np.interp(pilot, self.knots, column) for column in self.table.T])

    def apply(self, columns: Array) -> Array:
        return np.einsum("mn,mno->no", self.by_row(columns), columns)


@stored
@dataclass(frozen=True, eq=False)
class Blend(Node):
    weights: Weights
    names: Sequence[str] = ()

    def compute(self, *values: Array) -> Array:
        return self.weights.apply(np.stack(values))
