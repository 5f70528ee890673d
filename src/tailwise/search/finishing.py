"""From the winning trial to a model: the refits, the test scores and the baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tailwise.data.dataset import Dataset
from tailwise.data.fingerprints import fingerprints
from tailwise.ensembles.columns import Column, Ensemble, Refit, fold_mean, refit
from tailwise.ensembles.domain import fit_domain
from tailwise.ensembles.task import Task
from tailwise.evaluation.drift import profile
from tailwise.parts.problem import SEARCHED, WHOLE
from tailwise.parts.runner import Runner
from tailwise.runtime.about import About
from tailwise.runtime.model import Model
from tailwise.search.budget import Budget
from tailwise.search.costs import cost_of
from tailwise.search.latency import row_latency
from tailwise.search.presets import GLM, Params
from tailwise.search.trial import Trial

_TESTED_SHARE = 0.45  # of the time left, for the refit that is tested, when one on all rows follows


@dataclass(frozen=True)
class Scored:
    """`answers` are for the test rows or, where there are none, the out-of-fold ones."""

    validation: dict[str, float]
    test: dict[str, float]
    answers: Any


@dataclass(frozen=True)
class Outcome:
    """`tested` is the model before any refit on the holdout, and `scores` are its own.

    `baselines` are single learners by name, the best one first.
    """

    model: Model
    tested: Model
    winner: Trial
    trials: list[Trial]
    scores: Scored
    out_of_fold: Any
    baselines: dict[str, Scored]
    latency_ms: float
    notes: list[str]
    warnings: list[str]

    @property
    def plain(self) -> str | None:
        return next(iter(self.baselines), None)

    @property
    def plain_scores(self) -> Scored:
        return next(iter(self.baselines.values()), Scored({}, {}, None))


@dataclass(frozen=True)
class Finisher:
    task: Task
    runner: Runner
    budget: Budget
    dataset: Dataset
    test: Dataset | None
    max_latency: float | None

    def finish(
        self, winner: Trial, trials: list[Trial], columns: dict[str, Column], offered: dict[str, Column]
    ) -> Outcome:
        """The model may draw on those of all the `columns` that are `offered`."""
        runner, problem = self.runner, self.runner.problem
        assert winner.ensemble is not None
        held_out = len(problem.searched) < len(problem.y)
        twice = held_out and self._has_time_for_both(winner.ensemble)
        # The workers begin while the coordinator calibrates.
        runner.request(next(refit(runner, winner.ensemble.needs, SEARCHED if twice or not held_out else WHOLE)))
        assembly = self.task.models.assemble(winner.ensemble, offered)
        singles, wanted = self._baselines(columns), assembly.columns
        domain = fit_domain(problem)
        about = About(profile=profile(self.dataset), designs=_designs(winner), learned=fingerprints(self.dataset))
        beside = {f"plain {name}": single.columns["plain"] for name, single in singles.items()} if self.test else {}

        if held_out and not twice:
            fitted = self._from_folds(wanted | beside)
        else:
            after = cost_of(runner, (wanted | beside).values()).row * self.budget.test_rows
            fitted = self._refit(wanted | beside, SEARCHED, _TESTED_SHARE if held_out else 1.0, after)
        if held_out:
            runner.request(next(refit(runner, wanted, WHOLE)))
        tested = assembly.build(fitted.nodes)
        scores, baselines = Scored(assembly.scores, {}, assembly.out_of_fold), {}
        for name, single in singles.items():
            baselines[name] = Scored(single.scores, {}, single.answers)
            if self.test is not None:
                alone = self.task.models.model(single, {"plain": fitted.nodes[f"plain {name}"]})
                baselines[name] = self._tested(alone, baselines[name])
        scores = self._tested(tested, scores)

        notes, final = list(assembly.notes), fitted
        if held_out:
            whole = self._refit(wanted, WHOLE, 1.0, 0.0)
            on_all = {name: node for name, node in whole.nodes.items() if name not in whole.averaged}
            final = Refit(fitted.nodes | on_all, whole.averaged)
            basis = "a fit without the holdout" if twice else "the fold models, since time was short"
            again = f" The winner was then refitted on all {len(problem.y):,} rows." * bool(on_all)
            notes.append(f"The test scores come from {basis}.{again}")
        model = assembly.build(final.nodes, WHOLE if held_out else SEARCHED)
        model = replace(model, about=model.about | about, domain=domain)
        row_ms = row_latency(model)
        warnings = self._warnings(trials, len(set(final.averaged) & set(wanted)), len(wanted), row_ms)
        return Outcome(model, tested, winner, trials, scores, assembly.out_of_fold, baselines, row_ms, notes, warnings)

    def _has_time_for_both(self, ensemble: Ensemble) -> bool:
        """If only one refit can be had, it is the one on all rows."""
        runner, problem = self.runner, self.runner.problem
        spent = cost_of(runner, ensemble.needs.values())
        needed = sum(spent.to_refit(problem, len(rows), runner.executor.jobs) for rows in (problem.searched, problem.y))
        return needed < self.budget.left_to_refit(1.0, spent.row * self.budget.test_rows)()

    def _refit(self, columns: dict[str, Column], fold: int, share: float, after: float) -> Refit:
        return self.runner.drive(
            refit(self.runner, columns, fold, self._stand_ins), self.budget.left_to_refit(share, after)
        )

    def _from_folds(self, columns: dict[str, Column]) -> Refit:
        return Refit(
            {name: fold_mean(self.runner, column, self._stand_ins) for name, column in columns.items()}, list(columns)
        )

    @property
    def _stand_ins(self) -> int | None:
        return None if self.max_latency is None else 1

    def _tested(self, model: Model, scored: Scored) -> Scored:
        if self.test is None:
            return scored
        answers = self.task.models.answers(model, self.test.X)
        return Scored(scored.validation, self.task.models.test(model, self.test, answers), answers)

    def _baselines(self, columns: dict[str, Column]) -> dict[str, Ensemble]:
        """The best single learner and, where it was tried, the GLM."""
        alone = {
            name: self.task.weights.alone(column) for name, column in self.task.columns.single_learners(columns).items()
        }
        objective = self.task.objective
        ranked = sorted(alone, key=lambda name: alone[name].scores[objective.name], reverse=objective.greater_is_better)
        return {name: alone[name] for name in [*ranked[:1], GLM] if name in alone}

    def _warnings(self, trials: Sequence[Trial], late: int, columns: int, row_ms: float) -> list[str]:
        warnings = list(self.runner.notes)
        if failed := sum(trial.error is not None for trial in trials):
            warnings.append(f"{failed} of {len(trials)} trials failed. {causes(trials)}")
        if late:
            warnings.append(
                f"{late} of the winner's {columns} columns could not be refitted on all rows in time, and keep "
                "their models from fewer rows. A longer --time avoids this."
            )
        if self.max_latency is not None and row_ms > self.max_latency:
            warnings.append(
                f"The model takes {row_ms:.3g} ms a row, which is over the limit of {self.max_latency:g} ms. Raise "
                "--max-latency, or use fewer columns or quicker learners."
            )
        return warnings


def causes(trials: Sequence[Trial]) -> str:
    counts = Counter(trial.error for trial in trials if trial.error)
    return " ".join(f"({count} x) {cause.rstrip('.')}." for cause, count in counts.most_common(3))


def _designs(winner: Trial) -> list[Params]:
    """Those behind the winner's columns, heaviest first."""
    assert winner.ensemble is not None
    designs = [winner.sources[name] for name in winner.ensemble.needs] if winner.sources else [winner.params]
    return [params for at, params in enumerate(designs) if params not in designs[:at]]
