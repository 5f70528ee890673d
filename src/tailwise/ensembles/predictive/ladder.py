"""Tabulate a distribution that was learned from the prediction alone, so that none of its quantiles ever falls."""

import numpy as np
from scipy.optimize import isotonic_regression

from tailwise.ensembles.predictive.sample import Sample
from tailwise.runtime.arrays import Array
from tailwise.runtime.body import Describer
from tailwise.runtime.compound import Compound
from tailwise.runtime.curves import Curves, Rounded, mean_weights
from tailwise.runtime.ladder import Ladder
from tailwise.runtime.support import Support
from tailwise.runtime.tails import Tailed

_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 25))) / 2  # of the predictions, at which there are rungs
_FURTHER = np.array([0.25, 0.5, 1, 2, 4])  # ranges of the predictions, past either end
_FAR = 1e6
_MOST_EXPOSURES = 16
_EXPOSURE_REACH = 4.0


def _rungs(sample: Sample, support: Support) -> tuple[Array, Array]:
    """Rates strictly inside the support, and the share of the rows that each stands for."""
    low, high = support.least, support.high
    rates = np.quantile(sample.rate, _LEVELS)
    span = np.ptp(rates) or float(np.std(sample.y / sample.exposure)) or 1.0
    under = rates[0] - span * _FURTHER if np.isinf(low) else low + (rates[0] - low) / (1 + 4 * _FURTHER)
    over = rates[-1] + span * _FURTHER if np.isinf(high) else high - (high - rates[-1]) / (1 + 4 * _FURTHER)
    rates = np.unique(np.r_[under, rates, over, rates[0] + np.ptp(rates) * _LEVELS[::3]])
    rates = rates[
        (rates > low + 1e-9 * span) & (rates < high - 1e-9 * span) & (np.diff(rates, append=np.inf) > 1e-9 * span)
    ]
    rates = rates if len(rates) else np.array([low + span if np.isinf(high) else high - min(span, (high - low) / 2)])
    nearest = np.searchsorted((rates[1:] + rates[:-1]) / 2, sample.rate)
    return rates, np.bincount(nearest, sample.weight, len(rates)) / sample.weight.sum() + 1e-6


def _exposures(sample: Sample, exposed: bool) -> Array:
    if not exposed:
        return np.array([1.0, 2.0])
    least, most = np.quantile(sample.exposure, 0.001) / _EXPOSURE_REACH, sample.exposure.max() * _EXPOSURE_REACH
    return np.geomspace(least, most, min(_MOST_EXPOSURES, 1 + int(2 * np.log2(most / least))))


def _outwards(count: int, middle: int) -> list[tuple[int, int]]:
    """Each rung with its neighbour towards the middle, which comes before it."""
    return [*((at, at - 1) for at in range(middle + 1, count)), *((at, at + 1) for at in reversed(range(middle)))]


def _sizes(own: Array, gaps: Array, mass: Array, middle: int) -> Array:
    """Mean sizes above the floor near their `own`, such that neither they nor the chances, gap over size, fall."""
    sizes = np.maximum(np.exp(isotonic_regression(np.log(np.maximum(own, gaps)), weights=mass).x), gaps)
    for at, inner in _outwards(len(sizes), middle):
        sizes[at] = np.clip(sizes[at], *sorted([sizes[inner], sizes[inner] * gaps[at] / gaps[inner]]))
    return sizes


def _rising(knots: Array, shape: float, middle: int) -> Array:
    """Rungs x levels, whose means rise already. Each rung keeps its mean, and no level falls."""
    knots, weights = knots.copy(), mean_weights(shape)
    for at, inner in _outwards(len(knots), middle):
        sign = at - inner
        steps, wanted = np.maximum(sign * (knots[at] - knots[inner]), 0), sign * (knots[at] - knots[inner]) @ weights
        if shape:  # the tail past the last knot is in proportion to the last step between knots
            steps[-1] = steps[-2:].max()
        knots[at] = knots[inner] + sign * np.clip(wanted / max(steps @ weights, 1e-300), 0, 1) * steps
    return knots


def _with_ends(
    rates: Array, means: Array, knots: Array, support: Support, exposure: float, anchored: bool
) -> list[Array]:
    """With a rung at each end of the support, or as good as infinitely far out."""
    low, high, floor = support.least, support.high, support.floor
    ends: list[tuple[float, float, Array]] = []
    span = np.ptp(rates) or abs(rates[0]) or 1.0
    for at, end, sign in ((0, low, -1), (-1, high, 1)):
        rate = end if np.isfinite(end) else rates[at] + sign * _FAR * span
        origin = low if sign > 0 else high
        if np.isfinite(end) and not anchored:
            ends.append((rate, means[at], knots[at]))
        elif np.isfinite(end):
            ends.append((rate, end * exposure, knots[at] if end == floor else np.full_like(knots[at], end * exposure)))
        elif np.isfinite(origin):
            factor, origin = (rate - origin) / (rates[at] - origin), origin * exposure
            ends.append((rate, origin + factor * (means[at] - origin), origin + factor * (knots[at] - origin)))
        else:
            shift = (rate - rates[at]) * exposure
            ends.append((rate, means[at] + shift, knots[at] + shift))
    return [
        np.array([first, *own, last]) for first, own, last in zip(ends[0], (rates, means, knots), ends[1], strict=True)
    ]


def fit_ladder(body: Describer, spread: Tailed | Compound, sample: Sample, exposed: bool) -> Ladder:
    """The `body` reads no feature."""
    support, (rates, mass), exposures = spread.support, _rungs(sample, spread.support), _exposures(sample, exposed)
    middle, described = (
        int(np.searchsorted(mass.cumsum(), mass.sum() / 2)),
        body.describe(rates, np.empty((len(rates), 0)), []),
    )
    tables = []
    for exposure in exposures if exposed else exposures[:1]:
        place = np.column_stack([rates * exposure, np.full(len(rates), exposure), described])
        curves = spread.build(place, np.ones(len(rates)))
        curves = curves.curves if isinstance(curves, Rounded) else curves
        assert isinstance(curves, Curves)
        shape = curves.shape
        means = sizes = place[:, 0] if spread.anchored else isotonic_regression(curves.mean, weights=mass).x
        if (floor := support.floor) is not None:
            sizes = floor + _sizes(curves.knots @ mean_weights(shape) - floor, means - floor, mass, middle)
        knots = _rising(np.maximum.accumulate(support.with_mean(curves.knots, sizes, shape), axis=1), shape, middle)
        tables.append(_with_ends(rates, means, knots, support, exposure, spread.anchored))
    rates, means, knots = map(np.array, zip(*tables * (1 if exposed else 2), strict=True))
    return Ladder(support, spread.upper, shape, spread.anchored, exposures, rates[0], means, knots)
