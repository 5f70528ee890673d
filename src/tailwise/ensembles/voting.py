"""Weight, thin and calibrate a vote, from its members' out-of-fold probabilities alone.

`columns` is always members x rows x classes, and `y` holds class codes.
"""

from dataclasses import dataclass, replace

import numpy as np

from tailwise.ensembles.calibration import fit_decision
from tailwise.ensembles.vote_losses import Ballots
from tailwise.ensembles.vote_rows import interest, row_weights, sample_rows
from tailwise.ensembles.vote_weightings import VOTE_WEIGHTINGS, Voting
from tailwise.metrics.fitness import ClassObjective
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.errors import InputError

__all__ = ["VOTE_WEIGHTINGS", "Vote", "Voting", "blend_votes", "cross_fit_vote", "fit_vote", "thin_vote"]

MOST_EVOLVED_ROWS = 2000
MOST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Vote:
    """A fitted vote.

    Attributes
    ----------
    weights : array
        One for each member. They sum to 1, and are exactly 0 for the members that are dropped.
    genes : array
        The weights before thinning, scaled so that the largest is 1.
    decision : Decision
        How the weighted vote becomes probabilities and classes.
    voting : Voting
        The settings that gave this vote.
    """

    weights: Array
    genes: Array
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
) -> Vote:
    """Weight the members, thin them, and fit the decision to the vote of those that remain."""
    error = _mean_error(columns, y, objective)
    return _fit(columns, y, error, objective, voting, seed, row_weights(weight, len(y)))


def thin_vote(
    vote: Vote,
    thinning: float,
    columns: Array,
    y: Array,
    objective: ClassObjective,
    *,
    weight: Array | None = None,
) -> Vote:
    """The vote that `fit_vote` would give with another `thinning`, without weighting the members again."""
    return _from_genes(vote.genes, columns, y, objective, replace(vote.voting, thinning=thinning), weight)


def cross_fit_vote(
    columns: Array,
    y: Array,
    fold_of_row: Array,
    objective: ClassObjective,
    voting: Voting,
    *,
    seed: int,
    weight: Array | None = None,
) -> tuple[Array, Array]:
    """Each row's probabilities and class, from a vote that is fitted on the other folds only.

    If the rows that count lie in a single fold, alternate rows of each class make two.
    """
    error = _mean_error(columns, y, objective)
    weight = row_weights(weight, len(y))
    if np.shape(fold_of_row) != y.shape or np.count_nonzero(weight) < 2:
        raise InputError("Cross-fitting a vote needs a fold for each row, and two rows with a weight above 0.")
    if len(np.unique(fold_of_row[weight > 0])) < 2:
        fold_of_row = np.empty(len(y), dtype=np.intp)
        fold_of_row[np.lexsort((y, weight > 0))] = np.arange(len(y)) % 2
    probabilities, predicted = np.empty(columns.shape[1:]), np.empty(len(y), dtype=np.intp)
    for fold in np.unique(fold_of_row):
        held = fold_of_row == fold
        vote = _fit(columns, y, error, objective, voting, seed, row_weights(weight * ~held, len(y)))
        probabilities[held], predicted[held] = vote.predict(columns.compress(held, axis=1))
    return probabilities, predicted


def blend_votes(columns: Array, weights: Array, hard: bool = False) -> Array:
    """The weighted vote, rows x classes. Members of weight 0 are not read."""
    votes = np.zeros(columns.shape[1:])
    for member in np.flatnonzero(weights):
        votes += weights[member] * (_one_hot(columns[member]) if hard else columns[member])
    return votes


def _fit(
    columns: Array,
    y: Array,
    error: Array,
    objective: ClassObjective,
    voting: Voting,
    seed: int,
    weight: Array,
) -> Vote:
    user = objective.metric.user
    needs_even_sample = user is not None and user.needs_proba and not user.honours_weights
    row_interest = np.ones(len(y)) if needs_even_sample else interest(y, error, weight)
    limit = MOST_EVOLVED_ROWS if voting.guard and voting.weighting == "genetic" else MOST_ROWS
    rows, stands_for = sample_rows(y, row_interest, weight, limit)
    sampled = _one_hot(columns[:, rows]) if voting.hard else columns[:, rows]
    votes = np.ascontiguousarray(sampled.swapaxes(1, 2), dtype=np.float32)
    votes[votes < 1e-20] = 0  # Products of such numbers underflow, which is slow.
    genes = VOTE_WEIGHTINGS[voting.weighting](Ballots(votes, y[rows], stands_for, objective), voting, seed)
    # A baseline may find merit in no member, as when none of them ever predicts the positive class.
    genes = genes.astype(np.float64) / genes.max() if genes.any() else np.ones(len(genes))
    return _from_genes(genes, columns, y, objective, voting, weight)


def _from_genes(
    genes: Array, columns: Array, y: Array, objective: ClassObjective, voting: Voting, weight: Array | None
) -> Vote:
    weights = np.where(genes >= voting.thinning, genes, 0.0)
    weights /= weights.sum()
    decision = Decision(objective.positive)
    if voting.tune:
        decision = fit_decision(blend_votes(columns, weights, voting.hard), y, objective, weight)
    return Vote(weights, genes, decision, voting)


def _mean_error(columns: Array, y: Array, objective: ClassObjective) -> Array:
    """The share of a uniform vote that misses each row's class. Checks the columns on the way."""
    if columns.shape[1:] != (len(y), objective.n_classes) or columns.size == 0:
        raise InputError(
            f"A vote needs the probabilities of members x {len(y)} rows x {objective.n_classes} classes, "
            f"with at least one member and one row; got shape {columns.shape}."
        )
    mean = columns.mean(axis=0)
    if not np.isfinite(mean).all():
        raise InputError("Some members' probabilities are not finite. Leave out those members or rows.")
    return 1 - mean[np.arange(len(y)), y]


def _one_hot(probabilities: Array) -> Array:
    return np.eye(probabilities.shape[-1], dtype=np.float32).take(probabilities.argmax(axis=-1), axis=0)
