"""Classifiers that work on distances: neighbours and a support vector machine."""

from collections.abc import Sequence

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC

from tailwise.components.learners.linear import linear_head
from tailwise.components.training import Trained, Training
from tailwise.runtime.learners.kernels import Kernel, Neighbours
from tailwise.runtime.learners.members import Linear

_MOST_POINTS = 20_000
_MOST_TUNING_ROWS = 1000


def _best_k(training: Training, choices: Sequence[int]) -> int:
    """The k with the least Brier score on an inner split."""
    split = training.stopping_split() if len(choices) > 1 else None
    if split is None:
        return min(choices[0], len(training.y))
    fit, held = split[0], split[1].thinned(_MOST_TUNING_ROWS)
    ks = np.minimum(choices, len(fit.y))
    near = NearestNeighbors(n_neighbors=ks.max(), algorithm="brute").fit(fit.Z).kneighbors(held.Z)[1]
    one_hot = np.eye(training.classes)
    weight = fit.weights
    votes = np.cumsum(one_hot[fit.y[near]] * weight[near, None], axis=1)[:, ks - 1]
    errors = ((votes / votes.sum(axis=2, keepdims=True) - one_hot[held.y, None]) ** 2).sum(axis=2)
    return int(ks[np.average(errors, axis=0, weights=held.weight).argmin()])


def neighbours(training: Training, *, k: int | Sequence[int] = (3, 5, 9, 15, 25, 45)) -> Trained:
    training = training.thinned(_MOST_POINTS)
    chosen = _best_k(training, list(k) if isinstance(k, Sequence) else [k])
    targets = np.eye(training.classes, dtype=np.float32)[training.y]
    return Trained(Neighbours(training.Z, targets, training.weights.astype(np.float32), chosen))


def svm(training: Training, *, landmarks: int = 300, C: float = 4.0, sharpness: float = 1.0) -> Trained:
    """A support vector machine on Nystroem's approximation of the Gaussian kernel, with Platt's scaling."""
    training = training.thinned(_MOST_POINTS)
    Z = training.Z.astype(np.float64)
    gamma = sharpness / max(float(Z.var(axis=0).sum()), 1e-6)
    # Landmarks drawn evenly from the rows would leave a rare class almost none.
    chance = np.bincount(training.y)[training.y] ** -0.5
    rng = np.random.default_rng(training.seed)
    points = rng.choice(len(Z), min(landmarks, len(Z)), replace=False, p=chance / chance.sum())
    kernel = Nystroem(gamma=gamma, n_components=len(points), random_state=training.seed).fit(Z[points])
    features = kernel.transform(Z)
    machine = LinearSVC(C=C, dual=False, tol=1e-2, random_state=training.seed).fit(
        features, training.y, training.weight
    )
    margins = machine.decision_function(features).reshape(len(Z), -1)
    scaling = LogisticRegression().fit(margins, training.y, training.weight)
    platt = linear_head(scaling.coef_, scaling.intercept_, training.classes)
    head = Linear(
        kernel.normalization_.T @ machine.coef_.T @ platt.coefficients,
        machine.intercept_ @ platt.coefficients + platt.intercept,
    )
    return Trained(Kernel(kernel.components_.astype(np.float32), gamma, 2.0, head))
