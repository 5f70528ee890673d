"""Say what lies above a cap before the search, so that learners which know nothing of caps learn the uncapped target.

A Tobit model places each row. Its residuals get Kaplan and Meier's distribution with a generalized Pareto tail, which
rows far under their cap show in full. A capped target then becomes its expected value, as in Buckley and James (1979).
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.learners.boosting import lightgbm
from tailwise.components.training import Training
from tailwise.data.dataset import Dataset
from tailwise.ensembles.predictive.support import find_support
from tailwise.ensembles.predictive.tails import fit_pareto
from tailwise.parts.problem import SEARCHED, Censored, Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.learners.members import in_chunks
from tailwise.runtime.tails import pareto
from tailwise.utils.notes import count
from tailwise.utils.wording import spoken

_FOLDS = 3
_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
_WIDEST_LINE = 300
_STEPS = 40
_FEWEST_ROWS = 10  # under their cap
_TAIL_FROM = 0.8  # the quantile of the residuals that were seen in full


def uncensored(problem: Problem, limits: Array) -> Problem:
    """`limits` holds each row's cap. Only the searched rows are learned from."""
    y, reached, trained = problem.y, problem.y >= limits, problem.train(SEARCHED)
    support = find_support(y[trained], problem.exposure is not None)
    off = np.ones(len(y), bool) if support.floor is None else y > support.floor
    # A whole number at its cap may be just that number, which stands for the values from half a step under it.
    is_whole = support.grid is not None and len(support.grid) == 2
    caps = np.where(reached & off, limits - 0.5 * is_whole, np.inf)
    if not len(capped := np.flatnonzero(reached & off)):
        return replace(problem, censored=Censored(limits, caps, y))
    rng = np.random.default_rng(problem.seed_for("cap"))
    rows = rng.permutation(trained[off[trained]])[: int(np.clip(_MOST_CELLS // problem.X.shape[1], 2000, _MOST_ROWS))]
    if (whole := np.count_nonzero(~reached[rows])) < _FEWEST_ROWS or np.ptp(y[rows][~reached[rows]]) == 0:
        raise InputError(
            f"Only {whole} targets lie between the least one and their cap, or they are all alike: too little to tell "
            "what lies above it. Add rows, or leave --cap out to predict the capped target."
        )
    least = np.minimum(y, caps)
    logs, centres, of_capped = _placed(replace(problem, y=least), rows := np.sort(rows), capped, reached)
    weight = np.ones(len(rows)) if problem.weight is None else problem.weight[rows]
    pairs = (least[rows], centres), (least[capped], of_capped)
    known, needed = (values / np.exp(by) if logs else values - by for values, by in pairs)
    above = _above(known, reached[rows], weight / weight.mean(), needed, rng)
    means, draws = y.copy(), y.copy()
    means[capped], draws[capped] = np.maximum(above * np.exp(of_capped) if logs else above + of_capped, y[capped])
    draws = np.round(draws) if is_whole else draws
    return replace(problem, y=means, censored=Censored(limits, caps, draws))


def cap_notes(dataset: Dataset, problem: Problem) -> list[str]:
    if problem.censored is None:
        return []
    if not (reached := int(np.isfinite(problem.censored.caps).sum())):
        return [f"No value of {dataset.target!r} reaches its cap, so --cap changes nothing in the model."]
    return [
        f"{dataset.target!r} is at its cap in {count(reached, 'row')}. The model answers for the uncapped target, "
        f"whose mean is estimated at {spoken(problem.y.mean(), 4)}, against {spoken(dataset.y.mean(), 4)} as "
        "recorded. Test scores cut the answers off at the cap; validation errors are from those estimates."
    ]


def _hazard(z: Array) -> Array:
    """The mean of a standard normal above `z`."""
    return np.exp(-(z**2) / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi)


def _completed(t: Array, capped: Array, centres: Array, spread: float, weight: Array) -> tuple[Array, float]:
    """One step of expectation and maximisation: the expected residuals, and their next standard deviation."""
    z = np.clip((t - centres) / spread, -30, 30)
    expected = np.where(capped, _hazard(z), z)
    return spread * expected, max(1e-3, spread * float(np.sqrt(np.average(capped + z * expected, 0, weight))))


def _misfit(t: Array, capped: Array, centres: Array, weight: Array) -> float:
    spread = 1.0
    for _ in range(10):
        spread = _completed(t, capped, centres, spread, weight)[1]
    z = (t - centres) / spread
    return float(weight @ np.where(capped, -log_ndtr(-z), z**2 / 2 + np.log(spread)))


def _tobit(training: Training, capped: Array, Z: Array) -> Array:
    """For the rows `Z`: a line's predictions, and what a booster adds to them."""
    t, weight, width = training.y, training.weights, training.Z.shape[1] * (training.Z.shape[1] <= _WIDEST_LINE)
    own, new = (np.column_stack([np.ones(len(at)), at[:, :width]]) for at in (training.Z, Z))
    solver = np.linalg.solve((own.T * weight) @ own + np.diag(np.r_[1e-9, np.full(width, 10.0)]), own.T * weight)
    line, spread = solver @ t, 1.0
    for _ in range(_STEPS):
        residuals, spread = _completed(t, capped, own @ line, spread, weight)
        line = solver @ (own @ line + residuals)
    start = own @ line

    def objective(added: Array, _: Any) -> tuple[Array, Array]:
        return -weight * _completed(t, capped, start + added, spread, weight)[0], weight

    settings: dict[str, Any] = {"num_leaves": 8, "max_bin": 63, "feature_pre_filter": False}
    if len(t) < 100 or not np.ptp(training.Z, axis=0).any():
        return np.array([new @ line, np.zeros(len(Z))])
    trained = lightgbm(training, rate=0.1, num_iterations=80, leaf=30, objective=objective, **settings)
    return np.array([new @ line, trained.member.predict(Z)[:, 0]])


def _placed(problem: Problem, rows: Array, wanted: Array, reached: Array) -> tuple[bool, Array, Array]:
    """Whether logs fit the targets better; and the centres of `rows` and of the `wanted` rows, from the other folds."""
    y, capped, seed = problem.y[rows], reached[rows], problem.seed_for("cap")
    weight = np.ones(len(rows)) if problem.weight is None else problem.weight[rows] / problem.weight[rows].mean()
    units = problem.units(np.arange(len(problem.y)))
    units = units if len(np.unique(units[rows])) >= 3 * _FOLDS else np.arange(len(units))
    encoded = fit_encoding(VIEWS["smooth"], problem.X[rows], problem.cardinalities, y, 0, weight, units[rows], seed)
    others = np.setdiff1d(wanted, rows)
    chunks = in_chunks(others, problem.X.shape[1])
    Z = np.vstack([encoded.Z, *(encoded.encoding.compute(problem.X[at]) for at in chunks)])
    every = np.r_[rows, others]
    folds, found = np.unique(units[every], return_inverse=True)[1] % _FOLDS, []
    for logs in (False, True)[: 1 + (problem.y[every].min() > 0)]:
        t = np.log(y) if logs else y
        origin, unit, parts = t.mean(), t.std(), np.zeros((2, len(every)))
        t = np.round((t - origin) / unit, 7)
        training = Training(encoded.Z, t, 0, weight, units[rows], encoded.categorical, encoded.codes, seed)
        for fold in range(_FOLDS):
            fit = np.flatnonzero(folds[: len(rows)] != fold)
            parts[:, folds == fold] = _tobit(training.take(fit), capped[fit], Z[folds == fold])
        stretch = weight[~capped] @ np.log(unit * (y[~capped] if logs else np.ones((~capped).sum())))
        for centres in (parts[0] + strength * parts[1] for strength in (0, 0.5, 1)):
            found.append((_misfit(t, capped, centres[: len(rows)], weight) + stretch, logs, origin + unit * centres))
    _, logs, centres = min(found, key=lambda fit: fit[0])
    order = np.argsort(every)
    return logs, centres[: len(rows)], centres[order[np.searchsorted(every[order], wanted)]]


def _above(residuals: Array, capped: Array, weight: Array, limits: Array, rng: np.random.Generator) -> Array:
    """For each of `limits`, the mean of the residuals above it, and a draw from them."""
    start = float(np.quantile(residuals[~capped], _TAIL_FROM))
    over = residuals > start
    shape, scale, _ = fit_pareto(residuals[over] - start, capped[over], weight[over])
    order = np.argsort(residuals, kind="stable")
    values, ends = residuals[order], (weight * ~capped)[order] / np.cumsum(weight[order][::-1])[::-1]
    values, ends = np.r_[values[values <= start], start], np.r_[ends[values <= start], 0]
    left = np.maximum(np.r_[1, np.cumprod(1 - ends)], 1e-12)  # before each value, and after the last
    sums = np.r_[np.cumsum((-np.diff(left) * values)[::-1])[::-1], 0] + left[-1] * (start + scale / (1 - shape))
    at, luck = np.searchsorted(values, limits), 1 - rng.random(len(limits))
    base = np.maximum(limits, start)
    scales = np.maximum(scale + shape * (base - start), scale / 4)
    means = np.where(limits > start, base + scales / (1 - shape), sums[at] / left[at])
    chance = luck * left[at]
    in_body = values[(np.searchsorted(-left, -chance) - 1).clip(0, len(values) - 1)]
    in_tail = base + scales * pareto(shape, np.maximum(left[-1] / chance, 1))
    return np.array([means, np.where(chance <= left[-1], in_tail, in_body)])
