"""Rows that follow one another in time, with a target that the past foretells worse than its neighbours do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.vetting import names, probe
from tailwise.runtime.arrays import Array

_FEWEST_ROWS = 100
_FEWEST_TIMES = 4
_MOST_GAPS = 0.1
_IN_ORDER = 0.9  # of the steps; a panel starts over with each of its series
_CUTS = (0.2, 0.4, 0.6, 0.8)
_LEAST_RATIO = {True: 1.25, False: 2.0}  # of the squared errors, by whether the rows are in order
_LEAST_LOSS = 0.01  # of the target's variance


@dataclass(frozen=True, eq=False)
class Timeline:
    """`ratio` is the probe's root mean squared error on later rows, over that on shuffled ones."""

    columns: list[str]
    times: Array
    ratio: float


def find_times(dataset: Dataset, dates: Mapping[str, Array], numbers: Mapping[str, Array]) -> Timeline | None:
    """`numbers` are the columns whose names speak of time. Unlike dates, they count only if the rows follow them."""
    if len(dataset) < _FEWEST_ROWS:
        return None
    candidates = [
        (not ordered, -len(np.unique(times)), columns, times)
        for columns, cells, is_date in _candidates(dates, numbers)
        if (times := _usable(cells)) is not None and ((ordered := _in_order(times)) or is_date)
    ]
    for unordered, _, columns, times in sorted(candidates, key=lambda at: at[:2])[:2]:
        if (ratio := _worse_forward(dataset, times)) >= _LEAST_RATIO[not unordered]:
            return Timeline(columns, times, ratio**0.5)
    return None


def _candidates(dates: Mapping[str, Array], numbers: Mapping[str, Array]) -> Iterator[tuple[list[str], Array, bool]]:
    yield from (([name], cells, True) for name, cells in dates.items() if not names.dates_a_thing(name))
    units = {unit: name for name in numbers if (unit := names.calendar_unit(name)) is not None}
    for name, cells in numbers.items():
        steps = np.diff(cells[~np.isnan(cells)])
        # Months and hours start over too, but are no time by themselves.
        if not names.calendar_unit(name) or (steps >= 0).all() or (steps <= 0).all() or np.nanmax(cells) > 60:
            yield [name], cells, False
    if 0 in units and len(units) > 1:
        columns = [units[unit] for unit in sorted(units)]
        parts = np.column_stack([numbers[name] for name in columns])
        if not np.isnan(parts).any():
            yield columns, np.unique(parts, axis=0, return_inverse=True)[1].astype(float), False


def _usable(cells: Array) -> Array | None:
    """Rows with no time count as the earliest, which are never scored."""
    gaps = np.isnan(cells)
    if gaps.mean() > _MOST_GAPS:
        return None
    times = np.where(gaps, np.nanmin(cells), cells)
    sizes = np.unique(times, return_counts=True)[1]
    return times if len(sizes) >= _FEWEST_TIMES and sizes.max() < 0.4 * len(times) else None


def _in_order(times: Array) -> bool:
    steps = np.diff(times)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(up, down) >= _IN_ORDER * (up + down))


def _worse_forward(dataset: Dataset, times: Array) -> float:
    """The squared error after training on the past, over that after training on as many rows from any time.

    Both are taken on the same rows. It is 1 unless the difference is clear.
    """
    rows, rng = probe.sample(dataset, np.arange(len(dataset))), np.random.default_rng(0)
    Y, times = probe.outputs(dataset, rows), times[rows]
    Z = np.column_stack([probe.features(dataset.X[rows], Y), probe.features(times[:, None], Y)])
    edges = np.r_[np.unique(np.quantile(times, _CUTS, method="higher")), np.inf]
    forward, shuffled = [], []
    for begin, end in pairwise(edges):
        past, test = np.flatnonzero(times < begin), (times >= begin) & (times < end) & (rng.random(len(rows)) < 0.5)
        if len(past) and test.any():
            anywhen = rng.permutation(np.flatnonzero(~test))[: len(past)]
            forward.append(((Y[test] - probe.predict(Z, Y, past, test)) ** 2).mean(axis=1))
            shuffled.append(((Y[test] - probe.predict(Z, Y, anywhen, test)) ** 2).mean(axis=1))
    if not forward:
        return 1.0
    later, mixed = np.concatenate(forward), np.concatenate(shuffled)
    if (later - mixed).mean() < _LEAST_LOSS or not probe.is_clear(later - mixed):
        return 1.0
    return float(later.mean() / max(mixed.mean(), 1e-6))
