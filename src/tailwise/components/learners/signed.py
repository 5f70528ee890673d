"""Linear models and GLMs whose coefficients keep to given signs, which no library of ours offers."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError

_WIDEST = 4000
_STEPS = 25
_HALVINGS = 20
_LEAST_GAIN = 1e-6


def _solve(curvature: Array, pull: Array, signs: Array) -> Array:
    """The least `b' curvature b / 2 - pull' b` with those signs. The free coefficients are eliminated first."""
    order, free = np.argsort(signs != 0, kind="stable"), np.count_nonzero(signs == 0)
    root = cholesky(curvature[np.ix_(order, order)])
    wanted, found = solve_triangular(root, pull[order], trans="T"), np.zeros(len(order))
    if len(own := signs[order[free:]]):
        found[free:] = own * nnls(root[free:, free:] * own, wanted[free:], maxiter=50 * len(own))[0]
    found[:free] = solve_triangular(root[:free, :free], wanted[:free] - root[:free, free:] @ found[free:])
    return found[np.argsort(order)]


def _terms(family: float | str, y: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Each row's loss, and its first two derivatives by the score."""
    if family == "binomial":
        chance = expit(scores)
        return np.logaddexp(0, scores) - y * scores, chance - y, chance * (1 - chance)
    if isinstance(family, str):
        return np.square(scores - y) / 2, scores - y, np.ones(len(y))
    scores = scores.clip(-100, 100)
    falling, rising = y * np.exp((1 - family) * scores), np.exp((2 - family) * scores)
    loss = (y * -scores if family == 1 else falling / (family - 1)) + (scores if family == 2 else rising / (2 - family))
    return loss, rising - falling, (family - 1) * falling + (2 - family) * rising


def fit_glm(
    Z: Array, y: Array, weight: Array, family: float | str, penalty: float, signs: Array | None = None
) -> tuple[Array, float]:
    """The coefficients and the intercept, by Newton's method, under a ridge `penalty` on the summed loss.

    `family` is "gaussian", "binomial", or a Tweedie power from 1 to 2 under a log link.
    """
    if Z.shape[1] > _WIDEST:
        raise InputError(f"under constraints it takes at most {_WIDEST:,} features, and there are {Z.shape[1]:,}")
    design = np.column_stack([Z, np.ones(len(Z))])
    signs = np.r_[np.zeros(Z.shape[1]) if signs is None else signs, 0]
    penalties, found = np.r_[np.full(Z.shape[1], penalty), 0] + 1e-9 * weight.sum(), np.zeros(design.shape[1])

    def loss(coefficients: Array) -> float:
        return float(weight @ _terms(family, y, design @ coefficients)[0] + penalties @ coefficients**2 / 2)

    least = loss(found)
    for _ in range(1 if family == "gaussian" else _STEPS):
        _, slopes, bends = _terms(family, y, design @ found)
        scaled = design * np.sqrt(weight * bends)[:, None]
        curvature = scaled.T @ scaled + np.diag(penalties)
        aim = _solve(curvature, curvature @ found - design.T @ (weight * slopes) - penalties * found, signs)
        for step in 0.5 ** np.arange(_HALVINGS):
            if (now := loss(tried := (1 - step) * found + step * aim)) <= least:
                break
        found, gain, least = tried, least - now, now
        if gain <= _LEAST_GAIN * abs(least):
            break
    return found[:-1], float(found[-1])
