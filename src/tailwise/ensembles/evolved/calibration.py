"""Fit the calibration and the rule that turn an ensemble's votes into a decision."""

import numpy as np
from scipy.optimize import minimize

from tailwise.ensembles.evolved.rows import interest, row_weights, sample_rows
from tailwise.ensembles.evolved.thresholds import tune_factors, tune_threshold
from tailwise.metrics.fitness import ClassObjective
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Calibration, Decision

MOST_ROWS = 4000
SLOPE_PRIOR = 0.5
LEAST_SUPPORT = 0.01  # Above 0, so that calibration keeps the order of two-class votes.
FLOORS = (1e-6, 1e-2, 1.0)  # least, first, most
TRUSTED_ROWS = 500


def fit_decision(votes: Array, y: Array, objective: ClassObjective, weight: Array | None = None) -> Decision:
    """Calibrate out-of-fold `votes`, rows x classes, and tune the rule that does best by `objective`.

    The rule is tuned on a mix of the true classes and the calibrated probabilities. The probabilities
    are steady but may be a little wrong, so the more rare rows there are, the more the truth counts.
    """
    positive, n_classes = objective.positive, objective.n_classes
    weight = row_weights(weight, len(y))
    sizes = np.bincount(y[weight > 0], minlength=n_classes)
    error = 1 - votes[np.arange(len(y)), y]
    rows, weight = sample_rows(y, interest(y, error, weight), weight, MOST_ROWS)
    shares, y = Decision(positive).probabilities(votes[rows]), y[rows]

    calibration = fit_calibration(shares, smoothed_truth(y, sizes) * weight[:, None])
    probabilities = calibration(shares)
    present = sizes > 0
    trust = sizes[present].min() / (sizes[present].min() + TRUSTED_ROWS)
    targets = (trust * np.eye(n_classes)[y] + (1 - trust) * probabilities * present) * weight[:, None]
    if not objective.weighs_all_classes:
        tunable = present[positive] and present.sum() > 1
        threshold = tune_threshold(probabilities[:, positive], targets, objective) if tunable else 0.5
        return Decision(positive, threshold=threshold, calibration=calibration)
    costs = objective.metric.costs
    gains = np.diag(tune_factors(probabilities, targets, objective)) if costs is None else -costs
    return Decision(positive, gains=tuple(map(tuple, gains.tolist())), calibration=calibration)


def smoothed_truth(y: Array, sizes: Array) -> Array:
    """Platt's targets: each class lends about one row to the others, so no class is ever certain."""
    is_true = np.eye(len(sizes), dtype=bool)
    lent = 1 / (sizes[:, None] + 2)
    return np.where(is_true, 1 - lent, lent / (len(sizes) - 1))[y]


def fit_calibration(shares: Array, targets: Array) -> Calibration:
    """The calibration with the least log loss, under a weak prior that only the classes' priors are off.

    That is the distortion which resampling and class weights cause, so the offsets are left free.
    """
    shares, targets = np.ascontiguousarray(shares.T), np.ascontiguousarray(targets.T)
    n_classes, weight = len(shares), targets.sum(axis=0)
    prior = np.repeat([1.0, 0.0], n_classes)

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        support, opposition, offset = values[:-1].reshape(3, n_classes, 1)
        floor = np.exp(values[-1])
        pro, contra = shares + floor, 1 - shares + floor
        log_pro, log_contra = np.log(pro), np.log(contra)
        loss, slope = softmax_loss(support * log_pro - opposition * log_contra + offset, targets, weight)
        by_floor = floor * np.vdot(slope, support / pro - opposition / contra)
        by_slopes = np.concatenate([(slope * log_pro).sum(axis=1), -(slope * log_contra).sum(axis=1)])
        drift = values[: 2 * n_classes] - prior
        gradient = np.concatenate([by_slopes + SLOPE_PRIOR * drift, slope.sum(axis=1), [by_floor]])
        return loss + SLOPE_PRIOR / 2 * drift @ drift, gradient

    least, first, most = np.log(FLOORS)
    offset = np.log(targets.sum(axis=1) / ((shares + FLOORS[1]) @ weight))
    lower = [*np.repeat([LEAST_SUPPORT, 0.0, -np.inf], n_classes), least]
    upper = [*np.full(3 * n_classes, np.inf), most]
    values = minimize(
        loss_and_gradient,
        np.concatenate([prior, offset, [first]]),
        jac=True,
        method="L-BFGS-B",
        bounds=list(zip(lower, upper, strict=True)),
        options={"maxiter": 60, "ftol": 1e-6},
    ).x
    support, opposition, offsets = map(tuple, values[:-1].reshape(3, n_classes).tolist())
    return Calibration(support, opposition, offsets, floor=float(np.exp(values[-1])))


def softmax_loss(logits: Array, targets: Array, weight: Array) -> tuple[float, Array]:
    """The summed log loss of classes x rows and its gradient; `weight` is each row's total target."""
    logits = logits - logits.max(axis=0)
    odds = np.exp(logits)
    total = odds.sum(axis=0)
    return float(weight @ np.log(total) - np.vdot(targets, logits)), odds * (weight / total) - targets
