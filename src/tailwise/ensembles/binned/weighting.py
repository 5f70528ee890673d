"""Weights for the columns of a regression. `columns` is always columns x rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from tailwise.ensembles.genetic import evolve
from tailwise.metrics.objectives import Objective
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import RowWeights, Weights

_KNOTS = (0.1, 0.5, 0.85, 0.98)  # quantiles of the pilot prediction
_ROWS_TO_TRUST_A_KNOT = 100
_WILD = 1000  # times the best column's error
_GREEDY_STEPS = 25
_GREEDY_SHORTLIST = 24
_LEADERS = 8
_RIVALS = 3
_DAMPED_ROWS = 8
_LEAST_PILOT = 0.01  # of the mean target


@dataclass(frozen=True, eq=False)
class Loss:
    """The rows that weights are fitted on, and what counts as good. The rows of one of the `spans` err together."""

    objective: Objective
    y: Array
    weight: Array | None
    seed: int
    exposure: Array | None = None
    spans: Array | None = None

    def take(self, rows: Array) -> "Loss":
        weight, exposure, spans = (None if at is None else at[rows] for at in (self.weight, self.exposure, self.spans))
        return Loss(self.objective, self.y[rows], weight, self.seed, exposure, spans)

    def __call__(self, predictions: Array) -> Array:
        return self.objective.losses(self.y, predictions, self.weight, self.exposure)

    @property
    def is_squared(self) -> bool:
        return self.objective.squared is not None or self.objective.of_distribution

    def row_weights(self) -> Array:
        """The weights of the squared error that is this loss, or that stands in for it."""
        weight = self.objective.squared_weights(self.y, self.weight)
        if weight is None or not weight.any():
            weight = np.ones(len(self.y)) if self.weight is None else self.weight
        return weight


def _errors(columns: Array, y: Array, weight: Array) -> Array:
    """With `G = E E'`, weights `w` that sum to 1 have a squared error in proportion to `w' G w`."""
    errors = (columns - y) * np.sqrt(weight)
    return errors / (np.abs(errors).max() or 1.0)


def simplex_least_squares(columns: Array, y: Array, weight: Array) -> Array:
    """The non-negative weights, summing to 1, with the least squared error. Columns may be collinear.

    Minimising `u' G u + (sum(u) - 1)^2` over `u >= 0` gives these weights up to a factor, and that is a
    non-negative least-squares problem, whose solver needs no inverse.
    """
    errors = _errors(columns, y, weight)
    gram = errors @ errors.T
    norms = np.sqrt(np.diag(gram))
    if norms.min() == 0:
        return np.eye(len(gram))[norms.argmin()]
    # A wild column could only take a minute weight, and with it would fit a few of these rows and no others.
    tame = np.flatnonzero(norms <= _WILD * norms.min())
    norms = norms[tame]
    spectrum, vectors = np.linalg.eigh(gram[np.ix_(tame, tame)] / np.outer(norms, norms))
    system = np.vstack([np.sqrt(spectrum.clip(0))[:, None] * vectors.T, norms.min() / norms])
    weights = np.zeros(len(gram))
    weights[tame] = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(gram))[0] / norms
    weights[weights < 1e-9 * weights.max()] = 0
    return weights / weights.sum()


def least_squares(columns: Array, loss: Loss) -> Weights:
    return Weights(simplex_least_squares(columns, loss.y, loss.row_weights()))


def _evolved(columns: Array, loss: Loss, start: Array) -> Array:
    """Evolve `start` (individuals x groups x weights); the weights of each group sum to 1."""

    def shares(genes: Array) -> Array:
        grouped = genes.reshape(len(genes), *start.shape[1:]).astype(np.float64)
        grouped[~grouped.any(axis=2)] = 1
        return (grouped / grouped.sum(axis=2, keepdims=True)).reshape(len(genes), -1)

    first = start.reshape(len(start), -1).clip(0, 1)
    sizes = {"population": 24, "generations": 30, "patience": 5}
    best = evolve(lambda genes: loss(shares(genes) @ columns), len(columns), seed=loss.seed, start=first, **sizes)
    return shares(best[None]).reshape(start.shape[1:])


def genetic(columns: Array, loss: Loss) -> Weights:
    """For any metric. It starts from least squares and from each column alone, so it does no worse."""
    if len(columns) == 1:
        return Weights(np.ones(1))
    start = np.vstack([least_squares(columns, loss).values, np.eye(len(columns))])
    return Weights(_evolved(columns, loss, start[:, None])[0])


def convex(columns: Array, loss: Loss) -> Weights:
    return least_squares(columns, loss) if loss.is_squared else genetic(columns, loss)


def best_layer(columns: Array, loss: Loss) -> Weights:
    return Weights(np.eye(len(columns))[loss(columns).argmin()])


def dynamic(columns: Array, loss: Loss) -> Weights:
    """Separate weights for low, middling and high predictions, each pulled towards the overall ones."""
    overall = convex(columns, loss)
    pilot = overall.values @ columns
    knots = np.unique(np.quantile(pilot, _KNOTS))
    if len(columns) == 1 or len(knots) == 1:
        return overall
    nearness = np.stack([np.interp(pilot, knots, row) for row in np.eye(len(knots))])
    table = np.tile(overall.values, (len(knots), 1))
    for knot, weight in enumerate(nearness * loss.row_weights()):
        if weight.any():
            rows = weight.sum() ** 2 / (weight**2).sum()
            trust = rows / (rows + _ROWS_TO_TRUST_A_KNOT)
            table[knot] += trust * (simplex_least_squares(columns, loss.y, weight) - overall.values)
    if not loss.is_squared:
        local = (nearness[:, None] * columns).reshape(-1, columns.shape[1])
        table = _evolved(local, loss, np.stack([np.tile(overall.values, (len(knots), 1)), table]))
    return RowWeights(overall.values, knots, table)


def _damping(columns: Array, y: Array, weight: Array, leaders: Array) -> Array:
    """Row weights under which the few rows that the `leaders` miss most count no more than the next worst."""
    misses = weight * (((columns[leaders] - y) / (np.ptp(y) or 1.0)) ** 2).mean(axis=0)
    cap = np.quantile(misses, 1 - min(_DAMPED_ROWS / len(y), 0.2))
    return weight * (cap / np.maximum(misses, cap) if cap > 0 else 1.0)


def _select(losses: Callable[[Array, int], Array], size: int) -> Array:
    """`losses` gives, for the picks so far and their number with the next, the loss after each possible pick."""
    counts = np.zeros(size)
    best = np.inf, counts
    for step in range(1, _GREEDY_STEPS + 1):
        after = losses(counts, step)
        counts[after.argmin()] += 1
        if step == 1 or after.min() < best[0]:
            best = after.min(), counts / step
    return best[1]


def _select_squared(gram: Array) -> Array:
    diagonal = np.diag(gram)
    return _select(lambda counts, step: (counts @ gram @ counts + 2 * gram @ counts + diagonal) / step**2, len(gram))


def greedy(columns: Array, loss: Loss) -> Weights:
    """Forward selection with replacement (Caruana et al., 2004): sparse, and slow to overfit many columns.

    Under a squared loss, a handful of rows can decide the order of the columns. So the worst rows are damped, and
    weight is spread by a penalty that grows with the noise in that order. A deviance gets the same care, as the
    squared loss that it is near the leading columns.
    """
    order = np.argsort(loss(columns), kind="stable")
    if (power := loss.objective.power) is not None:
        leaders, weights = order[:_LEADERS], np.zeros(len(columns))
        pilot = np.maximum(columns[leaders].mean(axis=0) / (loss.y.mean() or 1.0), _LEAST_PILOT)
        weights[leaders] = _guarded(columns[leaders], loss, loss.row_weights() / pilot**power, np.arange(len(leaders)))
        return Weights(weights)
    if not loss.is_squared:
        shortlist, weights = columns[order[:_GREEDY_SHORTLIST]], np.zeros(len(columns))
        picked = _select(lambda counts, step: loss((counts @ shortlist + shortlist) / step), len(shortlist))
        weights[order[:_GREEDY_SHORTLIST]] = picked
        return Weights(weights)
    return Weights(_guarded(columns, loss, loss.row_weights(), order[:_LEADERS]))


def rivals(columns: Array, loss: Loss, families: Array) -> Array:
    """Which columns a blend may use: the plain ones, of family -1, and the best layer of each other family.

    That layer must rival the leading plain learners by itself. Weak layers are many, and some fit by chance.
    """
    losses, admitted = loss(columns), families < 0
    bar = np.sort(losses[admitted])[_RIVALS - 1] if admitted.sum() > 2 * _RIVALS else np.inf
    order = np.argsort(losses, kind="stable")
    best = order[np.unique(families[order], return_index=True)[1]]
    admitted[best[losses[best] <= bar]] = True
    return admitted


def greedy_among_rivals(columns: Array, loss: Loss, families: Array) -> Weights:
    admitted, weights = rivals(columns, loss, families), np.zeros(len(columns))
    weights[admitted] = greedy(columns[admitted], loss).values
    return Weights(weights)


def _guarded(columns: Array, loss: Loss, weight: Array, leaders: Array) -> Array:
    errors = _errors(columns, loss.y, _damping(columns, loss.y, weight, leaders))
    gram = errors @ errors.T
    blended = _select_squared(gram) @ errors
    gains = (errors[leaders] - blended) * blended
    if loss.spans is not None:
        gains = np.array([np.bincount(loss.spans, own) for own in gains])
    noise = np.sqrt((gains**2).sum(axis=1).mean())
    return _select_squared(gram + noise * np.eye(len(gram)))


Weighting = Callable[[Array, Loss], Weights]

WEIGHTINGS: dict[str, Weighting] = {
    "convex": convex,
    "best_layer": best_layer,
    "dynamic": dynamic,
    "genetic": genetic,
    "greedy": greedy,
}


def cross_fit(
    weighting: Weighting, columns: Array, loss: Loss, blocks: Array, pasts: Sequence[Array] | None = None
) -> Array:
    """Each row's blend, under weights that were fitted on the other blocks or, if given, on its block's past.

    A block with no past gets the median of the columns, which needs no target and ignores wild ones. Two columns
    cannot outvote a wild one, so there the first answers.
    """
    if len(columns) == 1:
        return columns[0]
    predictions = np.empty(columns.shape[1])
    for block in np.unique(blocks):
        inside = blocks == block
        others = ~inside if loss.weight is None else ~inside & (loss.weight > 0)
        others = others if others.any() else np.ones_like(inside)
        if pasts is not None and not (others := pasts[block]).any():
            predictions[inside] = np.median(columns[:, inside], axis=0) if len(columns) > 2 else columns[0, inside]
            continue
        weights = weighting(columns[:, others], loss.take(others))
        predictions[inside] = weights.apply(columns[:, inside, None])[:, 0]
    return predictions
