"""A summary of the training rows that a model keeps, and how later rows have moved from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import chi2

from tailwise.data.dataset import Dataset
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Category
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.model import ClassModel, Model
from tailwise.utils.wording import told_apart

_BINS = 10
_MOST_ROWS = 20_000
_MOST_CELLS = 3_000_000
_LEAST_INDEX = 0.1  # of population stability, which is the usual mark of a shift worth a look
_LEAST_GAP_CHANGE = 0.05
_FALSE_ALARMS = 0.01  # the chance that any column of an unchanged table passes the test of noise


@dataclass(frozen=True)
class Drift:
    """`kind` is "missing", "unseen levels", "shifted" or "target". `size` is a share of rows, or a stability index."""

    column: str
    kind: str
    size: float
    detail: str


def profile(dataset: Dataset) -> dict[str, Any]:
    """For each column, and then the target: its deciles or commonest levels, their shares, and its share of gaps."""
    cells, coded = _cells(dataset, dataset.y)
    ordered, present = np.sort(cells, axis=0), (~np.isnan(cells)).sum(axis=0)
    places = (np.arange(1, _BINS)[:, None] / _BINS * (present - 1).clip(0)).astype(int)
    marks = np.take_along_axis(ordered, places, axis=0)
    for at in np.flatnonzero(coded):
        codes, counts = np.unique(ordered[: present[at], at], return_counts=True)
        marks[:, at] = np.r_[codes[np.argsort(-counts, kind="stable")], np.full(_BINS, np.nan)][: _BINS - 1]
    shares, gaps = _shares(cells, coded, marks)
    return {"rows": len(cells), "marks": marks, "shares": shares.astype(np.float32), "gaps": gaps.astype(np.float32)}


def drift(model: Model, dataset: Dataset) -> list[Drift]:
    """What has changed by more than noise. The dataset has the model's schema, with any new levels after the old."""
    before, y = model.about["profile"], dataset.y
    if isinstance(model, ClassModel) and dataset.classes is not None:
        y = np.array([model.classes.index(at) if at in model.classes else -1 for at in dataset.classes.tolist()])[y]
    cells, coded = _cells(dataset, y)
    shares, gaps = _shares(cells, coded, before["marks"])
    chance = _FALSE_ALARMS / cells.shape[1]
    noise = 1 / (before["rows"] * (1 - before["gaps"]) + 1) + 1 / (len(cells) * (1 - gaps) + 1)
    then, now = (part + noise / 2 for part in (before["shares"], shares))
    index = ((now - then) * np.log(now / then)).sum(axis=0)
    shifted = index > np.maximum(_LEAST_INDEX, noise * chi2.isf(chance, _BINS - 1))
    both = (gaps + before["gaps"]) / 2
    gap_noise = np.sqrt(chi2.isf(chance, 1) * both * (1 - both) * (1 / before["rows"] + 1 / len(cells)))
    regapped = abs(gaps - before["gaps"]) > np.maximum(_LEAST_GAP_CHANGE, gap_noise)

    def moved(at: int) -> str:
        if coded[at]:
            return f"stability index {index[at]:.2f}"
        now, then = told_apart([np.nanmedian(cells[:, at]), before["marks"][4, at]])
        return f"stability index {index[at]:.2f}, median {now}, was {then}"

    found = [Drift(dataset.target, "target", float(index[-1]), moved(-1))] if shifted[-1] else []
    for at, (old, new) in enumerate(zip(model.schema.columns, dataset.schema.columns, strict=True)):
        if regapped[at]:
            detail = f"{gaps[at]:.1%} of rows, was {before['gaps'][at]:.1%}"
            found.append(Drift(new.name, "missing", float(gaps[at] - before["gaps"][at]), detail))
        if isinstance(old, Category) and isinstance(new, Category) and (levels := new.levels[len(old.levels) :]):
            share = float(np.mean(dataset.X[:, dataset.schema.starts[at]] >= len(old.levels)))
            found.append(Drift(new.name, "unseen levels", share, f"{listed(levels)}, in {share:.1%} of rows"))
        if shifted[at] and gaps[at] < 1 and new.kind in ("number", "category"):  # dates move on by their nature
            found.append(Drift(new.name, "shifted", float(index[at]), moved(at)))
    return found


def _cells(dataset: Dataset, y: Array) -> tuple[Array, Array]:
    """A sample of each column's first feature and of `y`, and which of those hold codes."""
    starts = dataset.schema.starts[:-1]
    rows = np.random.default_rng(0).permutation(len(y))[: int(np.clip(_MOST_CELLS // len(starts), 250, _MOST_ROWS))]
    coded = np.r_[[column.kind == "category" for column in dataset.schema.columns], dataset.classes is not None]
    return np.column_stack([dataset.X[np.ix_(rows, starts)], y[rows]]), coded


def _shares(cells: Array, coded: Array, marks: Array) -> tuple[Array, Array]:
    present = (~np.isnan(cells)).sum(axis=0)
    reached = np.array([(cells <= mark).sum(axis=0) for mark in marks])
    reached[:, coded] = np.cumsum([(cells[:, coded] == mark[coded]).sum(axis=0) for mark in marks], axis=0)
    return np.diff(reached, axis=0, prepend=0, append=[present]) / np.maximum(present, 1), 1 - present / len(cells)
