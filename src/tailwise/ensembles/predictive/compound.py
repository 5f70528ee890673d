"""Learn how often events come and how large they are, from their sums over unequal exposures."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.stats import nbinom, poisson

from tailwise.ensembles.predictive.body import make_ruler
from tailwise.ensembles.predictive.estimates import fit_estimate
from tailwise.ensembles.predictive.sample import Sample, quantiles
from tailwise.ensembles.predictive.tails import fit_tail
from tailwise.runtime.arrays import Array
from tailwise.runtime.body import Estimate
from tailwise.runtime.compound import Compound, Events, chance_of_any
from tailwise.runtime.curves import ABOVE, BODY, FAR, Curves, mean_weights
from tailwise.runtime.support import Support
from tailwise.runtime.tails import Tail

_EVENTS = np.r_[0, np.geomspace(0.01, 500, 40)]
_CELLS = 2048
_DISPERSIONS = np.r_[0, np.geomspace(0.02, 8, 16)]
_POWERS = np.linspace(0.1, 1.6, 31)
_COUNTED = 2.0  # the mean size, in steps of the grid, under which the target counts its events
_FEW_EVENTS = 10


def _pilot(position: Array, exposure: Array, happened: Array, weight: Array) -> tuple[Array, float]:
    """Each row's expected events, as a power of its prediction that is near 1 unless the rows say otherwise."""
    centred, weight = position - np.average(position, 0, weight), weight / weight.mean()
    offset = np.log(exposure * (weight @ happened) / (weight @ exposure))

    def loss(line: Array) -> tuple[float, Array]:
        events = np.exp(np.clip(offset + line[0] + line[1] * centred, -30, 5))
        slopes = weight * np.where(happened, -events / np.expm1(events), events)
        value = weight @ np.where(happened, -np.log(-np.expm1(-events)), events) + 2 * (line[1] - 1) ** 2
        return value, np.array([slopes.sum(), slopes @ centred + 4 * (line[1] - 1)])

    level, slope = minimize(loss, [0.0, 0.5], jac=True, bounds=[(-10, 10), (0, 1.2)]).x
    return np.exp(offset + level + slope * centred), float(slope)


def _if_any(events: Array, dispersion: float = 0.0) -> Array:
    """The mean count, given that it is not 0."""
    events = np.maximum(events, 1e-9)
    return events / chance_of_any(events, dispersion)


def _sizes(sample: Sample, expected: Array, events: Array) -> tuple[Array, Tail]:
    """The knots of one event's size over its mean, from sums that are not 0 and what was `expected` of them."""
    ratios, counts, weight = sample.y / expected, _if_any(events), sample.weight
    body = np.maximum(quantiles(ratios, weight, BODY), 1e-9)
    if len(ratios) < _FEW_EVENTS:
        body = (body - np.log1p(-BODY)) / 2
    # Sums of several events vary less than one does, or more if all are alike. A power of the ratios undoes that.
    usual, masses = np.minimum(ratios, body[-1]), np.gradient(BODY) / np.gradient(BODY).sum()
    observed = np.average((usual / np.average(usual, 0, weight) - 1) ** 2, 0, weight)
    single = np.average(observed - (1 + events - counts) / counts, 0, weight) / np.average(1 / counts, 0, weight)
    variances = np.array([masses @ body ** (2 * at) / (masses @ body**at) ** 2 - 1 for at in (1, *_POWERS)])
    power = _POWERS[np.abs(variances[1:] * observed - variances[0] * single).argmin()] if observed > 1e-9 else 1.0
    body, bodies = body**power, np.broadcast_to(body**power, (len(ratios), len(BODY)))
    tail = fit_tail(bodies, ratios**power, (sample.caps / expected) ** power, weight, np.inf, False)
    upper = tail.extend(body[None], np.inf, False)[0]
    knots = np.r_[0, body[0] * np.sqrt(FAR[-2::-1] / BODY[0]), body[: len(BODY) + len(FAR) - len(upper)], upper]
    return knots / (knots @ mean_weights(tail.far_shape)), tail


def _sum_of_sizes(size: Array, shape: float, events: float) -> Array:
    """The knots of a Poisson sum that is not 0: by Fourier transform and, far out, as one large event among others."""

    def read(above: Array) -> Array:
        return np.interp(-np.log(above), -np.log(ABOVE), size)

    count = float(_if_any(np.array(events)))
    top = 1.5 * (events + read(np.array(1e-4 / count))) + 8 * np.sqrt(events)
    points = np.arange(_CELLS + 2) * top / _CELLS
    one = Curves(np.broadcast_to(size, (len(points), len(size))), np.ones(len(points)), 0.0, shape)
    masses = -np.diff(np.r_[1, -np.diff(one.excess(points)) / points[1]])  # these keep the mean
    transform = np.fft.rfft(masses, 4 * _CELLS)
    summed = (np.exp(events * (transform - 1)) - np.exp(-events)) / -np.expm1(-events)
    below = [np.maximum(at, 0).cumsum() for at in (np.fft.irfft(summed)[: len(masses)], masses)]
    many, single = (np.interp(1 - ABOVE, at, points[:-1] + points[1] / 2) for at in below)
    knots, far = size + np.maximum(many - single, 0), max(1e-5, 3 * (1 - below[0][-1])) > ABOVE
    last = far.argmax() - 1
    knots[far] = knots[last] + read(ABOVE[far] / count) - read(ABOVE[last] / count)
    return np.maximum.accumulate(np.r_[0, knots[1:]])


def _counts(events: float, dispersion: float) -> Array:
    """The knots of a count that is not 0. Each is the mean over the levels nearest it, which keeps small chances."""
    law = nbinom(1 / dispersion, 1 / (1 + dispersion * events)) if dispersion else poisson(events)
    values = np.arange(1, 30 + int(events * (1 + 25 * dispersion) + 10 * np.sqrt(events)))
    masses = law.pmf(values)[::-1] / law.sf(0)
    borders = np.r_[1, (ABOVE[1:] + ABOVE[:-1]) / 2, 0]
    sums = np.interp(borders, np.r_[0, masses.cumsum()], np.r_[0, (masses * values[::-1]).cumsum()])
    knots = np.diff(sums) / np.diff(borders)
    knots[:4] = 1  # too near the level 0 for these sums to tell
    return np.maximum.accumulate(np.maximum(knots, 1))


def _table(rows: list[Array], shape: float, dispersion: float, least: float) -> Array:
    """With the right means, and no knot lower for more events."""
    table = np.array(rows) - least
    table *= ((_if_any(_EVENTS, dispersion) - least) / np.maximum(table @ mean_weights(shape), 1e-300))[:, None]
    return least + np.maximum.accumulate(table, axis=0)


def _dispersion(counts: Array, events: Array, weight: Array) -> float:
    counts, events, weight = np.round(counts), np.maximum(events, 1e-9), weight / weight.mean()
    fits = [weight @ nbinom.logpmf(counts, 1 / at, 1 / (1 + at * events)) for at in _DISPERSIONS[1:]]
    return float(_DISPERSIONS[np.argmax([weight @ poisson.logpmf(counts, events) + 1, *fits])])


def fit_compound(sample: Sample, support: Support, anchored: bool) -> tuple[Events, Compound, Array, list[int]]:
    """As `fit_tailed`."""
    y, exposure, weight, happened = sample.y, sample.exposure, sample.weight, sample.y > 0
    ruler = make_ruler(y / exposure, support)
    position = ruler.of(sample.rate)
    events, slope = _pilot(position, exposure, happened, weight)
    counted = support.grid is not None and weight @ y < _COUNTED * support.low * (weight @ events)
    counts = y / support.low if counted else happened * _if_any(events)
    by_exposure = replace(sample, weight=weight * exposure)
    frequency, logs = fit_estimate(by_exposure, position, counts / exposure, "poisson", slope)
    events = np.exp(logs) * exposure
    if counted:
        size, sizes = Estimate("log", 0.0, np.zeros(1), np.log([support.low])), np.full(len(y), support.low)
        dispersion = _dispersion(counts, sample.mean / support.low if anchored else events, weight)
        tail = Tail(0.0, 0.0, 0.0, 0.0, 0.0, 0)
        table = _table([_counts(max(at, 1e-7), dispersion) for at in _EVENTS], tail.far_shape, dispersion, 1.0)
    else:
        own, dispersion, several = sample.take(happened), 0.0, _if_any(events[happened])
        size, unseen = fit_estimate(own, position[happened], own.y / several, "gamma", None)
        sizes = np.exp(size.of(position, sample.X))
        sizes[happened] = np.exp(unseen)
        knots, tail = _sizes(own, sizes[happened] * several, events[happened])
        sums = [knots, *(_sum_of_sizes(knots, tail.far_shape, at) for at in _EVENTS[1:])]
        table = _table(sums, tail.far_shape, 0.0, 0.0)
    spread = Compound(support, _EVENTS, table, dispersion, tail, anchored, bool(counted))
    described = np.column_stack([np.exp(logs), sizes])
    for _ in range(0 if counted else 4):
        chances = chance_of_any(spread.split(np.column_stack([sample.mean, exposure, described]))[0], 0.0)
        spread = replace(spread, level=float(spread.level * (weight @ chances) / (weight @ happened)))
    return Events(ruler, frequency, size), spread, described, []
