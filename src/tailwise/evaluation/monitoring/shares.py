"""Columns summed up as shares of rows: gaps, zeros or new levels, and then the rows at each of some marks.

Every array here is shares x columns. The marks of numbers are quantiles of the values other than zero, which is the
same in any unit. Those of a category are its commonest levels.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import chdtri

from tailwise.evaluation.monitoring.noise import correlation, design_effect, group_size, periods, sums_by
from tailwise.runtime.arrays import Array

GAPS, ZERO_OR_NEW, MARKS = 0, 1, 2
QUANTILES = np.r_[0.01, np.arange(1, 10) / 10, 0.99]
_FEWEST_ROWS = 10
_MOVES_BY_CHANCE = 1e-3
_ROUNDING = 1e-6  # as from saving in single precision


def summary(cells: Array, levels: Array, groups: Array | None, times: Array | None) -> dict[str, Any]:
    """`levels` counts each column's, and is 0 for numbers.

    A share is expected between `low` and `high`. Those differ where it moved with the `times`, and are then the least
    and the most that it was in any period. `rows` is how many independent rows it rests on.
    """
    marks, size = _marks(cells, levels), group_size(groups)
    by_group = None if groups is None else sums_by(groups)
    by_period = None if times is None else sums_by(periods(times))
    found = []
    for hits, among in _flags(cells, levels, marks, zeros_apart=True):
        count, rows = hits.sum(axis=0), among.sum(axis=0)
        low = high = share = count / np.maximum(rows, 1)
        alike = np.ones(len(share))
        if by_group is not None:
            is_told = np.minimum(count, rows - count) >= _FEWEST_ROWS
            alike = np.where(is_told, correlation(hits - share * among, by_group, size), 1)
        if by_period is not None:
            low, high = _range(by_period @ hits, by_period @ among, share)
        found.append((low, high, rows / design_effect(size, alike), alike))
    low, high, rows, alike = np.array(found, np.float32).transpose(1, 0, 2)
    for at in np.flatnonzero(levels):
        high[ZERO_OR_NEW, at] += _new_by_chance(cells[:, at], groups, times)
    return {"marks": marks, "low": low, "high": high, "rows": rows, "correlation": alike, "zeros_apart": True}


def from_profile(profile: dict[str, Any], levels: Array, size: float, new_as_gaps: bool) -> dict[str, Any]:
    """The like of a `summary`, from the deciles that an older model keeps. Its rows came in groups of `size`."""
    rows, gaps, shares = profile["rows"], profile["gaps"][:-1], profile["shares"][:-1, :-1]
    marks = np.pad(profile["marks"][:, :-1], ((1, 1), (0, 0)), constant_values=np.nan)
    low = np.zeros((MARKS + len(marks), len(levels)))
    low[GAPS], low[MARKS + 1 : -1] = gaps, np.where(levels > 0, shares, shares.cumsum(axis=0))
    high, new = low.copy(), np.minimum(levels * size / rows, 1)  # as if every level had been seen just once
    high[ZERO_OR_NEW] = np.where(levels > 0, new, 1)
    high[GAPS] += new * new_as_gaps
    among = np.vstack([np.ones(len(gaps)), np.tile(1 - gaps, (len(low) - 1, 1))]) * rows / size
    alike = np.ones(low.shape)
    return {"marks": marks, "low": low, "high": high, "rows": among, "correlation": alike, "zeros_apart": False}


def with_other_levels(known: dict[str, Any], cells: Array, levels: Array) -> dict[str, Any]:
    """A category's last mark becomes the commonest other level in `cells`. It was no commoner than any marked one."""
    marks, high, rows, alike = (known[name].copy() for name in ("marks", "high", "rows", "correlation"))
    for at in np.flatnonzero(levels):
        column, marked = cells[:, at], ~np.isnan(marks[:, at])
        others = column[(column < levels[at]) & ~np.isin(column, marks[:, at])]
        if len(others) and marked.any():
            marks[-1, at] = np.bincount(others.astype(int)).argmax()
            high[-1, at] = max(high[MARKS:, at][marked][-1], high[ZERO_OR_NEW, at])
            rows[-1, at], alike[-1, at] = rows[MARKS:, at][marked].min(), alike[MARKS:, at][marked].max()
    return known | {"marks": marks, "high": high, "rows": rows, "correlation": alike}


def measure(known: dict[str, Any], cells: Array, levels: Array) -> tuple[Array, Array]:
    """The shares of a `summary` in other rows, and how many rows each is of: none, where there is no such share."""
    flags = _flags(cells, levels, known["marks"], known["zeros_apart"])
    counts, rows = np.array([(hits.sum(axis=0), among.sum(axis=0)) for hits, among in flags]).transpose(1, 0, 2)
    return counts / np.maximum(rows, 1), rows


def _marks(cells: Array, levels: Array) -> Array:
    ordered = np.sort(np.where((cells == 0) & (levels == 0), np.nan, cells), axis=0)
    present = (~np.isnan(ordered)).sum(axis=0)
    marks = np.take_along_axis(ordered, (QUANTILES[:, None] * (present - 1).clip(0)).astype(int), axis=0)
    for at in np.flatnonzero(levels):
        codes, counts = np.unique(ordered[: present[at], at], return_counts=True)
        commonest = codes[np.argsort(-counts, kind="stable")][: len(marks) - 1]
        marks[:, at] = np.pad(commonest, (0, len(marks) - len(commonest)), constant_values=np.nan)
    return marks


def _flags(cells: Array, levels: Array, marks: Array, zeros_apart: bool) -> Iterator[tuple[Array, Array]]:
    """For each share, the rows that count, and those that it is a share of. The first mark of numbers is strict."""
    present, coded = ~np.isnan(cells), levels > 0
    yield ~present, np.ones(cells.shape, bool)
    apart = np.where(coded, cells >= levels, cells == 0)
    yield apart, present
    counted = present & (coded | ~apart) if zeros_apart else present
    spread = marks[-2] - marks[1]
    slack = np.minimum(_ROUNDING * abs(marks), np.where(spread > 0, spread / 1000, np.inf))
    for at, mark in enumerate(marks):
        hits = cells <= mark + slack[at] if at else cells < mark - slack[at]
        hits[:, coded] = cells[:, coded] == mark[coded]
        among = counted & ~np.isnan(mark)
        yield hits & among, among


def _range(counts: Array, rows: Array, share: Array) -> tuple[Array, Array]:
    """From periods x columns, the least and the greatest share, where they differ by more than chance."""
    shares = np.where(rows > 0, counts / np.maximum(rows, 1), share)
    spread = (rows * np.square(shares - share)).sum(axis=0)
    moves = spread > share * (1 - share) * chdtri(np.maximum((rows > 0).sum(axis=0) - 1, 1), _MOVES_BY_CHANCE)
    return np.where(moves, shares.min(axis=0), share), np.where(moves, shares.max(axis=0), share)


def _new_by_chance(codes: Array, groups: Array | None, times: Array | None) -> float:
    """After Good and Turing, the share of rows whose level is in one group alone; or was new in the latest rows."""
    if not (present := ~np.isnan(codes)).any():
        return 1.0
    codes = codes[present].astype(int)
    units = np.arange(len(codes)) if groups is None else groups[present]
    spans = np.bincount(np.unique(units * (codes.max() + 1) + codes) % (codes.max() + 1))
    share = float(np.mean(spans[codes] == 1))
    if times is None:
        return share
    late = times[present] >= np.quantile(times[present], 0.75)
    turnover = 0.0 if late.all() else float(np.mean(~np.isin(codes[late], codes[~late])))
    # Levels that come and go, such as products, are all new in the end.
    return 1.0 if turnover > 2 * share + 0.05 else max(share, turnover)
