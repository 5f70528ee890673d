"""Kernel ridge regression that learns which directions matter.

It is a recursive feature machine (Radhakrishnan et al., 2024): fit, stretch the features by the average outer
product of the fit's gradients, and fit again. All tuning happens on a sample, against an inner split.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn.utils.extmath import randomized_svd

from tailwise.components.training import Trained, Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.learners.kernels import Halves, Kernel, similarity, squared_distances
from tailwise.runtime.learners.members import Indicators, Linear, Member, Stretched, Sum, in_chunks

_TUNING_ROWS = 1200
_MOST_EXACT_ROWS = 3000
_LANDMARKS = 600
_PATCH_ROWS = 2000
_OVERLAP = 0.05  # of a patch's rows, on each side of a cut, are fitted on the other side too
_MOST_ROWS = 32_000
_IDLE_VARIANCE = 2e-4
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

    def similar(self, rows: Array, to: Array) -> Array:
        return similarity(squared_distances(rows, to, np.float32), self.gamma, self.power)

    def kernel(self, points: Array, coefficients: Array, intercept: float) -> Kernel:
        head = Linear(coefficients[:, None].astype(np.float64), np.array([intercept]))
        return Kernel(points, self.gamma, self.power, head)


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


def _on_landmarks(shape: _Shape, rows: Training) -> tuple[Array, Array]:
    """Nystroem's approximation: its points and their coefficients."""
    root = np.sqrt(rows.weights)
    chance = root * (1 + np.abs(rows.y))  # the tails are few, and need their own landmarks
    points = rows.Z[np.random.default_rng(rows.seed).choice(len(root), _LANDMARKS, False, chance / chance.sum())]
    system = shape.penalty * (shape.similar(points, points).astype(np.float64) + 1e-3 * np.eye(_LANDMARKS))
    target = np.zeros(_LANDMARKS)
    for at in in_chunks(np.arange(len(root)), _LANDMARKS):
        block = shape.similar(rows.Z[at], points) * root[at, None]
        system += block.T @ block
        target += block.T @ (rows.y[at] * root[at])
    return points, np.linalg.solve(system, target)


def _exact(shape: _Shape, rows: Training, intercept: float) -> Kernel:
    return shape.kernel(rows.Z, _solve(shape.similar(rows.Z, rows.Z), rows, shape.penalty), intercept)


def _in_patches(shape: _Shape, rows: Training, own: Array, near: Array) -> Member:
    """Halve the `own` rows along their main direction until each patch can be solved exactly, with those `near`."""
    if len(own) > _PATCH_ROWS:
        sample = rows.take(own).thinned(_TUNING_ROWS).Z
        direction = randomized_svd(sample - sample.mean(axis=0), 1, random_state=rows.seed)[2][0].astype(np.float64)
        along = rows.Z @ direction
        low, middle, high = np.quantile(along[own], [0.5 - _OVERLAP, 0.5, 0.5 + _OVERLAP], method="nearest")
        if (beyond := along[own][along[own] > middle]).size > len(own) / 10:
            sides = (along <= middle, along < high), (along > middle, along > low)
            both = np.r_[own, near]
            halves = [
                _in_patches(shape, rows, own[inside[own]], np.setdiff1d(both[reach[both]], own[inside[own]]))
                for inside, reach in sides
            ]
            # No training row lies on the cut, where rounding could send it either way.
            return Halves(direction, float(middle + beyond.min()) / 2, *halves)
    return _exact(shape, rows.take(np.r_[own, near]).thinned(_MOST_EXACT_ROWS), 0.0)


def _without_idle_features(shape: _Shape, Z: Array) -> tuple[Array, _Shape]:
    """Features that the stretch has all but flattened would only slow each distance down."""
    if shape.stretch.ndim == 2:
        return np.arange(Z.shape[1]), shape
    variances = Z.var(axis=0) * shape.stretch**2
    order = np.argsort(variances, kind="stable")
    kept = order[np.cumsum(variances[order]) >= _IDLE_VARIANCE * variances.sum()]
    kept = np.sort(kept[-_MOST_FEATURES:] if np.ptp(shape.stretch) > 0 else kept)
    return kept, replace(shape, stretch=shape.stretch[kept])


def kernel_classes(training: Training, *, rounds: int = 4, rotate: bool = True) -> Trained:
    """Kernel ridge regression on each class's indicator. For two classes, one serves both."""
    members, shares, deviations = [], [], []
    for label in range(training.classes == 2, training.classes):
        hits = (training.y == label).astype(float)
        shares.append(hits.mean())
        deviations.append(hits.std())
        indicator = replace(training, y=(hits - shares[-1]) / deviations[-1])
        members.append(kernel_ridge(indicator, rounds=rounds, rotate=rotate).member)
    return Trained(Indicators(members, np.array(shares), np.array(deviations)))


def kernel_ridge(training: Training, *, rounds: int = 4, rotate: bool = True) -> Trained:
    """Exact up to a few thousand rows. Beyond, landmarks fit the broad shape and patches fit what that leaves."""
    training = training.thinned(_MOST_ROWS)
    mean = float(np.average(training.y, weights=training.weight))
    training = replace(training, y=training.y - mean)
    kept, shape = _without_idle_features(_tune(training, rounds, rotate), training.Z)
    rows = replace(training, Z=shape.of(training.Z[:, kept]))
    member: Member
    if len(rows.y) <= _MOST_EXACT_ROWS:
        member = _exact(shape, rows, mean)
    else:
        points, coefficients = _on_landmarks(shape, rows)
        broad = np.concatenate([shape.similar(Z, points) @ coefficients for Z in in_chunks(rows.Z, _LANDMARKS)])
        patches = _in_patches(shape, replace(rows, y=rows.y - broad, classes=0), np.arange(len(broad)), np.arange(0))
        member = Sum([shape.kernel(points, coefficients, mean), patches])
    return Trained(Stretched(member, kept, shape.stretch))
