"""Give up on a plain learner that is hopeless on its first folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.ensembles.binned.focus import RegressionOutput
from tailwise.ensembles.binned.growing import LayerBuilder
from tailwise.ensembles.task import Task
from tailwise.parts.runner import Runner
from tailwise.runtime.arrays import Array
from tailwise.search.presets import BINS, Params
from tailwise.search.trial import Trial
from tailwise.utils.wording import spoken

_LEAST_FOLDS = 3
_LEAST_RIVALS = 3
_SHARE_IN_A_BLEND = 0.1


@dataclass(frozen=True)
class Pruner:
    """A learner is hopeless if it is behind the median of its `rivals`, and a dash of it makes the `best` trial worse.

    Optuna's median rule alone would drop the weak and unlike learners that a blend gains from.
    """

    task: Task
    folds: int
    best: Array
    rivals: list[Array]

    @classmethod
    def of(cls, task: Task, params: Params, ranked: Sequence[Trial], trials: Sequence[Trial]) -> "Pruner | None":
        """None where the first folds cannot tell. Forward in time, they have the least to learn from."""
        folds = len(task.problem.folds)
        if (
            not (_is_plain(params) and ranked and ranked[0].ensemble and folds >= _LEAST_FOLDS)
            or task.rows.clock is not None
        ):
            return None
        rivals = [
            column.values[:, 0] for trial in trials if _is_plain(trial.params) for column in trial.columns.values()
        ]
        return cls(task, folds // 2, ranked[0].ensemble.answers.mean, rivals) if len(rivals) >= _LEAST_RIVALS else None

    def verdict(self, runner: Runner, design: Any) -> str | None:
        """Why the design is hopeless, if it is."""
        task = self.task
        assert isinstance(task.columns, LayerBuilder)
        own, sign = task.columns.first_folds(runner, design, self.folds), 1 if task.objective.greater_is_better else -1
        rows, best = np.arange(len(own)), self.best[: len(own)]
        try:
            alone, mixed, leader, *others = (
                sign * task.weights.rescore(RegressionOutput(values), rows)
                for values in (own, best + _SHARE_IN_A_BLEND * (own - best), best, *self.rivals)
            )
        except Exception:  # a user's metric may refuse these rows
            return None
        if not (alone < (median := float(np.median(others))) and mixed < leader):
            return None
        return (
            f"On {self.folds} of the folds its {task.objective.name} was {spoken(sign * alone, 4)}, against a "
            f"median of {spoken(sign * median, 4)} for plain learners, and it added nothing to the best trial."
        )


def _is_plain(params: Params) -> bool:
    """One that leans to the rare cases is meant to be behind."""
    return params.get(BINS) == 1 and not params.get("focus")
