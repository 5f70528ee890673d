"""Read from the targets which values are possible, and how low a prediction may go."""

import numpy as np

from tailwise.ensembles.columns import OutOfFold
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.support import Bounded, Support

_FLOOR_SHARE = 0.05  # the least target is modelled apart where this share of the rows has it
_END_SHARE = 0.01  # an end that so many rows share is a limit
_END_ROWS = 5
_MISSED_ROWS = 12
_FEW_VALUES = 30
_MOST_STEPS = 1e7  # of whole numbers, beyond which rounding plays no part
_MOST_LIFT = 0.1  # of the mean


def support_of(problem: Problem, fold: int, trending: bool = False) -> Support:
    """From the fold's training targets. Nothing is known of an upper end that a cap hides."""
    y = (problem.y if problem.censored is None else problem.censored.draws)[problem.train(fold)]
    return find_support(y, problem.exposure is not None, trending or problem.censored is not None)


def find_support(y: Array, exposed: bool = False, trending: bool = False) -> Support:
    """Under an exposure only 0 can be an end. A `trending` target has no upper end that it has not piled up at."""
    values, counts = np.unique(y, return_counts=True)
    grid = _grid(values, len(y), exposed)
    has_floor = _FLOOR_SHARE <= counts[0] / len(y) < 1 and counts[0] > 2 and not (exposed and values[0])
    low, low_margin = (0.0, values[0] / 2) if values[0] >= 0 else (-np.inf, 0.0)
    high, high_margin = (np.inf, 0.0) if exposed else _upper_end(y, counts, trending)
    if has_floor:
        low, low_margin = values[0], (values[1] - values[0]) / 2
    elif not exposed and _piles_up(counts[::-1]):
        low, low_margin = values[0], 0.0
    if exposed and not has_floor:
        low_margin = 1e-3 * np.abs(y).mean() * (low == 0)
    elif grid is not None:
        step = grid[1] - grid[0]
        if low_margin:  # the first point past the end
            low = grid[0] - step * (np.ceil((grid[0] - low) / step) - 1) if len(grid) == 2 else values[int(has_floor)]
        high = values[-1] if np.isfinite(high) and len(grid) > 2 else high
        high = high - (high - grid[0]) % step if np.isfinite(high) and high > values[-1] else high
        low_margin = high_margin = 0.0
    floor = float(values[0]) if has_floor else None
    return Support(float(low), float(high), float(low_margin), float(high_margin), floor, grid)


def _piles_up(counts: Array) -> bool:
    """Whether the last value is too common to be where a tail happens to stop."""
    common = counts[-1] >= max(_END_ROWS, _END_SHARE * counts.sum())
    if len(counts) < 2 or not common:
        return False
    falls = counts[-3:][1:] / counts[-3:][:-1]
    missed = counts[-1] * falls[-1] * min(1.0, falls[-1] / falls[0])  # at the next value, if the counts went on falling
    return bool(missed >= _MISSED_ROWS or counts[-1] >= min(counts[-2], _FLOOR_SHARE * counts.sum()))


def _upper_end(y: Array, counts: Array, trending: bool) -> tuple[float, float]:
    least, most = y.min(), y.max()
    if _piles_up(counts):
        return most, 0.0
    is_share = least >= 0 and 0.5 <= most <= 1 and len(counts) > 2
    is_percentage = least >= 0 and 95 <= most <= 100 and np.quantile(y, 0.98) >= 90
    end = np.inf if trending else 0.0 if least < most <= 0 else 1.0 if is_share else 100.0 if is_percentage else np.inf
    return end, (end - most) / 2 if np.isfinite(end) else 0.0


def _grid(values: Array, rows: int, exposed: bool) -> Array | None:
    """Every value of a target that has few; or, of whole numbers, two neighbours."""
    if len(values) < 2:
        return None
    few = len(values) <= min(_FEW_VALUES, rows / 10) and not exposed
    if (values % 1 == 0).all() and np.abs(values).max() < 2**53:
        step = float(np.gcd.reduce((values if exposed else np.diff(values)).astype(np.int64)))
        if not few or np.ptp(values) / step < 3 * len(values):
            return values[0] + np.array([0, step]) if np.abs(values).max() < _MOST_STEPS * step else None
    return values if few else None


def bounds(support: Support, rows: OutOfFold, mean: Array, weight: Array, anchored: bool, trending: bool) -> Bounded:
    """A mean at the least value would leave no chance of any other.

    So the lowest `anchored` predictions are raised to what their rows really average. A `trending` one may cross 0.
    """
    low, high = support.least, support.high
    if np.isinf(low) or (trending and support.floor is None):
        return Bounded((), -np.inf, high)
    y, mean, exposure, weight = (at[weight > 0] for at in (rows.y, mean, np.maximum(rows.exposures, 1e-300), weight))
    low = min(low, 0.0) if rows.exposure is not None else low
    order = np.argsort(mean / exposure, kind="stable")
    rates, gaps, weight = (mean / exposure)[order] - low, (y - low * exposure)[order], weight[order] / weight.mean()
    if not (anchored and (gaps > 0).any()):
        return Bounded((), low + max(0.0, float((gaps / exposure[order]).min())) / 2, high)
    usual, largest = np.quantile(gaps[gaps > 0], [0.5, 0.9])
    unseen = usual / 2 if gaps.min() <= 0 else 0.0  # half an event, where the lowest rows have had none
    reached = np.cumsum(weight * exposure[order])
    actual = (np.cumsum(weight * gaps.clip(0, largest)) + unseen) / reached
    lift = min(actual[np.argmax(actual <= np.r_[rates[1:], np.inf])], _MOST_LIFT * (weight @ gaps) / reached[-1])
    lift = lift if lift > rates[0] else lift / 2
    return Bounded((), float(low + lift), float(high - 1e-4 * (high - low) if np.isfinite(high) else high))
