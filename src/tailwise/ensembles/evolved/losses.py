"""Score a whole generation of weighted votes with array operations."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tailwise.ensembles.evolved.thresholds import (
    blurred_confusion,
    count_levels,
    cut_matrices,
    logit_levels,
    tune_factors,
)
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.classes import confusion, tally
from tailwise.runtime.arrays import Array

Losses = Callable[[Array], Array]

BLOCK = 2**16  # Individuals x rows that are scored at once, few enough to stay in the processor's cache.
LOGIT_REACH = 8.0
LOGIT_STEP = 0.125
BLUR = 0.3  # in logits


@dataclass(frozen=True)
class Ballots:
    """What a weighting sees: members x classes x rows of votes, with each row's class and weight."""

    votes: Array
    y: Array
    weight: Array
    objective: ClassObjective

    @property
    def targets(self) -> Array:
        """Rows x classes: each row's weight, under its true class."""
        return (np.eye(self.objective.n_classes)[self.y] * self.weight[:, None]).astype(np.float32)

    def blend(self, weights: Array) -> Array:
        """The vote, (..., classes, rows), under weights, (..., members)."""
        flat = weights.astype(np.float32, copy=False) @ self.votes.reshape(len(self.votes), -1)
        return flat.reshape(*weights.shape[:-1], *self.votes.shape[1:])

    def member_confusions(self) -> Array:
        """The confusion matrix of each member's likeliest class."""
        return confusion(self.y, self.votes.argmax(axis=1), self.objective.n_classes, self.weight)


def vote_losses(ballots: Ballots, *, tune: bool, smooth: bool, anchor: Array | None = None) -> Losses:
    """A function from individuals x members to the objective's loss for each.

    With `tune`, a vote is judged at its own best threshold. Where one threshold is not the whole rule,
    or the metric is too slow to try them all, it is judged by the rule that suits the weights `anchor`
    (equal ones by default). With `smooth`, a row near the boundary counts partly for either side.
    """
    objective = ballots.objective
    if objective.of_probabilities is not None:
        losses = _by_probabilities(ballots, objective.of_probabilities)
    elif objective.of_ranking is not None or (tune and not objective.weighs_all_classes and not objective.user):
        losses = _by_levels(ballots, smooth)
    else:
        factors = np.ones(objective.n_classes)
        if tune:
            anchor = np.ones(len(ballots.votes)) if anchor is None else anchor
            factors = tune_factors(ballots.blend(anchor / anchor.sum()).T, ballots.targets, objective)
        losses = _by_winner(ballots, factors, smooth)
    block = max(16, BLOCK // len(ballots.y))

    def of_generation(individuals: Array) -> Array:
        weights = (individuals / individuals.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)
        return np.concatenate([losses(weights[at : at + block]) for at in range(0, len(weights), block)])

    return of_generation


def _by_probabilities(ballots: Ballots, formula: Callable[[Array, Array, Array], Array]) -> Losses:
    def losses(weights: Array) -> Array:
        votes = np.swapaxes(ballots.blend(weights), 1, 2)
        return ballots.objective.as_losses(formula(ballots.y, np.minimum(votes, 1, out=votes), ballots.weight))

    return losses


def _by_levels(ballots: Ballots, smooth: bool) -> Losses:
    """Count the rows at each level of the positive vote. That gives every threshold without a sort."""
    objective, of_ranking = ballots.objective, ballots.objective.of_ranking
    votes = np.ascontiguousarray(ballots.votes[:, objective.positive])
    n_levels = count_levels(LOGIT_STEP, LOGIT_REACH)
    side = n_levels * (ballots.y == objective.positive)
    blur = gaussian_filter1d(np.eye(n_levels), BLUR / LOGIT_STEP)

    def losses(weights: Array) -> Array:
        cells = logit_levels(weights @ votes, LOGIT_STEP, LOGIT_REACH) + side
        counts = tally(cells, 2 * n_levels, ballots.weight).reshape(-1, 2, n_levels).swapaxes(0, 1)
        others, positives = counts @ blur if smooth else counts
        if of_ranking is not None:
            return objective.as_losses(of_ranking(positives, others))
        return objective.split_losses(cut_matrices(others, positives)).min(axis=-1)

    return losses


def _by_winner(ballots: Ballots, factors: Array, smooth: bool) -> Losses:
    """Give each row to the class with the most weight, after each class's vote is scaled by its factor."""
    objective, targets = ballots.objective, ballots.targets
    scaled = ballots.votes * factors[:, None].astype(np.float32)
    if objective.n_classes == 2 and not smooth:
        margins, sizes = scaled[:, 1] - scaled[:, 0], targets.sum(axis=0, dtype=np.float64)

        def of_two_classes(weights: Array) -> Array:
            second = (weights @ margins > 0).astype(np.float32) @ targets
            return objective.confusion_losses(np.stack([np.maximum(sizes - second, 0), second], axis=-1))

        return of_two_classes
    tilted = replace(ballots, votes=scaled)
    matrices = blurred_confusion if smooth else _sharp_confusion

    def losses(weights: Array) -> Array:
        return objective.confusion_losses(matrices(tilted.blend(weights), targets))

    return losses


def _sharp_confusion(votes: Array, targets: Array) -> Array:
    """Confusion matrices from individuals x classes x rows. Ties go to the first class, as in argmax."""
    wins = votes == votes.max(axis=1, keepdims=True)
    decided = wins[:, 0].copy()
    for code in range(1, wins.shape[1]):
        wins[:, code] &= ~decided
        decided |= wins[:, code]
    return np.swapaxes(wins.astype(np.float32) @ targets, -1, -2).astype(np.float64)
