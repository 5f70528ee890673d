"""Rows that must stay on one side of every split, because each gives away the others' targets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.data.vetting import copies, names, probe
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.frames import listed
from tailwise.utils.notes import count

_FEWEST_GROUPS = 15
_MOST_ROWS_A_LABEL = 30
_LEAST_GAIN = 0.03  # of the error, for copies and for subjects that a column names
_LEAST_UNNAMED_GAIN = (0.25, 0.05)  # of the error, and of the target's variance
_COPIED = 0.5  # of their own error, that mates explain if they are copies


@dataclass(frozen=True, eq=False)
class Grouping:
    """`what` the rows share, in words; and the `column` that names their subject, if one does."""

    codes: Array
    what: str
    column: str | None = None
    are_copies: bool = False


def find_groups(dataset: Dataset, labels: Mapping[str, Array]) -> list[Grouping]:
    """`labels` are the columns that could name a subject. Groups that the user gave are only joined by copies."""
    found: list[Grouping] = []
    merged = given = np.arange(len(dataset)) if dataset.groups is None else dataset.groups
    for candidate in _candidates(dataset, labels if dataset.groups is None else {}):
        sizes = np.bincount(wider := copies.merge_groups(merged, candidate.codes))
        adds = len(sizes) < (1 - copies.LEAST_SHARE / 2) * len(np.unique(merged))
        splittable = len(sizes) >= _FEWEST_GROUPS and sizes.max() < len(dataset) / 3
        if adds and splittable and _leaks(dataset, candidate, given):
            found.append(candidate)
            merged = wider
    return found


def could_name_subjects(name: str) -> bool:
    return (names.is_subject(name) or names.is_label(name)) and not names.is_catalogue(name)


def _candidates(dataset: Dataset, labels: Mapping[str, Array]) -> Iterator[Grouping]:
    for name, cells in labels.items():
        codes = pd.factorize(np.where(np.isnan(cells), -1.5 - np.arange(len(cells)), cells))[0]
        small = len(codes) <= _MOST_ROWS_A_LABEL * (codes.max() + 1)
        if (small or names.is_subject(name)) and copies.repeated_share(codes) >= copies.LEAST_SHARE:
            yield Grouping(codes, f"The rows of one {name!r}", name)
    sources, traits, unnamed = dataset.schema.sources, [], []
    for columns, codes in copies.by_columns(dataset):
        # A shop's or a postcode's own traits repeat too, but new rows are about the same shops.
        named = [at for at in columns if names.is_catalogue(sources[at])]
        if any(0.8 * codes.max() < len(np.unique(dataset.X[:, at])) < len(dataset) / 2 for at in named):
            traits += columns
        elif dataset.groups is None:
            unnamed.append(Grouping(codes, f"Rows that agree in {listed([sources[at] for at in columns])}"))
    for found, what in ((copies.exact(dataset), "Copies"), (copies.near(dataset, traits), "Near copies")):
        if found is not None:
            yield Grouping(found, f"{what} of a row ({count(len(found) - found.max() - 1, 'repeat')})", are_copies=True)
    yield from unnamed


def _leaks(dataset: Dataset, candidate: Grouping, together: Array) -> bool:
    """Whether the errors of a row's mates foretell its own, under a model that saw none of them.

    Mates that are `together` already do not count.
    """
    units = copies.merge_groups(together, candidate.codes)
    rows = probe.sample(dataset, units)
    Y = probe.outputs(dataset, rows)
    errors = probe.residuals(probe.features(dataset.X[rows], Y), Y, probe.folds(units[rows]))
    wide = pd.factorize(candidate.codes[rows])[0]
    narrow = pd.factorize(wide * (together.max() + 1) + together[rows])[0]
    mates = np.bincount(wide)[wide] - np.bincount(narrow)[narrow]
    sums = [np.bincount(wide, error)[wide] - np.bincount(narrow, error)[narrow] for error in errors.T]
    hints = np.column_stack(sums) / np.maximum(mates, 1)[:, None]
    products = (hints * errors).sum(axis=1)
    if products.sum() <= 0:
        return False
    gain = products.sum() ** 2 / (hints**2).sum()
    of_error = gain / (errors**2).sum()
    by_group = np.bincount(wide, products)[np.bincount(wide, mates) > 0]
    are_copies = candidate.are_copies and gain > _COPIED * (errors[mates > 0] ** 2).sum()
    # A few groups with a rare target hold most of a sum of products, so the signs may speak instead.
    if not (probe.is_clear(by_group) or (of_error > 0.3 and probe.is_clear(np.sign(by_group)))):
        return False
    if are_copies or candidate.column is not None:
        return bool(of_error >= _LEAST_GAIN)
    return bool(of_error >= _LEAST_UNNAMED_GAIN[0] and gain / Y.size >= _LEAST_UNNAMED_GAIN[1])
