"""Which trial becomes the model."""

import math
from collections.abc import Sequence

import numpy as np

from tailwise.ensembles.task import Task
from tailwise.evaluation.bootstrap import bootstrap
from tailwise.runtime.arrays import Array
from tailwise.search.trial import Trial
from tailwise.utils.wording import spoken

_TRIALS_PER_CONTENDER = 6  # most trials are far behind, or nearly repeat another
_DRAWS = 40
_FEW_ROWS = 100
_LINE = {"regressor": "ridge", "max_bins": 1, "focus": 0.0}  # every search tries it, so luck has not picked it


def choose(ranked: Sequence[Trial], tried: int, task: Task, seed: int) -> tuple[Trial, list[str]]:
    """The blend, unless the best trial leads it by more than the best of `tried` designs would by luck; and notes.

    Forward in time their scores cannot be compared: the best trial is picked by all the folds, and the blend's weights
    for each fold by the earlier ones alone.
    """
    best, blend = ranked[0], next((trial for trial in ranked if trial.sources), None)
    contenders = tried / _TRIALS_PER_CONTENDER
    if blend is None or blend is best:
        return best, []
    assert best.value is not None and blend.value is not None
    passed_over = (
        f"The model is the blend, trial {blend.number}. Trial {best.number} scored {spoken(best.value, 4)} against its "
        f"{spoken(blend.value, 4)}"
    )
    if task.rows.pasts is not None:
        return blend, [f"{passed_over}, but a blend's early folds have little past to be weighted on."]
    ahead = ranked[: ranked.index(blend)] if len(task.rows.y) < _FEW_ROWS else []
    if line := next((trial for trial in ahead if _LINE.items() <= trial.params.items()), None):
        return line, [f"The model is a plain ridge, trial {line.number}. On so few rows, the blend has not beaten it."]
    if contenders <= 1:
        return best, []
    first, second = best.ensemble, blend.ensemble
    assert first is not None and second is not None
    sign = 1 if task.objective.greater_is_better else -1

    def lead_on(at: Array) -> float:
        return sign * (task.weights.rescore(first.answers, at) - task.weights.rescore(second.answers, at))

    try:
        drawn = bootstrap(lead_on, len(task.rows.y), _DRAWS, seed)
    except Exception:  # a user's metric may refuse a sample, such as one with a single class
        return best, []
    lead, leads = drawn[0], drawn[1:][np.isfinite(drawn[1:])]
    if len(leads) < 2 or not lead <= math.sqrt(2 * math.log(contenders)) * leads.std():
        return best, []
    return blend, [f"{passed_over}, a lead that the best of {tried} trials gets by luck."]
