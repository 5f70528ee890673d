"""Weight, thin and calibrate a vote, from its members' out-of-fold probabilities alone.

`columns` is always members x rows x classes, and `y` holds class codes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tailwise.ensembles.evolved.calibration import blind_decision, fit_decision
from tailwise.ensembles.evolved.losses import Ballots
from tailwise.ensembles.evolved.rows import interest, row_weights, sample_rows
from tailwise.ensembles.evolved.weightings import VOTE_WEIGHTINGS, Voting
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.errors import InputError

MOST_EVOLVED_ROWS = 2000
MOST_ROWS = 10_000

Memo = dict[Any, Any]  # what has been fitted so far to the same columns on the same rows


@dataclass(frozen=True, eq=False)
class Vote:
    """A fitted vote. The members' `weights` sum to 1, and are exactly 0 for those that are dropped."""

    weights: Array
    decision: Decision
    voting: Voting

    def predict(self, columns: Array) -> tuple[Array, Array]:
        """The probabilities and class codes of the rows in `columns`."""
        probabilities = self.decision.probabilities(blend_votes(columns, self.weights, self.voting.hard))
        return probabilities, self.decision.choose(probabilities)


def fit_vote(
    columns: Array,
    y: Array,
    objective: ClassObjective,
    voting: Voting,
    *,
    seed: int,
    weight: Array | None = None,
    periods: Array | None = None,
    memo: Memo | None = None,
) -> Vote:
    """Weight the members, thin them, and fit the decision, by any `periods`, to the vote of those that remain."""
    weight, memo = row_weights(weight, len(y)), {} if memo is None else memo
    if (unthinned := replace(voting, thinning=0.0)) not in memo:
        memo[unthinned] = _genes(columns, y, objective, unthinned, seed, weight) if len(columns) > 1 else np.ones(1)
    weights = np.where(memo[unthinned] >= voting.thinning, memo[unthinned], 0.0)
    weights /= weights.sum()
    if not voting.tune:
        return Vote(weights, Decision(objective.positive), voting)
    if (vote := (weights.tobytes(), voting.hard)) not in memo:
        memo[vote] = fit_decision(blend_votes(columns, weights, voting.hard), y, objective, weight, periods)
    return Vote(weights, memo[vote], voting)


def _genes(columns: Array, y: Array, objective: ClassObjective, voting: Voting, seed: int, weight: Array) -> Array:
    """Weights of which the largest is 1."""
    error = 1 - columns.mean(axis=0)[np.arange(len(y)), y]  # the share of a uniform vote that misses each row's class
    user = objective.user
    needs_even_sample = user is not None and user.needs_proba and not user.honours_weights
    row_interest = np.ones(len(y)) if needs_even_sample else interest(y, error, weight)
    limit = MOST_EVOLVED_ROWS if voting.guard and voting.weighting in ("genetic", "greedy") else MOST_ROWS
    rows, stands_for = sample_rows(y, row_interest, weight, limit)
    sampled = _one_hot(columns[:, rows]) if voting.hard else columns[:, rows]
    votes = np.ascontiguousarray(sampled.swapaxes(1, 2), dtype=np.float32)
    votes[votes < 1e-20] = 0  # Products of such numbers underflow, which is slow.
    genes = VOTE_WEIGHTINGS[voting.weighting](Ballots(votes, y[rows], stands_for, objective), voting, seed)
    # A baseline may find merit in no member, as when none of them ever predicts the positive class.
    return genes.astype(np.float64) / genes.max() if genes.any() else np.ones(len(genes))


def cross_fit_vote(
    columns: Array,
    y: Array,
    fold_of_row: Array,
    objective: ClassObjective,
    voting: Voting,
    *,
    seed: int,
    weight: Array | None = None,
    memos: Mapping[Any, Memo] | None = None,
) -> tuple[Array, Array]:
    """Each row's probabilities and class, from a vote that is fitted on the other folds only.

    If the rows that count lie in a single fold, alternate rows of each class make two.
    """
    weight = row_weights(weight, len(y))
    if np.count_nonzero(weight) < 2:
        raise InputError("Validation needs two rows with a weight above 0. Give more rows a weight.")
    if len(np.unique(fold_of_row[weight > 0])) < 2:
        fold_of_row = np.empty(len(y), dtype=np.intp)
        fold_of_row[np.lexsort((y, weight > 0))] = np.arange(len(y)) % 2
    probabilities, predicted = np.empty(columns.shape[1:]), np.empty(len(y), dtype=np.intp)
    for fold in np.unique(fold_of_row):
        held = fold_of_row == fold
        vote = fit_vote(columns, y, objective, voting, seed=seed, weight=weight * ~held, memo=_of(memos, fold))
        probabilities[held], predicted[held] = vote.predict(columns.compress(held, axis=1))
    return probabilities, predicted


def forward_vote(
    columns: Array,
    y: Array,
    fold_of_row: Array,
    pasts: Sequence[Array],
    class_shares: Sequence[Array],
    objective: ClassObjective,
    voting: Voting,
    *,
    seed: int,
    weight: Array | None = None,
    memos: Mapping[Any, Memo] | None = None,
) -> tuple[Array, Array]:
    """As `cross_fit_vote`, from a vote that is fitted on each fold's past only.

    Until that holds two classes, the vote is even, and is calibrated to the `class_shares` of the fold's training rows.
    """
    weight = row_weights(weight, len(y))
    probabilities, predicted = np.empty(columns.shape[1:]), np.empty(len(y), dtype=np.intp)
    for fold, (past, shares) in enumerate(zip(pasts, class_shares, strict=True)):
        held = fold_of_row == fold
        own = columns.compress(held, axis=1)
        if len(np.unique(y[past])) > 1:
            vote = fit_vote(columns, y, objective, voting, seed=seed, weight=weight * past, memo=_of(memos, fold))
        else:
            even, decision = np.full(len(columns), 1 / len(columns)), Decision(objective.positive)
            if voting.tune and weight[held].any():
                decision = blind_decision(blend_votes(own, even, voting.hard), shares, objective, weight[held])
            vote = Vote(even, decision, voting)
        probabilities[held], predicted[held] = vote.predict(own)
    return probabilities, predicted


def _of(memos: Mapping[Any, Memo] | None, fold: int) -> Memo | None:
    return None if memos is None else memos[fold]


def blend_votes(columns: Array, weights: Array, hard: bool) -> Array:
    """The weighted vote, rows x classes. Members of weight 0 are not read."""
    votes = np.zeros(columns.shape[1:])
    for member in np.flatnonzero(weights):
        votes += weights[member] * (_one_hot(columns[member]) if hard else columns[member])
    return votes


def _one_hot(probabilities: Array) -> Array:
    return np.eye(probabilities.shape[-1], dtype=np.float32).take(probabilities.argmax(axis=-1), axis=0)
