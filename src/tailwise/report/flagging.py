"""What a team gets that looks into the highest scores first, or asks for a precision or a recall."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from tailwise.evaluation.cases import Classes, subject, weights
from tailwise.report.figures import BLUE, GREY, GUIDE, Plot
from tailwise.report.page import Section, Table
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.errors import InputError

_MOST_POINTS = 150
_MOST_COUNTS = 9
_ASKED = (0.5, 0.8, 0.9, 0.95)


def _scores(cases: Classes) -> Array:
    return cases.probabilities[subject(cases)][:, cases.positive]


def _from_the_top(cases: Classes, counts: Array) -> pd.DataFrame:
    """For each count of the highest scores. Rows that tie share their positives."""
    scores, weight = _scores(cases), weights(cases)
    negated, level = np.unique(-scores, return_inverse=True)
    rows, flagged, hits = (
        np.r_[0, np.cumsum(np.bincount(level, at))] for at in (None, weight, weight * (cases.y == cases.positive))
    )
    seen, found = np.interp(counts, rows, flagged), np.interp(counts, rows, hits)
    precision = found / np.where(seen > 0, seen, np.nan)
    top = {"k": counts, "threshold": -negated[np.searchsorted(rows, counts) - 1], "share": seen / flagged[-1]}
    return pd.DataFrame(
        top | {"precision": precision, "recall": found / hits[-1], "lift": precision * flagged[-1] / hits[-1]}
    )


def gain(cases: Classes) -> Plot:
    data = _from_the_top(cases, np.unique(np.geomspace(1, len(cases.y), _MOST_POINTS).round().astype(int)))
    base_rate = np.average(cases.y == cases.positive, weights=cases.weight)

    def draw(axes: Any) -> None:
        axes.plot(np.r_[0, data["share"]], np.r_[0, data["recall"]], color=BLUE, label="the model")
        axes.plot([0, base_rate, 1], [0, 1, 1], color=GREY, linewidth=0.8, label="a perfect order")
        axes.plot([0, 1], [0, 1], **GUIDE, label="chance")
        axes.set(xlabel="share of the rows, highest scores first", ylabel="share of the positives found")
        axes.legend(loc="lower right")

    return Plot("gain", "Cumulative gain.", draw, data)


def precision_at_k(cases: Classes) -> Table:
    counts = np.outer(10 ** np.arange(1, 9), [1, 2, 5]).ravel()
    most = min(len(cases.y), max(100, 5 * int(np.sum(cases.y == cases.positive))))
    counts = counts[counts <= most][-_MOST_COUNTS:] if most >= counts[0] else np.array([most])
    caption = "Precision at k: the k highest scores among these rows. Lift is over picking at random."
    return Table("precision_at_k", caption, _from_the_top(cases, counts).drop(columns="share"))


def thresholds_section(cases: Classes, decision: Decision) -> list[Section]:
    """What the params `precision` and `recall` give, on rows that did not choose the thresholds."""
    weight, true, rows = weights(cases), cases.y == cases.positive, []
    if decision.curve is None or not weight[true].any():
        return []
    for name, choose in (("precision", decision.curve.for_precision), ("recall", decision.curve.for_recall)):
        for level in _ASKED:
            with contextlib.suppress(InputError):  # out of the model's reach
                flagged = _scores(cases) >= (threshold := choose(level))
                hits, called = weight @ (flagged & true), weight @ flagged
                precision = hits / called if called else np.nan
                rows.append((f"{name}={level}", threshold, int(flagged.sum()), precision, hits / (weight @ true)))
    frame = pd.DataFrame(rows, columns=["asked for", "threshold", "rows flagged", "precision", "recall"])
    text = (
        f"The probabilities hold where {decision.curve.base_rate:.3%} of the rows are positive. If the training rows "
        "were sampled down, give the true share as base_rate. miss_cost and flag_cost give the cheapest decision."
    )
    caption = "The threshold that the model takes when asked for a precision or a recall, and what it gives here."
    return [Section("Other decisions, with no refit", text, panels=[Table("asked_thresholds", caption, frame)])]
