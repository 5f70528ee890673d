"""From models' answers to the cases that are scored, under the first tailwise model's own terms, and to scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.loading import MAX_CLASSES
from tailwise.evaluation.answers import Answers
from tailwise.evaluation.cases import Cases, Classes, Numbers, subject, weights
from tailwise.evaluation.distributions import with_distributions
from tailwise.evaluation.own_metric import score
from tailwise.metrics.checks import as_vector
from tailwise.metrics.class_objectives import ClassObjective, class_objective
from tailwise.metrics.classes import class_scores, rarest
from tailwise.metrics.kept import kept_metric
from tailwise.metrics.objectives import Objective, regression_objective, regression_scores
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import spell
from tailwise.runtime.inputs.columns import Category
from tailwise.runtime.inputs.frames import listed

_NEED_PROBABILITIES = ("roc_auc", "average_precision", "log_loss")
_ON_RARE_ROWS = ("rare_rmse", "rare_mae", "precision", "recall", "f1")


def number_cases(
    y: Any, weight: Array | None, found: Mapping[str, Answers], relevance: Any = "auto", caps: Array | None = None
) -> Numbers:
    """`relevance` is a `Relevance`, the training targets, or "auto": the first model's own, or else from `y`."""
    y = as_vector(y, "The target")
    if isinstance(relevance, str):
        if relevance != "auto":
            raise InputError(f"relevance is 'auto', the training targets or a Relevance; got {relevance!r}.")
        relevance = next((at.relevance for at in found.values() if at.relevance is not None), Relevance())
    elif not isinstance(relevance, Relevance):
        relevance = Relevance().fit(relevance)
    if not hasattr(relevance, "control_points_"):
        relevance = Relevance(**relevance.get_params()).fit(y)
    answers = {name: as_vector(at.prediction, f"The answers of {name}") for name, at in found.items()}
    exposure = next((at.exposure for at in found.values() if at.exposure is not None), None)
    cases = Numbers(y, weight, None, relevance, answers, exposure=exposure)
    return with_distributions(cases, {name: at.distribution for name, at in found.items()}, caps)


def class_cases(y: Any, weight: Array | None, found: Mapping[str, Answers], positive: Any = None) -> Classes:
    """Labels are matched by their spelling, so 1 and 1.0 are one class. A tailwise model gives their order."""
    if pd.isna(y := np.asarray(y)).any():
        raise InputError("The target has missing labels. Remove those rows.")
    seen = sorted(pd.unique(y).tolist(), key=lambda cell: (isinstance(cell, str), cell))
    classes = list(next((at.classes for at in found.values() if at.classes), {spell(at): at for at in seen}.values()))
    labels = [spell(cell) for cell in classes]
    if len(seen) > MAX_CLASSES:
        raise InputError(f"The target has {len(seen):,} different values. Score it as a regression.")

    def code(cell: Any) -> int:
        if np.isnan(known := Category("", levels=tuple(labels)).code(cell)):
            labels.append(spell(cell))
            classes.append(cell)
            return len(labels) - 1
        return int(known)

    def codes(cells: Array) -> Array:
        positions, distinct = pd.factorize(cells, use_na_sentinel=False)
        if len(distinct) > 2 * len(labels) + 20:
            raise InputError(
                f"The model answers with values such as {listed(distinct[:3].tolist())}, and not with labels."
            )
        return np.array([code(cell) for cell in distinct.tolist()])[positions]

    for cell in seen:
        code(cell)
    true = codes(y)
    counts = np.bincount(true)
    answers = {name: codes(at.prediction) for name, at in found.items()}
    columns = {name: [code(label) for label in at.probabilities] for name, at in found.items() if at.probabilities}
    probabilities = {name: np.zeros((len(y), len(labels))) for name in columns}
    for name, places in columns.items():
        probabilities[name][:, places] = np.column_stack(list(found[name].probabilities.values()))
    if positive is None:
        positive = next((at.positive for at in found.values() if at.positive is not None), None)
    known = len(labels)
    rare = rarest(counts) if positive is None else code(positive)
    if rare >= known:
        raise InputError(f"The positive class {positive!r} is not among the labels, {listed(labels[:known], 20)}.")
    stakes = next((at.stakes for at in found.values() if at.stakes is not None), None)
    return Classes(true, weight, None, labels, rare, answers, probabilities, classes=classes, stakes=stakes)


def with_objectives(
    cases: Cases, found: Mapping[str, Answers], metric: Any, option: str
) -> tuple[Cases, list[Objective | ClassObjective], list[str]]:
    """The cases with the metric to lead with; all that are to be scored, `metric` and each model's own; and notes.

    `option` is how the user would give a `metric`.
    """
    objectives, notes = [] if metric is None else [_objective(cases, metric)], []
    for name, answers in found.items():
        if not answers.about:
            continue
        own = answers.about.get("metric")
        if (kept := kept_metric(answers.about)) is None:
            if metric is None:
                notes.append(
                    f"{name} was fitted for {own!r}, a function or cost matrix that it could not keep, so that score "
                    f"is missing. Give it again with {option}."
                )
            continue
        try:
            objective = _objective(cases, kept)
        except InputError as error:
            notes.append(f"These rows cannot be scored by {own}, which {name} was fitted for. {error}")
        else:
            if objective.name not in [at.name for at in objectives]:
                objectives.append(objective)
    if not objectives:
        return cases, objectives, notes
    first: Any = objectives[0]
    if isinstance(cases, Numbers):
        cases = replace(cases, power=first.power)
    return replace(cases, objective=first), objectives, notes


def objective_for(cases: Cases, metric: Any) -> Objective | ClassObjective:
    if isinstance(cases, Numbers):
        return regression_objective(metric, cases.relevance)
    return class_objective(metric, len(cases.labels), cases.positive, classes=cases.classes or cases.labels)


def _objective(cases: Cases, metric: Any) -> Objective | ClassObjective:
    """One that can score these rows."""
    if isinstance(objective := objective_for(cases, metric), Objective):
        objective.check(cases.y, cases.weight)
    try:
        score(cases, objective, subject(cases))
    except InputError:
        raise
    except Exception as error:  # a user's function can fail in any way
        raise InputError(f"The metric {objective.name} fails ({type(error).__name__}: {error}).") from error
    return objective


def scores_of(cases: Cases, name: str, objectives: Sequence[Objective | ClassObjective] = ()) -> dict[str, float]:
    """By the `objectives` first, and then the usual ones. A score that these rows leave undefined is left out."""
    usual = _of_numbers(cases, name) if isinstance(cases, Numbers) else _of_classes(cases, name)
    own = {at.name: value for at in objectives if not np.isnan(value := score(cases, at, name))}
    return own | {at: value for at, value in usual.items() if at not in own}


def _of_numbers(cases: Numbers, name: str) -> dict[str, float]:
    y, answer, rare = cases.y, cases.answers[name], cases.relevance.is_rare(cases.y)
    scores = regression_scores(y, answer, cases.relevance, cases.weight, cases.exposure)
    if (weights(cases) * rare).any():
        scores |= {at: regression_objective(at, cases.relevance).score(y, answer, cases.weight) for at in _ON_RARE_ROWS}
    scores |= {at: float(np.average(by_row, 0, cases.weight)) for at, by_row in cases.row_scores.get(name, {}).items()}
    return scores | {"rare_rows": int(rare.sum())}


def _of_classes(cases: Classes, name: str) -> dict[str, float]:
    chosen, shares = cases.answers[name], cases.probabilities.get(name)
    stand_in = np.eye(len(cases.labels))[chosen] if shares is None else shares
    scores = class_scores(cases.y, stand_in, chosen, cases.positive, cases.weight)
    known = {at: value for at, value in scores.items() if shares is not None or at not in _NEED_PROBABILITIES}
    if cases.stakes is not None:
        known["mean_saving"] = float(np.average(cases.savings(chosen), weights=cases.weight))
    return known | {"rare_rows": int((cases.y == cases.positive).sum())}
