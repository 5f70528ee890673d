"""Which trial becomes the model."""

import math
from collections.abc import Sequence

import numpy as np

from tailwise.metrics.bootstrap import resampled
from tailwise.search.trial import Task, Trial
from tailwise.wording import spoken

_TRIALS_PER_CONTENDER = 6  # most trials are far behind, or nearly repeat another
_DRAWS = 40


def choose(ranked: Sequence[Trial], tried: int, task: Task, seed: int) -> tuple[Trial, list[str]]:
    """The blend, unless the best trial leads it by more than the best of `tried` designs would by luck; and notes."""
    best, blend = ranked[0], next((trial for trial in ranked if trial.sources), None)
    contenders = tried / _TRIALS_PER_CONTENDER
    if blend is None or blend is best or contenders <= 1:
        return best, []
    first, second = best.ensemble, blend.ensemble
    assert first is not None and second is not None and best.value is not None and blend.value is not None
    try:
        leads = resampled(
            lambda at: task.rescore(first.answers, at) - task.rescore(second.answers, at),
            len(task.rows.y),
            _DRAWS,
            seed,
        )
    except Exception:  # a user's metric may refuse a sample, such as one with a single class
        return best, []
    leads = leads[np.isfinite(leads)]
    if len(leads) < 2 or abs(best.value - blend.value) > math.sqrt(2 * math.log(contenders)) * leads.std():
        return best, []
    return blend, [
        f"The model is the blend, trial {blend.number}. Trial {best.number} scored {spoken(best.value, 4)} against its "
        f"{spoken(blend.value, 4)}, a lead that the best of {tried} trials gets by luck."
    ]
