"""Put two classifiers under the same rule, so that neither wins by its threshold alone."""

from dataclasses import replace

import numpy as np

from tailwise.evaluation.cases import Classes, subject, weights
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.utils.wording import figure


def match_thresholds(cases: Classes, tuned: set[str], threshold: float | None) -> tuple[Classes, list[str]]:
    """The cases to compare, and what was done to them. The `tuned` models have a rule of their own, or `threshold`.

    Beside one of those, a model that only picks its likeliest class gets the same `threshold`, or else the one at
    which it flags as many rows. That takes no look at the targets.
    """
    answers, notes = dict(cases.answers), []
    for name in cases.answers.keys() - tuned if tuned else ():
        other = subject(cases) if subject(cases) in tuned else min(tuned)
        if (shares := cases.probabilities.get(name)) is None:
            notes.append(
                f"{name} gives no probabilities, so its labels are compared with those of {other} as they are."
            )
            continue
        cut, why = threshold, "as asked"
        if cut is None:
            flagged = weights(cases) @ (cases.answers[other] == cases.positive)
            cut, why = _flagging(shares[:, cases.positive], weights(cases), flagged), f"to flag as many rows as {other}"
        answers[name] = Decision(cases.positive).choose(shares, cut)
        notes.append(f"{name} has no tuned threshold. For the comparison it is given {figure(cut)}, {why}.")
    return replace(cases, answers=answers), notes


def _flagging(chances: Array, weight: Array, wanted: float) -> float:
    cuts, level = np.unique(np.r_[chances.clip(0, 1), 1.0], return_inverse=True)
    flagged = np.cumsum(np.bincount(level, np.r_[weight, 0.0])[::-1])[::-1]
    return float(cuts[np.abs(flagged - wanted).argmin()])
