"""Any regressor, fitted to the logarithm of a skewed target."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.components.training import Trained, Training
from tailwise.runtime.learners.members import Exponential

_SMEARING_ROWS = 2000


def on_logarithm(training: Training, *, inner: Callable[..., Trained], **settings: Any) -> Trained:
    """The target is not negative and has mean 1. Answers are rescaled so that their total is the target's."""
    shift = 0.0 if training.y.min() > 0.02 else 0.1
    logs = np.log(training.y + shift)
    centre, spread = float(logs.mean()), float(logs.std()) or 1.0
    trained = inner(replace(training, y=(logs - centre) / spread), **settings)
    member = Exponential(trained.member, centre, spread, float(logs.max() + 0.5), 1.0, 0.0)
    sample = training.thinned(_SMEARING_ROWS)
    predicted, actual = member.predict(sample.Z)[:, 0], sample.y + shift
    # The sample's own targets cancel its luck where they follow the predictions, and where not they only add to it.
    paired = (
        sample
        if np.std(actual / actual.mean() - predicted / predicted.mean()) < np.std(predicted / predicted.mean())
        else training
    )
    factor = np.average(paired.y + shift, weights=paired.weight) / np.average(predicted, weights=sample.weight)
    return replace(trained, member=replace(member, factor=float(factor), shift=shift), predict=None)
