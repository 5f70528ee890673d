"""From a prediction's out-of-fold rows to the distribution around it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tailwise.ensembles.columns import OutOfFold
from tailwise.ensembles.predictive.compound import fit_compound
from tailwise.ensembles.predictive.ladder import fit_ladder
from tailwise.ensembles.predictive.sample import Sample
from tailwise.ensembles.predictive.tails import fit_tailed
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.body import Describer
from tailwise.runtime.compound import Compound
from tailwise.runtime.ladder import Ladder
from tailwise.runtime.learners.members import in_chunks
from tailwise.runtime.support import Support
from tailwise.runtime.tails import Tailed

MOST_ROWS = 12_000  # at the floor, and again off it
_MOST_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Predictive:
    """`gates` are the positions of those that the `body` reads, among those on offer.

    It was learned from the problem's rows `seen`, and `described` is what it says of those, cross-fitted.
    """

    body: Describer
    spread: Tailed | Compound | Ladder
    described: Array
    gates: list[int]
    seen: Array

    def place(self, problem: Problem, rows: OutOfFold, mean: Array, gates: Sequence[Array]) -> Array:
        """What the spread is given for these rows, none of which has a say in its own."""
        exposure, known = rows.exposures, np.full(len(problem.y), -1)
        known[self.seen] = np.arange(len(self.seen))
        described = self.described[known[rows.rows]]
        if len(others := np.flatnonzero(known[rows.rows] < 0)):
            for at in in_chunks(others, 200 + problem.X.shape[1]):
                rate, read = mean[at] / np.where(exposure[at] > 0, exposure[at], 1), [gates[n][at] for n in self.gates]
                described[at] = self.body.describe(rate, problem.X[rows.rows[at]], read)
        return np.column_stack([mean, exposure, described])


def counted(rows: OutOfFold) -> Array:
    """The weights that a distribution is learned and judged by. A row without exposure has nothing to tell."""
    weight = rows.weights * (rows.exposures > 0)
    return weight if weight.any() else np.ones(len(weight))


def learn(
    problem: Problem,
    rows: OutOfFold,
    mean: Array,
    moves: Array,
    gates: Sequence[Array],
    support: Support,
    anchored: bool,
) -> Predictive:
    """`moves` are added to the errors. If the distribution is `anchored`, the prediction is to be its mean."""
    seed, weight = problem.seed_for("scale"), counted(rows).copy()
    y = rows.y if problem.censored is None else problem.censored.draws[rows.rows]
    at_floor, rng, sides = y == support.floor, np.random.default_rng(seed), []
    most = int(np.clip(_MOST_CELLS // problem.X.shape[1], 2000, MOST_ROWS))
    for side in (np.flatnonzero(kind & (weight > 0)) for kind in (at_floor, ~at_floor)):
        sides.append(rng.permutation(side)[:most])  # by itself, so that a large table keeps its few rows off the floor
        weight[side] *= len(side) / max(1, len(sides[-1]))
    if support.floor is not None and not all(map(len, sides)):
        support = replace(support, low=support.floor, low_margin=0.0, floor=None)
    at = np.sort(np.concatenate(sides))
    y, moves, chosen = y[at], moves[at], rows.rows[at]
    moved = y * np.maximum(1 + moves / np.where(mean[at] > 0, mean[at], np.inf), 0.1) if y.min() >= 0 else y + moves
    y = np.where((y > support.least) & (moved > support.low) & (np.maximum(y, moved) < support.high), moved, y)
    units, exposure = problem.units(chosen), np.where(rows.exposures[at] > 0, rows.exposures[at], 1)
    half = rng.permutation(units.max() + 1)[units] % 2 == 0
    caps = np.full(len(at), np.inf) if problem.censored is None else problem.censored.caps[chosen]
    own, read = weight[at] / weight[at].mean(), [gate[at] for gate in gates]
    sample = Sample(problem.X[chosen], problem.cardinalities, y, mean[at], exposure, own, units, half, caps, read, seed)
    sample, exposed = (
        sample if problem.signs is None else replace(sample, X=sample.X[:, :0]),
        problem.exposure is not None,
    )
    if exposed and support.floor is not None:
        found = Predictive(*fit_compound(sample, support, anchored), chosen)
    else:
        found = Predictive(*fit_tailed(sample, support, anchored, exposed), chosen)
    if problem.signs is None:
        return found
    assert not isinstance(found.spread, Ladder)
    ladder = fit_ladder(found.body, found.spread, sample, exposed)
    return Predictive(ladder, ladder, found.described[:, :0], [], chosen)
