"""The distribution of a sum over rows, by simulation, with the error that the rows share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.body import from_logit
from tailwise.runtime.distribution import Distribution, in_parts, layer
from tailwise.runtime.model import RegressionModel

DRAWS = 20_000
_BORDERS = np.r_[0, from_logit(np.linspace(-14, 14, 200)), 1]
_LEVELS, _MASSES = (_BORDERS[1:] + _BORDERS[:-1]) / 2, np.diff(_BORDERS)
_FEW_ROWS = 20  # that are drawn one by one
_MOST_CORRELATION = 0.05  # that the error of the level gives two rows; any more is in each row's own spread

Layer = tuple[float, float]


def totals(
    model: RegressionModel, X: Array, groups: Sequence[Array], levels: Sequence[float], of: Layer | None = None
) -> list[dict[str, Any]]:
    """The `rows`, `mean` and `quantiles` of the sum over each of `groups`, which hold positions in `X`.

    With `of`, the sum is of each row's part in that layer.
    """
    distribution, exposure = model.distribution(X)[0], model.exposures(X)
    shared, rng, found = model.about["shared_error"], np.random.default_rng(0), []
    # The level is as unsure as a total of the training rows, whose error weighs more on a book that is larger.
    level = shared["clustering"] * (len(X) if exposure is None else exposure.sum()) / shared["exposure"]
    for rows in groups:
        draws, mean, deviations, least = _independent(distribution.take(rows), len(rows), shared["rows"], of, rng)
        own, pairs = deviations @ deviations, deviations.sum() ** 2 - deviations @ deviations
        variance = min(level * own, _MOST_CORRELATION * pairs) + min((shared["clustering"] - 1) * own, pairs)
        variance = max(0.0, variance + (shared["segments"] * (1 - len(rows) / len(X)) + shared["periods"]) * pairs)
        if least >= 0 and mean > 0:
            spread = np.sqrt(np.log1p(variance / mean**2))
            draws = draws.clip(0) * rng.lognormal(-(spread**2) / 2, spread, DRAWS)
        else:
            draws += rng.normal(0, np.sqrt(variance), DRAWS)
        quantiles = {f"{at:.15g}": float(np.quantile(draws, at, method="inverted_cdf")) for at in levels}
        found.append({"rows": len(rows), "mean": mean, "quantiles": quantiles})
    return found


def _independent(
    distribution: Distribution, rows: int, trained: float, of: Layer | None, rng: np.random.Generator
) -> tuple[Array, float, Array, float]:
    """Draws of the sum, and its mean; each row's standard deviation, as far as `trained` rows show; the least value."""
    draws, mean, deviations, least = np.zeros(DRAWS), 0.0, [], np.inf
    seen = np.searchsorted(_LEVELS, [0.5 / trained, 1 - 0.5 / trained]).clip(max=len(_LEVELS) - 1)
    for _, part in in_parts(distribution, rows):
        table = np.column_stack([part.quantile(level) for level in _LEVELS])
        table, means = (table, part.mean) if of is None else (table.clip(*of) - of[0], layer(part, *of))
        usual = table.clip(table[:, seen[:1]], table[:, seen[1:]])
        deviations.append(np.sqrt(np.square(usual - (usual @ _MASSES)[:, None]) @ _MASSES))
        order = np.argsort(-deviations[-1], kind="stable")
        few, many = np.split(order, [_FEW_ROWS if len(order) > 3 * _FEW_ROWS else len(order)])
        for row in table[few]:
            draws += row[np.searchsorted(_BORDERS, rng.random(DRAWS), side="right") - 1]
        draws += _of_many(table[many], float(means[many].sum()), rng) if len(many) else 0
        mean, least = mean + float(means.sum()), min(least, table.min())
    return draws, mean, np.concatenate(deviations), least


def _of_many(table: Array, mean: float, rng: np.random.Generator) -> Array:
    """The few rows that land far out are drawn, and the sum of the others is normal."""
    share = _FEW_ROWS / len(table)
    outer = (share / 4 > _LEVELS) | (1 - share < _LEVELS)
    chance, inner = _MASSES[outer].sum(), _MASSES[~outer] / _MASSES[~outer].sum()
    centres = table[:, ~outer] @ inner
    variance = (1 - chance) * (np.square(table[:, ~outer] - centres[:, None]) @ inner).sum()
    jumps, owners = (
        table[:, outer] - centres[:, None],
        np.repeat(np.arange(DRAWS), rng.binomial(len(table), chance, DRAWS)),
    )
    cells = rng.choice(outer.sum(), len(owners), p=_MASSES[outer] / chance)
    drawn = np.bincount(owners, jumps[rng.integers(len(table), size=len(owners)), cells], DRAWS)
    middle = mean - (jumps @ _MASSES[outer]).sum() if variance else centres.sum()
    return drawn + rng.normal(middle, np.sqrt(variance), DRAWS)
