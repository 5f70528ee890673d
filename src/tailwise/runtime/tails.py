"""A body with its two tails, made to agree with the prediction."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .body import from_logit, to_logit
from .curves import BODY, FAR, mean_weights
from .distribution import Deferred, Distribution
from .storage import stored
from .support import Support

START = len(BODY) - 6  # the level 0.9, above which a tail begins
_SHOULDER, _MEDIAN = START - 4, len(BODY) // 2
_LEAST_SHAPE = 0.03  # past the body, so that no tail ends of itself
_MOST_WIDENING = 3.0
_MOST_RESIZING = 2.5  # of the size above a floor, to agree with the prediction; the chance does the rest
_TO_THE_CHANCE = 0.25  # the power of a disagreement that goes to the chance in any case


def pareto(shape: float, rarity: Array) -> Array:
    """The excess that one in `rarity` passes, under a generalized Pareto distribution of scale 1."""
    return np.expm1(shape * np.log(rarity)) / shape if shape else np.log(rarity)


def tail_units(body: Array, least: float) -> Array:
    """What each row's tail is in proportion to."""
    return body[:, START:].mean(axis=1) - body[:, _SHOULDER] + 0.03 * (body[:, -1] - body[:, 0]) + least


def widening(novelty: Array) -> Array:
    return np.sqrt(np.clip(novelty, 1, _MOST_WIDENING**2))


def resizing(ratio: Array) -> Array:
    """The part of the prediction over chance x size that goes to the size."""
    return np.clip(ratio ** (1 - _TO_THE_CHANCE), 1 / _MOST_RESIZING, _MOST_RESIZING)


@stored
@dataclass(frozen=True, eq=False)
class Tail:
    """A generalized Pareto distribution above a row's 0.9 quantile, with `scale` times the row's `tail_units`.

    It has a `share` in the quantiles up to 0.99, and gives those beyond. It was fitted on some `rows`, which leave
    its shape with a standard `error`.
    """

    shape: float
    scale: float
    least_unit: float
    share: float
    error: float
    rows: int

    @property
    def far_shape(self) -> float:
        return max(self.shape, _LEAST_SHAPE)

    def extend(self, body: Array, end: float, is_atom: bool) -> Array:
        """The knots above the 0.9 quantile. They near an `end` that is no atom without reaching it."""
        scale, start = self.scale * tail_units(body, self.least_unit)[:, None], body[:, [START]]
        rarity = (1 - BODY[START]) / (1 - BODY[START + 1 :])
        own = body[:, START + 1 :]
        near = own + self.share * (start + scale * pareto(self.shape, rarity) - own)
        far = scale * rarity[-1] ** self.shape * pareto(self.far_shape, (1 - BODY[-1]) / FAR)
        if np.isfinite(end) and not is_atom:
            near = np.minimum(near, (own + end) / 2)
            room = np.maximum(end - near[:, -1:], 1e-300)
            far = -room * np.expm1(-np.minimum(far, 30 * room) / room)
        knots = np.minimum(np.hstack([near, near[:, -1:] + far]), end)
        knots[:, -1] = knots[:, -1] if np.isinf(end) else end
        return knots


@stored
@dataclass(frozen=True, eq=False)
class Tailed:
    """The spread of a target around its prediction. If it is `anchored`, the prediction is its mean.

    A share `reach` of any disagreement is settled in the upper half of the distribution, and `odds` keeps the chance of
    leaving the floor right on average. Under an exposure, the body is that of the rate at the `usual` one, and narrows
    by the power `pooling` of a longer one.
    """

    support: Support
    lower: Tail
    upper: Tail
    anchored: bool
    reach: float = 0.0
    odds: float = 0.0
    usual: float = 1.0
    pooling: float = 0.0

    @property
    def low(self) -> float:
        return self.support.least

    @property
    def has_zero_bin(self) -> bool:
        return self.support.floor == 0

    @property
    def shape(self) -> float:
        return self.upper.far_shape if np.isinf(self.support.high) else 0.0

    def given(self, place: Array, novelty: Array | None = None) -> Distribution:
        """The columns of `place` are the prediction, the exposure, and what a `Body` describes."""
        return Deferred(self, place, np.ones(len(place)) if novelty is None else widening(novelty))

    def knots(self, body: Array) -> Array:
        support = self.support
        body = support.inside(body)
        upper = self.upper.extend(body, support.high, not support.high_margin)
        lower = -self.lower.extend(-body[:, ::-1], -support.low, not support.low_margin)[:, ::-1]
        return np.hstack([lower, body[:, len(BODY) - 1 - START : START + 1], upper])

    def build(self, place: Array, wider: Array) -> Distribution:
        support, shape, chance, body = self.support, self.shape, place[:, 2], place[:, 3:]
        exposure = np.where(place[:, 1] > 0, place[:, 1], 1.0)
        rate, median = place[:, 0] / exposure, body[:, [_MEDIAN]]
        body = body + (wider - 1)[:, None] * (body - median)
        if self.pooling:
            body = rate[:, None] + ((exposure / self.usual) ** -self.pooling)[:, None] * (body - rate[:, None])
        knots = self.knots(body)
        mean = knots @ mean_weights(shape)
        if self.anchored:
            chance, wanted = self.split(rate, chance, mean)
            knots, mean = self.reached(knots, wanted - mean), wanted
        if support.grid is not None and (exposure == 1).all():
            knots = support.narrowed(knots, shape)
        return support.distribution(support.with_mean(knots, mean, shape) * place[:, [1]], chance, shape)

    def split(self, mean: Array, chance: Array, size: Array) -> tuple[Array, Array]:
        """A chance of leaving the floor and a mean then, near the given ones, that make up `mean`."""
        support = self.support
        if (floor := support.floor) is None:
            return chance, mean
        gap, size = np.maximum(mean - floor, 1e-9 * (size - floor)), size - floor
        ratio = gap / (chance * size)
        moved = from_logit(to_logit(chance) + _TO_THE_CHANCE * np.log(ratio) + self.odds)
        factor = np.clip(ratio * chance / moved, (1 - chance) / _MOST_RESIZING, _MOST_RESIZING)
        chance = np.minimum(gap / (factor * size), 1 - (1 - moved) / 4)
        if support.low > floor:
            chance = np.minimum(chance, 0.999 * gap / (support.low - floor))
        chance = np.maximum(chance, gap / (support.high - floor)).clip(max=1)
        return chance, np.clip(floor + gap / chance, support.low, support.high)

    def reached(self, knots: Array, gap: Array) -> Array:
        if not (self.reach and self.shape):
            return knots
        upper = np.maximum(knots - knots[:, [len(FAR) + _SHOULDER]], 0)
        stretch = self.reach * gap / np.maximum(upper @ mean_weights(self.shape), 1e-300)
        return knots + stretch.clip(-0.5, 1)[:, None] * upper
