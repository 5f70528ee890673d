"""From a dataset and options to what a search needs. All is checked here, and nothing is fitted or written."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from tailwise.data.dataset import Dataset
from tailwise.data.splits import gives_positions, make_folds, split_holdout, splitter
from tailwise.ensembles.binned.exposure import decide_power
from tailwise.ensembles.predictive.censoring import cap_notes, uncensored
from tailwise.ensembles.task import Task, classification_task, regression_task
from tailwise.metrics.objectives import Objective
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.resources import Resources, running
from tailwise.parts.runner import Patience, Runner
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.sparse import SparseRows
from tailwise.search.budget import Budget
from tailwise.search.long_tables import on_samples, samples_of
from tailwise.search.monotone import under_constraints
from tailwise.search.options import SearchOptions
from tailwise.search.portfolio import enqueued
from tailwise.search.presets import PRESETS, Params, with_sparse_learners
from tailwise.search.samplers import make_sampler
from tailwise.search.space import Space
from tailwise.search.traits import TableTraits

_FIT_SHARE = 0.25  # of the time limit, for one fit
_LEAST_FIT_SECONDS = 5.0


def make_problem(
    dataset: Dataset, options: SearchOptions, holdout: float = 0.0, test: Dataset | None = None
) -> tuple[Problem, Dataset | None]:
    """The rows in their folds, and the test rows: `test`, or a `holdout` share of the dataset."""
    searched = np.arange(len(dataset))
    new_groups = getattr(options, "split", None) == "new-groups"
    if gives_positions(options.cv) and (holdout or not np.array_equal(dataset.rows, searched)):
        raise InputError(
            "cv gives row positions, which a holdout or rows without a target would shift, as would outliers "
            "that are left out. Give holdout=0 or test rows, remove any rows without a target, and remove any "
            "outliers or give keep_outliers=True; or put the folds in a column, for fold_column."
        )
    _check_exposure(dataset, test, options)
    if holdout:
        in_order = isinstance(splitter(options.cv), TimeSeriesSplit) and not getattr(options, "literal", False)
        timed = replace(dataset, times=dataset.rows.astype(float)) if in_order and dataset.times is None else dataset
        searched, held = split_holdout(timed, holdout, options.seed, new_groups)
        test = dataset.take(held)
    cv = default_folds(dataset, searched, options)
    is_read = not isinstance(cv, int | float)  # only a user's splitter reads the features, whose copy would be large
    rows = dataset if is_read else replace(dataset, X=dataset.X[:, :0])
    folds = make_folds(rows.take(searched) if holdout else rows, cv, options.seed, new_groups)
    problem = Problem.of(dataset, folds, options.seed, searched, options.unfitted_relevance())
    if dataset.caps is not None:
        problem = uncensored(problem, dataset.caps)
    if problem.exposure is None:
        return problem, test
    power = decide_power(problem) if options.exposure_power is None else float(options.exposure_power)
    return replace(problem, exposure_power=power), test


def default_folds(dataset: Dataset, searched: Array, options: SearchOptions) -> Any:
    """The rarest rows are those of the smallest class or, of a number, those off its median."""
    y = dataset.y[searched]
    rarest = (
        np.count_nonzero(y != np.median(y)) if dataset.classes is None else np.unique(y, return_counts=True)[1].min()
    )
    needs_folds = dataset.fold_ids is not None or dataset.schema.sparse  # a thin column needs all its few rows
    return options.folds(len(y), 0 if needs_folds else int(rarest))


def make_task(dataset: Dataset, problem: Problem, options: SearchOptions, test: Dataset | None = None) -> Task:
    if dataset.classes is None:
        if options.positive is not None:
            raise InputError("--positive names a class, and this is a regression. Add --task classification.")
        if np.ptp(problem.sorted_targets(SEARCHED)) == 0:
            raise InputError(
                f"The target {dataset.target!r} is constant in the rows that the search may use: its other values "
                "are all in the holdout, or have weight 0. Add rows, or give --holdout 0."
            )
        return replace(regression_task(dataset, problem, options.metric), test=test)
    if (options.tail, options.relevance, options.relevance_points is None) != ("both", "boxplot", True):
        raise InputError("--tail and --relevance are for a numeric target. For classes, use --positive.")
    return replace(classification_task(dataset, problem, options.metric, options.positive), test=test)


def make_space(
    task: Task,
    options: SearchOptions,
    budget: Budget,
    warm: Sequence[Params] = (),
    kept: Mapping[str, Sequence[Any]] | None = None,
) -> Space:
    """`warm` and `kept` are as in `Space`."""
    by_deviance = isinstance(task.objective, Objective) and task.objective.power is not None
    jobs = _resources(options).workers(task.problem)[0]
    traits = TableTraits.of(task.problem, by_deviance, budget.left_to_search(), jobs)
    presets, rows = PRESETS[task.dataset.task], len(task.problem.train(0))
    presets = with_sparse_learners(presets) if traits.sparse else presets
    presets = under_constraints(presets) if task.dataset.monotone else presets
    if task.problem.has_one_split and samples_of(rows) and options.preset == "default":
        presets = on_samples(presets, rows, options.seconds is not None)
    space = Space(presets, options.preset, options.space, options.extend, traits, warm, kept)
    for choices in space.samples():
        task.columns.design(choices)
    enqueued(space, options.enqueue)
    make_sampler(options.sampler, 0)
    return space


def set_up(
    dataset: Dataset, options: SearchOptions, start: float, holdout: float = 0.0, test: Dataset | None = None
) -> tuple[Task, Space, Budget]:
    """The steps above, for a search that takes nothing from an earlier one."""
    problem, test = make_problem(dataset, options, holdout, test)
    task = make_task(dataset, problem, options, test)
    budget = Budget.of(task, options.seconds, start)
    return task, make_space(task, options, budget), budget


def workers(
    task: Task, space: Space, options: SearchOptions, cache: Path | None = None, cap: int = 0
) -> contextlib.AbstractContextManager[Runner]:
    """Workers take a moment to start, which a caller can spend on its own set-up."""
    resources = _resources(options)
    isolated = math.isfinite(resources.patience.seconds) or bool(space.own_estimators())
    return running(task.problem, replace(resources, isolated=isolated, folder=cache, cap=cap))


def setup_notes(task: Task, options: SearchOptions) -> list[str]:
    """What was decided about the exposure, the metric and the number of workers."""
    dataset, power = task.dataset, task.problem.exposure_power
    notes = [*task.notes, *_resources(options).workers(task.problem)[1]]
    notes += cap_notes(dataset, task.problem)
    if isinstance(task.problem.X, SparseRows):
        notes.append(
            "The table is mostly zeros, and is held sparse. Linear models read all of it, LightGBM up to 2,000 "
            f"columns, and other learners the {task.problem.width(False)} or so that go most with the target."
        )
    if dataset.exposure is None or options.exposure_power is not None:
        return notes
    if power == 1:
        return [f"{dataset.target!r} is taken to be in proportion to {dataset.exposure!r}, as the data allows.", *notes]
    return [
        f"{dataset.target!r} is clearly not in proportion to {dataset.exposure!r}, but to its power {power:g}: half "
        f"the exposure gives {0.5**power:.0%} of the amount. --exposure-power 1 keeps it in proportion.",
        *notes,
    ]


def _resources(options: SearchOptions) -> Resources:
    patience = Patience()
    if options.max_fit_time is not None:
        patience = Patience(options.max_fit_time)
    elif options.seconds is not None:
        patience = Patience(max(_FIT_SHARE * options.seconds, _LEAST_FIT_SECONDS), strict=False)
    return Resources(options.jobs, options.memory_bytes, options.cluster, patience)


def _check_exposure(dataset: Dataset, test: Dataset | None, options: SearchOptions) -> None:
    if dataset.exposure is None and options.exposure_power is not None:
        raise InputError("--exposure-power is the power of --exposure. Give that too, or leave both out.")
    if test is not None and test.exposures is not None and not (usable := test.exposures >= 0).all():
        raise InputError(
            f"The exposure {dataset.exposure!r} is empty or negative in row {test.rows[usable.argmin()] + 1} of the "
            "test rows. Correct or remove such rows."
        )
