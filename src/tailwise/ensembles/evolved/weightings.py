"""Ways to weight the members of a vote. Each returns one non-negative weight per member, on any scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from tailwise.ensembles.evolved.calibration import softmax_loss
from tailwise.ensembles.evolved.losses import Ballots, vote_losses
from tailwise.ensembles.genetic import evolve
from tailwise.metrics.classes import accuracy, f_beta
from tailwise.runtime.arrays import Array

BAGS = 4
PATIENCE = 10
USER_SHARE = 0.1  # of the generations
NEGLIGIBLE = 0.02  # Averaging leaves every member a trace of weight, which is not worth running it for.
GREEDY_STEPS = 20
VOTE_FLOOR = 0.003
RIDGE = 3.0  # On the summed log loss, so it fades as rows are added.


@dataclass(frozen=True)
class Voting:
    """How members are weighted, and how their vote is read.

    `Voting(hard=True, guard=False, tune=False, population=250, generations=1000)` is the paper's method.
    """

    weighting: str = "genetic"  # a key of `VOTE_WEIGHTINGS`
    hard: bool = False  # each member gives its whole vote to its likeliest class
    thinning: float = 0.0  # members under this share of the largest weight are dropped
    population: int = 40
    generations: int = 60
    guard: bool = True  # protect the weights from fitting a few rare rows too closely
    tune: bool = True  # calibrate the vote and tune its threshold; if not, the class with most weight wins


def genetic(ballots: Ballots, voting: Voting, seed: int) -> Array:
    """Evolve weights for the objective.

    The guard starts from the stacked weights, shares the generations among a few runs that each see a
    smooth fitness on a bootstrap of the rows, and averages their results with that start. A user's function
    costs a call for each individual, so it gets one short run on the rows as they are.
    """
    n_members, rng = len(ballots.votes), np.random.default_rng(seed)
    if not voting.guard:
        losses = vote_losses(ballots, tune=voting.tune, smooth=False)
        start = _of_every_size(voting.population // 2, n_members, rng)
        sizes = {"population": voting.population, "generations": voting.generations}
        return evolve(losses, n_members, seed=seed, start=start, **sizes)
    anchor = stacked(ballots, voting, seed)
    evolved = []
    if ballots.objective.user:
        bags, generations = [ballots], math.ceil(voting.generations * USER_SHARE)
    else:
        bags = [_bootstrap(ballots, rng) for _ in range(BAGS)]
        generations = math.ceil(voting.generations / BAGS)
    for bag in bags:
        losses = vote_losses(bag, tune=voting.tune, smooth=True, anchor=anchor)
        near = (anchor + 0.1 / n_members) * rng.exponential(size=(voting.population * 3 // 4, n_members))
        start = np.vstack([anchor, np.ones(n_members), near])
        genes = evolve(
            losses,
            n_members,
            seed=int(rng.integers(2**32)),
            population=voting.population,
            generations=generations,
            patience=PATIENCE,
            start=start / start.max(axis=1, keepdims=True),
        )
        evolved.append(genes / genes.sum())
    weights = (anchor + np.mean(evolved, axis=0)) / 2
    return np.where(weights >= NEGLIGIBLE * weights.max(), weights, 0.0)


def _of_every_size(population: int, n_members: int, rng: np.random.Generator) -> Array:
    """Individuals that each give weight to some members, as likely one or two as a half or all.

    With many members, weights that are all random make nearly the uniform vote, and no small step changes its answers.
    """
    shape, shares = (population, n_members), n_members ** -rng.random((population, 1))
    return (rng.random(shape) < shares) * rng.uniform(0.8, 1.0, shape)


def _bootstrap(ballots: Ballots, rng: np.random.Generator) -> Ballots:
    """A Bayesian bootstrap, which reweights the rows and so loses no rare one."""
    # A sampled row that stands for many varies as little as their sum would.
    stands_for = np.maximum(ballots.weight, 1.0)
    return replace(ballots, weight=ballots.weight * rng.gamma(stands_for) / stands_for)


def stacked(ballots: Ballots, voting: Voting, seed: int) -> Array:
    """The weights, summing to 1, whose vote has the least log loss; many are exactly 0.

    If the vote is to be calibrated, a slope and class offsets are fitted along, so that a member loses
    nothing by having been fitted on resampled rows. The guard is a ridge that favours even weights.
    """
    n_members, n_classes, _ = ballots.votes.shape
    votes = ballots.votes.reshape(n_members, -1)
    targets = np.ascontiguousarray(ballots.targets.T, dtype=np.float64)
    ridge = RIDGE if voting.guard else 0.0

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        genes, slope, offset = values[:n_members], values[n_members], values[n_members + 1 :, None]
        total = max(genes.sum(), 1e-12)
        weights = genes / total
        vote = ballots.blend(weights).astype(np.float64) + VOTE_FLOOR
        log_vote = np.log(vote)
        loss, by_logit = softmax_loss(slope * log_vote + offset, targets, ballots.weight)
        by_weight = votes @ (slope * by_logit / vote).astype(np.float32).ravel() + 2 * ridge * weights
        by_slope = np.vdot(by_logit, log_vote) + slope - 1
        gradient = [(by_weight - by_weight @ weights) / total, [by_slope], by_logit.sum(axis=1)]
        return loss + ridge * weights @ weights + (slope - 1) ** 2 / 2, np.concatenate(gradient)

    free = [(0.1, 10.0)] + [(-20.0, 20.0)] * n_classes
    fixed = [(1.0, 1.0)] + [(0.0, 0.0)] * n_classes
    genes = minimize(
        loss_and_gradient,
        np.concatenate([np.full(n_members, n_members**-0.5), [1.0], np.zeros(n_classes)]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0.0, np.inf)] * n_members + (free if voting.tune else fixed),
        options={"maxiter": 100, "ftol": 1e-6},
    ).x[:n_members]
    return genes / genes.sum() if genes.any() else np.full(n_members, 1 / n_members)


def greedy(ballots: Ballots, voting: Voting, seed: int) -> Array:
    """Caruana's selection: add, again and again, the member that most improves the objective; keep the best step.

    The guard averages a few runs that each see a smooth fitness on a bootstrap of the rows, as the genetic one does.
    """
    rng, alone = np.random.default_rng(seed), np.eye(len(ballots.votes), dtype=np.float32)
    user = ballots.objective.user
    bags = [_bootstrap(ballots, rng) for _ in range(BAGS)] if voting.guard and not user else [ballots]
    weights = np.zeros(len(alone))
    for bag in bags:
        losses = vote_losses(bag, tune=voting.tune, smooth=voting.guard)
        counts, steps = np.zeros(len(alone), np.float32), []
        for _ in range(GREEDY_STEPS // (BAGS if user else 2 if voting.guard else 1)):
            tried = losses(counts + alone)
            counts = counts + alone[tried.argmin()]
            steps.append((tried.min(), counts / counts.sum()))
        weights += min(steps, key=lambda step: step[0])[1]
    return weights


def uniform(ballots: Ballots, voting: Voting, seed: int) -> Array:
    return np.ones(len(ballots.votes))


def by_accuracy(ballots: Ballots, voting: Voting, seed: int) -> Array:
    return accuracy(ballots.member_confusions())


def by_f_measure(ballots: Ballots, voting: Voting, seed: int) -> Array:
    """Each member's F-measure on the positive class: the objective's F-beta, or else F1."""
    objective = ballots.objective
    return f_beta(ballots.member_confusions(), objective.positive, objective.beta or 1.0)


def best_member(ballots: Ballots, voting: Voting, seed: int) -> Array:
    """All weight on the member that does best by the objective."""
    alone = np.eye(len(ballots.votes), dtype=np.float32)
    smooth = voting.guard and voting.tune
    return alone[vote_losses(ballots, tune=voting.tune, smooth=smooth)(alone).argmin()]


def roc_hull(ballots: Ballots, voting: Voting, seed: int) -> Array:
    """The same weight for each corner of the members' ROC convex hull, and none for the others."""
    positive, matrices = ballots.objective.positive, ballots.member_confusions()
    hits = matrices[:, positive, positive]
    points = np.column_stack([matrices[:, :, positive].sum(axis=1) - hits, hits])
    is_positive = ballots.y == positive
    end = np.array([ballots.weight[~is_positive].sum(), ballots.weight[is_positive].sum()])
    weights = np.zeros(len(points))
    edges = [(np.zeros(2), end)]
    while edges:  # Quickhull: the point farthest above an edge is a corner, and splits that edge.
        left, right = edges.pop()
        heights = (points - left) @ [left[1] - right[1], right[0] - left[0]]
        corner = heights.argmax()
        if heights[corner] > 1e-9 * end.prod() and not weights[corner]:
            weights[corner] = 1.0
            edges += [(left, points[corner]), (points[corner], right)]
    return weights


VOTE_WEIGHTINGS: dict[str, Callable[[Ballots, Voting, int], Array]] = {
    "genetic": genetic,
    "stacked": stacked,
    "greedy": greedy,
    "uniform": uniform,
    "accuracy": by_accuracy,
    "f_measure": by_f_measure,
    "best_member": best_member,
    "roc_hull": roc_hull,
}
