"""Even out the classes, or the bins, that a classifier learns from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tailwise.components.training import Training
from tailwise.resampling.smote import smote_classes
from tailwise.runtime.arrays import Array


@dataclass(frozen=True)
class Balancer:
    """`sizes` says how many rows each class should count for, and `reach` makes it so.

    A level is a percentage: at 200, a small class grows by 200 % (or a large one shrinks to a third), but
    never past an even share. With no level, all classes become equal.
    """

    sizes: Callable[[Array, int | None], Array]
    reach: Callable[[Training, Array], Training]

    def apply(self, training: Training, level: int | None) -> Training:
        return self.reach(training, self.sizes(np.bincount(training.y), level))

    def correction(self, counts: Array, level: int | None) -> Array:
        """Factors that take probabilities learnt on the balanced rows back to the true shares."""
        present = counts > 0
        factors = np.zeros(len(counts))
        factors[present] = counts[present] / self.sizes(counts[present], level)
        return factors


def _same(counts: Array, level: int | None) -> Array:
    return counts


def _grown(counts: Array, level: int | None) -> Array:
    even = np.full_like(counts, counts.max())
    return even if level is None else np.minimum(even, counts * (100 + level) // 100)


def _shrunk(counts: Array, level: int | None) -> Array:
    even = np.full_like(counts, counts.min())
    return even if level is None else np.maximum(even, counts * 100 // (100 + level))


def _untouched(training: Training, sizes: Array) -> Training:
    return training


def _draw(training: Training, sizes: Array) -> Training:
    """Whole copies of each class first, then the remainder without replacement."""
    rng = np.random.default_rng(training.seed)
    drawn = [np.resize(rng.permutation(np.flatnonzero(training.y == label)), size) for label, size in enumerate(sizes)]
    return training.take(np.sort(np.concatenate(drawn)))


def _weigh(training: Training, sizes: Array) -> Training:
    weight = (sizes / np.bincount(training.y))[training.y]
    if training.weight is not None:
        weight = weight * training.weight
    return replace(training, weight=weight / weight.mean())


def _synthesise(training: Training, sizes: Array) -> Training:
    extra = sizes - np.bincount(training.y)
    Z, y, origin = smote_classes(training.Z, training.y, extra, training.categorical, training.seed)
    return replace(training.take(origin), Z=Z.astype(training.Z.dtype, copy=False), y=y)


BALANCERS = {
    "none": Balancer(_same, _untouched),
    "upsample": Balancer(_grown, _draw),
    "downsample": Balancer(_shrunk, _draw),
    "class_weight": Balancer(_grown, _weigh),
    "smote": Balancer(_grown, _synthesise),
}
