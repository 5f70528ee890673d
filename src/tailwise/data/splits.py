"""Folds and holdouts: stratified, by group, forward in time, or the user's own."""

import copy
import pkgutil
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError, TailwiseWarning
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.sparse import for_library

Fold = tuple[Array, Array]

_MOST_PLACED_GROUPS = 100_000
_RENEWED_PARTS = 3  # of the groups that go on past a cut, one part is validated and the others are learned from


def make_folds(dataset: Dataset, cv: Any, seed: int, new_groups: bool = False) -> list[Fold]:
    """Pairs of training and validation positions.

    `cv` is a number of folds, the share of the rows in a single one, a scikit-learn splitter or its
    "module:name", or an iterable of index pairs. A number gives way to the dataset's fold column, and is lowered where
    there are too few rows, groups or times. With `new_groups`, forward folds validate only the groups that begin in
    their period, however few those are.
    """
    if len(dataset) < 2:
        raise InputError(f"Validation needs at least 2 rows, got {len(dataset)} (n_samples={len(dataset)}).")
    if isinstance(cv, float) and 0 < cv < 1 and dataset.fold_ids is None:
        return [split_holdout(dataset, cv, seed, new_groups)]
    if not isinstance(cv, int | np.integer):
        if dataset.fold_ids is not None:
            raise InputError("Both cv and --fold-column give the folds. Leave one of them out.")
        return _given_folds(dataset, cv, seed)
    if cv < 2:
        raise InputError(f"cv must be at least 2, got {cv}.")
    if dataset.fold_ids is not None:
        folds = _leave_each_out(dataset.fold_ids)
        if len(folds) < 2:
            raise InputError("The --fold-column needs at least 2 different values among the training rows.")
    elif dataset.times is not None and not new_groups and _are_renewals(dataset.times, dataset.groups):
        folds = _renewal_folds(dataset, dataset.times, int(cv), np.random.default_rng(seed))
    elif dataset.times is not None:
        folds = _forward_folds(dataset.times, dataset.groups, int(cv))
    else:
        folds = _leave_each_out(_stratified_folds(dataset, int(cv), np.random.default_rng(seed)))
    if dataset.fold_ids is None and len(folds) < cv <= len(dataset):
        unit = "groups" if dataset.times is None else "separate times"
        _warn(f"There are too few {unit} for {cv} folds, so validation uses {len(folds)}.")
    _warn_of_rare_classes(dataset, len(folds))
    return folds


def split_holdout(dataset: Dataset, fraction: float, seed: int, new_groups: bool = False) -> Fold:
    """Training and test positions, under the rules of `make_folds`. Every class keeps a training row."""
    if not 0 <= fraction < 1:
        raise InputError(f"--holdout must be at least 0 and below 1, got {fraction}.")
    rows = np.arange(len(dataset))
    if fraction == 0:
        return rows, rows[:0]
    size = min(max(1, round(fraction * len(rows))), len(rows) - 1)
    rng = np.random.default_rng(seed)
    if dataset.times is not None:
        return _latest(dataset, dataset.times, size, rng, new_groups)
    units = dataset.groups
    if units is None:
        order = _by_target(dataset.y, rng)
        if dataset.fold_ids is not None:  # Each of the user's folds gives up its share of rows.
            order = order[np.argsort(dataset.fold_ids[order], kind="stable")]
        # One row from each of `size` equal stretches of that order.
        edges = np.arange(size + 1) * len(rows) // size
        test = np.zeros(len(rows), dtype=bool)
        test[order[rng.integers(edges[:-1], edges[1:])]] = True
    else:
        test = _stratified_groups(units, _strata(dataset), np.array([1 - fraction, fraction]), rng) == 1
    if dataset.classes is not None:
        for code in np.setdiff1d(dataset.y, dataset.y[~test]):
            row = np.argmax(dataset.y == code)
            test[row if units is None else units == units[row]] = False
    if not test.any():
        raise InputError("No rows can be held out while every class keeps a training row. Use --holdout 0.")
    return rows[~test], rows[test]


def _by_target(y: Array, rng: np.random.Generator) -> Array:
    """Positions in the order of the target, ties at random."""
    shuffled = rng.permutation(len(y))
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def _leave_each_out(ids: Array) -> list[Fold]:
    return [(np.flatnonzero(ids != fold), np.flatnonzero(ids == fold)) for fold in np.unique(ids)]


def _stratified_folds(dataset: Dataset, count: int, rng: np.random.Generator) -> Array:
    """Each row's fold, such that all folds see the same spread of the target."""
    if dataset.groups is not None:
        count = min(count, len(np.unique(dataset.groups)))
        return _stratified_groups(dataset.groups, _strata(dataset), np.full(count, 1 / count), rng)
    size = len(dataset)
    count = min(count, size)
    rounds = np.tile(np.arange(count), (-(-size // count), 1))
    if dataset.classes is None:  # In a fixed order the last fold would get the largest of every round.
        rounds = rng.permuted(rounds, axis=1)
    ids = np.empty(size, dtype=np.intp)
    ids[_by_target(dataset.y, rng)] = rounds.ravel()[:size]
    return ids


def _strata(dataset: Dataset) -> Array:
    """Classes, or bands of a numeric target that give each tail its own."""
    y = dataset.y
    if dataset.classes is None:
        y = np.searchsorted(np.quantile(y, [0.05, 0.25, 0.5, 0.75, 0.95]), y)
    return np.unique(y, return_inverse=True)[1]


def _stratified_groups(groups: Array, strata: Array, shares: Array, rng: np.random.Generator) -> Array:
    """Each row's part: whole groups go, largest first, to the part that most lacks their strata."""
    groups = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, strata.max() + 1))
    if len(counts) < 2:
        raise InputError("All rows are in one group, so none can be held out. Choose another --group.")
    np.add.at(counts, (groups, strata), 1)
    counts /= np.sqrt(counts.sum(axis=0))  # As in a chi-squared distance: a rare stratum counts for more.
    lack = np.outer(shares, counts.sum(axis=0))
    # The jitter lets the seed matter where no two groups are equally large.
    order = np.argsort(-np.bincount(groups) * rng.uniform(0.7, 1.3, len(counts)))
    parts = np.empty(len(counts), dtype=np.intp)
    empty = set(range(len(shares)))
    order, small = order[:_MOST_PLACED_GROUPS], order[_MOST_PLACED_GROUPS:]
    parts[small] = rng.choice(len(shares), len(small), p=shares)  # so many that chance balances them
    np.subtract.at(lack, parts[small], counts[small])
    for left, group in zip(range(len(order), 0, -1), order, strict=True):
        gain = (lack @ counts[group] - counts[group] @ counts[group] / 2) / shares
        part = min(empty) if left <= len(empty) else int(gain.argmax())
        parts[group] = part
        lack[part] -= counts[group]
        empty.discard(part)
    return parts[groups]


def _starts(times: Array, groups: Array | None) -> Array:
    """Each row's time, or the time of its group's first row."""
    if groups is None:
        return times
    first = np.full(groups.max() + 1, np.inf)
    np.minimum.at(first, groups, times)
    return first[groups]


def _cuts(starts: Array, ranks: Array) -> Array:
    """The distinct times, after the first, that have most nearly `ranks` rows before them."""
    values, before = np.unique(np.sort(starts), return_index=True)
    if len(values) < 2:
        raise InputError(
            "Validation forward in time needs rows, or with --group whole groups, that start at different "
            "times, also outside the holdout. Choose another --time-column, give --holdout 0, or use only one of "
            "--group and --time-column."
        )
    return np.unique([values[1 + np.abs(before[1:] - rank).argmin()] for rank in ranks])


def _forward_folds(times: Array, groups: Array | None, count: int) -> list[Fold]:
    """Each fold validates the rows or groups that start in its period, and trains on all earlier rows."""
    starts = _starts(times, groups)
    cuts = _cuts(starts, np.arange(1, count + 1) * len(times) / (count + 1))
    return [
        (np.flatnonzero(times < begin), np.flatnonzero((starts >= begin) & (starts < end)))
        for begin, end in zip(cuts, [*cuts[1:], np.inf], strict=True)
    ]


def _are_renewals(times: Array, groups: Array | None) -> bool:
    """Whether most rows of the later half belong to groups that began in the earlier one."""
    if groups is None or len(np.unique(groups)) < _RENEWED_PARTS:
        return False
    cut = _cuts(times, np.array([len(times) / 2]))[0]
    return bool(np.mean(_starts(times, groups)[times >= cut] < cut) > 0.5)


def _renewal_folds(dataset: Dataset, times: Array, count: int, rng: np.random.Generator) -> list[Fold]:
    """Each fold validates a part of the groups in its period, and trains on the earlier rows of the others.

    Where there are too few periods, as in a book of three years, a period has several folds.
    """
    cuts = _cuts(times, np.arange(1, count + 1) * len(times) / (count + 1))
    folds: list[Fold] = []
    for begin, end in zip(cuts, [*cuts[1:], np.inf], strict=True):
        several = count // len(cuts) if np.ptp(times[(times >= begin) & (times < end)]) == 0 else 1
        folds += _crossed(dataset, times, begin, end, several, rng)
    return folds


def _crossed(
    dataset: Dataset, times: Array, begin: float, end: float, count: int, rng: np.random.Generator
) -> list[Fold]:
    """Up to `count` splits at `begin`, with no group on both sides. They share out the groups that are new."""
    assert dataset.groups is not None
    groups, inside = dataset.groups, (times >= begin) & (times < end)
    renewed = _starts(times, groups) < begin
    parts = np.full(len(times), -1)
    for rows, ways in ((inside & renewed, max(count, _RENEWED_PARTS)), (inside & ~renewed, count)):
        if (ways := min(ways, len(np.unique(groups[rows])))) > 1:
            strata = np.unique(_strata(dataset)[rows], return_inverse=True)[1]
            parts[rows] = _stratified_groups(groups[rows], strata, np.full(ways, 1 / ways), rng)
        else:
            parts[rows] = 0
    valid = [np.flatnonzero(parts == part) for part in range(min(count, parts.max() + 1))]
    folds = [(np.flatnonzero((times < begin) & ~np.isin(groups, groups[rows])), rows) for rows in valid]
    if not all(len(train) for train, _ in folds):
        raise InputError("The earliest rows are all of one group, which goes on. Give only --group or --time-column.")
    return folds


def _latest(dataset: Dataset, times: Array, size: int, rng: np.random.Generator, new_groups: bool) -> Fold:
    if not new_groups and _are_renewals(times, dataset.groups):
        [(train, test)] = _crossed(dataset, times, _cuts(times, np.array([len(times) - size]))[0], np.inf, 1, rng)
        _warn(
            f"Most groups go on through time. So that none is on both sides, the test has {len(test):,} late rows of "
            f"some, and the search {len(train):,} earlier rows of the others. To score renewals of groups that the "
            "model knows, leave --group out."
        )
    else:
        starts = _starts(times, dataset.groups)
        cut = _cuts(starts, np.array([len(times) - size]))[0]
        train, test = np.flatnonzero(times < cut), np.flatnonzero(starts >= cut)
        if neither := len(times) - len(train) - len(test):
            _warn(
                f"{neither:,} late rows belong to groups that began before the holdout. They are neither "
                "searched on nor tested on."
            )
    if dataset.classes is not None and len(late := np.setdiff1d(dataset.y, dataset.y[train])):
        raise InputError(
            f"The class {listed(dataset.classes[late].tolist())} occurs only in the latest rows, which are "
            "held out, so it could not be learned. Use a smaller --holdout, or --holdout 0."
        )
    return train, test


def gives_positions(cv: Any) -> bool:
    """Whether these folds name rows by their place, and so hold only for the very table that they were made for."""
    cv = splitter(cv)
    return hasattr(cv, "test_fold") or (isinstance(cv, Iterable) and not isinstance(cv, str))


def splitter(cv: Any) -> Any:
    """The object that a "module:name" stands for. Anything else is left as it is."""
    if not isinstance(cv, str) or ":" not in cv:
        return cv
    try:
        return pkgutil.resolve_name(cv)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The splitter {cv!r} of cv cannot be imported ({error}). Write it as module:name.") from None


def _given_folds(dataset: Dataset, cv: Any, seed: int) -> list[Fold]:
    if getattr(cv := splitter(cv), "random_state", 0) is None:  # or a continued study would get other folds
        cv = copy.copy(cv)
        cv.random_state = seed % 2**32
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(f"cv must be a number of folds, a splitter or pairs of row indices, got {cv!r}.")
    try:
        with warnings.catch_warnings():  # folds that split a group are refused below
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = cv.split(for_library(dataset.X), dataset.y, dataset.groups) if hasattr(cv, "split") else cv
            folds = [(np.asarray(train), np.asarray(valid)) for train, valid in pairs]
    except (TypeError, ValueError) as error:
        cure = " Name the groups with --group." if dataset.groups is None and "groups" in str(error) else ""
        raise InputError(f"cv did not give pairs of training and validation rows: {error}{cure}") from error
    if not folds:
        raise InputError("cv gave no folds. If it is a generator that was used before, pass a list.")
    for number, (train, valid) in enumerate(folds, 1):
        for rows in (train, valid):
            if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu":
                raise InputError(f"Fold {number} of cv needs two lists of integer positions, neither empty.")
            if rows.min() < 0 or rows.max() >= len(dataset):
                raise InputError(f"Fold {number} of cv has positions outside 0 to {len(dataset) - 1}.")
        if np.isin(valid, train).any():
            raise InputError(f"Fold {number} of cv validates on rows that it trains on.")
        if dataset.groups is not None and np.isin(dataset.groups[valid], dataset.groups[train]).any():
            raise InputError(f"Fold {number} of cv splits a group. Give cv as a number, or a group splitter.")
        if dataset.times is not None and dataset.times[train].max() > dataset.times[valid].min():
            raise InputError(f"Fold {number} of cv trains on the future. Give cv as a number, or drop --time-column.")
    return [(train.astype(np.intp), valid.astype(np.intp)) for train, valid in folds]


def _warn_of_rare_classes(dataset: Dataset, count: int) -> None:
    if dataset.classes is None:
        return
    sizes = np.bincount(dataset.y, minlength=len(dataset.classes))
    if len(rare := dataset.classes[(sizes > 0) & (sizes < count)].tolist()):
        _warn(
            f"The class {listed(rare)} has fewer rows than the {count} folds, so some folds lack it and "
            "its scores are rough."
        )


def _warn(message: str) -> None:
    warnings.warn(message, TailwiseWarning, stacklevel=3)
