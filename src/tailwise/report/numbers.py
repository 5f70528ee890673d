"""What the report shows of a numeric target."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tailwise.evaluation.cases import Numbers, evenly, subject, weights
from tailwise.metrics.objectives import regression_scores
from tailwise.metrics.rare import error_by_region, sera_curve
from tailwise.metrics.relevance import Relevance
from tailwise.report.figures import BLUE, GREY, GUIDE, MOST_ROWS, ORANGE, Plot, label, linear_up_to
from tailwise.report.page import Section, Table
from tailwise.runtime.arrays import Array

_MOST_POINTS = 1200  # of the common rows, and of the rare
_LEVELS = (0.2, 0.4, 0.6, 0.8, 0.9, 0.95)


def target_plot(y: Array, relevance: Relevance, edges: Sequence[float]) -> Plot:
    turn = linear_up_to(y)
    bounds = np.linspace(y.min(), y.max(), 41)
    if turn is not None:
        bounds = turn * np.sinh(np.linspace(np.arcsinh(y.min() / turn), np.arcsinh(y.max() / turn), 41))
        bounds[[0, -1]] = y.min(), y.max()
    counts = np.histogram(y, bounds)[0]

    def draw(axes: Any) -> None:
        axes.stairs(counts, bounds, fill=True, color="#bcd6ee")
        axes.set(xlabel="target", ylabel="rows", yscale="log" if counts.max() > 0.4 * len(y) else "linear")
        if turn is not None:
            axes.set_xscale("symlog", linthresh=turn)
        axes.set_xlim(bounds[0], bounds[-1])
        right, fine = axes.twinx(), np.interp(np.linspace(0, 40, 321), np.arange(41), bounds)
        right.plot(fine, relevance(fine), color=ORANGE)
        for edge in edges:
            right.axvline(edge, **GUIDE)
        right.set_ylim(-0.02, 1.05)
        right.set_ylabel("relevance", color=ORANGE)

    data = pd.DataFrame({"from": bounds[:-1], "to": bounds[1:], "rows": counts})
    data["relevance"] = relevance((bounds[:-1] + bounds[1:]) / 2)
    caption = "The training targets, and how much each value counts as rare."
    if edges:
        caption += " Dashed lines are the bin edges of the first gate below."
    return Plot("target", caption, draw, data)


def predicted_against_actual(cases: Numbers) -> Plot:
    y, answer, rare = cases.y, cases.answers[subject(cases)], cases.relevance.is_rare(cases.y)

    def draw(axes: Any) -> None:
        for inside, colour, name in ((~rare, BLUE, "common"), (rare, ORANGE, "rare")):
            rows = np.flatnonzero(inside)[evenly(int(inside.sum()), _MOST_POINTS)]
            if len(rows):
                axes.plot(y[rows], answer[rows], "o", color=colour, ms=3, mew=0, alpha=0.5, label=name)
        ends = [min(y.min(), answer.min()), max(y.max(), answer.max())]
        axes.plot(ends, ends, **GUIDE)
        if (turn := linear_up_to(y)) is not None:
            axes.set_xscale("symlog", linthresh=turn)
            axes.set_yscale("symlog", linthresh=turn)
        axes.set(xlabel="actual", ylabel="predicted")
        axes.legend(loc="upper left", markerscale=2)

    sample = f" Up to {_MOST_POINTS:,} rows of each kind are drawn." if len(y) > _MOST_POINTS else ""
    return Plot("predicted_against_actual", "Points under the line are predicted too low." + sample, draw)


def _all_answers(cases: Numbers) -> dict[str, Array]:
    """Every model's answers, but for a constant's, which would dwarf the rest."""
    own = subject(cases)
    answers = {name: answer for name, answer in cases.answers.items() if name == own or np.ptp(answer) > 0}
    return answers | ({f"{own} at focus 1": cases.focused[own]} if own in cases.focused else {})


def regions(cases: Numbers) -> Table:
    tables = {
        name: error_by_region(cases.y, answer, cases.relevance, sample_weight=cases.weight)
        for name, answer in _all_answers(cases).items()
    }
    table = pd.concat(tables, names=["model"]).reset_index()
    order = {"all": 0, "common": 1, "low": 2, "high": 3}
    table = table[table["rows"] > 0].sort_values("region", key=lambda names: names.map(order), kind="stable")
    table["region"] = table["region"].replace({"low": "rare, low", "high": "rare, high"})
    caption = "Error by region of the target. A negative bias means that predictions are too low."
    return Table("error_by_region", caption, table[["region", "rows", "model", "rmse", "mae", "bias"]], broad=True)


def ser_curve(cases: Numbers) -> Plot:
    curves = {
        name: sera_curve(cases.y, answer, cases.relevance, steps=100, sample_weight=cases.weight)
        for name, answer in _all_answers(cases).items()
    }
    data = pd.DataFrame({"relevance": np.linspace(0, 1, 101)} | {name: curve[1] for name, curve in curves.items()})

    def draw(axes: Any) -> None:
        for name, (cutoffs, errors) in curves.items():
            axes.plot(cutoffs[1:], errors[1:], label=label(name))
        axes.set(xlabel="relevance of at least", ylabel="summed squared error", ylim=(0, None))
        axes.legend(loc="lower left")

    return Plot("ser_curve", "The SER curve: error on ever rarer rows. The area under it is SERA.", draw, data)


def errors_section(cases: Numbers, *first: Plot) -> Section:
    panels: list[Plot | Table] = [*first, predicted_against_actual(cases)]
    panels += [ser_curve(cases), regions(cases)] if cases.has_rare else [regions(cases)]
    return Section("Where it is right and wrong", cases.relevance.describe(), panels=panels)


def focus_plot(cases: Numbers, answer_at: Callable[[float], Array]) -> Plot:
    answers = {focus: answer_at(focus) for focus in (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)}
    scores = [regression_scores(cases.y, answer, cases.relevance, cases.weight) for answer in answers.values()]
    data = pd.DataFrame(scores)[["r2", "sera"]].assign(focus=list(answers))
    data["mean_prediction"] = [np.average(answer, weights=cases.weight) for answer in answers.values()]

    def draw(axes: Any) -> None:
        axes.plot(data["focus"], data["r2"], "o-", color=BLUE)
        axes.set_xlabel("focus")
        axes.set_ylabel("R² (higher is better)", color=BLUE)
        right = axes.twinx()
        right.plot(data["focus"], data["sera"] / (data["sera"][0] or 1), "s-", color=ORANGE)
        right.set_ylabel("SERA, over that at focus 0", color=ORANGE)

    return Plot("focus", "More focus gives up overall accuracy for the rare cases. It needs no refit.", draw, data)


def coverage_plot(cases: Numbers, quantile: Callable[[Array, float], Array]) -> Plot:
    """`quantile` takes rows, by position, and a level."""
    rows = evenly(len(cases.y), MOST_ROWS)
    y, weight = cases.y[rows], weights(cases)[rows]
    inside = np.array([(quantile(rows, (1 - at) / 2) <= y) & (y <= quantile(rows, (1 + at) / 2)) for at in _LEVELS])
    kinds = {"all rows": weight, "rare rows": weight * cases.relevance.is_rare(y)}
    data = pd.DataFrame({"claimed": _LEVELS} | {name: inside @ at / at.sum() for name, at in kinds.items() if at.any()})

    def draw(axes: Any) -> None:
        axes.plot([0, 1], [0, 1], **GUIDE)
        for name, colour in zip(data.columns[1:], (BLUE, ORANGE, GREY), strict=False):
            axes.plot(data["claimed"], data[name], "o-", color=colour, label=name)
        axes.set(xlabel="the interval claims", ylabel="share of targets inside")
        axes.legend(loc="upper left")

    held = " and ".join(f"{share:.0%} of {name}" for name, share in data.iloc[_LEVELS.index(0.9), 1:].items())
    caption = f"The 90% interval holds {held}. It is calibrated on all rows, and rare ones are the surprises."
    return Plot("coverage", caption, draw, data)
