"""Scores with bootstrap intervals, and whether one model's lead over another is more than noise.

Each score here is a function of sums over rows. Rows are therefore added up in blocks first, and the blocks are
resampled, which takes the same time for any number of rows.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tailwise.metrics.bootstrap import resampled
from tailwise.metrics.formulas import floored, unit_deviance
from tailwise.report.cases import Cases, Classes, Numbers, weights
from tailwise.runtime.arrays import Array

_BLOCKS = 2000
_DRAWS = 500
_FEW_RARE_ROWS = 20
_SAME = 5e-4  # a gain that would be shown as zero

Formula = Callable[[Array], Array]  # from the sums, ... x models x terms, to ... x models


@dataclass(frozen=True)
class Comparison:
    """`scores` has each model's, and `gains` the first model's over each other. Intervals are of 95 %."""

    scores: pd.DataFrame
    gains: pd.DataFrame
    sentences: list[str]


def compare(cases: Cases) -> Comparison:
    terms, formulas, judged = _of_numbers(cases) if isinstance(cases, Numbers) else _of_classes(cases)
    names, sums = list(cases.answers), _sums(terms, cases.groups)
    scores: list[dict[str, Any]] = []
    gains: list[dict[str, Any]] = []
    with warnings.catch_warnings(action="ignore"):  # a sample with no rare row has no score for those
        for metric, formula in formulas.items():
            for name, values in zip(names, formula(sums).T, strict=True):
                scores.append({"score": metric, "model": name, **_interval(values)})
        for on, formula in judged.items():
            own, *others = formula(sums).T
            for name, other in zip(names[1:], others, strict=True):
                gain = _interval(1 - own / other if isinstance(cases, Numbers) else own - other)
                gains.append({"on": on, "against": name, **gain, "verdict": _verdict(**gain)})
    sentences = [_in_words(names[0], isinstance(cases, Numbers), **gain) for gain in gains]
    columns = ["on", "against", "value", "low", "high", "verdict"]
    return Comparison(pd.DataFrame(scores), pd.DataFrame(gains, columns=columns), sentences + _caveats(cases))


def _sums(terms: Array, groups: Array | None) -> Array:
    """From models x terms x rows, the sums over all rows and then over each bootstrap sample."""
    units = np.arange(terms.shape[2]) if groups is None else np.unique(groups, return_inverse=True)[1]
    block = np.random.default_rng(0).permutation(units.max() + 1)[units] % _BLOCKS
    blocks = np.array([[np.bincount(block, term) for term in model] for model in terms]).transpose(2, 0, 1).copy()
    return np.concatenate([blocks.sum(axis=0)[None], resampled(lambda at: blocks[at].sum(0), len(blocks), _DRAWS, 0)])


def _of_numbers(cases: Numbers) -> tuple[Array, dict[str, Formula], dict[str, Formula]]:
    weight, y = weights(cases), cases.y
    rare, centred = weight * cases.relevance(y), y - y.mean()
    terms = []
    for name, answer in cases.answers.items():
        error, leaning = answer - y, cases.focused.get(name, answer) - y
        of_model = [weight * error**2, weight * abs(error), rare * error**2, rare * leaning**2, weight * leaning**2]
        of_model += [] if cases.power is None else [weight * unit_deviance(y, floored(y, answer), cases.power)]
        terms.append([weight, weight * centred, weight * centred**2, *of_model])

    def r2(term: int) -> Formula:
        return lambda sums: 1 - sums[..., term] / (sums[..., 2] - sums[..., 1] ** 2 / sums[..., 0])

    formulas: dict[str, Formula] = {
        "R²": r2(3),
        "RMSE": lambda sums: np.sqrt(sums[..., 3] / sums[..., 0]),
        "MAE": lambda sums: sums[..., 4] / sums[..., 0],
    }
    judged: dict[str, Formula] = {"overall": lambda sums: sums[..., 3]}
    if cases.power is not None:
        formulas[f"Tweedie deviance, power {cases.power:g}"] = judged["deviance"] = lambda sums: (
            sums[..., 8] / sums[..., 0]
        )
    if cases.has_rare:
        formulas["SERA"] = lambda sums: sums[..., 5]
        judged["rare"] = lambda sums: sums[..., 6]
        formulas |= {"SERA at focus 1": judged["rare"], "R² at focus 1": r2(7)} if cases.focused else {}
    return np.array(terms), formulas, judged


def _of_classes(cases: Classes) -> tuple[Array, dict[str, Formula], dict[str, Formula]]:
    weight, true = weights(cases), cases.y == cases.positive
    terms = []
    for name, answer in cases.answers.items():
        called = cases.focused.get(name, answer) == cases.positive
        terms.append([weight * flags for flags in (true & called, true, called, answer == cases.y, True)])
    formulas: dict[str, Formula] = {
        "F1": lambda sums: 2 * sums[..., 0] / (sums[..., 1] + sums[..., 2]),
        "Precision": lambda sums: sums[..., 0] / sums[..., 2],
        "Recall": lambda sums: sums[..., 0] / sums[..., 1],
        "Accuracy": lambda sums: sums[..., 3] / sums[..., 4],
    }
    return np.array(terms), formulas, {"rare": formulas["F1"], "overall": formulas["Accuracy"]}


def _interval(values: Array) -> dict[str, float]:
    finite = values[1:][np.isfinite(values[1:])]
    low, high = np.quantile(finite, [0.025, 0.975]) if len(finite) else (np.nan, np.nan)
    return {"value": float(values[0]) if np.isfinite(values[0]) else np.nan, "low": float(low), "high": float(high)}


def _verdict(value: float, low: float, high: float) -> str:
    if not np.isfinite([value, low, high]).all():
        return "unknown"
    if max(abs(low), abs(high)) < _SAME:
        return "the same"
    return "better" if low > 0 else "worse" if high < 0 else "within noise"


def _in_words(
    name: str, numeric: bool, on: str, against: str, value: float, low: float, high: float, verdict: str
) -> str:
    where = {"overall": "Overall", "deviance": "As a price"}.get(on, f"On the rare {'cases' if numeric else 'class'}")
    if verdict == "unknown":
        return f"{where}, {name} cannot be compared with {against} on these rows."
    if verdict == "the same":
        return f"{where}, {name} scores the same as {against}."
    score, better, worse = ("accuracy" if on == "overall" else "F1"), "higher", "lower"
    if numeric:
        score, better, worse = {"overall": "squared error", "deviance": "deviance"}.get(on, "SERA"), "lower", "higher"
    change, *ends = (
        f"{abs(gain):{'.1%' if numeric else '.3f'}} {better if gain >= 0 else worse}" for gain in (value, low, high)
    )
    relation = {"better": "beats", "worse": "loses to", "within noise": "is within noise of"}[verdict]
    return f"{where}, {name} {relation} {against}: its {score} is {change} ({ends[0]} to {ends[1]})."


def _caveats(cases: Cases) -> list[str]:
    if isinstance(cases, Numbers) and not cases.has_rare:
        return ["None of these rows is a rare case, so nothing is known about those."]
    rare = int((cases.relevance.is_rare(cases.y) if isinstance(cases, Numbers) else cases.y == cases.positive).sum())
    return [f"The rare rows among these number only {rare}, so even the intervals are rough."] * (rare < _FEW_RARE_ROWS)
