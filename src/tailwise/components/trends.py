"""Find the numbers that the target follows in a straight line, out to the ends of the training rows.

Learners stop at or near the ends of a number's range, so that no stray value can carry them off. That is wrong where
the trend goes on. So each number's outer rows are set against the line through its inner rows, with the other
columns allowed for. Where they keep to it, the line is carried on, and the further the more clearly they do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import cho_solve

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.learners.ramps import has_three_values
from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Beyond, Encoding

_ROWS = (30, 10_000)
_CELLS = 500_000
_WIDEST = 300
_ALWAYS_CHECKED = 30  # among more numbers, only those with a clear slope are checked for bends
_OUTER_SHARES = np.array([0.25, 0.08, 0.025])
# Among `_hinges`: those at the lowest and the highest quarter, all that turn many rows, and those that turn few.
_ENDS, _LONG, _SHORT = [0, 3], [0, 3, 6], [1, 2, 4, 5, 8]
_TOLERANCE = 0.2  # the share of the slope by which a line may turn and still count as straight
_SINGLE_HINGES = 7
_CLEAR_SLOPE, _CLEAR_BEND, _CLEAR_END = 4.0, 3.5, 2.0  # in standard errors
_STRETCHES = 20
_ROUNDS = 3
_NEARLY_LINEAR, _LINEAR = 0.9, 0.99  # the share of the variance that one plane explains
_YEAR = 365


def _none() -> Array:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class Trend:
    """`beyond` times `slopes` is what to add to the answer of a learner whose encoding was `held`.

    Learners do without the `hidden` columns, which repeat the others in these rows and would not beyond them.
    `extent` is how far under and over its mean a nearly linear target can be within the ranges of the features.
    """

    beyond: Beyond = field(default_factory=lambda: Beyond((), _none(), *np.empty((4, 0))))
    slopes: Array = field(default_factory=lambda: np.empty(0))
    hidden: Array = field(default_factory=_none)
    extent: tuple[float, float] | None = None
    linear: bool = False

    def __bool__(self) -> bool:
        return bool(len(self.slopes))

    def without(self, columns: Array) -> "Trend":
        """Leave these columns to the learners. A trend drops back at a stray value, so it keeps no constraint."""
        at, beyond = ~np.isin(self.beyond.columns, columns), self.beyond
        beyond = Beyond((), *(own[at] for own in (beyond.columns, beyond.low, beyond.high, beyond.least, beyond.most)))
        return replace(self, beyond=beyond, slopes=self.slopes[at], hidden=np.setdiff1d(self.hidden, columns))

    def held(self, encoding: Encoding) -> Encoding:
        """The encoding that stops where the trend takes over."""
        beyond, low, high = self.beyond, encoding.low.copy(), encoding.high.copy()
        at = np.searchsorted(encoding.numbers, beyond.columns)
        low[at], high[at] = np.maximum(low[at], beyond.low), np.minimum(high[at], beyond.high)
        return replace(encoding, low=low, high=high)


def _cholesky(gram: Array, least: Array) -> Array:
    """The lower factor, with zeros for each column of which the earlier ones leave less than `least`."""
    lower = np.zeros_like(gram)
    for at in range(len(gram)):
        left = gram[at:, at] - lower[at:, :at] @ lower[at, :at]
        if left[0] >= least[at]:
            lower[at:, at] = left / np.sqrt(left[0])
    return lower


class _Plane:
    """Weighted least squares. A column that the earlier ones determine is `idle`, and gets no slope."""

    def __init__(self, Z: Array, y: Array, weight: Array) -> None:
        self.root = np.sqrt(weight / weight.mean())
        design = self.centred(Z)
        gram = design.T @ design
        sizes = np.diag(gram) + 1e-9 * len(y)
        lower = _cholesky(gram, least=1e-7 * sizes)
        self.idle = np.diag(lower) == 0
        self._design = design[:, ~self.idle]
        self._inverse = np.zeros_like(gram[:, ~self.idle])
        if not self.idle.all():
            factor = lower[np.ix_(~self.idle, ~self.idle)], True
            self._inverse[~self.idle] = cho_solve(factor, np.eye(self._design.shape[1]))
        target = self.centred(y[:, None])
        self.slopes, self.residuals = (part[:, 0] for part in self.regress(target))
        self.spare_rows = len(y) - 1 - self._design.shape[1]
        self.explained = 1 - float(self.residuals @ self.residuals) / float((target**2).sum() or 1.0)
        self.unit_errors = np.full(len(gram), np.inf)
        self.unit_errors[~self.idle] = np.sqrt(np.diag(self._inverse[~self.idle]))

    def centred(self, Z: Array) -> Array:
        return (Z - self.root**2 @ Z / len(Z)) * self.root[:, None]

    def regress(self, centred: Array) -> tuple[Array, Array]:
        """The slopes of each of these columns, and what is left of them."""
        slopes = self._inverse @ (self._design.T @ centred)
        return slopes, centred - self._design @ slopes[~self.idle]


def _hinges(z: Array) -> Array:
    """Turns of the line: at three cuts near each end, in the middle, and at both ends at once."""
    cuts = np.quantile(z, [*_OUTER_SHARES, *(1 - _OUTER_SHARES), 0.5], method="nearest")
    past = z[:, None] - cuts.clip(z[z > z.min()].min(), z[z < z.max()].max())
    low, high = np.minimum(past[:, :3], 0), np.maximum(past[:, 3:], 0)
    return np.hstack([low, high, low[:, :2] + high[:, :2]])


def _left_by(columns: Array, values: Array) -> Array:
    return values - columns @ np.linalg.lstsq(columns.T @ columns, columns.T @ values, rcond=1e-10)[0]


@dataclass(frozen=True)
class _Check:
    """One number against its line. `bend`, `slope` and the slope at each of the two `ends` are in standard errors."""

    bend: float
    slope: float
    ends: Array
    ripples: bool

    @classmethod
    def of(cls, plane: _Plane, z: Array, at: int) -> "_Check":
        hinges, slope = plane.centred(_hinges(z)), plane.slopes[at]
        shared, own = plane.regress(hinges)
        # A gentle curve would pass for a sharp turn in the last few rows.
        own[:, _SHORT] = _left_by(own[:, _LONG], own[:, _SHORT])
        squares = (own**2).sum(axis=0)
        squares[squares <= 1e-9 * (hinges**2).sum(axis=0)] = np.inf
        own = own * np.isfinite(squares)
        turns = plane.residuals @ own / squares
        noise = _left_by(own, plane.residuals)
        variance = max(noise @ noise / (plane.spare_rows - _SINGLE_HINGES), 1e-18)
        # Seasons and other ripples make neighbours err together, so that they count for fewer rows.
        stretches = np.searchsorted(np.quantile(z, np.arange(1, _STRETCHES) / _STRETCHES), z)
        sums, mass = np.bincount(stretches, noise * plane.root), np.bincount(stretches, plane.root**2)
        together = max(1.0, (sums[mass > 0] ** 2 / mass[mass > 0]).sum() / _STRETCHES / variance)
        errors = np.sqrt(together * np.maximum(variance / squares, noise**2 @ own**2 / squares**2))
        errors[np.isinf(squares)] = np.inf
        slope_error = np.sqrt(together * variance) * plane.unit_errors[at]
        bend = np.max(np.abs(turns) / errors * (np.abs(turns) > _TOLERANCE * abs(slope)))
        passed_on = 1 - shared[at, _ENDS]
        outer = np.sign(slope) * (slope + passed_on * turns[_ENDS])
        ends = outer / np.hypot(slope_error, np.maximum(np.abs(passed_on), 1e-9) * errors[_ENDS])
        return cls(float(bend), abs(slope) / slope_error, np.where(outer > abs(slope) / 2, ends, 0.0), together > 2)

    def reach(self, nearly_linear: bool) -> Array:
        """For how many ranges the line is followed below the rows, and above them."""
        if self.bend > _CLEAR_BEND or self.slope < _CLEAR_SLOPE:
            return np.zeros(2)
        reach = np.where(self.ends > _CLEAR_END, self.ends**2, 0.0)
        if nearly_linear and not self.ripples:  # a slight slope is too faint in a few rows, and the others vouch for it
            reach = np.maximum(reach, (self.slope / _CLEAR_SLOPE) ** 2)
        return reach


def _checked(plane: _Plane, Z: Array, y: Array, weight: Array, curved: Array) -> tuple[_Plane, dict[int, _Check]]:
    """Let the numbers that bend do so, worst first, since one's bend shows in those that go with it."""
    if len(curved) > _ALWAYS_CHECKED:
        deviation = np.sqrt(plane.residuals @ plane.residuals / plane.spare_rows)
        curved = curved[np.abs(plane.slopes[curved]) > _CLEAR_END * deviation * plane.unit_errors[curved]]
    checks = {at: _Check.of(plane, Z[:, at], at) for at in curved.tolist()}
    for left in reversed(range(_ROUNDS)):
        worst = max((check.bend for check in checks.values()), default=0.0)
        bent = [at for at, check in checks.items() if check.bend > max(_CLEAR_BEND, worst / 2 if left else 0.0)]
        if not bent or Z.shape[1] + _SINGLE_HINGES * len(bent) > len(y) / 2:
            break
        Z = np.hstack([Z, *(_hinges(Z[:, at])[:, :_SINGLE_HINGES] for at in bent)])
        plane = _Plane(Z, y, weight)
        checks = {at: _Check.of(plane, Z[:, at], at) for at in checks if at not in bent}
    return plane, checks


def find_trend(
    X: Array,
    rows: Array,
    cardinalities: Array,
    y: Array,
    weight: Array | None,
    units: Array,
    seasons: Sequence[Sequence[int]],
    seed: int,
) -> Trend:
    """From these `rows` of `X`, to which the other arrays belong. `seasons` are each date's days, then its calendar."""
    if len(rows) < _ROWS[0] or not 0 < (cardinalities == 0).sum() <= _WIDEST or np.ptp(y) == 0:
        return Trend()
    # Until a year has come round, its months and days cannot be told from a trend.
    unrepeated = {days: rest for days, *rest in seasons if np.ptp(_ranges(X, rows, np.array([days]))) < _YEAR}
    kinds = cardinalities.copy()
    kinds[[at for rest in unrepeated.values() for at in rest]] = -1

    drawn = np.sort(np.random.default_rng(seed).permutation(len(rows))[: min(_CELLS // X.shape[1], _ROWS[1])])
    weight, unit = np.ones(len(drawn)) if weight is None else weight[drawn], float(np.ptp(y))
    y, sample = (y[drawn] - y.mean()) / unit, X[rows[drawn]]
    if len(y) < _ROWS[0] or not weight.any() or not has_three_values(sample[:, kinds == 0]).any():
        return Trend()
    encoded = fit_encoding(VIEWS["dense"], sample, kinds, y, 0, weight, units[drawn], seed)
    Z, numbers = encoded.Z.astype(np.float64), encoded.encoding.numbers
    if Z.shape[1] > min(len(y) / 2, 2 * _WIDEST):
        return Trend()
    flat = _Plane(Z, y, weight)
    curved = np.flatnonzero(has_three_values(Z[:, : len(numbers)]) & ~flat.idle[: len(numbers)])
    plane, checks = _checked(flat, Z, y, weight, curved)
    nearly_linear, linear = flat.explained >= _NEARLY_LINEAR, flat.explained >= _LINEAR

    reach, slopes = np.zeros((2, len(numbers))), np.zeros(len(numbers))
    for at, check in checks.items():
        reach[:, at] = check.reach(nearly_linear)
        slopes[at] = plane.slopes[at] * unit / encoded.encoding.scale[at]
    # The less a plane explains, the likelier a far value is a stray one, and the sooner the line stops.
    reach = np.minimum(reach, 1 + np.sqrt(max(flat.explained, 0.0) / max(1 - flat.explained, 1e-18)))
    straight = reach.any(axis=0)
    if not straight.any():
        return Trend()
    hidden = [at for days, rest in unrepeated.items() if days in numbers[straight] for at in rest]
    repeating = flat.idle[: len(numbers)] & has_three_values(sample[:, numbers])
    if linear:
        hidden += numbers[repeating].tolist()
    else:  # their share of the slope is in the others', so they only have to stop
        reach[:, repeating] = 1.0
    kept = reach.any(axis=0)
    columns, reach, slopes = numbers[kept], reach[:, kept], slopes[kept]
    ends = _ranges(X, rows, columns)
    outwards = np.array([[-1.0], [1.0]])
    stops = np.where(reach > 0, ends, outwards * np.inf)
    beyond = Beyond((), columns, *stops, *(stops + outwards * reach * (ends[1] - ends[0])))
    rises = np.sort(slopes * (ends - encoded.encoding.centre[kept]), axis=0).sum(axis=1)
    extent = (float(rises[0]), float(rises[1])) if nearly_linear else None
    return Trend(beyond, slopes, np.array(hidden, np.intp), extent, linear)


def _ranges(X: Array, rows: Array, columns: Array) -> Array:
    """The least values of the columns, and the greatest."""
    return np.array([(np.fmin.reduce(cells := X[rows, at]), np.fmax.reduce(cells)) for at in columns]).T
