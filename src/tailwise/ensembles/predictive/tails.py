"""Fit generalized Pareto tails to a body, and settle how the whole is made to agree with the prediction."""

from dataclasses import replace

import numpy as np

from tailwise.ensembles.predictive.body import LEVEL_WEIGHTS, fit_body, make_ruler
from tailwise.ensembles.predictive.sample import Sample, pinball
from tailwise.runtime.arrays import Array
from tailwise.runtime.body import Body, to_logit
from tailwise.runtime.curves import BODY, FAR, mean_weights
from tailwise.runtime.support import Support
from tailwise.runtime.tails import START, Tail, Tailed, pareto, tail_units

_SHAPES = np.arange(-0.39, 0.8, 0.04)
_PRIOR_SHAPE, _PRIOR_DOUBT = 0.1, 0.25
_MOST_EXCESSES = 1000
_SHARES = (0.25, 0.5, 0.75, 1.0)
_REACHES = (0.0, 0.5, 1.0)
_SKEWED = 0.3  # the mean's lead over the median, as a share of the median's over the 0.01 quantile
_JUDGED_ROWS = 4000
_FULL_POOLING, _POOLING_DOUBT = 0.5, 0.25  # independent events narrow a rate by the root of the exposure


def fit_pareto(excess: Array, censored: Array, weight: Array) -> tuple[float, float, float]:
    """The posterior means of the shape and the scale, and the standard error of the shape."""
    if not len(excess):
        return _PRIOR_SHAPE, 0.5, _PRIOR_DOUBT
    rows = np.argsort(excess)[np.unique(np.linspace(0, len(excess) - 1, _MOST_EXCESSES).round().astype(int))]
    excess, seen, weight = excess[rows], ~censored[rows], weight[rows]
    weight, shapes = weight * weight.sum() / (weight @ weight), _SHAPES[:, None]
    reach = min(7 / np.sqrt(max(seen.sum(), 1)), 1.5)
    medians = np.median(excess) * np.exp(np.linspace(-reach, reach + 3 * (1 - seen.mean()), 21))
    scales = medians * shapes / np.expm1(shapes * np.log(2))
    logs = np.log(np.maximum(1 + (shapes / scales)[..., None] * excess, 1e-300))
    fit = -(logs @ weight) / shapes - logs @ (weight * seen) - np.log(scales) * (weight @ seen)
    fit -= ((shapes - _PRIOR_SHAPE) / _PRIOR_DOUBT) ** 2 / 2
    belief = np.exp(fit - fit.max())
    belief /= belief.sum()
    shape, median = float((belief * shapes).sum()), np.exp((belief * np.log(medians)).sum())
    error = np.sqrt((belief * (shapes - shape) ** 2).sum())
    return shape, float(median / pareto(shape, np.array(2.0))), float(error)


def fit_tail(body: Array, y: Array, caps: Array, weight: Array, end: float, is_atom: bool) -> Tail:
    """A target at its cap, or at an `end` that is an atom, says only that the tail reaches that far."""
    least = float(0.02 * np.median(tail_units(body, 0.0)) + 1e-4 * np.quantile(tail_units(body, 0.0), 0.9))
    least = least or 1e-3 * float(y.std() or np.abs(y).max() or 1)
    caps = np.minimum(caps, end if is_atom else np.inf)
    excess = (np.minimum(y, caps) - body[:, START]) / tail_units(body, least)
    over = excess > 0
    shape, scale, error = fit_pareto(excess[over], (y >= caps)[over], weight[over])
    tails = [Tail(shape, scale, least, share, error, int(over.sum())) for share in _SHARES]
    levels = BODY[START + 1 :]
    losses = [weight @ pinball(y, at.extend(body, end, is_atom)[:, : len(levels)], levels).sum(axis=1) for at in tails]
    return tails[int(np.argmin(losses))]


def _pooling(sample: Sample, usual: float) -> float:
    """By what power of the exposure the error of a rate shrinks."""
    if np.ptp(sample.exposure) == 0:
        return _FULL_POOLING
    misses, rate = np.abs(sample.y / sample.exposure - sample.rate), np.abs(sample.rate)
    logs, levels = (np.log(at + (0.02 * at.mean() or 1)) for at in (misses, rate))
    design = np.column_stack([np.log(usual / sample.exposure), levels, np.ones(len(logs))])
    prior = logs.std() / _POOLING_DOUBT
    solved = np.linalg.lstsq(np.vstack([design, [prior, 0, 0]]), np.r_[logs, prior * _FULL_POOLING])[0]
    return float(np.clip(solved[0], 0, _FULL_POOLING))


def fit_tailed(
    sample: Sample, support: Support, anchored: bool, exposed: bool
) -> tuple[Body, Tailed, Array, list[int]]:
    """The body and the spread; what the body describes of the sample, cross-fitted; and the gates that it reads."""
    usual = float(np.median(sample.exposure))
    pooling = _pooling(sample, usual) if exposed else 0.0

    def standard(amounts: Array) -> Array:
        rates = amounts / sample.exposure
        return sample.rate + (rates - sample.rate) * (sample.exposure / usual) ** pooling if pooling else rates

    y, caps, weight = standard(sample.y), standard(sample.caps), sample.weight
    ruler = make_ruler(sample.y / sample.exposure, support)
    learned = fit_body(replace(sample, y=y), support, ruler, logs=y.min() >= support.least)
    off = np.ones(len(y), bool) if support.floor is None else y > support.floor
    body, uncapped = support.inside(learned.described[off, 1:]), np.full(off.sum(), np.inf)
    upper = fit_tail(body, y[off], caps[off], weight[off], support.high, not support.high_margin)
    lower = fit_tail(-body[:, ::-1], -y[off], uncapped, weight[off], -support.low, not support.low_margin)
    spread = Tailed(support, lower, upper, anchored, usual=usual, pooling=pooling)
    if anchored:
        spread = _anchored(spread, learned.described, sample.rate, y, weight, off)
    return learned.body, spread, learned.described, learned.gates


def _anchored(spread: Tailed, described: Array, rate: Array, y: Array, weight: Array, off: Array) -> Tailed:
    knots, shape = spread.knots(described[:, 1:]), spread.shape
    sizes = knots @ mean_weights(shape)
    for _ in range(0 if spread.support.floor is None else 3):
        actual, expected = (np.average(at, 0, weight) for at in (off, spread.split(rate, described[:, 0], sizes)[0]))
        spread = replace(spread, odds=float(np.clip(spread.odds + to_logit(actual) - to_logit(expected), -1, 1)))
    medians = knots[:, knots.shape[1] // 2]
    if not (shape and np.median(sizes - medians - _SKEWED * (medians - knots[:, len(FAR)])) > 0):
        return spread
    rows = np.flatnonzero(off)[:: 1 + off.sum() // _JUDGED_ROWS]
    wanted = spread.split(rate, described[:, 0], sizes)[1][rows]

    def loss(candidate: Tailed) -> float:
        moved = spread.support.with_mean(candidate.reached(knots[rows], wanted - sizes[rows]), wanted, shape)
        return float(weight[rows] @ pinball(y[rows], moved[:, len(FAR) : -len(FAR)], BODY) @ LEVEL_WEIGHTS)

    return min((replace(spread, reach=reach) for reach in _REACHES), key=loss)
