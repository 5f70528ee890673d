"""How a time limit is shared between the search and what follows it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from tailwise.ensembles import level
from tailwise.ensembles.predictive import learning
from tailwise.ensembles.task import Task
from tailwise.parts.problem import Problem
from tailwise.search.costs import Spent

_MOST_FOR_REFIT = 0.3
_MOST_FOR_TEST = 0.2
_MOST_FOR_PUBLISHING = 0.15
_WRAP_UP = 0.025  # of the budget, for the blend and for logging the model
_ROW_SECONDS = 1e-5  # of blending, calibrating and reporting, for each row
_DISTRIBUTION_SECONDS = 6e-5  # for each row that the distribution is learned from
_BLEND_USE = 0.8  # the share of the likely columns that the model tends to use
_PUBLISHING_SECONDS = 3.5  # to register the model and write its report
_SECONDS_A_COLUMN = 5e-4
_REFERENCE_SECONDS = 6e-5  # for each column, to record what its training values look like
_GRACE = 2.0
_AFTER_A_STOP = 10.0  # seconds for the refit; those who send SIGTERM tend to send SIGKILL after 30


@dataclass
class Budget:
    """Times are on the monotonic clock. `stopped` is when the user asked the search to end."""

    seconds: float | None
    start: float
    test_rows: int = 0
    publishing_seconds: float = 0.0
    stopped: float | None = None
    _reserved: float = 0.0

    @classmethod
    def of(cls, task: Task, seconds: float | None, start: float, publishes: bool = False) -> "Budget":
        dataset = task.dataset
        levelled = 0 if task.problem.clock is None else 2 * min(len(dataset), 2 * level.MOST_ROWS)
        publishing = _PUBLISHING_SECONDS + _SECONDS_A_COLUMN * len(dataset.schema.columns) if publishes else 0.0
        return cls(seconds, start, levelled + len(task.test or ()), publishing)

    @property
    def is_stopped(self) -> bool:
        return self.stopped is not None

    def stop(self) -> None:
        self.stopped = time.monotonic()

    def expect(self, likely: Spent, problem: Problem, jobs: int) -> None:
        """Keep back the time to refit and test a model of about that cost."""
        if self.seconds is not None:
            fits = [*{len(problem.searched), len(problem.y)}]
            if problem.clock is not None:  # the two halves that tell a model's bias
                fits.append(len(problem.searched))
            elif not problem.needs_refit:
                fits = []
            refit = _BLEND_USE * sum(likely.to_refit(problem, rows, jobs) for rows in fits)
            scored = sum(len(valid) for _, valid in problem.folds) + len(problem.y) - len(problem.searched)
            self._reserved = min(refit, _MOST_FOR_REFIT * self.seconds) + _ROW_SECONDS * scored
            self._reserved += min(likely.row * self.test_rows, _MOST_FOR_TEST * self.seconds)
            self._reserved += _REFERENCE_SECONDS * problem.X.shape[1]
            if not problem.classes:
                self._reserved += _DISTRIBUTION_SECONDS * min(len(problem.searched), learning.MOST_ROWS)

    def left_to_search(self) -> float:
        if self.is_stopped:
            return 0.0
        if self.seconds is None:
            return math.inf
        return self._end() - self._reserved - _WRAP_UP * self.seconds - time.monotonic()

    def left_to_refit(self, share: float, after: float) -> Callable[[], float]:
        """Counts down `share` of the time that is left now, once `after` seconds are kept for what follows."""
        began = time.monotonic()

        def left() -> float:
            end = self._end() + _GRACE - after
            end = end if self.stopped is None else min(end, self.stopped + _AFTER_A_STOP)
            return began + share * (end - began) - time.monotonic()

        return left

    def _end(self) -> float:
        if self.seconds is None:
            return math.inf
        return self.start + self.seconds - min(self.publishing_seconds, _MOST_FOR_PUBLISHING * self.seconds)
