"""Learn the body of the distribution: its sources, their weights, and its recalibration."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tailwise.ensembles.predictive.estimates import fit_estimate, windows
from tailwise.ensembles.predictive.sample import Sample, pinball, quantiles
from tailwise.runtime.arrays import Array
from tailwise.runtime.body import Body, Estimate, Residuals, Ruler, from_logit, widths
from tailwise.runtime.curves import BODY
from tailwise.runtime.support import Support

_LEAST_SIZE = 0.02  # of the mean error; it keeps a scale above zero
_ROWS_TO_TRUST_A_LEVEL = 3.0  # beyond it, in one window
_SKEWED = 2.0  # the 0.9 quantile over the 0.1 quantile, from which logs are worth modelling
_STEPS = 10
_LEAST_GAIN = 0.004  # for which a source is worth its time
_WEIGHED_ROWS = 4000
_THIRDS = np.array([np.interp(BODY, [0.1, 0.5, 0.9], corner) for corner in np.eye(3)])
LEVEL_WEIGHTS = np.gradient(BODY) / np.sqrt(BODY * (1 - BODY))  # CRPS, with more say for the tails


@dataclass(frozen=True, eq=False)
class Learned:
    """`described` is cross-fitted, for the rows of the sample. `gates` are the positions of those that it reads."""

    body: Body
    described: Array
    gates: list[int]


def make_ruler(rates: Array, support: Support) -> Ruler:
    if np.isinf(low := support.least) or not (rates > low).any():
        return Ruler(None, 0.0)
    gaps = rates - low
    offset = 0.02 * min(gaps.mean(), np.median(gaps[gaps > 0])) if gaps.min() <= 0 else 0.0
    return Ruler(float(low - offset), float(offset or gaps.min() / 2))


def _table(position: Array, residuals: Array, weight: Array) -> tuple[Array, Array]:
    """Quantiles along the position, each drawn towards that of all rows by how few rows it rests on."""
    knots, runs = windows(position)
    table = np.array([quantiles(residuals[run], weight[run], BODY) for run in runs])
    beyond = np.array([len(run) for run in runs])[:, None] * np.minimum(BODY, 1 - BODY)
    doubt = _ROWS_TO_TRUST_A_LEVEL / (beyond + _ROWS_TO_TRUST_A_LEVEL)
    return knots, np.sort(table + doubt * (quantiles(residuals, weight, BODY) - table), axis=1)


def _residuals(sample: Sample, off: Array, ruler: Ruler, logs: bool) -> tuple[Residuals, Array]:
    """From the rows `off` the floor; and the quantiles of all rows, cross-fitted."""
    own, everywhere = sample.take(off), ruler.of(sample.rate)
    position, y, slope = everywhere[off], own.y, None if ruler.origin is not None else 0.0

    def fitted(target: Array, objective: str, slope: float | None) -> tuple[Estimate, Array]:
        estimate, unseen = fit_estimate(own, position, target, objective, slope)
        values = np.empty(len(sample))
        values[off], values[~off] = unseen, estimate.of(everywhere[~off], sample.X[~off]) if not off.all() else 0
        return estimate, values

    centre, centres = fitted(ruler.of(y), "regression", None) if logs else (None, None)
    misses = y - own.rate if centres is None else ruler.of(y) - centres[off]
    sizes = np.abs(misses) + (_LEAST_SIZE * np.abs(misses).mean() or 1e-9 * (np.abs(y).max() or 1))
    scale, scales = fitted(sizes, "gamma", 0.0 if logs else slope)
    standard = misses / np.exp(scales[off])
    source = Residuals(centre, scale, *_table(position, standard, own.weight))
    unseen = np.empty((len(sample), len(BODY)))
    for side in (sample.half, ~sample.half):
        other = ~side[off] if (~side[off]).any() else side[off]
        half = Residuals(centre, scale, *_table(position[other], standard[other], own.weight[other]))
        unseen[side] = half.around(ruler, sample.rate[side], None if centres is None else centres[side], scales[side])
    return source, unseen


def _select(sources: Array, loss: Callable[[Array], float]) -> tuple[Array, float]:
    """Weights by forward selection with replacement, and their loss."""
    counts, total, best = np.zeros(len(sources)), np.zeros(sources.shape[1:]), (np.ones(1), np.inf)
    for step in range(1, 1 + (_STEPS if len(sources) > 1 else 1)):
        losses = [loss((total + source) / step) for source in sources]
        counts[at := int(np.argmin(losses))] += 1
        total += sources[at]
        best = (counts / step, losses[at]) if step == 1 or losses[at] < best[1] else best
    return best


def _weights(sources: Array, y: Array, weight: Array, support: Support) -> Array:
    """Sources x levels. Each third of the levels has weights of its own, drawn half way to those of all."""
    rows = np.unique(np.linspace(0, len(y) - 1, min(len(y), _WEIGHED_ROWS)).astype(int))
    sources, y, weight = sources[:, rows].clip(support.low, support.high), y[rows], weight[rows]

    def select(among: Array, emphasis: Array) -> tuple[Array, float]:
        at = np.flatnonzero(emphasis)[::2]
        chosen = sources[among][:, :, at]
        return _select(chosen, lambda mixed: weight @ pinball(y, mixed, BODY[at]) @ (emphasis * LEVEL_WEIGHTS)[at])

    overall, least = select(np.arange(len(sources)), np.ones(len(BODY)))
    kept, overall = np.flatnonzero(overall), overall[overall > 0]
    while len(kept) > 1:
        fewer = np.delete(kept, overall.argmin())
        if (without := select(fewer, np.ones(len(BODY))))[1] > (1 + _LEAST_GAIN) * least:
            break
        kept, overall = fewer, without[0]
    weights = np.zeros((len(sources), len(BODY)))
    weights[kept] = (overall[:, None] + np.column_stack([select(kept, at)[0] for at in _THIRDS]) @ _THIRDS) / 2
    return weights


def _shifts(mixed: Array, y: Array, weight: Array, support: Support) -> Array:
    """For each level, the move in `widths` that gives it its share of the targets. Luck alone moves it little."""
    shifts, spans = np.zeros(len(BODY)), widths(mixed)
    for at, level in enumerate(BODY):
        free = (spans[:, at] > 0) & (mixed[:, at] > support.low) & (mixed[:, at] < support.high)
        if free.sum() * min(level, 1 - level) >= 1:
            misses, own = (y - mixed[:, at])[free] / spans[free, at], weight[free] / weight[free].sum()
            surprise = (own @ (misses < 0) - level) ** 2 / (level * (1 - level) * (own @ own))
            shifts[at] = surprise / (surprise + 1) * np.clip(quantiles(misses, own, level), -2, 2)
    return shifts


def fit_body(sample: Sample, support: Support, ruler: Ruler, logs: bool = True) -> Learned:
    """The sample's targets are rates. With `logs`, a skewed target is also modelled on that scale."""
    y, weight = sample.y, sample.weight
    off: Array = y > (-np.inf if support.floor is None else support.floor)
    ends = ruler.of(np.quantile(y[off], [0.1, 0.9]))
    skewed = logs and ruler.origin is not None and ends[1] - ends[0] > np.log(_SKEWED)
    own, unseen = zip(*(_residuals(sample, off, ruler, at) for at in (False, True)[: 1 + skewed]), strict=True)
    sources = np.array([*unseen, *(gate[:, 1:] for gate in sample.gates)])
    weights = _weights(sources[:, off], y[off], weight[off], support)
    used = weights.sum(axis=1) > 0
    gates = np.flatnonzero(used[len(own) :]).tolist()
    chance, logits, chance_weights = None, None, np.ones(1)
    if support.floor is not None:
        chance, logits = fit_estimate(sample, ruler.of(sample.rate), off.astype(float), "binary")
        chances = np.array([from_logit(logits), *(sample.gates[at][:, 0] for at in gates)]).clip(1e-6, 1 - 1e-6)
        chance_weights, _ = _select(np.where(off, chances, 1 - chances), lambda right: -float(weight @ np.log(right)))
    kept = np.flatnonzero(used[: len(own)])
    body = Body(ruler, [own[at] for at in kept], weights[used], np.zeros(len(BODY)), chance, chance_weights)
    inputs = [unseen[at] for at in kept], logits, [sample.gates[at] for at in gates]
    body = replace(body, shifts=_shifts(body.mix(*inputs)[off, 1:], y[off], weight[off], support))
    return Learned(body, body.mix(*inputs), gates)
