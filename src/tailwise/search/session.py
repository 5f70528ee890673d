"""One search on one dataset: the checks, the workers, and the way from the trials to a fitted winner."""

import contextlib
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.splits import make_folds, split_holdout
from tailwise.ensembles import level
from tailwise.ensembles.binned.exposure import decide_power
from tailwise.ensembles.binned.layers import trend_notes
from tailwise.ensembles.columns import Column
from tailwise.ensembles.task import Task, classification_task, regression_task
from tailwise.metrics.objectives import Objective
from tailwise.parts.part import PartError
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.resources import Resources, running
from tailwise.parts.runner import Patience, Runner
from tailwise.runtime.errors import InputError
from tailwise.search.budget import Budget
from tailwise.search.finishing import Finisher, Outcome, causes
from tailwise.search.latency import LatencyLimit
from tailwise.search.loop import Search
from tailwise.search.options import SearchOptions
from tailwise.search.presets import PRESETS
from tailwise.search.restoring import restore_all, restored
from tailwise.search.space import Space
from tailwise.search.traits import TableTraits
from tailwise.search.trial import Listener, Trial
from tailwise.search.winner import choose

_AS_QUICK = 1.05
_FIT_SHARE = 0.25  # of the time limit, for one fit
_LEAST_FIT_SECONDS = 5.0
_SETTLING_SHARE = 0.4  # of the time left after the search
_NOTABLE_LEVEL = 0.03


class Session:
    """Making a session checks all that can be checked; nothing is fitted or written until `run`."""

    def __init__(
        self,
        dataset: Dataset,
        options: SearchOptions,
        start: float,
        *,
        holdout: float = 0.0,
        test: Dataset | None = None,
    ) -> None:
        self.dataset, self.options, self.test, self.holdout = dataset, options, test, holdout
        searched = np.arange(len(dataset))
        by_position = isinstance(options.cv, Iterable) and not isinstance(options.cv, str)
        if by_position and (holdout or not np.array_equal(dataset.rows, searched)):
            raise InputError(
                "cv gives row positions, which a holdout or rows without a target would shift, as would outliers "
                "that are left out. Give holdout=0 or test rows, remove any rows without a target, and remove any "
                "outliers or give keep_outliers=True; or put the folds in a column, for fold_column."
            )
        if holdout:
            searched, held = split_holdout(dataset, holdout, options.seed)
            self.test = dataset.take(held)
        folds = make_folds(dataset.take(searched) if holdout else dataset, options.folds(len(searched)), options.seed)
        _check_exposure(dataset, test, options)
        problem = Problem.of(dataset, folds, options.seed, searched, options.unfitted_relevance())
        self.problem, decided = _with_power(problem, dataset, options.exposure_power)
        self.task = _task(self.problem, dataset, options)
        levelled = 0 if self.problem.clock is None else 2 * min(len(dataset), 2 * level.MOST_ROWS)
        self.budget = Budget(options.seconds, start, levelled + (len(self.test) if self.test else 0))
        resources = Resources(options.jobs, options.memory_bytes, options.cluster, _patience(options))
        jobs, cramped = resources.workers(self.problem)
        by_deviance = isinstance(self.task.objective, Objective) and self.task.objective.power is not None
        shape = TableTraits.of(self.problem, by_deviance, self.budget.left_to_search(), jobs)
        self.space = Space(PRESETS[dataset.task], options.preset, options.space, options.extend, shape)
        for choices in self.space.samples():
            self.task.columns.design(choices)
        isolated = math.isfinite(resources.patience.seconds) or bool(self.space.own_estimators())
        self._resources, self.notes = replace(resources, isolated=isolated), [*decided, *self.task.notes, *cramped]

    def workers(self, cache: Path | None = None, cap: int = 0) -> contextlib.AbstractContextManager[Runner]:
        """Workers take a moment to start, which a caller can spend on its own set-up."""
        return running(self.problem, replace(self._resources, folder=cache, cap=cap))

    def restore(self, runner: Runner, trials: Sequence[Trial], in_full: Collection[int] = ()) -> list[Trial]:
        return restore_all(trials, self.task, self.space, runner, self.budget, in_full)

    def run(self, runner: Runner, listeners: Sequence[Listener], earlier: Sequence[Trial] = ()) -> Outcome:
        """`earlier` are the trials that the study holds already, restored."""
        limit = self.options.max_latency
        latency = None if limit is None else LatencyLimit(limit, self.dataset, runner)
        search = Search(self.task, self.space, runner, self.budget, self.options.trials, listeners, latency, earlier)
        search.run()
        if not search.ranked and self.budget.is_stopped:
            raise KeyboardInterrupt("No trial had finished, so there is no model.")
        if not search.ranked:
            raise InputError(f"All {len(search.trials)} designs failed. {causes(search.trials)}")
        for listener in listeners:
            listener.tick("refit")

        tried = sum(trial.is_scored_design for trial in search.trials)
        winner, notes = choose(_quick_enough(search.ranked, latency), tried, self.task, self.problem.seed_for("winner"))
        if lost := sum(trial.is_scored_design and not trial.columns for trial in earlier):
            notes.append(
                f"{lost} earlier trials were not in the cache and could not be fitted again in time, so the model "
                "does not draw on them. A longer --time, or a larger --cache-size, avoids this."
            )
        outcome = self._finish(runner, winner, search.trials, search.columns, search.offered)
        return replace(outcome, notes=notes + outcome.notes + trend_notes(outcome.model))

    def rebuild(self, runner: Runner, trial: Trial) -> Outcome:
        """The model of one trial of an earlier search."""
        try:
            trial = restored(trial, self.task, self.space, runner, weigh=True)
        except PartError as error:
            raise InputError(f"Trial {trial.number} cannot be rebuilt here. {error}") from error
        return self._finish(runner, trial, [trial], trial.columns, trial.columns)

    def _finish(
        self, runner: Runner, winner: Trial, trials: list[Trial], columns: dict[str, Column], offered: dict[str, Column]
    ) -> Outcome:
        assert winner.ensemble is not None
        settling = self.task.models.correct_bias(runner, winner.ensemble, offered)
        winner = replace(winner, ensemble=runner.drive(settling, self.budget.left_to_refit(_SETTLING_SHARE, 0.0)))
        finisher = Finisher(self.task, runner, self.budget, self.dataset, self.test, self.options.max_latency)
        outcome = finisher.finish(winner, trials, columns, offered)
        if abs((factor := outcome.model.about.get("latest_level", 1.0)) - 1) < _NOTABLE_LEVEL:
            return outcome
        scaled = "Predictions are" if self.dataset.classes is None else "The positive class's probabilities are"
        note = f"{scaled} scaled by {factor:.2f} for the level of the latest rows, which the learners did not follow."
        return replace(outcome, notes=[*outcome.notes, note])


def _patience(options: SearchOptions) -> Patience:
    if options.max_fit_time is not None:
        return Patience(options.max_fit_time)
    if options.seconds is None:
        return Patience()
    return Patience(max(_FIT_SHARE * options.seconds, _LEAST_FIT_SECONDS), strict=False)


def _check_exposure(dataset: Dataset, test: Dataset | None, options: SearchOptions) -> None:
    if dataset.exposure is None and options.exposure_power is not None:
        raise InputError("--exposure-power is the power of --exposure. Give that too, or leave both out.")
    if test is not None and test.exposures is not None and not (usable := test.exposures >= 0).all():
        raise InputError(
            f"The exposure {dataset.exposure!r} is empty or negative in row {test.rows[usable.argmin()] + 1} of the "
            "test rows. Correct or remove such rows."
        )


def _with_power(problem: Problem, dataset: Dataset, given: float | None) -> tuple[Problem, list[str]]:
    """The problem with the power of its exposure, and a note on what was decided."""
    if problem.exposure is None:
        return problem, []
    if given is not None:
        return replace(problem, exposure_power=float(given)), []
    if (power := decide_power(problem)) == 1:
        return problem, [
            f"{dataset.target!r} is taken to be in proportion to {dataset.exposure!r}, as the data allows."
        ]
    return replace(problem, exposure_power=power), [
        f"{dataset.target!r} is clearly not in proportion to {dataset.exposure!r}, but to its power {power:g}: half "
        f"the exposure gives {0.5**power:.0%} of the amount. --exposure-power 1 keeps it in proportion."
    ]


def _task(problem: Problem, dataset: Dataset, options: SearchOptions) -> Task:
    if dataset.classes is None:
        if options.positive is not None:
            raise InputError("--positive names a class, and this is a regression. Add --task classification.")
        if np.ptp(problem.sorted_targets(SEARCHED)) == 0:
            raise InputError(
                f"The target {dataset.target!r} is constant in the rows that the search may use: its other values "
                "are all in the holdout, or have weight 0. Add rows, or give --holdout 0."
            )
        return regression_task(dataset, problem, options.metric)
    if (options.tail, options.relevance, options.relevance_points is None) != ("both", "boxplot", True):
        raise InputError("--tail and --relevance are for a numeric target. For classes, use --positive.")
    return classification_task(dataset, problem, options.metric, options.positive)


def _quick_enough(ranked: list[Trial], latency: LatencyLimit | None) -> list[Trial]:
    """The trials that keep to the limit, or else the quickest few."""
    if latency is None:
        return ranked
    times = [(trial, latency.estimate(trial.ensemble)) for trial in ranked if trial.ensemble is not None]
    quickest = min(spent for _, spent in times)
    limit = latency.limit if quickest <= latency.limit else _AS_QUICK * quickest
    return [trial for trial, spent in times if spent <= limit]
