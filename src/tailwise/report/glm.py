"""A plain GLM to score beside the model, where the search has not brought one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.learners.signed import fit_glm
from tailwise.components.training import signs_of
from tailwise.ensembles.task import Task
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.runtime.arrays import Array

NAME = "a GLM"
_WIDEST = 300  # encoded features
_MOST_ROWS = 30_000
_MOST_WORK = 2e8  # rows x features squared
_USUAL_COEFFICIENT = 0.3  # of a standardised feature under a log link, which sets the ridge penalty
_POWER = 1.5


@dataclass(frozen=True)
class Baseline:
    """`answers` are amounts, or probabilities of the class 1. `fitted` are those for the training rows `seen`."""

    words: str
    answers: Array
    fitted: Array
    seen: Array


def glm_baseline(task: Task, amounts: bool = False) -> Baseline | None:
    """For the test rows or, without any, out of fold. None for many classes, and for a table that is too wide."""
    problem, kinds = task.problem.as_rates(), task.problem.cardinalities
    width = int(np.where(kinds > 0, kinds.clip(max=VIEWS["dense"].frequent + 2), 1).sum())
    if problem.classes > 2 or width > _WIDEST:
        return None
    family = "binomial" if problem.classes else _POWER if amounts else "gaussian"
    folds = range(len(problem.folds))
    wanted = {SEARCHED: task.test.X} if task.test else {fold: problem.X[problem.valid(fold)] for fold in folds}
    most, rng, answers = min(_MOST_ROWS, _MOST_WORK / width**2) / len(wanted) ** 0.5, np.random.default_rng(0), []
    for fold, X in wanted.items():
        seen = np.sort(rng.permutation(problem.train(fold))[: int(most)])
        if np.ptp(problem.y[seen]) == 0:
            return None
        found, fitted = _fit(problem, seen, family, X)
        answers.append(found if problem.exposure is None else found * X[:, problem.exposure] ** problem.exposure_power)
    kind = {"binomial": "a logistic regression", "gaussian": "a linear regression"}.get(str(family))
    words = f"The GLM is {kind or f'a Tweedie one of power {_POWER} with a log link'}, linear in every number"
    words += f", on {len(seen):,} of the rows." if len(seen) < len(problem.train(fold)) else "."
    return Baseline(words, np.concatenate(answers), fitted, seen)


def _fit(problem: Problem, rows: Array, family: float | str, X: Array) -> list[Array]:
    """The answers for `X`, and for the `rows` themselves."""
    y, weight = problem.y[rows], np.ones(len(rows)) if problem.weight is None else problem.weight[rows]
    encoded = fit_encoding(
        VIEWS["dense"], problem.X[rows], problem.cardinalities, y, problem.classes, weight, problem.units(rows), 0
    )
    unit = 1.0 if isinstance(family, str) else float(np.average(y, weights=weight))
    dispersion = float(np.average((y / unit - 1) ** 2, weights=weight))
    penalty = 1.0 if isinstance(family, str) else dispersion / _USUAL_COEFFICIENT**2
    slopes, intercept = fit_glm(encoded.Z, y / unit, weight, family, penalty, signs_of(encoded.encoding, problem.signs))
    scores = [Z @ slopes + intercept for Z in (encoded.encoding.compute(X), encoded.Z)]
    if isinstance(family, str):
        return [expit(at) if problem.classes else at for at in scores]
    found, fitted = (np.exp(at.clip(max=np.log(y.max() / unit))) for at in scores)
    return [at * (weight @ y) / (weight @ fitted) for at in (found, fitted)]
