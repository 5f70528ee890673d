"""Any smooth learner, given each number as a row of ramps between its quantiles as well.

This is the piecewise-linear encoding of Gorishniy et al. (2022). It lets a linear model bend, a network follow
a sharp step, and a kernel learn which stretch of a feature matters.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.components.training import Trained, Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.learners.members import Ramped, in_chunks

MOST_RAMPS = 480
_MOST_CELLS = 40_000_000  # once widened; a larger table is sampled
_QUANTILE_ROWS = 20_000


def has_three_values(sample: Array) -> Array:
    """For each column, whether it has that many or more."""
    return ((sample > np.fmin.reduce(sample)) & (sample < np.fmax.reduce(sample))).any(axis=0)


def on_ramps(
    training: Training,
    *,
    under: Callable[..., Trained],
    pieces: int,
    height: float = 1.0,
    own: float = 1.0,
    **settings: Any,
) -> Trained:
    """Each ramp rises by `height`. A number that has ramps is kept beside them, times `own`, to carry a trend on."""
    sample = training.thinned(_QUANTILE_ROWS).Z
    curved = np.flatnonzero(has_three_values(sample) & ~training.categorical)
    pieces = min(pieces, MOST_RAMPS // max(1, len(curved)))
    quantiles = np.quantile(sample[:, curved], np.linspace(0, 1, pieces + 1), axis=0, method="nearest").T
    widths = np.diff(quantiles, axis=1)
    rises = widths > 1e-6
    rises &= rises.sum(axis=1, keepdims=True) > 1
    if not rises.any():
        return under(training, **settings)
    features = curved[np.nonzero(rises)[0]]
    scales = np.ones(sample.shape[1], np.float32)
    scales[features] = own
    starts, widths = quantiles[:, :-1][rises], widths[rises]
    means = ((sample[:, features] - starts) / widths).clip(0, 1).mean(axis=0)
    ramps = Ramped(None, scales, features, starts, widths, means, height)  # type: ignore[arg-type]
    more = np.zeros(len(features), bool)
    categorical, codes = np.r_[training.categorical, more], np.r_[training.codes, more]
    if training.signs is not None:
        training = replace(training, signs=np.r_[training.signs, training.signs[features]])
    training = training.thinned(_MOST_CELLS // len(codes))
    Z = np.concatenate([ramps.widen(rows) for rows in in_chunks(training.Z, len(codes))])
    trained = under(replace(training, Z=Z, categorical=categorical, codes=codes), **settings)
    return Trained(replace(ramps, member=trained.member), rounds=trained.rounds)
