"""What the report shows of classes. Curves set the positive class against the rest."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull

from tailwise.evaluation.cases import Classes, evenly, subject, weights
from tailwise.evaluation.class_samples import ClassSamples, ends_of
from tailwise.metrics.classes import average_precision, confusion, ranked_counts, roc_auc
from tailwise.report.figures import BLUE, GREEN, GREY, GUIDE, ORANGE, Plot, label
from tailwise.report.flagging import gain, precision_at_k
from tailwise.report.page import Section, Table
from tailwise.runtime.arrays import Array
from tailwise.utils.wording import figure

_MOST_POINTS = 150
_MOST_CURVES = 12


def _cuts(true: Array, score: Array, weight: Array | None) -> pd.DataFrame:
    """The rates when each distinct score, from the highest down, is the threshold."""
    hits, false = (np.cumsum(counts[::-1]) for counts in ranked_counts(true, score, weight))
    rates = {"threshold": np.unique(score)[::-1], "recall": hits / hits[-1], "false_alarms": false / false[-1]}
    rates |= {"precision": hits / np.maximum(hits + false, 1e-300), "f1": 2 * hits / (hits + false + hits[-1])}
    along = np.linspace(0, 2, _MOST_POINTS)  # evenly along the ROC curve, where all that matters may lie in a corner
    rows = np.searchsorted(rates["recall"] + rates["false_alarms"], along).clip(max=len(hits) - 1)
    return pd.DataFrame(rates).iloc[np.union1d(rows, evenly(len(hits), _MOST_POINTS))]


def _scores(cases: Classes) -> dict[str, Array]:
    return {name: shares[:, cases.positive] for name, shares in cases.probabilities.items()}


def precision_recall(cases: Classes) -> Plot:
    true = cases.y == cases.positive
    curves = {name: _cuts(true, score, cases.weight) for name, score in _scores(cases).items()}

    def draw(axes: Any) -> None:
        for name, score in _scores(cases).items():
            area = average_precision(*ranked_counts(true, score, cases.weight))
            axes.step(curves[name]["recall"], curves[name]["precision"], label=f"{label(name)}, {area:.3f}")
        axes.axhline(np.average(true, weights=cases.weight), **GUIDE, label="chance")
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.03))
        axes.legend(loc="best")

    data = pd.concat(curves, names=["model"]).reset_index(level=0)
    return Plot("precision_recall", "Precision against recall, with the average precision.", draw, data)


def roc(true: Array, score: Array, weight: Array | None, members: Mapping[str, Array], caption: str) -> Plot:
    def points(of: Array) -> Array:
        return np.vstack([[0, 0], _cuts(true, of, weight)[["false_alarms", "recall"]]])

    own, curves = points(score), [points(member) for member in members.values()]
    corners = np.vstack([[[0, 0], [1, 0], [1, 1]], *curves])
    hull = corners[ConvexHull(corners).vertices]
    hull = np.unique(hull[hull[:, 1] >= hull[:, 0]], axis=0)

    def draw(axes: Any) -> None:
        for at, curve in enumerate(curves[:_MOST_CURVES]):
            axes.plot(*curve.T, color=GREY, linewidth=0.6, alpha=0.6, label=None if at else "members")
        if curves:
            axes.plot(*hull.T, color=ORANGE, linewidth=1.2, label="their convex hull")
        axes.plot(*own.T, color=BLUE, label=f"the model, area {roc_auc(*ranked_counts(true, score, weight)):.3f}")
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.set(xlabel="false alarm rate", ylabel="recall")
        axes.legend(loc="lower right")

    lines = {"model": own} | ({"hull": hull} if curves else {})
    frames = {name: pd.DataFrame(line, columns=["false_alarms", "recall"]) for name, line in lines.items()}
    return Plot("roc", caption, draw, pd.concat(frames, names=["curve"]).reset_index(level=0))


def calibration(cases: Classes) -> Plot:
    score, weight = _scores(cases)[subject(cases)], weights(cases)
    sums = pd.DataFrame({"rows": 1, "weight": weight, "predicted": weight * score})
    sums["observed"] = weight * (cases.y == cases.positive)
    data = sums.groupby(np.searchsorted([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92], score)).sum()
    data = data[["predicted", "observed"]].div(data["weight"], axis=0).assign(rows=data["rows"]).dropna()

    def draw(axes: Any) -> None:
        axes.plot([0, 1], [0, 1], **GUIDE)
        spread = 2 * np.sqrt(data["predicted"] * (1 - data["predicted"]) / data["rows"])
        axes.errorbar(data["predicted"], data["observed"], spread, fmt="o-", color=BLUE, ecolor="#bcd6ee")
        axes.set(xlabel="predicted probability", ylabel="observed share", ylim=(-0.03, 1.03))

    return Plot("calibration", "Calibration. A bar that reaches the diagonal is off by no more than noise.", draw, data)


def thresholds(cases: Classes, chosen: float | None) -> Plot:
    data = _cuts(cases.y == cases.positive, _scores(cases)[subject(cases)], cases.weight)

    def draw(axes: Any) -> None:
        for name, colour in (("f1", BLUE), ("precision", ORANGE), ("recall", GREEN)):
            axes.plot(data["threshold"], data[name], color=colour, label=name)
        if chosen is not None:
            axes.axvline(chosen, **GUIDE, label=f"the model's, {figure(chosen)}")
        axes.set(xlabel="threshold", xlim=(0, 1), ylim=(0, 1.03))
        axes.legend(loc="best")

    return Plot("threshold", "What another threshold would give.", draw, data)


def confusion_table(name: str, caption: str, matrix: Array, labels: list[str]) -> Table:
    """Each row of `matrix` is a true class."""
    totals = matrix.sum(axis=1)
    frame = pd.DataFrame(matrix / np.where(totals > 0, totals, np.nan)[:, None], columns=labels)
    frame.insert(0, "rows", totals.round().astype(int), allow_duplicates=True)
    frame.insert(0, "actual ↓ predicted →", labels)
    return Table(name, caption, frame, shaded=True)


def class_table(cases: Classes) -> Table:
    with warnings.catch_warnings(action="ignore"):  # a class may be absent, or never predicted
        scores = ClassSamples(cases).by_class(cases.answers[subject(cases)])
    frame = pd.DataFrame({"class": cases.labels, "rows": np.bincount(cases.y, minlength=len(cases.labels))})
    whole = frame.copy()
    for name, values in scores.items():
        ends = pd.DataFrame(map(ends_of, values.T))
        whole[[name, f"{name}_low", f"{name}_high"]] = ends
        frame[name] = ["" if np.isnan(at[0]) else "{:.3f} ({:.3f} to {:.3f})".format(*at) for at in ends.to_numpy()]
    return Table("classes", "Each class against the rest, with 95% intervals.", frame, broad=True, whole=whole)


def skill(true: Array, weight: Array | None, members: Mapping[str, Array], shares: Mapping[str, float]) -> Plot:
    areas = [float(average_precision(*ranked_counts(true, score, weight))) for score in members.values()]
    data = pd.DataFrame({"member": list(members), "average_precision": areas, "weight": [shares[at] for at in members]})

    def draw(axes: Any) -> None:
        axes.scatter(data["average_precision"], data["weight"], c=np.where(data["weight"] > 0, BLUE, GREY), s=22)
        axes.set(xlabel="the member's own average precision", ylabel="its weight")

    caption = "Weight against skill, out of fold. A weaker member earns weight by erring on other rows."
    return Plot("weight_against_skill", caption, draw, data)


def errors_section(cases: Classes, threshold: float | None = None, roc_plot: Plot | None = None) -> Section:
    matrix = confusion(cases.y, cases.answers[subject(cases)], len(cases.labels), cases.weight)
    panels: list[Plot | Table] = []
    has_both_sides = np.bincount(cases.y == cases.positive, weights(cases), 2).all()
    if subject(cases) in cases.probabilities and has_both_sides:
        own = _scores(cases)[subject(cases)]
        roc_plot = roc_plot or roc(cases.y == cases.positive, own, cases.weight, {}, "The ROC curve.")
        panels = [precision_recall(cases), roc_plot, calibration(cases), thresholds(cases, threshold)]
        panels += [gain(cases), precision_at_k(cases)]
    panels.append(confusion_table("confusion", "Where the rows of each class went.", matrix, cases.labels))
    panels.append(class_table(cases))
    text = f"The positive class is {cases.labels[cases.positive]!r}."
    return Section("Where it is right and wrong", text, panels=panels)
