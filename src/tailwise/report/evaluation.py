"""Scores and figures for any model's answers, with no knowledge of how it was made."""

from collections.abc import Sequence

import numpy as np

from tailwise.evaluation.cases import Cases, Classes, Numbers, weights
from tailwise.evaluation.own_metric import score
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.classes import class_scores
from tailwise.metrics.objectives import Objective, regression_objective, regression_scores
from tailwise.report import classes, numbers
from tailwise.report.page import Section

_NEED_PROBABILITIES = ("roc_auc", "average_precision", "log_loss")
_ON_RARE_ROWS = ("rare_rmse", "rare_mae", "precision", "recall", "f1")


def scores_of(cases: Cases, name: str, objectives: Sequence[Objective | ClassObjective] = ()) -> dict[str, float]:
    """By the `objectives` first, and then the usual ones. A score that these rows leave undefined is left out."""
    usual = _of_numbers(cases, name) if isinstance(cases, Numbers) else _of_classes(cases, name)
    own = {objective.name: score(cases, objective, name) for objective in objectives}
    own = {at: value for at, value in own.items() if not np.isnan(value)}
    return own | {at: value for at, value in usual.items() if at not in own}


def _of_numbers(cases: Numbers, name: str) -> dict[str, float]:
    y, answer, rare = cases.y, cases.answers[name], cases.relevance.is_rare(cases.y)
    scores = regression_scores(y, answer, cases.relevance, cases.weight, cases.exposure)
    if (weights(cases) * rare).any():
        scores |= {at: regression_objective(at, cases.relevance).score(y, answer, cases.weight) for at in _ON_RARE_ROWS}
    return scores | {"rare_rows": int(rare.sum())}


def _of_classes(cases: Classes, name: str) -> dict[str, float]:
    chosen, shares = cases.answers[name], cases.probabilities.get(name)
    stand_in = np.eye(len(cases.labels))[chosen] if shares is None else shares
    scores = class_scores(cases.y, stand_in, chosen, cases.positive, cases.weight)
    known = {at: value for at, value in scores.items() if shares is not None or at not in _NEED_PROBABILITIES}
    return known | {"rare_rows": int((cases.y == cases.positive).sum())}


def errors_section(cases: Cases) -> Section:
    return numbers.errors_section(cases) if isinstance(cases, Numbers) else classes.errors_section(cases)
