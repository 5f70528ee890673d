"""Kernel ridge regression that learns which directions matter.

It is a recursive feature machine (Radhakrishnan et al., 2024): fit, stretch the features by the average outer
product of the fit's gradients, and fit again. All tuning happens on a sample, against an inner split.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from tailwise.components.training import Trained, Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.members import Kernel, Linear, Stretched, in_chunks, similarity, squared_distances

_TUNING_ROWS = 1200
_MOST_EXACT_ROWS = 5000
_LANDMARKS = 1500
_MOST_ROWS = 60_000
_WIDEST_TO_ROTATE = 64
_MOST_FEATURES = 2000
_PENALTIES = (0.003, 0.03, 0.2, 1.0, 6.0)


@dataclass(frozen=True)
class _Shape:
    """`stretch` is a matrix, or a scale for each feature. `gamma` multiplies squared distances."""

    stretch: Array
    gamma: float = 1.0
    power: float = 1.0
    penalty: float = 0.2
    error: float = np.inf

    def of(self, Z: Array) -> Array:
        return Z * self.stretch if self.stretch.ndim == 1 else Z @ self.stretch


def _solve(similar: Array, rows: Training, penalty: float) -> Array:
    system = similar.copy()
    system[np.diag_indices_from(system)] += penalty if rows.weight is None else penalty / rows.weight
    try:
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
    except LinAlgError:  # rounding has outweighed the penalty
        return _solve(similar, rows, 10 * penalty)
    return cho_solve(factor, rows.y.astype(system.dtype), check_finite=False)


class _Tuning:
    """Distances under one stretch, in units of their mean."""

    def __init__(self, shape: _Shape, fit: Training, held: Training) -> None:
        self._shape, self._fit, self._held = shape, fit, held
        self._points = shape.of(fit.Z)
        self._within = squared_distances(self._points, self._points, np.float32)
        self._unit = float(self._within.mean()) or 1.0
        self._across = squared_distances(shape.of(held.Z), self._points, np.float32)

    def best(self, widths: tuple[float, ...], powers: tuple[float, ...], penalties: tuple[float, ...]) -> _Shape:
        best = self._shape
        for width, power in itertools.product(widths, powers):
            gamma = 1 / (self._unit * width**2)
            within, across = (similarity(distances, gamma, power) for distances in (self._within, self._across))
            for penalty in penalties:
                errors = (across @ _solve(within, self._fit, penalty) - self._held.y) ** 2
                if (error := float(np.average(errors, weights=self._held.weight))) < best.error:
                    best = _Shape(self._shape.stretch, gamma, power, penalty, error)
        return best

    def restretched(self, shape: _Shape) -> _Shape:
        within = similarity(self._within, shape.gamma, 1.0)
        slopes = within * _solve(within, self._fit, shape.penalty) / np.sqrt(self._within.clip(1e-6 * self._unit))
        slopes[self._within < 1e-5 * self._unit] = 0
        gradients = slopes @ self._points - slopes.sum(axis=1, keepdims=True) * self._points
        gradients = gradients * shape.stretch if shape.stretch.ndim == 1 else gradients @ shape.stretch.T
        gradients /= np.abs(gradients).max() or 1.0
        if shape.stretch.ndim == 1:
            return _Shape(np.sqrt((gradients**2).mean(axis=0)))
        spectrum, vectors = np.linalg.eigh(gradients.T @ gradients / len(gradients))
        return _Shape(vectors * np.sqrt(spectrum.clip(0)))


def _tune(training: Training, rounds: int, rotate: bool) -> _Shape:
    width = training.Z.shape[1]
    rotates = rotate and width <= _WIDEST_TO_ROTATE
    shape = _Shape(np.eye(width, dtype=np.float32) if rotates else np.ones(width, np.float32))
    if len(np.unique(training.units)) < 20:
        return replace(shape, gamma=0.5 / (float(training.Z.var(axis=0).sum()) or 1.0))
    fit, held = (training.take(rows).thinned(_TUNING_ROWS) for rows in training.inner_folds(4)[0])
    tried = []
    for _ in range(rounds):
        tuning = _Tuning(shape, fit, held)
        fitted = tuning.best((2.0,), (1.0,), _PENALTIES[:4])
        tried.append((fitted, tuning))
        if len(tried) == rounds or (len(tried) > 1 and fitted.error > tried[-2][0].error):
            break
        shape = tuning.restretched(fitted)
    fitted, tuning = min(tried, key=lambda pair: pair[0].error)
    at = _PENALTIES.index(fitted.penalty)
    other = tuning.best((0.6, 2.0), (1.0, 2.0), _PENALTIES[max(0, at - 1) : at + 2])
    return min(fitted, other, key=lambda candidate: candidate.error)


def kernel_ridge(training: Training, *, rounds: int = 4, rotate: bool = True) -> Trained:
    """Exact up to a few thousand rows, and on Nystroem's landmarks beyond."""
    training = training.thinned(_MOST_ROWS)
    mean = float(np.average(training.y, weights=training.weight))
    training = replace(training, y=training.y - mean)
    shape = _tune(training, rounds, rotate)
    kept = np.arange(training.Z.shape[1])
    if shape.stretch.ndim == 1 and np.ptp(shape.stretch) > 0:
        kept = np.sort(np.argsort(-shape.stretch, kind="stable")[:_MOST_FEATURES])
        shape = replace(shape, stretch=shape.stretch[kept])
    points = shape.of(training.Z[:, kept])

    def similar(rows: Array, to: Array) -> Array:
        return similarity(squared_distances(rows, to, np.float32), shape.gamma, shape.power)

    if len(points) <= _MOST_EXACT_ROWS:
        coefficients = _solve(similar(points, points), training, shape.penalty)
    else:
        root = np.ones(len(points)) if training.weight is None else np.sqrt(training.weight)
        chance = root * (1 + np.abs(training.y))  # the tails are few, and need their own landmarks
        drawn = np.random.default_rng(training.seed).choice(len(points), _LANDMARKS, False, chance / chance.sum())
        landmarks = points[drawn]
        system = shape.penalty * (similar(landmarks, landmarks).astype(np.float64) + 1e-3 * np.eye(_LANDMARKS))
        target = np.zeros(_LANDMARKS)
        for rows in in_chunks(np.arange(len(points)), _LANDMARKS):
            block = similar(points[rows], landmarks) * root[rows, None]
            system += block.T @ block
            target += block.T @ (training.y[rows] * root[rows])
        points, coefficients = landmarks, np.linalg.solve(system, target)
    head = Linear(coefficients[:, None].astype(np.float64), np.array([mean]))
    return Trained(Stretched(Kernel(points, shape.gamma, shape.power, head), kept, shape.stretch))
