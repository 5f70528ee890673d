"""What each leading column does to the answer and to its tail, beside actual against expected in its bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.report.bands import by_band, weights_of
from tailwise.report.figures import BLUE, GREEN, GREY, ORANGE, Plot, label
from tailwise.report.page import Section, Table
from tailwise.report.totals import segments_of
from tailwise.runtime.arrays import Array
from tailwise.runtime.effort import microseconds
from tailwise.runtime.model import ClassModel, Model
from tailwise.runtime.sparse import SparseRows

_COLUMNS = 5
_DRAWN = 3
_BANDS = 8
_MICROSECONDS = 100_000
_SAMPLE = (6, 40)
_LETTERS = 81  # of the bands' labels, along one axis


def effects_section(
    model: Model, rows: Dataset, actual: Array, expected: Array, ranked: Sequence[str]
) -> Section | None:
    """`ranked` are the columns by their importance. For classes, `actual` is 1 for the positive one."""
    kinds = {column.name: column.kind for column in rows.schema.columns}
    names = [name for name in ranked if kinds[name] != "text" and name != rows.exposure][:_COLUMNS]
    if not names or isinstance(rows.X, SparseRows):
        return None
    level = 0.01 if model.about.get("relevance", {}).get("tail") == "low" else 0.99
    sample = _sample(rows, expected, _MICROSECONDS / (_COLUMNS * _BANDS * (50 + microseconds(model.root))))
    tables, typical = {}, []
    for name, codes, labels in segments_of(rows, names, _BANDS):
        tables[name] = by_band(rows, actual, expected, codes, labels).nlargest(_BANDS + 1, "rows").sort_index()
        own = np.array(rows.schema.sources) == name
        for inside in (np.flatnonzero(codes == code) for code in tables[name].index):
            middle = inside[np.argsort(rows.X[inside, own.argmax()], kind="stable")[len(inside) // 2]]
            typical.append(np.where(own, rows.X[middle], sample.X))
    table = pd.concat(tables, names=["column"]).reset_index(level=0)
    table = table.assign(**_effects(model, np.concatenate(typical), sample, level))
    table = pd.concat([table[table["column"] == name] for name in names])
    unit = "per unit of exposure" if rows.exposure else "mean target" if rows.classes is None else "share of positives"
    text = (
        f"An effect is the mean answer for {len(sample)} rows when the column is set to the middle of a band and all "
        "else stays. Actual and expected are of the rows that really lie in the band, so they include whatever goes "
        "with the column. Whiskers are two standard errors."
    )
    plots = [
        _plot(at, table[table["column"] == name], unit, kinds[name] != "category")
        for at, name in enumerate(names[:_DRAWN])
    ]
    return Section(
        "Effects",
        text,
        panels=[*plots, Table("column_effects", "The same in numbers, for more columns.", table, broad=True)],
    )


def _sample(rows: Dataset, expected: Array, wanted: float) -> Dataset:
    """Rows from all along the predictions, so that a few have about the mean of all."""
    count, order = int(np.clip(wanted, *_SAMPLE)), np.argsort(expected, kind="stable")
    reached = np.cumsum(weights_of(rows)[order])
    return rows.take(order[np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])])


def _effects(model: Model, X: Array, sample: Dataset, level: float) -> dict[str, Array]:
    if isinstance(model, ClassModel):
        answers = {"effect on the probability": model.probabilities(X)[:, model.decision.positive]}
    else:
        mean, tail = model.answer(X, focus=0, quantiles=[level]).values()
        mean = mean / (1 if sample.exposures is None else sample.exposures.mean() or 1)
        answers = {"effect on the mean": mean, f"effect on the {level:g} quantile": tail}
    return {name: values.reshape(-1, len(sample)).mean(axis=1) for name, values in answers.items()}


def _plot(number: int, table: pd.DataFrame, unit: str, ordered: bool) -> Plot:
    name, places = table["column"].iloc[0], np.arange(len(table))
    effect, *tails = (column for column in table.columns if column.startswith("effect"))

    joined = np.flatnonzero((table["band"] != "(missing)") & ordered)

    def curve(axes: Any, column: str, style: str, color: str, text: str) -> list[Any]:
        axes.plot(joined, table[column].iloc[joined], style, color=color)
        return axes.plot(places, table[column], ".", color=color, label=text)

    def draw(axes: Any) -> None:
        lines = [axes.errorbar(places, table["actual"], table["noise"], fmt="o", color=GREY, label="actual")]
        lines += axes.plot(places, table["expected"], "x", color=ORANGE, label="expected", zorder=3)
        lines += curve(axes, effect, "-", BLUE, effect)
        axes.set(xticks=[], xlim=(-0.5, len(table) - 0.5), ylabel=unit)
        axes.set_xlabel(label(name), labelpad=18)
        room, below = _LETTERS // len(table), axes.get_xaxis_transform()
        for place, band in zip(places, table["band"], strict=True):
            is_edge = ordered and band.startswith("up to ")  # it stands between two bands
            text = "" if ordered and band == "above" else label(band[6:] if is_edge else band)
            text = text if len(text) <= room else text[: room - 1] + "…"
            axes.text(place + is_edge / 2, -0.025, text, transform=below, ha="center", va="top", fontsize=7.5)
        for tail in tails:
            axes = axes.twinx()
            lines += curve(axes, tail, "--", GREEN, f"{tail} (right)")
        axes.legend(handles=lines, loc="upper left" if table[effect].argmax() >= len(table) / 2 else "upper right")

    return Plot(f"effect_{number + 1}", f"The effect of {name!r}, and actual against expected by its bands.", draw)
