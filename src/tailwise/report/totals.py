"""Whether predictions add up: lift, and actual against expected by decile and by segment."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.evaluation.cases import evenly
from tailwise.metrics.objectives import regression_objective
from tailwise.metrics.ranks import rates
from tailwise.metrics.relevance import Relevance
from tailwise.report.figures import BLUE, GUIDE, ORANGE, Plot
from tailwise.report.page import Section, Table
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Category, Date, Number
from tailwise.utils.wording import spoken, told_apart

_MOST_LEVELS = 12  # of one column, and the others are one segment
_MOST_COLUMNS = 30
_MOST_PERIODS = 48
_FEW_VALUES = 8


def totals_section(rows: Dataset, expected: Array, scales: Array | None, segments: Sequence[str]) -> Section:
    """`expected` is the prediction at focus 0, and `scales` any exposures to the model's power, which rank no row.

    With no `segments`, the columns that are furthest off come first.
    """
    weight, exposure = np.ones(len(rows)) if rows.weight is None else rows.weight, rows.exposure
    units = np.ones(len(rows)) if rows.exposures is None else rows.exposures
    terms = np.array([np.ones(len(rows)), weight * units, weight * rows.y, weight * expected])
    against = partial(_against, terms, rows.groups)

    order = np.argsort(rates(expected, units if scales is None else scales), kind="stable")
    deciles, reached = np.empty(len(rows), int), np.cumsum(terms[1][order]) - terms[1][order] / 2
    deciles[order] = np.minimum(9, 10 * reached / terms[1].sum())
    by_decile = against(deciles, range(1, 11)).rename(columns={"segment": "decile"})
    whole = against(np.zeros(len(rows), int), ["all"]).iloc[0]
    gini = regression_objective("gini", Relevance()).score(rows.y, expected, rows.weight, scales)
    text = (
        f"The actual total is {spoken(whole['actual'])} and the expected one {spoken(whole['expected'])}: a ratio of "
        f"{whole['ratio']:.3f}, where chance alone gives 1 ± {whole['noise']:.3f}. Noise is two standard errors, "
        f"and is itself rough under a long tail. The normalised Gini{' of the rates' if exposure else ''} is "
        f"{gini:z.3f}."
    )
    shared = by_decile.drop(columns="rows" if exposure else "exposure")
    caption = "Actual against expected, from the lowest predictions to the highest."
    panels: list[Plot | Table] = [_lift(by_decile, bool(exposure)), Table("actual_expected_by_decile", caption, shared)]
    tables = {name: against(codes, labels) for name, codes, labels in segments_of(rows, segments)}
    if tables:
        misfit = {name: (at["actual"] - at["expected"]).abs().sum() for name, at in tables.items()}
        names = segments or sorted(tables, key=lambda name: -misfit[name])
        table = pd.concat({name: tables[name] for name in names}, names=["column"]).reset_index(level=0)
        table = table.drop(columns=[] if exposure else ["exposure"])
        panels.append(Table("actual_expected_by_segment", "Actual against expected by segment.", table, broad=True))
    return Section("Totals and lift", text, panels=panels)


def _against(terms: Array, groups: Array | None, codes: Array, labels: Sequence[Any]) -> pd.DataFrame:
    rows, exposure, actual, expected = (np.bincount(codes, term, len(labels)) for term in terms)
    errors, segment = terms[2] - terms[3], codes
    if groups is not None:  # a group's rows err together
        cells, cell = np.unique(np.unique(groups, return_inverse=True)[1] * len(labels) + codes, return_inverse=True)
        errors, segment = np.bincount(cell, errors), cells % len(labels)
    squares = np.bincount(segment, errors**2, len(labels))
    over = np.where(expected > 0, expected, np.nan)
    table = {"segment": labels, "rows": rows.astype(int), "exposure": exposure, "actual": actual, "expected": expected}
    return pd.DataFrame(table | {"ratio": actual / over, "noise": 2 * np.sqrt(squares) / over})[rows > 0]


def _lift(deciles: pd.DataFrame, exposed: bool) -> Plot:
    data = deciles[["actual", "expected"]].div(deciles["exposure"], axis=0).assign(decile=deciles["decile"])

    def draw(axes: Any) -> None:
        axes.bar(data["decile"], data["actual"], color="#bcd6ee", edgecolor=BLUE, linewidth=0.5, label="actual")
        axes.plot(data["decile"], data["expected"], "o-", color=ORANGE, label="expected")
        axes.axhline(deciles["actual"].sum() / deciles["exposure"].sum(), **GUIDE, label="all rows")
        axes.set(xlabel="decile of the prediction", ylabel="per unit of exposure" if exposed else "mean target")
        axes.set_xticks(data["decile"])
        axes.legend(loc="upper left")

    return Plot("lift", "Lift. The steeper the bars rise, the better the model tells low from high.", draw, data)


def _periods(days: Array) -> tuple[Array, list[str]]:
    """Each row's day, month or year, whichever is the finest that makes few enough."""
    dates = np.floor(np.nan_to_num(days, nan=np.nan_to_num(np.fmin.reduce(days)))).astype(np.int64).astype("M8[D]")
    unit = next((at for at in "DM" if len(np.unique(dates.astype(f"M8[{at}]"))) <= _MOST_PERIODS), "Y")
    periods, codes = np.unique(dates.astype(f"M8[{unit}]"), return_inverse=True)
    return codes, list(map(str, periods))


def segments_of(rows: Dataset, wanted: Sequence[str], bands: int = 5) -> Iterator[tuple[str, Array, list[str]]]:
    """For each column: each row's segment, and the segments' labels."""
    starts = dict(zip(rows.schema.names, rows.schema.starts, strict=False))
    columns = [
        at for kind in (Category, Number, *[Date] * bool(wanted)) for at in rows.schema.columns if isinstance(at, kind)
    ]
    for column in [at for at in columns if at.name in wanted] or columns[:_MOST_COLUMNS]:
        cells = rows.X[:, starts[column.name]]
        known = cells[~np.isnan(cells)]
        if isinstance(column, Category):
            levels = (*column.levels, "(new levels)")
            counts = np.bincount(known.astype(int), minlength=len(levels))
            common = np.sort(np.argsort(-counts, kind="stable")[: None if wanted else _MOST_LEVELS])
            lookup = np.full(len(counts) + 1, len(common))
            lookup[common] = np.arange(len(common))
            codes = lookup[np.nan_to_num(cells).astype(int)]
            labels = [*(levels[at] for at in common), "(others)"]
        elif isinstance(column, Date) and column.parts[0] == "days":
            codes, labels = _periods(cells)
        else:
            sample = known[evenly(len(known), 20_000)]
            few = len(values := np.unique(sample)) <= _FEW_VALUES and np.isin(known, values).all()
            edges = values if few else np.unique(np.quantile(sample, np.arange(1, bands) / bands, method="lower"))
            labels = [at if few else f"up to {at}" for at in told_apart(edges.tolist())] + ["above"]
            codes = np.searchsorted(edges, cells)
        yield column.name, np.where(np.isnan(cells), len(labels), codes), [*labels, "(missing)"]
