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


def choose(ranked: Sequence[Trial], tried: int, task: Task, seed: int) -> tuple[Trial, list[str]]:
    """The blend, unless the best trial leads it by more than the best of `tried` designs would by luck; and notes."""
    best, blend = ranked[0], next((trial for trial in ranked if trial.sources), None)
    contenders = tried / _TRIALS_PER_CONTENDER
    if blend is None or blend is best or (contenders <= 1 and task.rows.pasts is None):
        return best, []
    first, second = best.ensemble, blend.ensemble
    assert first is not None and second is not None and best.value is not None and blend.value is not None
    rows, sign = task.rows.informed, 1 if task.objective.greater_is_better else -1

    def lead_on(at: Array) -> float:
        return sign * (task.weights.rescore(first.answers, rows[at]) - task.weights.rescore(second.answers, rows[at]))

    try:
        drawn = bootstrap(lead_on, len(rows), _DRAWS, seed)
    except Exception:  # a user's metric may refuse a sample, such as one with a single class
        return best, []
    lead, leads = drawn[0], drawn[1:][np.isfinite(drawn[1:])]
    if len(leads) < 2 or not lead <= math.sqrt(2 * math.log(max(contenders, 1))) * leads.std():
        return best, []
    why = f"the best of {tried} trials gets by luck"
    if lead < 0 and len(rows) < len(task.rows.y):
        why = "comes from the first fold, where a blend has no past to be weighted on"
    return blend, [
        f"The model is the blend, trial {blend.number}. Trial {best.number} scored {spoken(best.value, 4)} against its "
        f"{spoken(blend.value, 4)}, a lead that {why}."
    ]
