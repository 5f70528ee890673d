"""The few facts about a table that decide how its search begins."""

from dataclasses import dataclass

import numpy as np

from tailwise.components.encoders import many_levels
from tailwise.components.learners import CLASSIFIERS, REGRESSORS
from tailwise.components.learners.ramps import MOST_RAMPS, has_three_values
from tailwise.components.learners.screened import KEPT_FEATURES
from tailwise.data.screening import screened
from tailwise.parts.kinds import Expert, Member
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.runtime.sparse import FEWEST_COLUMNS, MOST_FILLED, SparseRows

_SAMPLE_ROWS = 500
_ROWS_FOR_SPARSE = 3000  # of fewer, the dense ridge and lasso are quick enough
_SKEWED = 0.5
_FULL_SHARE = 0.2  # of the time, for a full booster by its cost model, which one with much to learn outruns
_QUICK_SHARE = 0.5
QUICK = "lightgbm_quick"


@dataclass(frozen=True)
class TableTraits:
    """`curved` says that some numbers have more than two values, and are few enough to get ramps.

    The target holds `amounts` if it is never negative and has a long upper tail. It is `priced` if it is never
    negative, and is mostly zero, has an exposure or is scored by a deviance. The search is `hurried` if a
    booster that runs to its last round might not end in time, and the quick one would; it is `overtaxed` if neither
    might. A `wide` table has quick learners of its own. So has a `sparse` one, which is mostly zeros, has a
    category of many levels, or is `worded`, with a column of text.
    """

    curved: bool
    skewed: bool
    wide: bool
    amounts: bool
    priced: bool
    hurried: bool
    overtaxed: bool
    sparse: bool = False
    held_sparse: bool = False
    worded: bool = False

    @classmethod
    def of(cls, problem: Problem, by_deviance: bool, seconds: float, jobs: int) -> "TableTraits":
        """`seconds` are those left for the search."""
        rows = problem.train(SEARCHED)
        kinds, held_sparse = problem.cardinalities, isinstance(problem.X, SparseRows)
        sample = problem.X[rows[:: max(1, len(rows) // _SAMPLE_ROWS)]]
        sample = sample[:, screened(sample, kinds, problem.y[rows[:: max(1, len(rows) // _SAMPLE_ROWS)], None]) == 0]
        thin = sample.shape[1] >= FEWEST_COLUMNS and np.count_nonzero(sample) <= MOST_FILLED * sample.size
        worded = (kinds < -1).any()
        sparse = (
            held_sparse or worded or kinds.max() >= many_levels(len(rows)) or (thin and len(rows) >= _ROWS_FOR_SPARSE)
        )
        y, curved = problem.y[rows], not held_sparse and 0 < has_three_values(sample).sum() <= MOST_RAMPS // 2
        centred = (y - y.mean()) / (np.ptp(y) or 1.0)
        lean, bar = (centred**3).mean(), _SKEWED * centred.std() ** 3
        wide, positive = not held_sparse and len(kinds) > 2 * KEPT_FEATURES, not problem.classes and y.min() >= 0
        priced = problem.exposure is not None or np.mean(y == 0) >= 0.5 or by_deviance
        # A fit has one thread, so more cores than folds do not shorten it.
        room = max(seconds, 1e-9) * min(jobs, len(problem.folds))
        full, quick = (_seconds(problem, learner) / room for learner in ("lightgbm", QUICK))
        hurried = not (wide or held_sparse) and full > _FULL_SHARE and quick < _QUICK_SHARE
        shape = abs(lean) > bar, wide, positive and lean > bar, positive and priced
        return cls(*map(bool, (curved, *shape, hurried, quick >= _QUICK_SHARE, sparse, held_sparse, worded)))


def _seconds(problem: Problem, learner: str) -> float:
    booster = (CLASSIFIERS if problem.classes else REGRESSORS)[learner]
    kind = Member if problem.classes else Expert
    return sum(kind(fold, booster).cost(problem) for fold in range(len(problem.folds)))
