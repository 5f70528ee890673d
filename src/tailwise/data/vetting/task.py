"""A target of a few whole numbers may be grades, counts, classes, or two classes and a stray cell."""

import numpy as np

from tailwise.data.screening import screened
from tailwise.data.vetting import names, probe
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.utils.notes import count

MOST_CODES = 30
_STRAY_SHARE = 0.01
_FEWEST_OF_A_CLASS = 10
_ROWS_OF_A_CLASS = 1000
_ACUTE = 0.2  # a cosine: it is -1 for grades along a line, and 0.5 for classes that are all equally far apart


def few_codes(y: Array) -> bool:
    known = y[~np.isnan(y)]
    if len(np.unique(known[:1000])) > MOST_CODES:
        return False
    values = np.unique(known)
    return 2 < len(values) <= min(MOST_CODES, len(known) / 5) and not (values % 1).any()


def strays(y: Array) -> Array:
    """The values that keep a target from being two classes, if they are few."""
    known = y[~np.isnan(y)]
    if len(np.unique(known[:1000])) > 6:
        return known[:0]
    values, sizes = np.unique(known, return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    few = len(values) > 2 and sizes[order[2:]].sum() <= min(max(1, _STRAY_SHARE * len(known)), sizes[order[1]] / 10)
    return values[order[2:]] if few else known[:0]


def check_stray_numbers(name: str, y: Array) -> None:
    """Stop unless the strays are the higher counts of a rare event, or enough to be classes of their own."""
    if not len(odd := strays(y)):
        return
    values, sizes = np.unique(y[~np.isnan(y)], return_counts=True)
    rows = int(np.isin(y, odd).sum())
    if np.array_equal(values, np.arange(len(values))) and odd.min() == 2 and not names.is_flag(name):
        twos = sizes[1] ** 2 / (2 * sizes[0])  # that a Poisson count would have
        if not names.is_class(name) and sizes[2] >= twos / 4 and (rows >= 3 or names.is_quantity(name)):
            return
    if rows < _FEWEST_OF_A_CLASS * len(odd) or names.is_flag(name):
        usual = " and ".join(f"{value:.10g}" for value in np.setdiff1d(values, odd))
        raise InputError(
            f"The target {name!r} is {usual} in all but {count(rows, 'row')}, such as {odd[0]:.10g} in row "
            f"{np.argmax(y == odd[0]) + 1}. For two classes, correct or empty those cells, or give "
            f"--missing={odd[0]:.10g}. If they are real, give --task regression or --task classification."
        )


def check_stray_labels(name: str, codes: Array, classes: Array) -> None:
    """A misspelt label would be the rarest class, and so the one that is looked for."""
    odd = strays(codes).astype(int)
    if len(odd) and len(codes) >= 100 and np.bincount(codes[np.isin(codes, odd)].astype(int)).max() <= 2:
        raise InputError(
            f"The target {name!r} has two classes, but for {listed(classes[odd].tolist())}, first in row "
            f"{np.argmax(np.isin(codes, odd)) + 1}. Correct those cells or name them with --missing. If they are "
            "real, give --task classification, or name the class that matters with --positive."
        )


def why_classes(name: str, y: Array, X: Array, cardinalities: Array) -> str | None:
    """Why a target of `few_codes` holds classes, or None if its order is taken to matter."""
    if names.is_quantity(name):
        return None
    if names.is_class(name) or names.is_flag(name):
        return "holds a few codes, and is named as classes are"
    return "holds a few codes, whose order the features contradict" if _unordered(y, X, cardinalities) else None


def _unordered(y: Array, X: Array, cardinalities: Array) -> bool:
    """A grade's rows lie between those of the grades on either side. Those of a class do not.

    The steps to both neighbours are taken from different halves of the rows, so that noise adds nothing.
    """
    rng = np.random.default_rng(0)
    members = [rng.permutation(np.flatnonzero(y == value))[:_ROWS_OF_A_CLASS] for value in np.unique(y[~np.isnan(y)])]
    members = [rows for rows in members if len(rows) >= _FEWEST_OF_A_CLASS]
    if len(members) < 3:
        return False
    codes = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
    cells, Y = X[np.concatenate(members)], np.eye(len(members))[codes]
    cardinalities = screened(cells, cardinalities, Y)
    levels = [cells[:, [at]] == np.arange(min(cardinalities[at], 20)) for at in np.flatnonzero(cardinalities > 0)[:50]]
    Z = probe.features(np.hstack([cells[:, cardinalities == 0], *levels]), Y - Y.mean(axis=0)).astype(float)
    Z = (Z - Z.mean(axis=0)) / np.maximum(Z.std(axis=0), 1e-12)
    within = Z - (Y.T @ Z / Y.sum(axis=0)[:, None])[codes]
    metric = np.linalg.inv(within.T @ within / len(Z) + 0.1 * np.eye(Z.shape[1]))
    half = np.arange(len(Z)) % 2 == 0
    one, other = (np.diff(Y[side].T @ Z[side] / Y[side].sum(axis=0)[:, None], axis=0) for side in (half, ~half))
    products = one @ metric @ other.T
    lengths, turns = np.diag(products), -(np.diag(products, 1) + np.diag(products, -1)) / 2
    noise = 1 / Y.sum(axis=0)[1:] + 1 / Y.sum(axis=0)[:-1]
    clear = lengths > 2 * probe.CLEAR * noise * np.sqrt(Z.shape[1])
    both = clear[1:] & clear[:-1]
    return bool(both.any() and np.mean(turns[both] / np.sqrt(lengths[1:][both] * lengths[:-1][both])) > _ACUTE)
