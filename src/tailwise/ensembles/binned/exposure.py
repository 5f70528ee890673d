"""Decide the power of the exposure that the target is in proportion to.

Short policies may differ from long ones in their features too, so the power is read from what the features explain
neither of the target nor of the exposure, on rows that those two fits did not see (double machine learning).
"""

from dataclasses import dataclass, replace

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.learners.boosting import lightgbm
from tailwise.components.training import Training
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.runtime.arrays import Array

_POWERS = np.arange(201) / 100
_CLEARLY = 3.0  # standard errors
_LEAST_CHANGE = 0.05
_FEWEST_UNITS = 50
_MOST_ROWS = 100_000
_MOST_CELLS = 5_000_000
_ROUNDS = 3  # of fitting the rate under a power, and finding the power under that rate


def decide_power(problem: Problem) -> float:
    """Exactly 1, unless the searched rows clearly reject that."""
    rows = _sample(problem)
    exposure, y, units = problem.X[rows, problem.exposure], problem.y[rows], problem.units(rows)
    if len(np.unique(units[y != 0])) < _FEWEST_UNITS or np.ptp(exposure) == 0:
        return 1.0
    exposure, y = exposure / exposure.mean(), y / np.abs(y).mean()
    weight = np.ones(len(y)) if problem.weight is None else problem.weight[rows]
    features, logs, power = _Features.of(problem, rows, y / exposure, weight * exposure), np.log(exposure), 1.0
    for round_ in range(_ROUNDS):
        scaled = exposure**power
        rate = features.predict(y / scaled, weight * scaled, "poisson" if y.min() >= 0 else "regression")
        mass = weight * np.abs(rate) * scaled
        surprise = logs - features.predict(logs, mass, "regression")
        surprise -= np.average(surprise, weights=mass)
        signed = y * np.sign(rate)
        if not round_:
            terms = np.bincount(units, _terms(signed, np.abs(rate) * scaled, weight, surprise))
            if abs(terms.sum()) <= _CLEARLY * np.sqrt(len(terms)) * terms.std():
                return 1.0
        misses = [abs(_terms(signed, np.abs(rate) * exposure**at, weight, surprise).sum()) for at in _POWERS]
        before, power = power, float(_POWERS[np.argmin(misses)])
        if abs(power - before) < _LEAST_CHANGE:
            break
    return 1.0 if abs(power - 1) < _LEAST_CHANGE else power


def _terms(y: Array, expected: Array, weight: Array, surprise: Array) -> Array:
    """Their sum is near 0 if what is `expected` follows the exposure as the target does."""
    return weight * surprise * (y - expected * (weight @ y) / (weight @ expected))


def _sample(problem: Problem) -> Array:
    rows = problem.train(SEARCHED)
    rows = rows[problem.X[rows, problem.exposure] > 0]
    most = min(_MOST_ROWS, _MOST_CELLS // problem.X.shape[1])
    return np.sort(np.random.default_rng(problem.seed_for("power")).permutation(rows)[:most])


@dataclass(frozen=True)
class _Features:
    """The rows' features, without the exposure."""

    training: Training

    @classmethod
    def of(cls, problem: Problem, rows: Array, rates: Array, weight: Array) -> "_Features":
        kinds, units, seed = problem.as_rates().cardinalities, problem.units(rows), problem.seed_for("power")
        encoded = fit_encoding(VIEWS["native"], problem.X[rows], kinds, rates, 0, weight, units, seed)
        return cls(Training(encoded.Z, rates, 0, weight, units, encoded.categorical, encoded.codes, seed))

    def predict(self, y: Array, weight: Array, objective: str) -> Array:
        """Each row's `y`, from a booster that was fitted on the other half of the rows."""
        own, predicted = self.training, np.empty(len(y))
        training = replace(own, y=y, weight=weight / weight.mean())
        for fit, held in own.inner_folds(2):
            trained = lightgbm(training.take(fit), rate=0.15, rounds=150, objective=objective, num_leaves=8, max_bin=63)
            predicted[held] = trained.member.predict(own.Z[held])[:, 0]
        return predicted
