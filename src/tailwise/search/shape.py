"""The few facts about a table that decide how its search begins."""

from dataclasses import dataclass

import numpy as np

from tailwise.components.learners.ramps import MOST_RAMPS
from tailwise.components.learners.screened import KEPT_FEATURES
from tailwise.parts.problem import SEARCHED, Problem

_SAMPLE_ROWS = 500
_SKEWED = 0.5


@dataclass(frozen=True)
class Shape:
    """`curved` says that some numbers have more than two values, and are few enough to get ramps."""

    curved: bool
    skewed: bool
    wide: bool

    @classmethod
    def of(cls, problem: Problem) -> "Shape":
        rows = problem.train(SEARCHED)
        sample = problem.X[rows[:: max(1, len(rows) // _SAMPLE_ROWS)]][:, problem.cardinalities == 0]
        curved = ((sample > np.fmin.reduce(sample)) & (sample < np.fmax.reduce(sample))).any(axis=0).sum()
        centred = (problem.y[rows] - problem.y[rows].mean()) / (np.ptp(problem.y[rows]) or 1.0)
        skewed = abs((centred**3).mean()) > _SKEWED * centred.std() ** 3
        return cls(bool(0 < curved <= MOST_RAMPS // 2), bool(skewed), problem.X.shape[1] > 2 * KEPT_FEATURES)
