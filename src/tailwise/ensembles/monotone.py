"""What a design must be like to keep monotone constraints, and what each constraint costs.

A blend with fixed weights that are not negative is monotone if its members are. A layer is if its gate is ordinal, so
that the chance of reaching any bin never falls, and if its experts rise and keep to their own bins.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.learners.boosting import lightgbm
from tailwise.components.learners.monotone import keeps_constraints
from tailwise.components.training import Training, signs_of
from tailwise.ensembles.binned.design import BinnedDesign
from tailwise.ensembles.evolved.design import EvolvedDesign
from tailwise.ensembles.evolved.growing import PoolBuilder
from tailwise.metrics.formulas import unit_deviance
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold, spell, truth

LAYER_CHOICES = {"balancing": ("none", None), "gate": ("multiclass",), "focus": (0.0,), "clip": (True,)}
_MOST_ROWS = 10_000
_MOST_CELLS = 600_000  # over all the constraints
_FEWEST_ROWS = 100
_CLEARLY = 2.5  # standard errors
_POWER = 1.5


def yes_among(labels: Sequence[Any]) -> Any:
    """The 1 of 0 and 1, or the yes of no and yes. Whoever gives a direction means that class, however common it is."""
    meanings = [truth(fold(spell(label))) for label in labels]
    return labels[meanings.index(True)] if set(meanings) == {False, True} else None


class KeepingPoolBuilder(PoolBuilder):
    """The members that cannot keep the constraints stay out of every pool."""

    def design(self, choices: Mapping[str, Any]) -> EvolvedDesign:
        design = super().design(choices)
        if not (kept := tuple(filter(keeps_constraints, design.pool))):
            raise InputError("No member of the pool can keep --monotone. Add one that can, such as lightgbm.")
        return replace(design, pool=kept)


def check_layers(design: BinnedDesign) -> None:
    if design.max_bins == 1:
        return
    if not (design.is_shared and keeps_constraints(design.classifier)):
        raise InputError(
            f"The gate {design.classifier.name} cannot keep --monotone. Choose the ordinal gate grid_boosted or "
            "grid_boosted_stacked as the classifier, with the balancing none."
        )
    wrong = [axis for axis, allowed in LAYER_CHOICES.items() if getattr(design, axis) not in allowed]
    if wrong or design.weighting == "dynamic":
        axis = [*wrong, "weighting"][0]
        raise InputError(
            f"Layers cannot keep --monotone with {axis} {getattr(design, axis)!r}. Give "
            f"{LAYER_CHOICES.get(axis, ['convex'])[0]!r}."
        )


@dataclass(frozen=True)
class Price:
    """The `share` by which a constraint raises a quick booster's `loss`, with its standard `error`."""

    loss: str
    share: float
    error: float

    @property
    def is_contradicted(self) -> bool:
        return self.share > max(_CLEARLY * self.error, 1e-3)


def prices(problem: Problem) -> dict[int, Price]:
    """By constrained feature. Each half of the rows is predicted from the other, with the constraint and without."""
    assert problem.signs is not None
    bound = np.flatnonzero(problem.signs).tolist()
    problem, seed = problem.as_rates(), problem.seed_for("constraints")
    most = int(np.clip(_MOST_CELLS // (len(bound) * problem.X.shape[1]), 1500, _MOST_ROWS))
    rows = np.sort(np.random.default_rng(seed).permutation(problem.train(SEARCHED))[:most])
    y, units, weight = problem.y[rows], problem.units(rows), None if problem.weight is None else problem.weight[rows]
    encoded = fit_encoding(
        VIEWS["boosted"], problem.X[rows], problem.cardinalities, y, problem.classes, weight, units, seed
    )
    training = Training(encoded.Z, y, problem.classes, weight, units, encoded.categorical, encoded.codes, seed)
    halves = training.inner_folds(2)
    if len(y) < _FEWEST_ROWS or any(np.ptp(y[fit]) == 0 for fit, _ in halves):
        return {}
    priced = not problem.classes and y.min() >= 0 and (problem.exposure is not None or np.mean(y == 0) >= 0.5)
    if not problem.classes:
        training = replace(training, y=y / y.mean() if priced else (y - y.mean()) / y.std())

    def losses(signs: Array) -> Array:
        own, predicted = replace(training, signs=signs_of(encoded.encoding, signs)), np.empty(len(y))
        settings = {"rate": 0.12, "num_iterations": 60, "num_leaves": 6, "leaf": 40, "max_bin": 63}
        settings |= {"feature_fraction": 1.0, "bagging_fraction": 1.0}
        for fit, held in halves:
            trained = lightgbm(own.take(fit), objective="tweedie" if priced else None, **settings)  # type: ignore[arg-type]
            predicted[held] = trained.member.predict(own.Z[held])[:, -1]
        if problem.classes:
            return -own.weights * np.log(np.where(y, predicted, 1 - predicted).clip(1e-12))
        return own.weights * (unit_deviance(own.y, predicted, _POWER) if priced else np.square(own.y - predicted))

    assert problem.signs is not None
    kept, found = losses(problem.signs), {}
    for at in bound:
        free = losses(np.where(np.arange(len(problem.signs)) == at, 0, problem.signs))
        rises, total = np.bincount(units, kept - free), free.sum() or 1.0
        name = "log loss" if problem.classes else "Tweedie deviance" if priced else "squared error"
        found[at] = Price(name, float(rises.sum() / total), float(rises.std() * np.sqrt(len(rises)) / total))
    return found
