"""A small neural network, for numbers and for classes.

It is written out because scikit-learn's has no decaying rate, no averaging of weights and no way to stop on
our inner split, and a deep-learning library would outweigh all the other dependencies together.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tailwise.components.training import Trained, Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.learners.members import Linear, Network, softmax

_CHECKS = 20  # the run is cut into this many stages, and the best one's weights are kept
_PATIENCE = 6
_MOST_HELD_ROWS = 20_000


class Logits(NamedTuple):
    """The logits of many classes as `prior` plus the network's few outputs times `basis`."""

    basis: Array
    prior: Array


def _layers(flat: Array, sizes: Sequence[int]) -> list[tuple[Array, Array]]:
    """Each layer's weights and bias, as views of one vector, so that an update is a few array operations."""
    layers, at = [], 0
    for fan_in, fan_out in itertools.pairwise(sizes):
        block = flat[at : at + (fan_in + 1) * fan_out].reshape(fan_in + 1, fan_out)
        layers.append((block[:-1], block[-1]))
        at += block.size
    return layers


def _member(flat: Array, sizes: Sequence[int], logits: Logits | None) -> Network:
    *hidden, (weights, bias) = _layers(flat.copy(), sizes)
    if logits is not None:
        weights, bias = weights @ logits.basis, bias @ logits.basis + logits.prior
    return Network([layer[0] for layer in hidden], [layer[1] for layer in hidden], Linear(weights, bias))


def _loss(member: Network, rows: Training) -> float:
    predicted = member.predict(rows.Z)
    if rows.classes:
        return float(np.average(-np.log(predicted[np.arange(len(rows.y)), rows.y] + 1e-9), weights=rows.weight))
    return float(np.average((predicted[:, 0] - rows.y) ** 2, weights=rows.weight))


def _bounds(sizes: Sequence[int], signs: Array) -> Array:
    """The least and the greatest value of every weight, under which the last output follows the features' `signs`.

    A hidden unit rises with the constrained features, falls with them, or reads none. The falling ones let a network of
    rectifiers bend either way.
    """
    units = [signs, *(np.resize([1, -1, 0], size) for size in sizes[1:-1]), np.array([-1, 1])[-sizes[-1] :]]
    count = sum((a + 1) * b for a, b in itertools.pairwise(sizes))
    bounds = np.tile(np.array([[-np.inf], [np.inf]], np.float32), count)
    for side, flat in zip((1, -1), bounds, strict=True):
        for (weights, _), (before, after) in zip(_layers(flat, sizes), itertools.pairwise(units), strict=True):
            weights[(before != 0)[:, None] & (side * np.outer(before, after) >= 0)] = 0
    return bounds


class _Descent:
    """AdamW, with a running average of the weights. With `signs`, each step ends within their `_bounds`."""

    def __init__(
        self, sizes: Sequence[int], rng: np.random.Generator, logits: Logits | None, signs: Array | None
    ) -> None:
        self._logits = logits
        self._flat = np.zeros(sum((a + 1) * b for a, b in itertools.pairwise(sizes)), np.float32)
        self._gradient, self._first, self._second = (np.zeros_like(self._flat) for _ in range(3))
        self._layers, self._slopes = _layers(self._flat, sizes), _layers(self._gradient, sizes)
        for weights, bias in self._layers[:-1]:
            weights[:] = rng.normal(0, np.sqrt(1 / len(weights)), weights.shape)
            bias[:] = rng.normal(0, 0.3, bias.shape)
        self._bounds = None if signs is None else _bounds(sizes, signs)
        self._keep_bounds()
        self.average = self._flat.copy()
        self._steps = 0

    def _keep_bounds(self) -> None:
        if self._bounds is not None:
            np.minimum(np.maximum(self._flat, self._bounds[0], out=self._flat), self._bounds[1], out=self._flat)

    def step(self, Z: Array, wanted: Array, weight: Array, rate: float, decay: float) -> None:
        outputs = [Z]
        for weights, bias in self._layers[:-1]:
            outputs.append(np.maximum(outputs[-1] @ weights + bias, 0))
        scores = outputs[-1] @ self._layers[-1][0] + self._layers[-1][1]
        if self._logits is None:
            error = ((scores if scores.shape[1] == 1 else softmax(scores)) - wanted) * weight
        else:
            basis, prior = self._logits
            error = (softmax(scores @ basis + prior) - wanted) @ basis.T * weight
        for at in reversed(range(len(outputs))):
            np.matmul(outputs[at].T, error, out=self._slopes[at][0])
            error.sum(axis=0, out=self._slopes[at][1])
            if at:
                error = (error @ self._layers[at][0].T) * (outputs[at] > 0)
        self._steps += 1
        self._gradient += 1e-12  # keeps a dead unit's moments from decaying into slow, denormal numbers
        self._first += 0.1 * (self._gradient - self._first)
        self._second += max(0.02, 1 / self._steps) * (self._gradient**2 - self._second)
        self._flat *= 1 - rate * decay
        self._flat -= rate * self._first / (np.sqrt(self._second) + 1e-6)
        self._keep_bounds()
        self.average += max(0.02, 3 / (self._steps + 2)) * (self._flat - self.average)


def network(
    training: Training,
    logits: Logits | None = None,
    *,
    hidden: Sequence[int] = (128, 64),
    epochs: int = 80,
    steps: int = 3000,
    rate: float = 0.006,
    decay: float = 0.15,
) -> Trained:
    """It trains for `epochs` or for `steps` updates, whichever is less, at a rate that falls along a cosine."""
    split = None if training.rounds else training.stopping_split()
    fit, held = (training, None) if split is None else (split[0], split[1].thinned(_MOST_HELD_ROWS))
    rows, rng = len(fit.y), np.random.default_rng(training.seed)
    batch = min(rows, int(np.clip(rows // 30, 48, 256)))
    per_stage = max(1, min(steps, epochs * rows // batch) // _CHECKS)
    sizes = [fit.Z.shape[1], *hidden, max(1, training.classes) if logits is None else len(logits.basis)]
    wanted = (np.eye(training.classes, dtype=np.float32)[fit.y] if training.classes else fit.y[:, None]).astype(
        np.float32
    )
    weight = (fit.weights / fit.weights.mean())[:, None].astype(np.float32)

    descent, order = _Descent(sizes, rng, logits, training.signs), np.empty(0, int)
    best = np.inf, 0, _member(descent.average, sizes, logits)
    for stage in range(1, min(_CHECKS, training.rounds or _CHECKS) + 1):
        for step in range((stage - 1) * per_stage, stage * per_stage):
            order = order[batch:] if len(order) >= 2 * batch else rng.permutation(rows)
            at, done = order[:batch], step / (_CHECKS * per_stage)
            pace = min(1.0, (step + 1) / 20) * (1 + float(np.cos(np.pi * done))) / 2
            descent.step(fit.Z[at], wanted[at], weight[at], rate * pace, decay)
        member = _member(descent.average, sizes, logits)
        loss = -stage if held is None else _loss(member, held)
        if loss < best[0]:
            best = loss, stage, member
        elif stage - best[1] >= _PATIENCE:
            break
    return Trained(best[2], rounds=best[1])
