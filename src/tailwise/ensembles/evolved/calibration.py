"""Fit the calibration and the rule that turn an ensemble's votes into a decision."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from tailwise.ensembles.evolved.rows import interest, row_weights, sample_rows
from tailwise.ensembles.evolved.thresholds import tune_factors, tune_threshold
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Calibration, Decision

MOST_ROWS = 4000
SLOPE_PRIOR = 0.5
LEAST_SUPPORT = 0.01  # Above 0, so that calibration keeps the order of two-class votes.
FLOORS = (1e-6, 1e-2, 1.0)  # least, first, most
TRUSTED_ROWS = 500
PERIOD_PRIOR = 1.0  # on how far a period's offsets stray from the common ones


def fit_decision(
    votes: Array, y: Array, objective: ClassObjective, weight: Array | None = None, periods: Array | None = None
) -> Decision:
    """Calibrate out-of-fold `votes`, rows x classes, and tune the rule that does best by `objective`.

    Each of any `periods` has offsets of its own. The decision has their median, which a step in the level leaves alone.
    """
    positive, n_classes = objective.positive, objective.n_classes
    weight = row_weights(weight, len(y))
    sizes = np.bincount(y[weight > 0], minlength=n_classes)
    error = 1 - votes[np.arange(len(y)), y]
    rows, weight = sample_rows(y, interest(y, error, weight), weight, MOST_ROWS)
    shares, y = Decision(positive).probabilities(votes[rows]), y[rows]

    truth = _platt_targets(y, sizes) * weight[:, None]
    periods = None if periods is None else periods[rows]
    calibrations = _fit_calibrations(shares, truth, periods)
    calibration = replace(calibrations[0], offset=tuple(np.median([at.offset for at in calibrations], axis=0).tolist()))
    probabilities = np.empty_like(shares)
    for period, own in enumerate(calibrations):
        inside = slice(None) if periods is None else periods == period
        probabilities[inside] = own(shares[inside])
    targets = steadied(probabilities, y, sizes) * weight[:, None]
    return _with_rule(calibration, probabilities, targets, sizes > 0, objective)


def steadied(probabilities: Array, y: Array, sizes: Array) -> Array:
    """Rows x classes: a mix of the true classes and the calibrated probabilities, given the classes' `sizes`.

    The probabilities are steady but may be a little wrong, so the more rare rows there are, the more the truth counts.
    """
    present = sizes > 0
    trust = sizes[present].min() / (sizes[present].min() + TRUSTED_ROWS)
    return trust * np.eye(len(sizes))[y] + (1 - trust) * probabilities * present


def blind_decision(votes: Array, class_shares: Array, objective: ClassObjective, weight: Array) -> Decision:
    """A decision from `votes` whose classes are not known, only the shares that they had before."""
    n_classes, rows = objective.n_classes, np.flatnonzero(weight)[:: max(1, np.count_nonzero(weight) // MOST_ROWS)]
    shares, weight = Decision(objective.positive).probabilities(votes[rows]), weight[rows]
    zeros = (0.0,) * n_classes
    calibration = with_shares(Calibration((1.0,) * n_classes, zeros, zeros, FLOORS[1]), shares, class_shares, weight)
    probabilities = calibration(shares)
    return _with_rule(calibration, probabilities, probabilities * weight[:, None], class_shares > 0, objective)


def with_shares(calibration: Calibration, shares: Array, class_shares: Array, weight: Array) -> Calibration:
    """The calibration with the offsets under which its mean probabilities are the `class_shares`."""
    logits = np.log(np.maximum(calibration(shares), 1e-300)).T
    wanted = np.maximum(class_shares, 0.5 / len(weight))
    targets = np.outer(wanted / wanted.sum(), weight)

    def loss_and_gradient(shift: Array) -> tuple[float, Array]:
        loss, slope = softmax_loss(logits + shift[:, None], targets, weight)
        return loss, slope.sum(axis=1)

    return shifted(calibration, minimize(loss_and_gradient, np.zeros(len(wanted)), jac=True, method="L-BFGS-B").x)


def shifted(calibration: Calibration, shift: Array) -> Calibration:
    return replace(calibration, offset=tuple((shift + calibration.offset).tolist()))


def _with_rule(
    calibration: Calibration, probabilities: Array, targets: Array, present: Array, objective: ClassObjective
) -> Decision:
    positive = objective.positive
    if not objective.weighs_all_classes:
        tunable = present[positive] and present.sum() > 1
        threshold = tune_threshold(probabilities[:, positive], targets, objective) if tunable else 0.5
        return Decision(positive, threshold=threshold, calibration=calibration)
    costs = objective.costs
    gains = np.diag(tune_factors(probabilities, targets, objective)) if costs is None else -costs
    return Decision(positive, gains=tuple(map(tuple, gains.tolist())), calibration=calibration)


def _platt_targets(y: Array, sizes: Array) -> Array:
    """Each class lends about one row to the others, so no class is ever certain."""
    is_true = np.eye(len(sizes), dtype=bool)
    lent = 1 / (sizes[:, None] + 2)
    return np.where(is_true, 1 - lent, lent / (len(sizes) - 1))[y]


def _fit_calibrations(shares: Array, targets: Array, periods: Array | None) -> list[Calibration]:
    """The calibration with the least log loss, or for each period one that differs in its offsets only.

    A weak prior says that only the classes' priors are off. That is the distortion which resampling and class weights
    cause, so the offsets are left free.
    """
    shares, targets = np.ascontiguousarray(shares.T), np.ascontiguousarray(targets.T)
    n_classes, weight = len(shares), targets.sum(axis=0)
    prior, own = np.repeat([1.0, 0.0], n_classes), 3 * n_classes
    inside = np.empty((0, len(weight))) if periods is None else np.eye(periods.max() + 1)[periods].T

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        support, opposition, offset = values[:own].reshape(3, n_classes, 1)
        floor, strays = np.exp(values[own]), values[own + 1 :]
        offset = offset + strays.reshape(n_classes, len(inside)) @ inside
        pro, contra = shares + floor, 1 - shares + floor
        log_pro, log_contra = np.log(pro), np.log(contra)
        loss, slope = softmax_loss(support * log_pro - opposition * log_contra + offset, targets, weight)
        by_floor = floor * np.vdot(slope, support / pro - opposition / contra)
        by_slopes = np.concatenate([(slope * log_pro).sum(axis=1), -(slope * log_contra).sum(axis=1)])
        drift = values[: 2 * n_classes] - prior
        by_strays = (slope @ inside.T).ravel() + PERIOD_PRIOR * strays
        gradient = np.concatenate([by_slopes + SLOPE_PRIOR * drift, slope.sum(axis=1), [by_floor], by_strays])
        return loss + SLOPE_PRIOR / 2 * drift @ drift + PERIOD_PRIOR / 2 * strays @ strays, gradient

    least, first, most = np.log(FLOORS)
    offset = np.log(targets.sum(axis=1) / ((shares + FLOORS[1]) @ weight))
    lower = [*np.repeat([LEAST_SUPPORT, 0.0, -np.inf], n_classes), least]
    upper = [*np.full(3 * n_classes, np.inf), most]
    strays = np.zeros(n_classes * len(inside))
    values = minimize(
        loss_and_gradient,
        np.concatenate([prior, offset, [first], strays]),
        jac=True,
        method="L-BFGS-B",
        bounds=list(zip(lower, upper, strict=True)) + [(-np.inf, np.inf)] * len(strays),
        options={"maxiter": 60, "ftol": 1e-6},
    ).x
    support, opposition, offsets = map(tuple, values[:own].reshape(3, n_classes).tolist())
    common = Calibration(support, opposition, offsets, floor=float(np.exp(values[own])))
    return [shifted(common, shift) for shift in values[own + 1 :].reshape(n_classes, len(inside)).T] or [common]


def softmax_loss(logits: Array, targets: Array, weight: Array) -> tuple[float, Array]:
    """The summed log loss of classes x rows and its gradient; `weight` is each row's total target."""
    logits = logits - logits.max(axis=0)
    odds = np.exp(logits)
    total = odds.sum(axis=0)
    return float(weight @ np.log(total) - np.vdot(targets, logits)), odds * (weight / total) - targets
