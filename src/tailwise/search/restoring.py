"""Bring the trials of an earlier search back: from the part cache, and by fitting what is not there."""

import contextlib
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from tailwise.ensembles.task import Task
from tailwise.parts.part import PartError
from tailwise.parts.runner import Runner, StopGrowing
from tailwise.search.budget import Budget
from tailwise.search.space import Space
from tailwise.search.trial import Trial, best_first, leading

_WEIGHED = 3  # the best trials may be the model; the others only lend their columns to the blend
_MOST_OF_THE_TIME = 0.5


def restored(
    trial: Trial, task: Task, space: Space, runner: Runner, weigh: bool, left: Callable[[], float] = lambda: math.inf
) -> Trial:
    """The trial with its columns and, if asked to `weigh` them, its ensemble."""
    columns = {}
    for name in trial.names:
        params, own = (trial.sources[name], name.partition(".")[2]) if trial.sources else (trial.params, name)
        design = task.columns.design(space.choices(space.recalled(params)))
        columns[name] = runner.drive(task.columns.column(runner, design, own), left)
    if not weigh:
        return replace(trial, columns=columns)
    return replace(
        trial,
        columns=columns,
        ensemble=task.weights.blend(columns) if trial.sources else task.weights.weigh(columns, design),
    )


def restore_all(
    trials: Sequence[Trial], task: Task, space: Space, runner: Runner, budget: Budget, in_full: Collection[int]
) -> list[Trial]:
    """The leading ones, best first, while the budget allows. Those numbered `in_full` get their ensembles too."""
    spare = (1 - _MOST_OF_THE_TIME) * budget.left_to_search()
    trials = [replace(at, params=space.recalled(at.params)) if at.is_scored_design else at for at in trials]
    found, weighed = {}, 0

    def left() -> float:
        return budget.left_to_search() - (spare if weighed and math.isfinite(spare) else 0)

    ranked = best_first(trials, task.objective.greater_is_better)
    wanted = {trial.number for trial in leading(ranked)}.union(in_full)
    for trial in ranked:
        if trial.number in wanted:
            with contextlib.suppress(PartError, StopGrowing):
                weigh = weighed < _WEIGHED or trial.number in in_full
                found[trial.number] = restored(trial, task, space, runner, weigh, left)
                weighed += trial.is_scored_design
    return [found.get(trial.number, trial) for trial in trials]
