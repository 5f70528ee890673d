"""Rows of a test file that the training file holds too."""

from dataclasses import replace

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.vetting.copies import group_codes, repeated_share, row_hashes
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.utils.notes import count

_FEWEST_LEFT = 20


def without_training_rows(test: Dataset, dataset: Dataset) -> Dataset:
    """Where few features take few values, rows coincide by chance. They stay, if training rows do so as often."""
    known = row_hashes(dataset)
    codes = np.unique(known, return_inverse=True)[1]
    natural, common = repeated_share(codes), group_codes(codes)
    if dataset.groups is not None and _keeps_together(dataset.groups, common):
        # The folds do not score a copy either.
        known, natural = known[np.bincount(common)[common] == np.bincount(codes)[codes]], 0.0
    seen = np.isin(row_hashes(test), known)
    if seen.mean() <= natural + 4 * np.sqrt(natural * (1 - natural) * (1 / len(test) + 2 / len(dataset))):
        return test
    if np.count_nonzero(~seen) < min(_FEWEST_LEFT, len(test) / 2):
        raise InputError(
            f"The training rows hold copies of {count(int(seen.sum()), 'row')} of the {len(test):,} in --test, so its "
            "scores would not hold for new rows. Take them out of the training file, or leave --test out."
        )
    note = (
        f"Left out {count(int(seen.sum()), 'row')} that the training rows hold too, first row {test.rows[seen][0] + 1}."
    )
    return replace(test.take(np.flatnonzero(~seen)), notes=[*test.notes, note])


def _keeps_together(groups: Array, codes: Array) -> bool:
    return len(np.unique(codes * (groups.max() + 1) + groups)) == codes.max() + 1
