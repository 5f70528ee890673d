"""Score answers by the metric that a model was fitted for, whichever that is."""

import math

import numpy as np

from tailwise.evaluation.bootstrap import bootstrap
from tailwise.evaluation.cases import Cases, Classes, Numbers, evenly
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.objectives import Objective
from tailwise.runtime.arrays import Array

_ROWS_FOR_A_CONSTANT = 5000


def score(cases: Cases, objective: Objective | ClassObjective, name: str, at: Array | slice = slice(None)) -> float:
    """Of the model `name`, on the rows `at`. NaN if they lack any weight, or probabilities that are needed."""
    y, answer = cases.y[at], cases.for_metric.get(name, cases.answers[name])[at]
    weight = None if cases.weight is None else cases.weight[at]
    if weight is not None and not weight.any():
        return math.nan
    if isinstance(objective, Objective):
        assert isinstance(cases, Numbers)
        if objective.of_distribution and name in cases.row_scores:
            return float(np.average(cases.row_scores[name][objective.name][at], weights=weight))
        return objective.score(y, answer, weight, None if cases.exposure is None else cases.exposure[at])
    assert isinstance(cases, Classes)
    if objective.of_confusion is not None:
        return objective.score(y, np.empty(0), answer, weight)
    return objective.score(y, cases.probabilities[name][at], answer, weight) if name in cases.probabilities else np.nan


def paired_scores(cases: Cases, objective: Objective | ClassObjective, draws: int) -> Array:
    """Samples x models, as from `bootstrap`."""

    def of_model(name: str, at: Array) -> float:
        try:
            return score(cases, objective, name, at)
        except Exception:  # a sample may lack a class, and a user's function can then fail in any way
            return math.nan

    return bootstrap(lambda at: [of_model(name, at) for name in cases.answers], len(cases.y), draws, 0, cases.groups)


def best_constant(objective: Objective, y: Array, weight: Array | None, exposure: Array | None) -> float:
    """For these training rows: a median under MAE, say. With an `exposure`, it is the best single rate."""
    rows = evenly(len(y), _ROWS_FOR_A_CONSTANT)
    units = np.ones(len(y)) if exposure is None else exposure
    mean = np.average(y, weights=weight) / np.average(units, weights=weight)
    if weight is not None and not weight[rows].any():
        return float(mean)
    rates = np.r_[mean, np.unique(np.quantile(y[units > 0] / units[units > 0], np.linspace(0.01, 0.99, 99)))]
    answers = rates[:, None] * units[rows]
    return float(rates[objective.losses(y[rows], answers, None if weight is None else weight[rows]).argmin()])


def best_class(objective: ClassObjective, y: Array, weight: Array | None) -> int:
    """The class that scores best on these training rows, when it is given to them all."""
    counts, classes = np.bincount(y, weight, objective.n_classes), np.eye(objective.n_classes)
    return int(np.argmin([objective.confusion_losses(np.outer(counts, always)[None])[0] for always in classes]))
