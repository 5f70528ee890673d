"""Shared gates: each learns the ordered bins of the fine grid, once for all the layers that group them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import ndtr

from tailwise.components.grid import normal_scores
from tailwise.components.learners import boosting, forests, network
from tailwise.components.training import Trained, Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.learners.members import Constant, Curve, Member, Stretched, Sum
from tailwise.runtime.learners.ordered import LeafBins, Ordinal

_MOST_LEAVES = 1000  # of one tree, roughly, which bounds the model's size
_BUMPS = 6
_NOISE_LEVELS = ndtr(np.linspace(-3.3, 3.3, 41))
_NOISE = Constant(np.diff(np.r_[0, _NOISE_LEVELS[1:-1], 1]))
_LOCATION_LEVELS = (0, 0.03, 0.15, 0.35, 0.65, 0.85, 0.97, 1)
_ROWS_OF_A_KNOT = 15
_LEAST_MISS = 1e-4


def _scored(training: Training) -> tuple[Training, Array]:
    """The rows with their bins' normal scores as a numeric target, and the edges on that scale."""
    scores, edges = normal_scores(training.y, training.classes, training.weights)
    return replace(training, y=scores[training.y], classes=0), edges


def _knots(residuals: Array, weight: Array) -> Array:
    knots = np.quantile(residuals, _NOISE_LEVELS, weights=weight, method="inverted_cdf")
    return knots + 1e-6 * (np.arange(len(knots)) - len(knots) // 2)  # ties would make a step of no width


def forest_gate(training: Training, *, trees: int = 40, leaf: int = 4) -> Trained:
    """A quantile regression forest (Meinshausen, 2006) of extremely randomised trees, grown on the scores."""
    training = training.thinned(forests.MOST_ROWS_PER_TREE)
    scored, count = _scored(training)[0], training.classes
    models = forests.grow_forest(scored, trees, True, "auto", max(leaf, len(scored.y) // (2 * _MOST_LEAVES)))
    forest = forests.export(models)
    sizes, bins, shares = [], [], []
    for model in models:
        leaves = (np.cumsum(model.tree_.children_left < 0) - 1)[model.tree_.apply(training.Z)]
        mass = np.bincount(leaves * count + training.y, training.weights, model.tree_.n_leaves * count)
        mass = mass.reshape(-1, count)
        sizes.append(np.count_nonzero(mass, axis=1))
        bins.append(np.nonzero(mass)[1].astype(np.uint8))
        shares.append((mass / mass.sum(axis=1, keepdims=True))[mass > 0].astype(np.float16))
    starts = np.r_[0, np.cumsum(np.concatenate(sizes))].astype(np.int32)
    bare = replace(forest, values=forest.values[:0])
    return Trained(LeafBins(bare, starts, np.concatenate(bins), np.concatenate(shares), count))


def _location(scored: Training, **settings: Any) -> tuple[Member, Array, Array]:
    """A booster, its answers for these rows, and by how much it would miss them had it not seen them."""
    location = boosting.lightgbm(scored, **settings)
    assert location.predict is not None
    centres = location.predict(scored.Z)[:, 0]
    misses = np.abs(scored.y - centres) + _LEAST_MISS
    if scored.stopping_split() is not None:  # only the rows that it stopped on show how far it really misses
        fit, held = scored.inner_folds(scored.STOPPING_FOLDS)[0]
        misses[fit] *= misses[held].mean() / misses[fit].mean()
    return location.member, centres, misses


def _shifting(scored: Training, **settings: Any) -> tuple[Member, Array]:
    """A location, and the knots of one noise for all rows. A scale that varied would lower some bin's chance."""
    location, centres, misses = _location(scored, **settings)
    return location, _knots(np.sign(scored.y - centres) * misses, scored.weights)


def boosted_gate(training: Training, **settings: Any) -> Trained:
    """An ordinal model: one booster gives the location of a row's score, and a small one its scale."""
    scored, edges = _scored(training)
    if training.signs is not None:
        location, knots = _shifting(scored, **settings)
        return Trained(Ordinal(location, None, _NOISE, knots, edges))
    location, centres, misses = _location(scored, **settings)
    widened = replace(scored.widened(centres), y=misses, rounds=40)
    scale = boosting.lightgbm(widened, rate=0.1, num_leaves=6, leaf=40, objective="gamma")
    assert scale.predict is not None
    knots = _knots(np.sign(scored.y - centres) * misses / scale.predict(widened.Z)[:, 0], scored.weights)
    return Trained(Ordinal(location, scale.member, _NOISE, knots, edges))


def network_gate(training: Training, **settings: Any) -> Trained:
    """A softmax whose logits are smooth in the score, so that a bin of a few rows learns from its neighbours."""
    scores = normal_scores(training.y, training.classes, training.weights)[0]
    centres, width = np.linspace(scores[0], scores[-1], _BUMPS, retstep=True)
    basis = np.vstack([2 * scores, scores**2 / 2, np.exp(-(((scores - centres[:, None]) / width) ** 2))])
    prior = np.log(np.bincount(training.y, training.weights / training.weights.mean(), training.classes) + 1e-2)
    return network.network(training, network.Logits(basis.astype(np.float32), prior.astype(np.float32)), **settings)


def _rising_curve(x: Array, y: Array, weight: Array) -> tuple[Array, Array]:
    """Knots and values. Each fold's first stage is another model, so only a rise carries over."""
    levels = _LOCATION_LEVELS if len(x) >= _ROWS_OF_A_KNOT * len(_LOCATION_LEVELS) else (0, 1)
    knots, root = np.unique(np.quantile(x, levels)).astype(np.float64), np.sqrt(weight)
    ramps = np.column_stack([np.ones(len(x)), ((x[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)])
    least = np.r_[-np.inf, np.zeros(len(knots) - 1)]
    return knots, np.cumsum(lsq_linear(ramps * root[:, None], y * root, (least, np.inf), "bvls").x)


def on_residuals(training: Training, *, inner: Callable[..., Trained], **settings: Any) -> Trained:
    """Any gate as a second stage: it learns how far a row's score lies from where the last feature puts it."""
    (scored, edges), first = _scored(training), training.Z[:, -1]
    knots, values = _rising_curve(first, scored.y, training.weights)
    residuals = scored.y - np.interp(first, knots, values)
    location = Stretched(Curve(knots, values), np.array([-1]), np.ones(1))
    if training.signs is not None:
        shift, noise = _shifting(replace(scored, y=residuals), **settings)
        return Trained(Ordinal(Sum([location, shift]), None, _NOISE, noise, edges))
    noise = _knots(residuals, training.weights)
    trained = inner(replace(training, y=np.searchsorted(noise[1:-1], residuals), classes=len(noise) - 1), **settings)
    return Trained(Ordinal(location, None, trained.member, noise, edges), rounds=trained.rounds)
