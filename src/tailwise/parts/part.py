"""What to fit, and what comes of fitting it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from tailwise.components.training import Learner
from tailwise.parts.encoded import EncodedFolds
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import Fitted


@dataclass(frozen=True)
class Result:
    """`predictions` are of the fold's validation rows. `row_seconds` is the time to predict one of a batch."""

    model: Fitted | None
    predictions: Array
    seconds: float = 0.0
    rounds: int | None = None
    row_seconds: float = 0.0


@dataclass(frozen=True)
class Part(ABC):
    """One learner on one fold. A part holds exactly what its fit depends on, so it is its own cache key.

    A second stage `reads` the parts of a first, one for each fold. On its way to a worker it carries their
    out-of-fold predictions, as `first_stage`.
    """

    fold: int
    learner: Learner
    rounds: int | None = field(default=None, kw_only=True)
    reads: tuple["Part", ...] = field(default=(), kw_only=True)
    first_stage: Array | None = field(default=None, kw_only=True, compare=False, repr=False)

    @property
    def role(self) -> str:
        return type(self).__name__.lower().replace("shared", "shared ")

    @property
    def title(self) -> str:
        return f"The {self.role} {self.learner.name}"

    @abstractmethod
    def fit(self, folds: EncodedFolds) -> Result: ...

    def cost(self, problem: Problem) -> float:
        """Seconds, by the learner's cost model."""
        return self._cost(problem, len(problem.sorted_targets(self.fold)), 0)

    def _cost(self, problem: Problem, rows: Any, classes: int) -> float:
        width = len(problem.cardinalities) + problem.cardinalities.clip(max=4).sum()
        return self.learner.cost.seconds(int(rows), int(width), classes)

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
