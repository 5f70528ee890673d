"""What a model knows of the target beyond one number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from .arrays import Array

_ROWS_AT_ONCE = 5000


class Distribution(Protocol):
    """The predictive distribution of the target for each of some rows. An argument is one number, or one a row."""

    @property
    def mean(self) -> Array: ...

    def quantile(self, level: float | Array) -> Array: ...

    def exceed(self, value: float | Array) -> Array:
        """The chance of a target strictly above `value`."""

    def excess(self, value: float | Array) -> Array:
        """The expected part of the target above `value`."""

    def atoms(self) -> tuple[Array, Array]:
        """Values and their chances, both rows x atoms, over which an expectation can be taken."""

    def take(self, rows: Array) -> "Distribution": ...


def layer(distribution: Distribution, low: float, high: float) -> Array:
    """The expected part of the target between the two."""
    return (distribution.excess(low) - (distribution.excess(high) if high < np.inf else 0.0)).clip(0, high - low)


def shortfall(distribution: Distribution, level: float) -> Array:
    """The mean of the quantiles above `level`."""
    quantile = distribution.quantile(level)
    return quantile + distribution.excess(quantile) / (1 - level)


def in_parts(distribution: Distribution, rows: int) -> Iterator[tuple[Array, Distribution]]:
    """Positions and their distribution, few enough at a time that rows x atoms stays small."""
    for start in range(0, max(1, rows), _ROWS_AT_ONCE):
        yield (at := np.arange(start, min(rows, start + _ROWS_AT_ONCE))), distribution.take(at)


@dataclass(frozen=True, eq=False)
class Capped:
    """The distribution of the lesser of the target and each row's cap."""

    whole: Distribution
    caps: Array

    @property
    def mean(self) -> Array:
        return self.whole.mean - self.whole.excess(self.caps)

    def quantile(self, level: float | Array) -> Array:
        return np.minimum(self.whole.quantile(level), self.caps)

    def exceed(self, value: float | Array) -> Array:
        return np.where(value < self.caps, self.whole.exceed(value), 0.0)

    def excess(self, value: float | Array) -> Array:
        return self.whole.excess(np.minimum(value, self.caps)) - self.whole.excess(self.caps)

    def atoms(self) -> tuple[Array, Array]:
        values, chances = self.whole.atoms()
        return np.minimum(values, self.caps[:, None]), chances

    def take(self, rows: Array) -> Distribution:
        return Capped(self.whole.take(rows), self.caps[rows])


class Builder(Protocol):
    @property
    def anchored(self) -> bool:
        """Whether the first column of a place, the prediction, is the mean."""

    def build(self, place: Array, wider: Array) -> Distribution: ...


@dataclass(frozen=True, eq=False)
class Deferred:
    """A distribution that is built once it is asked, so that many rows can be taken in parts."""

    spread: Builder
    place: Array
    wider: Array

    @cached_property
    def _built(self) -> Distribution:
        return self.spread.build(self.place, self.wider)

    @property
    def mean(self) -> Array:
        return self.place[:, 0] if self.spread.anchored else self._built.mean

    def quantile(self, level: float | Array) -> Array:
        return self._built.quantile(level)

    def exceed(self, value: float | Array) -> Array:
        return self._built.exceed(value)

    def excess(self, value: float | Array) -> Array:
        return self._built.excess(value)

    def atoms(self) -> tuple[Array, Array]:
        return self._built.atoms()

    def take(self, rows: Array) -> Distribution:
        if "_built" in self.__dict__:
            return self._built.take(rows)
        return Deferred(self.spread, self.place[rows], self.wider[rows])
