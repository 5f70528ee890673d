"""Cut a target into bins.

Every discretizer is a cost for a run of sorted targets, and one dynamic programme finds the cheapest
partition. So ties are never split, no bin is too small, and the result needs no seed. A cut is a position:
the number of sorted targets below it. Rescaling the target therefore changes nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import look_up

HEAVY_SHARE = 0.15  # a value that holds this share of the rows gets its own bin
_GRID = 120
_INSISTENCE = 1000.0  # the reward for a cut that is asked for; costs are at most about 1


@dataclass(frozen=True)
class Targets:
    """A fold's sorted targets, and what some discretizers need to know of them."""

    y: Array
    rare_bounds: tuple[float | None, float | None] = (None, None)
    guide: Array | None = None  # what the features say of each row's rank, out of sample
    grid: Array | None = None  # given, the only positions that may be cut

    @cached_property
    def unit(self) -> Array:
        return np.round((self.y - self.y[0]) / (self.y[-1] - self.y[0]), 12)


@dataclass(frozen=True)
class Discretizer:
    """`cost(targets, bounds)[i, j]` is the cost of the bin from position `bounds[i]` to `bounds[j]`."""

    name: str
    cost: Callable[[Targets, Array], Array]
    asks: Callable[[Targets], Array] | None = None  # cuts to make before any other
    only_asked: bool = False
    needs_guide: bool = False

    def cut(self, targets: Targets, count: int, min_rows: int) -> tuple[int, ...] | None:
        """The `count - 1` cuts, or None where the targets do not make that many bins."""
        rows = len(targets.y)
        steps = np.flatnonzero(np.diff(targets.y)) + 1 if targets.grid is None else targets.grid
        if len(steps) < count - 1:
            return None
        rewards = np.zeros(rows + 1)
        if self.asks is not None:
            rewards[_snapped(self.asks(targets), targets)] = _INSISTENCE
        if self.only_asked:
            candidates, min_rows = np.flatnonzero(rewards), 1
        else:
            runs = np.r_[0, steps, rows]
            tied = targets.y[runs[:-1]] == targets.y[runs[1:] - 1]
            for run in np.flatnonzero(tied & (np.diff(runs) >= HEAVY_SHARE * rows)):
                rewards[runs[run : run + 2]] += _INSISTENCE * (1 + (runs[run + 1] - runs[run]) / rows)
            candidates = np.r_[np.flatnonzero(rewards), _candidates(targets, steps, count, min_rows)]
        bounds = np.unique(np.r_[0, candidates, rows])
        cost = np.round(self.cost(targets, bounds), 11) - rewards[bounds] * (bounds < rows)
        cost[bounds - bounds[:, None] < min_rows] = np.inf
        return _cheapest(cost, bounds, count)


def _snapped(cuts: Array, targets: Targets) -> Array:
    if targets.grid is None:
        return cuts
    inside = cuts[(cuts > 0) & (cuts < len(targets.y))]
    return targets.grid[np.abs(targets.grid - inside[:, None]).argmin(axis=1)]


def _candidates(targets: Targets, steps: Array, count: int, min_rows: int) -> Array:
    if len(steps) <= 2 * _GRID:
        return steps
    rows = len(targets.y)
    shares = np.r_[np.arange(1, _GRID) / _GRID, np.arange(1, count) / count]
    tail = np.geomspace(min_rows, max(min_rows, rows / _GRID), 8)
    wanted = np.r_[np.round(shares * rows), tail, rows - tail, np.searchsorted(targets.unit, shares)]
    return steps[np.searchsorted(steps, np.round(wanted)).clip(max=len(steps) - 1)]


def _cheapest(cost: Array, bounds: Array, count: int) -> tuple[int, ...] | None:
    best, choices = cost[0], []
    for _ in range(count - 1):
        totals = np.round(best[:, None] + cost, 10)
        choices.append(totals.argmin(axis=0))
        best = totals.min(axis=0)
    if not np.isfinite(best[-1]):
        return None
    at, cuts = len(bounds) - 1, []
    for choice in reversed(choices):
        at = choice[at]
        cuts.append(int(bounds[at]))
    return tuple(reversed(cuts))


def _spans(totals: Array) -> Array:
    return totals - totals[:, None]


def _uneven_rows(targets: Targets, bounds: Array) -> Array:
    return _spans(bounds / len(targets.y)) ** 2


def _uneven_widths(targets: Targets, bounds: Array) -> Array:
    padded = np.r_[0, targets.unit, 1]
    return _spans((padded[bounds] + padded[bounds + 1]) / 2) ** 2


def _scatter(values: Array, bounds: Array) -> Array:
    """The sum of squares within each run, as a share of the whole."""
    centred = values - values.mean()
    centred = centred / (np.linalg.norm(centred) or 1.0)
    sums, squares = (_spans(np.r_[0, np.cumsum(part)][bounds]) for part in (centred, centred**2))
    return squares - sums**2 / np.maximum(_spans(bounds), 1)


def _target_scatter(targets: Targets, bounds: Array) -> Array:
    return _scatter(targets.unit, bounds)


def _guide_scatter(targets: Targets, bounds: Array) -> Array:
    assert targets.guide is not None
    # Where the features say nothing, the second term keeps the cuts from chasing noise.
    return _scatter(targets.guide, bounds) + 0.05 * _uneven_rows(targets, bounds)


def _rare_cuts(targets: Targets) -> Array:
    low, high = targets.rare_bounds
    cuts = [] if low is None else [np.searchsorted(targets.y, low, side="right")]
    return np.array(cuts + ([] if high is None else [np.searchsorted(targets.y, high)]), int)


def _cuts_at(edges: tuple[float, ...], targets: Targets) -> Array:
    return np.searchsorted(targets.y, edges, side="right")


DISCRETIZERS = {
    entry.name: entry
    for entry in (
        Discretizer("frequency", _uneven_rows),
        Discretizer("kmeans", _target_scatter),
        Discretizer("width", _uneven_widths),
        Discretizer("relevance", _uneven_rows, asks=_rare_cuts),
        Discretizer("supervised", _guide_scatter, needs_guide=True),
    )
}


def as_discretizer(choice: Any) -> Discretizer:
    """A name, or the user's own edges; a value equal to an edge falls in the lower bin."""
    if isinstance(choice, Discretizer):
        return choice
    if isinstance(choice, str) or not isinstance(choice, Sequence | np.ndarray):
        return look_up(DISCRETIZERS, choice, "discretizer")
    try:
        edges = tuple(float(edge) for edge in choice)
    except (TypeError, ValueError):
        edges = ()
    if not edges or not np.isfinite(edges).all() or (np.diff(edges) <= 0).any():
        raise InputError(f"Bin edges must be finite numbers in rising order; got {choice!r}.")
    name = f"edges({' '.join(f'{edge:.12g}' for edge in edges)})"
    return Discretizer(name, _uneven_rows, asks=partial(_cuts_at, edges), only_asked=True)
