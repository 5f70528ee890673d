"""From the winning trial to a model: the refits, the test scores and the baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tailwise.data.fingerprints import fingerprints
from tailwise.ensembles.binned.layers import trend_notes
from tailwise.ensembles.columns import Column, Ensemble, Refit, fold_mean, refit
from tailwise.ensembles.domain import fit_domain
from tailwise.ensembles.task import Task
from tailwise.evaluation.drift import profile
from tailwise.evaluation.monitoring.reference import with_reference
from tailwise.parts.problem import SEARCHED, WHOLE
from tailwise.parts.runner import Runner
from tailwise.runtime.about import About
from tailwise.runtime.background import quantile_table
from tailwise.runtime.model import ClassModel, Model
from tailwise.search.budget import Budget
from tailwise.search.constraints import checked
from tailwise.search.costs import cost_of
from tailwise.search.latency import row_latency
from tailwise.search.presets import GLM, Params
from tailwise.search.trial import Trial

_TESTED_SHARE = 0.45  # of the time left, for the refit that is tested, when one on all rows follows
_BIAS_SHARE = 0.65  # of the time left after the search, for the last refit and the halves that queue behind it
_NOTABLE_LEVEL = 0.03


@dataclass(frozen=True)
class SearchResult:
    """What a search ends with. Of all the trials' `columns`, the model may draw on those that are `offered`."""

    winner: Trial
    trials: list[Trial]
    columns: dict[str, Column]
    offered: dict[str, Column]
    notes: list[str]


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


def build_model(task: Task, runner: Runner, budget: Budget, found: SearchResult, max_latency: float | None) -> Outcome:
    problem, stand_ins = runner.problem, None if max_latency is None else 1

    def refitted(columns: dict[str, Column], fold: int, share: float, after: float) -> Refit:
        return runner.drive(refit(runner, columns, fold, stand_ins), budget.left_to_refit(share, after))

    assert found.winner.ensemble is not None
    held_out = len(problem.searched) < len(problem.y)
    if problem.clock is not None:  # no fold model has seen the latest rows, which matter more than the bias
        runner.request(next(refit(runner, found.winner.ensemble.needs, WHOLE if held_out else SEARCHED)), -1)
    correcting = task.models.correct_bias(runner, found.winner.ensemble, found.offered)
    ensemble = runner.drive(correcting, budget.left_to_refit(_BIAS_SHARE, 0.0))
    winner = replace(found.winner, ensemble=ensemble)
    twice, refits = held_out and _has_time_for_both(runner, budget, ensemble), _refits(runner, budget, ensemble)
    if refits:  # The workers begin while the coordinator calibrates.
        runner.request(next(refit(runner, ensemble.needs, SEARCHED if twice or not held_out else WHOLE)))
    assembly = task.models.assemble(runner, ensemble, found.offered)
    singles, wanted = _baselines(task, found.columns), assembly.columns
    domain = fit_domain(problem)
    about = About(profile=profile(task.dataset), designs=_designs(winner), learned=fingerprints(task.dataset))
    about["background"] = quantile_table(task.dataset.schema, problem.X)
    beside = {f"plain {name}": single.columns["plain"] for name, single in singles.items()} if task.test else {}

    if not refits or (held_out and not twice):
        means = {name: fold_mean(runner, column, stand_ins) for name, column in (wanted | beside).items()}
        fitted = Refit(means, list(means))
    else:
        after = cost_of(runner, (wanted | beside).values()).row * budget.test_rows
        fitted = refitted(wanted | beside, SEARCHED, _TESTED_SHARE if held_out else 1.0, after)
    if held_out and refits:
        runner.request(next(refit(runner, wanted, WHOLE)))
    tested = replace(assembly.build(fitted.nodes), domain=None if held_out else domain)
    scores, baselines = Scored(assembly.scores, {}, assembly.out_of_fold), {}
    for name, single in singles.items():
        baselines[name] = Scored(single.scores, {}, single.answers)
        if task.test is not None:
            alone = task.models.model(single, {"plain": fitted.nodes[f"plain {name}"]})
            baselines[name] = _tested(task, alone, baselines[name])
    scores = _tested(task, tested, scores)

    notes, final = [*found.notes, *assembly.notes], fitted
    if not refits:
        final = replace(fitted, averaged=[])
        notes.append(
            f"The model is the one that was validated, which learned from {len(problem.train(0)):,} of the "
            f"{len(problem.y):,} rows. A longer --time refits it on all."
        )
    elif held_out:
        whole = refitted(wanted, WHOLE, 1.0, 0.0)
        on_all = {name: node for name, node in whole.nodes.items() if name not in whole.averaged}
        final = Refit(fitted.nodes | on_all, whole.averaged)
        basis = "a fit without the holdout" if twice else "the fold models, since time was short"
        again = f" The winner was then refitted on all {len(problem.y):,} rows." if on_all else ""
        notes.append(f"The test scores come from {basis}.{again}")
    model = assembly.build(final.nodes, WHOLE if held_out else SEARCHED)
    model = checked(replace(model, about=model.about | about, domain=domain), task)
    model = with_reference(model, task.dataset, task.rows.rows, assembly.out_of_fold, scores.test or scores.validation)
    notes += _level_notes(model) + trend_notes(model)
    row_ms = row_latency(model)
    trials, late = found.trials, len(set(final.averaged) & set(wanted))
    warnings = runner.notes + _warnings(trials, late, len(wanted), row_ms, max_latency)
    return Outcome(model, tested, winner, trials, scores, assembly.out_of_fold, baselines, row_ms, notes, warnings)


def _refits(runner: Runner, budget: Budget, ensemble: Ensemble) -> bool:
    """Where it is not needed, only if there is time."""
    problem = runner.problem
    if problem.needs_refit:
        return True
    spent = cost_of(runner, ensemble.needs.values())
    needed = spent.to_refit(problem, len(problem.y), runner.executor.jobs)
    return needed < budget.left_to_refit(1.0, spent.row * budget.test_rows)()


def _has_time_for_both(runner: Runner, budget: Budget, ensemble: Ensemble) -> bool:
    """If only one refit can be had, it is the one on all rows. Under forward folds, that one has begun."""
    problem = runner.problem
    spent = cost_of(runner, ensemble.needs.values())
    jobs, begun = runner.executor.jobs, problem.clock is not None
    needed = spent.to_refit(problem, len(problem.searched), jobs)
    needed += runner.estimate(runner.pending) / jobs if begun else spent.to_refit(problem, len(problem.y), jobs)
    return needed < budget.left_to_refit(1.0, spent.row * budget.test_rows)()


def _tested(task: Task, model: Model, scored: Scored) -> Scored:
    if task.test is None:
        return scored
    answers = task.models.answers(model, task.test.X)
    return Scored(scored.validation, task.models.test(model, task.test, answers), answers)


def _baselines(task: Task, columns: dict[str, Column]) -> dict[str, Ensemble]:
    """The best single learner and, where it was tried, the GLM."""
    alone = {name: task.weights.alone(column) for name, column in task.columns.single_learners(columns).items()}
    objective = task.objective
    ranked = sorted(alone, key=lambda name: alone[name].scores[objective.name], reverse=objective.greater_is_better)
    return {name: alone[name] for name in [*ranked[:1], GLM] if name in alone}


def _warnings(trials: Sequence[Trial], late: int, columns: int, row_ms: float, max_latency: float | None) -> list[str]:
    warnings = []
    if failed := sum(trial.error is not None for trial in trials):
        warnings.append(f"{failed} of {len(trials)} trials failed. {causes(trials)}")
    if late:
        warnings.append(
            f"{late} of the winner's {columns} columns could not be refitted on all rows in time, and keep "
            "their models from fewer rows. A longer --time avoids this."
        )
    if max_latency is not None and row_ms > max_latency:
        warnings.append(
            f"The model takes {row_ms:.3g} ms a row, which is over the limit of {max_latency:g} ms. Raise "
            "--max-latency, or use fewer columns or quicker learners."
        )
    return warnings


def _level_notes(model: Model) -> list[str]:
    if abs((factor := model.about.get("latest_level", 1.0)) - 1) < _NOTABLE_LEVEL:
        return []
    scaled = "The positive class's probabilities are" if isinstance(model, ClassModel) else "Predictions are"
    return [f"{scaled} scaled by {factor:.2f} for the level of the latest rows, which the learners did not follow."]


def causes(trials: Sequence[Trial]) -> str:
    counts = Counter(trial.error for trial in trials if trial.error)
    return " ".join(f"({count} x) {cause.rstrip('.')}." for cause, count in counts.most_common(3))


def _designs(winner: Trial) -> list[Params]:
    """Those behind the winner's columns, heaviest first."""
    assert winner.ensemble is not None
    designs = [winner.sources[name] for name in winner.ensemble.needs] if winner.sources else [winner.params]
    return [params for at, params in enumerate(designs) if params not in designs[:at]]
