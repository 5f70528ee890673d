"""Control points from the box plot (Ribeiro 2011) and the adjusted box plot (Ribeiro and Moniz 2020)."""

import numpy as np

from tailwise.runtime.arrays import Array

WHISKER_REACH = 1.5


def hinges(ordered: Array) -> tuple[float, float, float]:
    """Tukey's lower hinge, median and upper hinge of sorted values."""
    half = (len(ordered) + 1) // 2
    return float(np.median(ordered[:half])), float(np.median(ordered)), float(np.median(ordered[-half:]))


def medcouple(y: Array) -> float:
    """The medcouple, a robust skewness from -1 to 1, without building the matrix of pairs.

    A pair's kernel is (r - 1) / (r + 1), where r is the ratio of its two distances from the median.
    Pairs up to a given ratio can be counted by a binary search, so the middle ratio is found by bisection.
    """
    centred = y - np.median(y)
    above, above_counts = np.unique(centred[centred > 0], return_counts=True)
    below, below_counts = np.unique(-centred[centred < 0], return_counts=True)
    n_above, n_below = int(above_counts.sum()), int(below_counts.sum())
    ties = len(y) - n_above - n_below
    pairs = (n_above + ties) * (n_below + ties)
    minus_ones = ties * n_below + ties * (ties - 1) // 2
    plus_ones = ties * n_above + ties * (ties - 1) // 2
    above_up_to = np.r_[0, np.cumsum(above_counts)]

    def kernel_of_rank(rank: int) -> float:
        if rank <= minus_ones:
            return -1.0
        if rank > pairs - plus_ones:
            return 1.0
        low, high = -1.0, 1.0
        while high - low > 1e-15:
            kernel = (low + high) / 2
            reach = np.searchsorted(above, below * ((1 + kernel) / (1 - kernel)), side="right")
            count = minus_ones + int(above_up_to[reach] @ below_counts) + (ties if kernel >= 0 else 0)
            low, high = (low, kernel) if count >= rank else (kernel, high)
        return high

    return float(np.mean([kernel_of_rank(rank) for rank in {(pairs + 1) // 2, pairs // 2 + 1}]))


def boxplot_points(y: Array, tail: str, *, adjusted: bool) -> Array:
    """Control points with phi 0 at the median, and 1 where each relevant tail starts."""
    ordered = np.sort(y)
    q1, median, q3 = hinges(ordered)
    reach = WHISKER_REACH * (q3 - q1)
    below, above = ordered[ordered < median], ordered[ordered > median]
    low: float | None
    high: float | None
    if adjusted and reach > 0:
        skew = medcouple(ordered)
        down, up = (-4, 3) if skew >= 0 else (-3, 4)
        low, high = q1 - reach * np.exp(down * skew), q3 + reach * np.exp(up * skew)
    else:
        # No allowance for rounding, as in R: the published count for the Accel data rests on 19.8 lying
        # beyond a fence that is computed as 19.799999999999997.
        low, high = _whisker(below[::-1], below[::-1] < q1 - reach), _whisker(above, above > q3 + reach)

    points = [(median, 0.0, 0.0)]
    for peak, side, end in ((low, "low", ordered[0]), (high, "high", ordered[-1])):
        if peak is not None and tail in ("both", side):
            points.append((peak, 1.0, 0.0))
        elif end != median:
            points.append((end, 0.0, 0.0))
    return np.array(sorted(points))


def _whisker(outwards: Array, is_outlier: Array) -> float | None:
    """Where phi reaches 1 among one side's values, listed from the median outwards."""
    if not is_outlier.any():
        return None
    if is_outlier.all():  # The whisker is the median itself, as when most targets are zero.
        return float(np.median(outwards))
    return float(outwards[~is_outlier][-1])
