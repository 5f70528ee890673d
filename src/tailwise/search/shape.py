"""The few facts about a table that decide how its search begins."""

from dataclasses import dataclass

import numpy as np

from tailwise.components.learners.ramps import MOST_RAMPS, has_three_values
from tailwise.components.learners.screened import KEPT_FEATURES
from tailwise.parts.problem import SEARCHED, Problem

_SAMPLE_ROWS = 500
_SKEWED = 0.5


@dataclass(frozen=True)
class Shape:
    """`curved` says that some numbers have more than two values, and are few enough to get ramps.

    The target holds `amounts` if it is never negative and has a long upper tail. It is `priced` if it is never
    negative, and is mostly zero, has an exposure or is scored by a deviance.
    """

    curved: bool
    skewed: bool
    wide: bool
    amounts: bool
    priced: bool

    @classmethod
    def of(cls, problem: Problem, by_deviance: bool) -> "Shape":
        rows = problem.train(SEARCHED)
        sample = problem.X[rows[:: max(1, len(rows) // _SAMPLE_ROWS)]][:, problem.cardinalities == 0]
        y, curved = problem.y[rows], 0 < has_three_values(sample).sum() <= MOST_RAMPS // 2
        centred = (y - y.mean()) / (np.ptp(y) or 1.0)
        lean, bar = (centred**3).mean(), _SKEWED * centred.std() ** 3
        wide, positive = problem.X.shape[1] > 2 * KEPT_FEATURES, not problem.classes and y.min() >= 0
        priced = problem.exposure is not None or np.mean(y == 0) >= 0.5 or by_deviance
        return cls(*map(bool, (curved, abs(lean) > bar, wide, positive and lean > bar, positive and priced)))
