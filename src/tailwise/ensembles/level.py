"""The level of a model that was validated forward in time.

There, a fold's predictions miss by the learner's own bias, and by however far the level has moved since the fold's
training rows. Only the bias carries over to the refitted model, so it is measured apart, on halves of the rows that
span the same time. What the refitted model has not learned of the latest level is measured on that model itself.
"""

from collections.abc import Callable, Mapping

import numpy as np

from tailwise.ensembles.columns import Column, amounts, leaves, with_known_rounds
from tailwise.parts.problem import HALVES, Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing
from tailwise.runtime.arrays import Array

MOST_ROWS = 10_000  # of the latest rows, and again of the others, for a model to predict
_LATEST_SHARE = 1 / 6
_LUCK = 2.0  # standard errors
_MOST_FACTOR = 4.0


def on_halves(runner: Runner, columns: Mapping[str, Column]) -> Steps[dict[str, Array] | None]:
    """Each column's predictions of the `halved_rows`, each half from the other; None if some could not be fitted."""
    if not all(len(runner.problem.valid(half)) for half in HALVES):
        return None
    plans = {}
    try:
        for name, column in columns.items():
            assert column.recipe is not None
            for half in HALVES:
                if (plan := (yield from column.recipe.plan(runner, half))) is None:
                    return None
                plans[name, half] = with_known_rounds(runner, plan, column)
        parts = [part for plan in plans.values() for part in leaves(plan)]
        yield parts
    except StopGrowing:
        return None
    if not all(map(runner.has, parts)):
        return None
    return {name: np.concatenate([amounts(runner, half, plans[name, half]) for half in HALVES]) for name in columns}


def halved_rows(problem: Problem) -> tuple[Array, Array]:
    """The targets and weights of what `on_halves` predicts."""
    rows = np.concatenate([problem.valid(half) for half in HALVES])
    return problem.y[rows], np.ones(len(rows)) if problem.weight is None else problem.weight[rows]


def unlearned(problem: Problem, fold: int, predict: Callable[[Array], Array]) -> Array:
    """Factors for the outputs of a model fitted on `fold`: actual over expected in the latest rows, over that in all.

    The model has seen these rows, which flatters both ratios alike. A gap that luck explains gives exactly 1.
    """
    assert problem.clock is not None
    rows = problem.train(fold)
    clock, factors = problem.clock[rows], np.ones(max(1, problem.classes))
    late = clock >= np.quantile(clock, 1 - _LATEST_SHARE, method="higher")
    if late.all():
        return factors
    actual, expected, variance = np.stack([_totals(problem, rows[side], predict) for side in (late, ~late)], axis=1)
    for at in np.flatnonzero((expected > 0).all(axis=0) & (actual[1] > 0)):
        ratios = actual[:, at] / expected[:, at]
        gap, luck = (ratios[0] - ratios[1]) ** 2, _LUCK**2 * (variance[:, at] / expected[:, at] ** 2).sum()
        if gap > luck:
            factors[at] += (1 - luck / gap) * (ratios[0] * expected[:, at].sum() / actual[:, at].sum() - 1)
    return factors.clip(1 / _MOST_FACTOR, _MOST_FACTOR)


def latest_share(problem: Problem, fold: int, code: int) -> float:
    """A class's share of the latest rows of `fold`, or of all its rows where luck explains the difference."""
    assert problem.clock is not None
    rows = problem.train(fold)
    clock, inside = problem.clock[rows], problem.y[rows] == code
    weight = np.ones(len(rows)) if problem.weight is None else problem.weight[rows]
    late = weight * (clock >= np.quantile(clock, 1 - _LATEST_SHARE, method="higher"))
    overall, latest = (float(np.average(inside, weights=at)) for at in (weight, late))
    gap, luck = (latest - overall) ** 2, _LUCK**2 * overall * (1 - overall) * (late @ late) / late.sum() ** 2
    return overall + (1 - luck / gap) * (latest - overall) if gap > luck else overall


def _totals(problem: Problem, rows: Array, predict: Callable[[Array], Array]) -> Array:
    """For each output: the actual total, the expected one, and the variance of their difference."""
    drawn = np.sort(np.random.default_rng(problem.seed_for("level")).permutation(rows)[:MOST_ROWS])
    weight = len(rows) / len(drawn) * (np.ones(len(drawn)) if problem.weight is None else problem.weight[drawn])
    y = problem.y[drawn, None]
    actual = weight[:, None] * (y == np.arange(problem.classes) if problem.classes else y)
    expected, units = weight[:, None] * predict(problem.X[drawn]), problem.units(drawn)
    variance = [np.square(np.bincount(units, misses)).sum() for misses in (actual - expected).T]
    if problem.classes:  # a class that happens to be absent misses by little, yet its count is no surer for that
        variance = np.maximum(variance, weight @ (expected * (1 - expected / weight[:, None]))).tolist()
    return np.array([actual.sum(axis=0), expected.sum(axis=0), variance])
