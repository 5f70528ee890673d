"""Linear models on sparse rows. Each gives scikit-learn's coefficients and intercept.

A penalty is lowered step by step, for as long as the error on inner folds falls.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import Lasso, LogisticRegression, Ridge

from tailwise.components.training import Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.sparse import SparseRows, for_library

_FOLDS = 5
_HELD_ROWS = 3000  # once this many are held out, further folds are not worth their time
_PENALTIES = np.geomspace(1e3, 3e-3, 12)
_SHARES_OF_THE_LASSO = np.geomspace(0.4, 4e-4, 11)  # of the penalty that leaves no coefficient

Line = tuple[Array, Array]


def _loss(model: Any, held: Training) -> float:
    Z = for_library(held.Z)
    if not held.classes:
        return float(held.weights @ (model.predict(Z) - held.y) ** 2)
    chances = np.zeros((len(held.y), held.classes))
    chances[:, model.classes_] = model.predict_proba(Z)
    return float(-held.weights @ np.log(chances[np.arange(len(held.y)), held.y] + 1e-9))


def _splits(training: Training) -> list[tuple[Training, Training]]:
    folds = training.inner_folds(_FOLDS)[: -(-_FOLDS * _HELD_ROWS // len(training.y))]
    return [(training.take(fit), training.take(held)) for fit, held in folds if len(np.unique(training.y[fit])) > 1]


def _best(make: Callable[[], Any], name: str, values: Array, splits: list[tuple[Training, Training]]) -> float:
    """The setting with the least loss. The walk ends after two steps that gain nothing, or one that clearly loses."""
    models, losses = [make() for _ in splits], list[float]()
    for value in values if splits else ():
        fits = zip(models, splits, strict=True)
        losses.append(sum(_loss(_fitted(model, name, value, fit), held) for model, (fit, held) in fits))
        if np.argmin(losses) < len(losses) - 2 or losses[-1] > 1.02 * min(losses):
            break
    return float(values[np.argmin(losses) if losses else len(values) // 2])


def _fitted(model: Any, name: str, value: float, rows: Training) -> Any:
    return model.set_params(**{name: value}).fit(for_library(rows.Z), rows.y, sample_weight=rows.weight)


def _in_doubles(training: Training) -> Training:
    return replace(training, Z=training.Z.astype(np.float64))


def ridge(training: Training) -> Line:
    def make() -> Any:
        return Ridge(solver="lsqr", tol=1e-3, max_iter=300)

    training = _in_doubles(training)
    best = _best(make, "alpha", _PENALTIES, _splits(training))
    model = _fitted(make().set_params(tol=1e-5), "alpha", best, training)
    return model.coef_, model.intercept_


def lasso(training: Training) -> Line:
    def make() -> Any:
        return Lasso(tol=1e-3, max_iter=40, warm_start=True)

    training, weight = _in_doubles(training), training.weights / training.weights.sum()
    most = float(np.abs(for_library(training.Z).T @ (weight * (training.y - weight @ training.y))).max()) or 1.0
    best = _best(make, "alpha", most * _SHARES_OF_THE_LASSO, _splits(training))
    model = make()
    for step in (4, 2, 1):  # it converges sooner from a sparser start
        _fitted(model, "alpha", step * best, training)
    return model.coef_, model.intercept_


def logistic(training: Training, reweighted: bool) -> Line:
    """A `reweighted` fit is a second one, which shrinks least what the first found to matter, much as a lasso does."""

    def make() -> Any:
        return LogisticRegression(tol=1e-4, max_iter=60, warm_start=True)

    def emphasis(rows: Training) -> Array:
        sizes = np.linalg.norm(_fitted(make(), "C", strength, rows).coef_, axis=0)
        return sizes / (np.sqrt(np.mean(sizes**2)) or 1.0)

    def stretched(rows: Training, by: Array) -> Training:
        csr = for_library(rows.Z).copy()
        csr.data *= by[csr.indices]
        Z: Any = SparseRows(csr)
        return replace(rows, Z=Z)

    training = _in_doubles(training)
    splits, by = _splits(training), np.ones(training.Z.shape[1])
    strength = _best(make, "C", 1 / _PENALTIES, splits)
    if reweighted:
        splits = [(stretched(fit, own := emphasis(fit)), stretched(held, own)) for fit, held in splits]
        training = stretched(training, by := emphasis(training))
        strength = _best(make, "C", 1 / _PENALTIES, splits)
    model = _fitted(make().set_params(max_iter=120), "C", strength, training)
    return model.coef_ * by, model.intercept_
