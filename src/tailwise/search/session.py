"""From a dataset to a fitted winner: the checks, the search, the test scores and the refit."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.splits import make_folds, split_holdout
from tailwise.ensembles.binned import Regression
from tailwise.ensembles.columns import Column, Ensemble, Refit, refit
from tailwise.ensembles.evolved import Classification
from tailwise.parts.executors import count_jobs, open_executor
from tailwise.parts.part import PartError
from tailwise.parts.problem import SEARCHED, WHOLE, Problem
from tailwise.parts.runner import Runner
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.model import Model
from tailwise.search.budget import Budget
from tailwise.search.latency import LatencyLimit, row_latency
from tailwise.search.loop import Search
from tailwise.search.options import SearchOptions
from tailwise.search.presets import PRESETS, Params
from tailwise.search.shape import Shape
from tailwise.search.space import Space
from tailwise.search.trial import Listener, Task, Trial
from tailwise.search.winner import choose

_AS_QUICK = 1.05


@dataclass(frozen=True)
class Scores:
    validation: dict[str, float]
    test: dict[str, float]


@dataclass(frozen=True)
class Outcome:
    """`plain` is the best single learner's name, where the search tried any by itself.

    `tested` is the model before any refit on the holdout. Its `answers`, in the form of `out_of_fold`, and the
    `plain_answers` are for the test rows or, where there are none, the out-of-fold ones.
    """

    model: Model
    winner: Trial
    trials: list[Trial]
    scores: Scores
    plain: str | None
    plain_scores: Scores
    notes: list[str]
    warnings: list[str]
    fits: int
    latency_ms: float
    tested: Model
    out_of_fold: tuple[Array, ...]
    answers: tuple[Array, ...]
    plain_answers: tuple[Array, ...] | None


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
        options.check()
        self.dataset, self.options, self.test = dataset, options, test
        self.budget = Budget(options.seconds, start)
        searched = np.arange(len(dataset))
        by_position = isinstance(options.cv, Iterable) and not isinstance(options.cv, str)
        if by_position and (holdout or not np.array_equal(dataset.rows, searched)):
            raise InputError(
                "cv gives row positions, which a holdout or rows without a target would shift. Give holdout=0 or "
                "test rows, and remove any rows without a target; or put the folds in a column, for fold_column."
            )
        if holdout:
            searched, held = split_holdout(dataset, holdout, options.seed)
            self.test = dataset.take(held)
        folds = make_folds(dataset.take(searched) if holdout else dataset, options.folds(len(searched)), options.seed)
        self.problem = Problem.of(dataset, folds, options.seed, searched, options.unfitted_relevance())
        self.task = _task(self.problem, dataset, options)
        self.space = Space(PRESETS[dataset.task], options.preset, options.space, options.extend, Shape.of(self.problem))
        for choices in self.space.samples():
            self.task.design(choices)

    @contextlib.contextmanager
    def workers(self) -> Iterator[Runner]:
        """Workers take a moment to start, which a caller can spend on its own set-up."""
        jobs = count_jobs(self.options.jobs)
        with open_executor(self.problem, jobs, killable=self.budget.seconds is not None) as executor:
            yield Runner(self.problem, executor)

    def run(self, runner: Runner, listeners: Sequence[Listener]) -> Outcome:
        problem = self.problem
        has_holdout = len(problem.searched) < len(problem.y)
        refit_rows = len(problem.searched) + (len(problem.y) if has_holdout else 0)
        refit_share = refit_rows / sum(len(train) for train, _ in problem.folds)
        limit = self.options.max_latency
        latency = None if limit is None else LatencyLimit(limit, self.dataset, runner)
        search = Search(
            self.task, self.space, runner, self.budget, self.options.trials, refit_share, listeners, latency
        )
        search.run()
        if not search.ranked:
            raise InputError(_why_all_failed(search.trials))
        for listener in listeners:
            listener.tick("refit")

        winner, notes = choose(_quick_enough(search.ranked, latency), len(self.task.rows.y), problem.seed_for("winner"))
        return self._finish(runner, winner, search.trials, search.columns, search.offered, notes)

    def rebuild(self, runner: Runner, number: int, designs: Mapping[str, tuple[Params, str]], blend: bool) -> Outcome:
        """A trial of an earlier search, from each of its columns' design and name there."""
        task, started = self.task, time.time()
        checked = {name: task.design(self.space.choices(params)) for name, (params, _) in designs.items()}
        try:
            columns = {
                name: runner.drive(task.column(runner, checked[name], own)) for name, (_, own) in designs.items()
            }
        except PartError as error:
            raise InputError(f"Trial {number} cannot be rebuilt here. {error}") from error
        sources, first = {name: params for name, (params, _) in designs.items()}, next(iter(designs))
        ensemble = task.blend(columns) if blend else task.weigh(columns, checked[first])
        params, value = {} if blend else sources[first], ensemble.scores[task.objective.name]
        trial = Trial(number, params, started, time.time(), ensemble, value, sources=sources if blend else None)
        return self._finish(runner, trial, [trial], columns, columns, [])

    def _finish(
        self,
        runner: Runner,
        winner: Trial,
        trials: list[Trial],
        columns: dict[str, Column],
        offered: dict[str, Column],
        notes: list[str],
    ) -> Outcome:
        """Refit and test the winner. The model may draw on those of all the `columns` that are `offered`."""
        problem, limit = self.problem, self.options.max_latency
        has_holdout = len(problem.searched) < len(problem.y)
        assert winner.ensemble is not None
        runner.request(next(refit(runner, winner.ensemble.needs, SEARCHED)))  # work for the workers meanwhile
        assembly = self.task.assemble(self.dataset, winner.ensemble, offered)
        plain, baseline = self._best_plain(columns)
        wanted = assembly.columns
        beside = baseline.needs if baseline is not None and self.test is not None else {}
        final = fitted = self._refit(runner, wanted | beside, SEARCHED, 0.45 if has_holdout else 1.0)

        scores, plain_scores = Scores(assembly.scores, {}), Scores(baseline.scores if baseline else {}, {})
        tested, answers = assembly.build(fitted.nodes), assembly.out_of_fold
        plain_answers = baseline.answers if baseline else None
        if self.test is not None:
            answers = self.task.answers(tested, self.test.X)
            scores.test.update(self.task.test(tested, self.test, answers))
            if baseline is not None:
                single = self.task.model(self.dataset, baseline, baseline.root(fitted.nodes))
                plain_answers = self.task.answers(single, self.test.X)
                plain_scores.test.update(self.task.test(single, self.test, plain_answers))
        if has_holdout:
            whole = self._refit(runner, wanted, WHOLE, 1.0)
            kept = {name: node for name, node in whole.nodes.items() if name not in whole.averaged}
            final = Refit(fitted.nodes | kept, whole.averaged)
        late = [name for name in final.averaged if name in wanted]
        notes += assembly.notes
        if has_holdout and len(late) < len(wanted):
            notes.append(
                "The test scores come from a fit without the holdout. "
                f"The winner was then refitted on all {len(problem.y):,} rows."
            )
        warnings = _warnings(trials, len(late), len(wanted))
        model = assembly.build(final.nodes)
        row_ms = row_latency(model)
        if limit is not None and row_ms > limit:
            warnings.append(
                f"The model takes {row_ms:.3g} ms a row, which is over the limit of {limit:g} ms. Raise "
                "--max-latency, or use fewer columns or quicker learners."
            )
        evidence = tested, assembly.out_of_fold, answers, plain_answers
        return Outcome(
            model, winner, trials, scores, plain, plain_scores, notes, warnings, runner.fits, row_ms, *evidence
        )

    def _refit(self, runner: Runner, columns: dict[str, Column], fold: int, share: float) -> Refit:
        stand_ins = None if self.options.max_latency is None else 1
        return runner.drive(refit(runner, columns, fold, stand_ins), self.budget.refit_deadline(share))

    def _best_plain(self, columns: dict[str, Column]) -> tuple[str | None, Ensemble | None]:
        alone = {name: self.task.alone(column) for name, column in self.task.plain(columns).items()}
        objective = self.task.objective
        choose: Any = max if objective.greater_is_better else min
        best = choose(alone, key=lambda name: alone[name].scores[objective.name], default=None)
        return best, alone.get(best)


def _task(problem: Problem, dataset: Dataset, options: SearchOptions) -> Task:
    if dataset.classes is None:
        if options.positive is not None:
            raise InputError("--positive names a class, and this is a regression. Add --task classification.")
        if np.ptp(problem.sorted_targets(SEARCHED)) == 0:
            raise InputError(
                f"The target {dataset.target!r} is constant in the rows that the search may use: its other values "
                "are all in the holdout, or have weight 0. Add rows, or give --holdout 0."
            )
        return Regression(problem, options.metric)
    if (options.tail, options.relevance, options.relevance_points is None) != ("both", "boxplot", True):
        raise InputError("--tail and --relevance are for a numeric target. For classes, use --positive.")
    return Classification(problem, options.metric, dataset.classes, options.positive)


def _quick_enough(ranked: list[Trial], latency: LatencyLimit | None) -> list[Trial]:
    """The trials that keep to the limit, or else the quickest few."""
    if latency is None:
        return ranked
    times = [(trial, latency.estimate(trial.ensemble)) for trial in ranked if trial.ensemble is not None]
    quickest = min(spent for _, spent in times)
    limit = latency.limit if quickest <= latency.limit else _AS_QUICK * quickest
    return [trial for trial, spent in times if spent <= limit]


def _causes(trials: Sequence[Trial]) -> str:
    counts = Counter(trial.error for trial in trials if trial.error)
    return " ".join(f"({count} x) {cause.rstrip('.')}." for cause, count in counts.most_common(3))


def _why_all_failed(trials: Sequence[Trial]) -> str:
    return f"All {len(trials)} designs failed. {_causes(trials)}"


def _warnings(trials: Sequence[Trial], late: int, columns: int) -> list[str]:
    warnings = []
    if failed := sum(trial.error is not None for trial in trials):
        warnings.append(f"{failed} of {len(trials)} trials failed. {_causes(trials)}")
    if late:
        warnings.append(
            f"{late} of the winner's {columns} columns could not be refitted on all rows in time, and keep "
            "their models from fewer rows. A longer --time avoids this."
        )
    return warnings
