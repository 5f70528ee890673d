"""The piecewise cubic through control points, which are rows of (y, phi, slope)."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError

# A relevance this close to a threshold reaches it, so that the target's units cannot tip a tie.
ROUNDING = 1e-12


def interpolate(points: Array, y: Array) -> Array:
    """Evaluate the curve, which is constant beyond the outer points and kept within [0, 1]."""
    knots, values, slopes = points.T
    y = np.clip(y, knots[0], knots[-1])
    left = np.minimum(np.searchsorted(knots, y, side="right"), len(knots) - 1) - 1
    width = np.diff(knots)[left]
    t = (y - knots[left]) / width
    phi = values[left] + np.diff(values)[left] * t * t * (3 - 2 * t)
    if slopes.any():
        phi += width * t * (1 - t) * ((1 - t) * slopes[left] - t * slopes[left + 1])
    return np.clip(phi, 0.0, 1.0)


def regions_above(points: Array, threshold: float) -> list[tuple[float, float]]:
    """List the intervals on which the curve reaches the threshold. Outer ones end at infinity."""
    knots, values, slopes = points.T
    start, span = knots[0], knots[-1] - knots[0]
    spline = CubicHermiteSpline((knots - start) / span, values, slopes * span)
    roots = start + span * spline.solve(threshold, extrapolate=False)
    # A curve that only touches the threshold does so at a knot, where its double root is imprecise.
    for knot in knots[values == threshold]:
        roots = roots[np.abs(roots - knot) > 1e-7 * span]
    cuts = np.union1d(knots, roots[np.isfinite(roots)])
    probes = np.r_[cuts[0], (cuts[:-1] + cuts[1:]) / 2, cuts[-1]]
    inside = np.r_[False, interpolate(points, probes) >= threshold - ROUNDING, False]
    ends = np.r_[-np.inf, cuts, np.inf][inside[1:] != inside[:-1]]
    return [(float(low), float(high)) for low, high in ends.reshape(-1, 2)]


def user_points(points: Any) -> Array:
    """Check the user's control points, and give them slopes if they have none."""
    try:
        table = np.array(points, dtype=np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or len(table) < 2 or table.shape[1] not in (2, 3) or not np.isfinite(table).all():
        raise InputError(
            "Relevance points must be two or more pairs (y, phi), or two or more triples (y, phi, slope), "
            f"of finite numbers, such as [(10, 0), (50, 1)]; got {points!r}."
        )
    knots, values = table[:, 0], table[:, 1]
    if (np.diff(knots) <= 0).any():
        raise InputError(f"List relevance points by strictly increasing y; got y = {knots.tolist()}.")
    if values.min() < 0 or values.max() > 1:
        raise InputError(f"The phi of each relevance point must be from 0 to 1; got {values.tolist()}.")
    return table if table.shape[1] == 3 else np.column_stack([table, _monotone_slopes(knots, values)])


def _monotone_slopes(knots: Array, values: Array) -> Array:
    """Mean secants, limited as Fritsch and Carlson do so that no segment overshoots its ends."""
    secants = np.diff(values) / np.diff(knots)
    passes_through = np.sign(secants[:-1]) * np.sign(secants[1:]) > 0
    slopes = np.r_[0.0, np.where(passes_through, (secants[:-1] + secants[1:]) / 2, 0.0), 0.0]
    for i in np.flatnonzero(secants):
        alpha, beta = slopes[i : i + 2] / secants[i]
        first, second = 2 * alpha + beta - 3, alpha + 2 * beta - 3
        if first > 0 and second > 0 and alpha * (first + second) < first**2:
            slopes[i : i + 2] *= 3 / np.hypot(alpha, beta)
    return slopes
