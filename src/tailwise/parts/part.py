"""What to fit, and what comes of fitting it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from tailwise.components.learners import reads_sparse
from tailwise.components.sparse_encoders import SPARSE
from tailwise.components.training import Learner, Pace
from tailwise.parts.encoded import EncodedFolds
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import Fitted
from tailwise.runtime.sparse import SparseRows


@dataclass(frozen=True)
class Result:
    """`predictions` are of the fold's validation rows. `row_seconds` is the time to predict one of a batch.

    A fit that `is_cut_short` by its time is not kept for a later search.
    """

    model: Fitted | None
    predictions: Array
    seconds: float = 0.0
    rounds: int | None = None
    row_seconds: float = 0.0
    is_cut_short: bool = False


@dataclass(frozen=True)
class Part(ABC):
    """One learner on one fold. A part holds exactly what its fit depends on, so it is its own cache key.

    A second stage `reads` the parts of a first, one for each fold. On its way to a worker it carries their
    out-of-fold predictions, as `first_stage`, and its `pace`.
    """

    fold: int
    learner: Learner
    rounds: int | None = field(default=None, kw_only=True)
    reads: tuple["Part", ...] = field(default=(), kw_only=True)
    first_stage: Array | None = field(default=None, kw_only=True, compare=False, repr=False)
    pace: Pace = field(default=Pace(), kw_only=True, compare=False, repr=False)

    @property
    def role(self) -> str:
        return type(self).__name__.lower().replace("shared", "shared ")

    @property
    def title(self) -> str:
        return f"The {self.role} {self.learner.label}"

    @property
    def mixes_rows(self) -> bool:
        """Whether it makes new rows, or adds a feature, which takes a dense matrix."""
        return bool(self.reads or getattr(self, "resampler", None) or getattr(self, "balancing", "") == "smote")

    def view(self, problem: Problem) -> str:
        """A learner that can read a sparse table whole does so."""
        own = self.learner.view
        if own != SPARSE and not isinstance(problem.X, SparseRows):
            return own
        if reads_sparse(self.learner) and not self.mixes_rows and problem.signs is None:
            return SPARSE
        return "dense" if own == SPARSE else own

    @abstractmethod
    def fit(self, folds: EncodedFolds) -> Result: ...

    def cost(self, problem: Problem) -> float:
        """Seconds, by the learner's cost model."""
        return self._cost(problem, len(problem.sorted_targets(self.fold)), 0)

    def _cost(self, problem: Problem, rows: Any, classes: int) -> float:
        share = min(1.0, (self.learner.max_rows or math.inf) / len(problem.sorted_targets(self.fold)))
        return self.learner.cost.seconds(int(rows * share), problem.width(self.view(problem) == SPARSE), classes)

    def _seed(
        self,
        problem: Problem,
        cuts: tuple[int, ...] = (),
        only: int | None = None,
        balancing: str = "none",
        level: int | None = None,
        bootstrap: int | None = None,
    ) -> int:
        """Stored studies rest on these names. The data's digest stays out, so that the target's unit plays no part."""
        return problem.seed_for(self.role, self.fold, self.learner.name, cuts, only, balancing, level, bootstrap)


class PartError(RuntimeError):
    """A part could not be fitted. `trace` is the traceback where it failed."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.trace)


class OutOfTime(PartError):
    """A fit was stopped for taking too long."""
