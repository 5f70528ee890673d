"""A compact record of the rows that a model has learned from, by which they are known again among test rows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.runtime.arrays import Array

_MOST_ROWS = 2**17  # at under 3 bytes each. Of a larger table, the rows with the lowest hashes are a fair sample
_MOST_COLUMNS = 32
_SAMPLE = 2000
_LEAST_STEPS = 256
_SPARE_BITS = 20  # so one new row in a million is taken for a known one
_RAREST = 3
_UNLIKELY = 1e-3  # expected twins of a row, below which a twin is a copy
_FEW = 0.05
_STRAY = 0.005  # the share of new rows that may pass for copies, where columns depend on each other
_SIGMAS = 4


def fingerprints(dataset: Dataset) -> dict[str, Any]:
    """Rows are `distinctive` if no other row would equal them by chance, and otherwise `common`.

    `chance` is the share of new rows that will equal a common one. After Good and Turing, that is the share of these
    rows that have a twin.
    """
    record = _grid(dataset)
    hashes = _hashes(record, dataset)
    distinct, first, counts = (at[:_MOST_ROWS] for at in np.unique(hashes, return_index=True, return_counts=True))
    shares = []
    for cells in _cells(record, dataset, first):
        value = np.unique(cells, return_inverse=True)[1]
        shares.append(np.bincount(value, counts)[value] / counts.sum())
    # Columns depend on each other, so a product over all of them would make any row look unlikely.
    common = len(dataset) * np.sort(shares, axis=0)[:_RAREST].prod(axis=0) > _UNLIKELY
    limit = int(distinct[-1]) if counts.sum() < len(dataset) else 2**64 - 1
    record |= {"limit": limit, "shift": max(limit.bit_length() - len(distinct).bit_length() - _SPARE_BITS, 0)}
    short = distinct >> np.uint64(record["shift"])
    return record | {
        "distinctive": _packed(short[~common]),
        "common": _packed(short[common]),
        "rows": int(counts.sum()),
        "chance": float(counts[common & (counts > 1)].sum() / counts.sum()),
        "sum": int(hashes.sum()),
    }


def unseen(record: dict[str, Any], rows: Dataset) -> Array:
    """Which of the rows, read under the model's schema, are sure to be new to it.

    Rows that equal training rows no more often than chance has it are new. Where there are copies, and they cannot be
    told from the many rows that are equal by chance, no row is sure.
    """
    hashes = _hashes(record, rows)
    if int(hashes.sum()) == record["sum"]:
        return np.zeros(len(rows), bool)
    covered, short = hashes <= np.uint64(record["limit"]), hashes >> np.uint64(record["shift"])
    copies, twins = (covered & np.isin(short, _unpacked(record[kind])) for kind in ("distinctive", "common"))
    size, chance = max(int(covered.sum()), 1), record["chance"]
    noise = np.sqrt(chance * (1 - chance) * (1 / size + 2 / record["rows"]))
    margin = _SIGMAS * noise + _FEW * min(chance, 1 - chance) + _SIGMAS / min(size, record["rows"])
    if twins.sum() / size <= chance + margin and copies.sum() <= _STRAY * size:
        return ~copies
    if chance > _FEW:  # leaving out all that are equal would leave the rows with unusual targets
        return np.zeros(len(rows), bool)
    return covered & ~copies & ~twins


def _grid(dataset: Dataset) -> dict[str, Any]:
    """The columns that best tell rows apart, and a step for each and for the target.

    Values are rounded to the steps, so that a file saved again with fewer digits still has the same rows.
    """
    chosen = np.random.default_rng(0).permutation(len(dataset))[:_SAMPLE]
    sample = _sums(dataset.X[chosen]) if dataset.schema.sparse else dataset.X[chosen]
    varied = ((sample[1:] != sample[:-1]) & ~(np.isnan(sample[1:]) & np.isnan(sample[:-1]))).sum(axis=0)
    columns = np.sort(np.argsort(-varied, kind="stable")[:_MOST_COLUMNS])
    values = [np.unique(at[np.isfinite(at)]) for at in (*sample[:, columns].T, dataset.y[chosen])]
    spreads = np.array([np.ptp(np.quantile(at, [0.25, 0.75])) if len(at) > 1 else 1.0 for at in values])
    # The fewer the columns with many values, the finer each must be for rows to stay apart.
    fine = max(sum(len(at) > len(chosen) / 4 for at in values), 1)
    steps = spreads / max((len(dataset) / _UNLIKELY * 100) ** (1 / fine), _LEAST_STEPS)
    return {"columns": columns, "steps": steps} | ({"sums": True} if dataset.schema.sparse else {})


def _sums(X: Array) -> Array:
    """No few columns tell sparse rows apart, but a few sums over all of them do."""
    return X @ (np.outer(np.arange(1, X.shape[1] + 1) ** 2, np.sqrt([2, 3, 5, 7])) % 1)


def _cells(record: dict[str, Any], dataset: Dataset, rows: Array | slice = slice(None)) -> Iterator[Array]:
    """Each column in turn, as whole steps. The odd offset keeps round numbers off the edges between steps."""
    X = _sums(dataset.X) if record.get("sums") else dataset.X
    for at, step in zip([*record["columns"], None], record["steps"], strict=True):
        values = dataset.y[rows] if at is None else X[rows, at]
        with np.errstate(over="ignore"):
            yield np.nan_to_num(np.floor(values / step + 1 / math.e), nan=0.5).view(np.uint64)


def _hashes(record: dict[str, Any], dataset: Dataset) -> Array:
    """Stored models depend on these bits, so they come from no library that might change them."""
    hashes = np.zeros(len(dataset), np.uint64)
    for cells in _cells(record, dataset):
        hashes = (hashes ^ cells) + np.uint64(1)
        for _ in range(2):
            hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _packed(ascending: Array) -> Array:
    """The gaps, with like bytes side by side, which the model's zip then shrinks."""
    return np.diff(ascending, prepend=np.uint64(0)).astype("<u8").view(np.uint8).reshape(-1, 8).T.copy()


def _unpacked(planes: Array) -> Array:
    return np.cumsum(planes.T.copy().view("<u8").ravel(), dtype=np.uint64)
