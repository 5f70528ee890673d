"""Whether the distribution is calibrated, in the whole and in the tail, and where it leaves the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tailwise.data.dataset import Dataset
from tailwise.evaluation.cases import evenly
from tailwise.report.figures import BLUE, GUIDE, ORANGE, Plot, linear_up_to
from tailwise.report.page import Section, Table
from tailwise.report.totals import segments_of
from tailwise.runtime.arrays import Array
from tailwise.runtime.distribution import Capped, Distribution
from tailwise.runtime.tails import Tail
from tailwise.utils.wording import spoken

_MOST_ROWS = 10_000
_CURVE_ROWS = 2000
_LEVELS = (0.9, 0.95, 0.99, 0.999)
_RISKS = (0, 0.001, 0.01, 0.05, 0.2, 0.5)


def distribution_section(
    rows: Dataset, whole: Distribution, tail: Tail, trained: Array, segments: Sequence[str]
) -> Section:
    """`trained` are the training targets, as they were recorded."""
    at = evenly(len(rows), _MOST_ROWS)
    rows, whole = rows.take(at), whole.take(at)
    recorded = whole if rows.caps is None else Capped(whole, np.minimum(rows.caps, 1e150))
    y, weight = rows.y, np.ones(len(at)) if rows.weight is None or not rows.weight.any() else rows.weight
    weight = weight / weight.mean()
    above, from_here = recorded.exceed(y), recorded.exceed(y - 1e-9 * (np.abs(y) + np.ptp(trained)))
    ranks = 1 - above - np.random.default_rng(0).random(len(y)) * (from_here - above)  # at random within an atom
    limit = float(np.quantile(trained, 0.95, method="lower"))
    limit = limit if limit < trained.max() else float(trained[trained < limit].max(initial=limit - 1))
    terms = np.array([weight, weight * (y > limit), weight * (chance := recorded.exceed(limit))])
    terms = np.vstack([terms, weight**2 * chance * (1 - chance)])
    by_risk = _counts(terms, np.searchsorted(_RISKS, chance, side="right") - 1, [f"from {at:.1%}" for at in _RISKS])
    tables = {"(forecast chance)": by_risk}
    of_columns = {name: _counts(terms, codes, labels) for name, codes, labels in segments_of(rows, segments)}
    misfit = {name: (at["observed"] - at["expected"]).abs().sum() for name, at in of_columns.items()}
    tables |= {name: of_columns[name] for name in sorted(misfit, key=lambda name: -misfit[name])}
    table = pd.concat(tables, names=["column"]).reset_index(level=0)
    caption = (
        f"Targets above {spoken(limit, 4)}, by their forecast chance and by subgroup. Noise is two standard errors."
    )
    panels: list[Plot | Table] = [
        _calibration(ranks, weight),
        _return_levels(y, weight, whole, trained),
        _tail_table(ranks, weight),
        Table("exceedances", caption, table, broad=True),
    ]
    return Section("The distribution and its tail", _in_words(tail, trained), panels=panels)


def _in_words(tail: Tail, trained: Array) -> str:
    text = (
        f"The data ends at {spoken(trained.max(), 4)}, the largest of {len(trained):,} training targets. Any larger "
        f"value, and any chance under about 1 in {len(trained):,}, is extrapolation."
    )
    if not tail.rows:
        return text
    return (
        f"{text} Above each row's 0.9 quantile, a generalized Pareto tail was fitted to {tail.rows:,} rows. Its shape "
        f"is {tail.shape:z.2f} ± {2 * tail.error:.2f} (two standard errors): 0 is an exponential tail, and from 0.5 on "
        "the variance is infinite."
    )


def _counts(terms: Array, codes: Array, labels: Sequence[str]) -> pd.DataFrame:
    rows, observed, expected, variance = (np.bincount(codes, term, len(labels)) for term in terms)
    table = {"segment": labels, "rows": rows, "expected": expected, "observed": observed}
    return pd.DataFrame(table | {"noise": 2 * np.sqrt(variance.clip(0))})[rows > 0]


def _calibration(ranks: Array, weight: Array) -> Plot:
    bounds = np.linspace(0, 1, 21)
    data = pd.DataFrame({"from": bounds[:-1], "to": bounds[1:]})
    data["share"] = np.histogram(ranks.clip(0, 1), bounds, weights=weight)[0] / weight.sum()
    noise = ndtri(0.975) * np.sqrt(0.05 * 0.95 * (weight @ weight)) / weight.sum()

    def draw(axes: Any) -> None:
        axes.stairs(data["share"], bounds, fill=True, color="#bcd6ee")
        axes.axhspan(max(0, 0.05 - noise), 0.05 + noise, color=ORANGE, alpha=0.15, linewidth=0)
        axes.axhline(0.05, **GUIDE)
        axes.set(xlabel="the target's level in its own forecast", ylabel="share of rows", xlim=(0, 1))

    caption = "Calibration. Right forecasts keep most bars in the band; too narrow ones make a U, and too wide a hump."
    return Plot("calibration", caption, draw, data)


def _tail_table(ranks: Array, weight: Array) -> Table:
    chances = 1 - np.array(_LEVELS)
    table = pd.DataFrame({"quantile": [f"{at:g}" for at in _LEVELS], "expected": chances * weight.sum()})
    table["observed"] = [weight @ (ranks > level) for level in _LEVELS]
    table["noise"] = 2 * np.sqrt(chances * (1 - chances) * (weight @ weight))
    return Table("tail_calibration", "Calibration of the tail: rows whose target passed their own quantile.", table)


def _return_levels(y: Array, weight: Array, distribution: Distribution, trained: Array) -> Plot:
    at = evenly(len(y), _CURVE_ROWS)
    values, chances = distribution.take(at).atoms()
    masses = (chances * (weight[at] if weight[at].any() else np.ones(len(at)))[:, None]).ravel()
    periods, seen = np.geomspace(2, 30 * len(trained), 40), np.geomspace(2, max(len(y), 3), 25)
    levels = np.quantile(values.ravel(), 1 - 1 / periods, weights=masses, method="inverted_cdf")
    data = pd.DataFrame({"once_in_rows": periods, "level": levels})

    def draw(axes: Any) -> None:
        axes.plot(periods, levels, color=BLUE, label="the model")
        observed = np.quantile(y, 1 - 0.999 / seen, weights=weight, method="inverted_cdf")
        axes.plot(seen, observed, "o", color=ORANGE, ms=3, label="these rows")
        axes.axvspan(len(trained), periods[-1], color=GUIDE["color"], alpha=0.15, linewidth=0, label="extrapolation")
        axes.axhline(trained.max(), **GUIDE, label="largest in training")
        axes.set(xscale="log", xlabel="once in so many rows", ylabel="target")
        if (turn := linear_up_to(np.r_[y, levels])) is not None:
            axes.set_yscale("symlog", linthresh=turn)
        axes.legend(loc="upper left")

    return Plot(
        "return_levels", "Return levels: the target that one row in so many exceeds, among rows like these.", draw, data
    )
