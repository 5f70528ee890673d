"""Measure a decision's operating curve out of fold, and tune its rule for other base rates."""

from dataclasses import replace

import numpy as np

from tailwise.ensembles.evolved.calibration import MOST_ROWS, steadied, with_shares
from tailwise.ensembles.evolved.rows import interest, row_weights, sample_rows
from tailwise.ensembles.evolved.thresholds import blurred_confusion, count_levels, logit_levels, tune_threshold
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.classes import tally
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.operating import OperatingCurve, log_odds

_STEP, _REACH = 0.05, 20.0  # in logits
_CURVE_ROWS = 5 * MOST_ROWS
_SHIFTS = np.arange(-12.0, 8.5, 0.5)  # of the base rate's log odds
_USER_SHIFTS = np.arange(-6.0, 4.0, 2.0)  # A user's function costs a call for each cut.
_DEMANDS = np.arange(-8.0, 12.0, 0.25)


def with_curve(decision: Decision, votes: Array, y: Array, objective: ClassObjective, weight: Array | None) -> Decision:
    """The decision with the curve of its out-of-fold `votes`, if it is calibrated and they have both kinds of row."""
    positive, weight = decision.positive, row_weights(weight, len(y))
    sizes = np.bincount(y[weight > 0], minlength=objective.n_classes)
    if decision.calibration is None or not 0 < sizes[positive] < sizes.sum():
        return decision
    class_shares = np.bincount(y, weight, len(sizes)) / weight.sum()
    most = _CURVE_ROWS if decision.gains is None else MOST_ROWS
    rows, weight = sample_rows(y, interest(y, 1 - votes[np.arange(len(y)), y], weight), weight, most)
    shares, base_rate = Decision(positive).probabilities(votes[rows]), float(class_shares[positive])
    # Forward in time, the decision's own offsets are those of the final model and not of these votes.
    probabilities = with_shares(decision.calibration, shares, class_shares, weight)(shares)
    targets = steadied(probabilities, y[rows], sizes) * weight[:, None]

    levels, n_levels = logit_levels(probabilities[:, positive], _STEP, _REACH), count_levels(_STEP, _REACH)
    cuts, sides = np.unique(levels), (targets[:, positive], np.delete(targets, positive, axis=1).sum(axis=1))
    above = (np.cumsum(tally(levels, n_levels, side)[::-1])[::-1][cuts] for side in sides)
    recall, false_alarms = (counts / counts[0] for counts in above)
    shifts, demands = _demands(decision, probabilities, targets, objective)
    prior = log_odds(base_rate)
    arrays = (cuts * _STEP - _REACH - prior, recall, false_alarms, prior + shifts, demands)
    return replace(decision, curve=OperatingCurve(base_rate, *(tuple(array.tolist()) for array in arrays)))


def _demands(
    decision: Decision, probabilities: Array, targets: Array, objective: ClassObjective
) -> tuple[Array, Array]:
    """Shifts in the log odds of the base rate, and for each the best rule, as evidence that a flag needs."""
    if objective.costs is not None:  # the cheapest rule is the same one, on the moved probabilities
        return np.array([-100.0, 100.0]), np.array([100.0, -100.0])
    shifts = _USER_SHIFTS if objective.user else _SHIFTS
    is_positive = np.arange(objective.n_classes) == decision.positive
    # Classes grow and never shrink, since a user's function gets whole rows.
    growths = [np.exp(np.maximum(np.where(is_positive, shift, -shift), 0)) for shift in shifts]
    if decision.gains is None:
        chances = probabilities[:, decision.positive]
        return shifts, np.array([log_odds(tune_threshold(chances, targets * by, objective)) for by in growths])
    scores, tried = probabilities.T * np.diag(decision.gains)[:, None], _DEMANDS[:: 4 if objective.user else 1]
    matrices = np.concatenate(
        [blurred_confusion((scores * np.exp(-demand * is_positive)[:, None])[None], targets) for demand in tried]
    )
    return shifts, np.array([tried[objective.confusion_losses(matrices * by[:, None]).argmin()] for by in growths])
