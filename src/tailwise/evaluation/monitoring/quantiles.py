"""How often a batch's outcomes pass the model's quantiles, against how often they should.

A model's quantiles are a little off from its first day. What validation showed of that is allowed for. Beyond it, a
small gap is an alarm only if the target's own distribution has moved the same way, which no model has a part in.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr

from tailwise.data.dataset import Dataset
from tailwise.evaluation.distributions import up_to
from tailwise.evaluation.monitoring import noise
from tailwise.evaluation.monitoring.noise import FALSE_ALARMS, Check
from tailwise.runtime.arrays import Array
from tailwise.runtime.distribution import Distribution, in_parts
from tailwise.runtime.model import Model

LEVELS = (0.01, 0.05, 0.5, 0.95, 0.99)
_SMALL_GAP = {"median": 0.08, "tails": 0.15}  # Cohen's h, below which nothing is an alarm
_LARGE_GAP = 0.25  # and more for a model of few rows that kept no shares from validation
_LEAST_DISTANCE = (0.005, 0.05)  # past a quantile: of its size, or else of the target's standard deviation
_TENTHS = np.arange(10.0)
_MOST_ROWS = 10_000
# The kind, the share of outcomes, where they lie, and a score for each tenth of the training targets that lies that way
_PROMISES = (
    ("median", 0.5, "above the predicted median", _TENTHS),
    ("median", 0.5, "below the predicted median", -_TENTHS),
    ("coverage", 0.1, "outside the 90% interval", np.isin(_TENTHS, (0, 9))),
    ("tail", 0.05, "above the 95% quantile", _TENTHS == 9),
    ("tail", 0.01, "above the 99% quantile", _TENTHS == 9),
    ("tail", 0.01, "below the 1% quantile", _TENTHS == 0),
)


def quantiles_of(distribution: Distribution, rows: int) -> Array:
    """`LEVELS` x rows."""
    return np.hstack([[part.quantile(level) for level in LEVELS] for _, part in in_parts(distribution, rows)])


def validated_shares(rows: Dataset, distribution: Distribution) -> list[float]:
    """For each promise, the share of outcomes that passed their out-of-fold quantile."""
    counted = np.arange(len(rows)) if rows.weight is None else np.flatnonzero(rows.weight)
    some = np.random.default_rng(0).permutation(counted)[:_MOST_ROWS]
    return _shares(rows.take(some), quantiles_of(distribution.take(some), len(some)), 0.0)


def _shares(rows: Dataset, quantiles: Array, slack: Array | float) -> list[float]:
    """In the order of the promises. An outcome at its cap lies below no quantile."""
    above = dict(zip(LEVELS, rows.y > quantiles + slack, strict=True))
    below = dict(zip(LEVELS, rows.y < up_to(rows.caps, quantiles - slack), strict=True))
    flags = above[0.5], below[0.5], above[0.95] | below[0.05], above[0.95], above[0.99], below[0.01]
    return [float(np.average(at, weights=rows.weight)) for at in flags]


def target_correlation(rows: Dataset) -> float:
    """How alike the targets of one group are."""
    if rows.groups is None:
        return 1.0
    ranks = np.searchsorted(np.sort(rows.y), rows.y)[:, None]
    return float(noise.correlation(ranks - ranks.mean(), noise.sums_by(rows.groups), noise.group_size(rows.groups))[0])


def quantile_checks(
    model: Model, rows: Dataset, quantiles: Array, slack: Array, known: dict[str, Any], size: float
) -> list[Check]:
    """`quantiles` are `LEVELS` x rows, and may be passed by `slack`. The rows come in groups of `size`.

    Ties count for the model, so each share is at most the promised one, also for zeros and whole numbers.
    """
    slack = slack + np.minimum(_LEAST_DISTANCE[0] * abs(quantiles), _LEAST_DISTANCE[1] * known["deviation"])
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    independent = max(noise.independent(weight) / float(noise.design_effect(size, known["correlation"])), 1)
    checks, shares = [], zip(_shares(rows, quantiles, slack), known.get("shares", [0.0] * len(_PROMISES)), strict=True)
    for (kind, stated, where, scores), (found, validated) in zip(_PROMISES, shares, strict=True):
        family, promised = "median" if kind == "median" else "tails", max(stated, validated)
        allowed = FALSE_ALARMS[family] / (2 if family == "median" else 4)
        share, most, rested_on, own = np.array([found, promised, min(known["rows"], _MOST_ROWS), independent])
        gap = noise.share_gap(share, most) if found > promised else 0.0
        alarm = bool(gap >= _SMALL_GAP[family] and noise.share_chance(share, own, most, rested_on) < allowed)
        if alarm and gap < _LARGE_GAP + (0 if "shares" in known else 2 / np.sqrt(rested_on)):
            alarm = _chance_of_move(model, rows.y, scores.astype(float), known, size) < allowed
        detail = f"{found:.1%} of outcomes lie {where}, against at most {stated:.0%} promised"
        detail += f" and {validated:.1%} in validation." if validated > stated else "."
        checks.append(Check(rows.target, kind, found, promised, detail, alarm))
    return checks


def _chance_of_move(model: Model, y: Array, scores: Array, known: dict[str, Any], size: float) -> float:
    """The p-value of a rise in the mean score, where each tenth of the training targets has one of the `scores`."""
    if (profile := model.about.get("profile")) is None:
        return 1.0
    own, shares = scores[np.searchsorted(profile["marks"][:, -1], y)], profile["shares"][:, -1]
    before = shares @ scores
    variance = max(shares @ np.square(scores - before), np.square(own - before).mean(), 1e-12)
    sizes = np.array([size, model.about.get("reference", {}).get("group_size", size)])
    effects = 1 + (sizes - 1) * known["target_correlation"]
    return float(ndtr((before - own.mean()) / np.sqrt(variance * (effects / [len(y), profile["rows"]]).sum())))
