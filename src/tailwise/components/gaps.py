"""Gaps that a fold has and one learner's own rows lack, as those of a bin or a bootstrap may."""

from dataclasses import dataclass

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Encoding
from tailwise.runtime.learners.members import Filled, Member, marked


@dataclass(frozen=True)
class Gaps:
    """How the gaps of each column that has any show in the encoded rows: as its sign, in the feature that is its mark.

    `owners` holds each feature's mark, or -1. `typical` is a new level's encoding, and NaN for a number.
    """

    marks: Array
    signs: Array
    owners: Array
    typical: Array

    def filling(self, member: Member, Z: Array) -> Filled | None:
        """`member`, which was fitted on `Z`, with a typical value for each gap that it never met, if there is one."""
        unmet = np.flatnonzero(~marked(Z, self.marks, self.signs).any(axis=0))
        if not len(unmet):
            return None
        features = np.flatnonzero(np.isin(self.owners, unmet))
        typical = self.typical[features]
        typical = np.where(np.isnan(typical), np.median(Z[:, features], axis=0), typical)
        owners = np.searchsorted(unmet, self.owners[features])
        return Filled(member, self.marks[unmet], self.signs[unmet], features, owners, typical)


def find_gaps(encoding: Encoding, X: Array, numbers: Array, codes: Array) -> Gaps | None:
    """`numbers` are the columns whose gaps the encoding shows, and `codes` marks the features that hold a code."""
    gappy = [level for level in encoding.levels if np.isnan(X[:, level.column]).any()]
    if not len(numbers) and not gappy:
        return None
    rows = np.full((2, X.shape[1]), np.nan)
    for level in gappy:
        rows[1, level.column] = len(level.slots) - 2
    blank, typical = encoding.compute(rows)
    at = len(encoding.numbers) + len(encoding.flagged)
    typical[:at] = np.nan

    owners = np.full(len(blank), -1)
    places = np.searchsorted(encoding.numbers, numbers)
    shown = len(encoding.numbers) + np.arange(len(numbers)) if len(encoding.flagged) else places
    owners[places] = owners[shown] = np.arange(len(numbers))
    marks = shown.tolist()
    for level in encoding.levels:
        start, at = at, at + level.width
        coded = codes[at - 1] and not np.isnan(blank[at - 1])
        if level in gappy and (coded or level.slots[-1] >= 0):
            owners[start:at] = len(marks)
            marks.append(at - 1 if coded else at - level.indicators + level.slots[-1])
    return Gaps(np.array(marks, np.intp), blank[marks], owners, typical) if marks else None
