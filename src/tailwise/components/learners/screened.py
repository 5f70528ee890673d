"""Any regressor, on the features of a very wide table that go most with the target."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.components.training import Trained, Training
from tailwise.runtime.learners.members import Stretched

KEPT_FEATURES = 1500


def on_screened(training: Training, *, under: Callable[..., Trained], keep: int, **settings: Any) -> Trained:
    """Features are ranked by their correlation with the target, in the training rows alone."""
    if training.Z.shape[1] <= keep:
        return under(training, **settings)
    centred = np.nan_to_num(training.Z)
    centred -= centred.mean(axis=0)
    target = (training.y - training.y.mean()).astype(centred.dtype)
    strength = np.abs(target @ centred) / (np.linalg.norm(centred, axis=0) + 1e-9)
    kept = np.sort(np.argsort(-strength, kind="stable")[:keep])
    Z, categorical, codes = training.Z.take(kept, axis=1), training.categorical[kept], training.codes[kept]
    sources = training.sources and replace(training.sources, columns=training.sources.columns[kept])
    training = training if training.signs is None else replace(training, signs=training.signs[kept])
    trained = under(replace(training, Z=Z, categorical=categorical, codes=codes, sources=sources), **settings)
    return replace(trained, member=Stretched(trained.member, kept, np.ones(keep, np.float32)), predict=None)
