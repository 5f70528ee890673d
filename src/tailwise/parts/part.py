"""What to fit, and what comes of fitting it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from tailwise.components.training import Learner
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import Fitted


@dataclass(frozen=True)
class NamedResampler:
    """A named sampler from `tailwise.resampling`."""

    name: str
    sampler: Any = field(compare=False)


@dataclass(frozen=True)
class Part:
    """A part holds exactly what its fit depends on, so within one problem it is its own cache key.

    - An `expert` learns the target on the rows of one bin.
    - A `gate` learns each row's bin or, given `only`, whether it is in that one.
    - A `member` learns the classes.
    - A `guide` predicts each training row's rank from the other training rows.
    - A `trend` gives what an expert lacks beyond the training range.
    """

    role: Literal["expert", "gate", "member", "guide", "trend"]
    fold: int
    learner: Learner
    cuts: tuple[int, ...] = ()
    only: int | None = None
    balancing: str = "none"
    level: int | None = None
    bootstrap: int | None = None
    resampler: NamedResampler | None = None
    focus: float = 0.0
    rounds: int | None = None

    @property
    def title(self) -> str:
        return f"The {self.role} {self.learner.name}"

    def seed(self, problem: Problem) -> int:
        # The data's digest stays out of the seed, so that rescaling the target changes nothing.
        names = (self.learner.name, self.cuts, self.only, self.balancing, self.level, self.bootstrap)
        return problem.seed_for(self.role, self.fold, *names)

    def modelled_seconds(self, problem: Problem) -> float:
        counts = np.diff([0, *self.cuts, len(problem.sorted_targets(self.fold))])
        classes = 0
        if self.role == "expert":
            counts = counts[[self.only or 0]]
        elif self.role == "gate":
            classes = len(counts) if self.only is None else 2
        elif self.role == "member":
            classes, counts = problem.classes, np.bincount(problem.sorted_targets(self.fold))
        rows = counts.sum()
        if self.balancing in ("upsample", "smote"):
            rows = np.minimum(counts.max(), counts * (1 + (self.level or np.inf) / 100))[counts > 0].sum()
        width = len(problem.cardinalities) + problem.cardinalities.clip(max=4).sum()
        return self.learner.cost.seconds(int(rows), int(width), classes)


@dataclass(frozen=True)
class Result:
    """`predictions` are of the fold's validation rows; a guide's are of its training rows, sorted by target.

    `row_seconds` is how long the model took to predict a row, in a batch.
    """

    model: Fitted | None
    predictions: Array
    seconds: float
    rounds: int | None = None
    row_seconds: float = 0.0


class PartError(RuntimeError):
    """A part could not be fitted. `trace` is the traceback where it failed."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.trace)


class OutOfTime(PartError):
    """A fit was stopped for taking too long."""
