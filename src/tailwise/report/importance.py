"""Which columns a model leans on: how far its answers move when one is shuffled."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from tailwise.evaluation.cases import evenly
from tailwise.report.page import Section, Table
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.learners.members import in_chunks
from tailwise.runtime.sparse import SparseRows

_SECONDS = 0.9
_ROWS = (48, 300)
_MOST_CANDIDATES = 1500
_SPARSE_CELLS = 3_000_000
_ALIKE = 0.8
_FEWEST_COLUMNS = 8
_SHOWN = 15


def importance_section(
    schema: Schema, X: Array, rare: Array, answers: Array, answer: Callable[[Array], Array]
) -> Section:
    """`answers` are those of `answer` for `X`. Only as many rows and columns are tried as a second allows."""
    rng = np.random.default_rng(0)
    if isinstance(X, SparseRows):
        kept = np.union1d(evenly(len(X), _SPARSE_CELLS // X.shape[1] + 50), np.flatnonzero(rare)[: _ROWS[0]])
        X, rare, answers = X[kept, :], rare[kept], answers[kept]
    start = time.perf_counter()
    answer(X[:32])
    calls = _SECONDS / max((time.perf_counter() - start) / len(X[:32]), 1e-6)
    names = np.array(schema.sources, dtype=object)
    most = max(_FEWEST_COLUMNS, min(200, int(calls / (2 * _ROWS[0]))))
    likely = slice(None) if len(schema.columns) <= most else _likely(schema, X, answers)
    tried = list(dict.fromkeys(names[likely]))[:most]
    count = int(np.clip(calls / len(tried) / 2, *_ROWS))
    kinds = {"overall": np.arange(len(X)), "rare cases": np.flatnonzero(rare)}
    table = pd.DataFrame({"column": tried})
    for kind, among in kinds.items():
        if len(among):
            rows, donors = X[rng.permutation(among)[:count]], X[rng.integers(len(X), size=count)]
            batches = (
                np.concatenate([np.where(names == name, donors[: len(rows)], rows) for name in some])
                for some in in_chunks(np.array(tried, dtype=object), rows.size)
            )
            moved = np.concatenate([answer(batch) for batch in batches]).reshape(len(tried), -1) - answer(rows)
            table[kind] = np.sqrt((moved**2).mean(axis=1))
    bars = list(table.columns[1:])
    table = table.iloc[np.argsort(-(table[bars] / (table[bars].max() + 1e-300)).sum(axis=1).to_numpy(), kind="stable")]
    text = (
        f"How far the answer typically moves when a column takes another row's value, on up to {count} rows. This "
        "shows what the model uses, and not what causes the target. Columns that repeat each other share the credit."
    )
    if len(tried) < len(schema.columns):
        text += f" Of the {len(schema.columns):,} columns, {len(tried)} that go with its answers were tried."
    caption = "Feature importance, for all rows and for those that turned out rare."
    return Section(
        "What it relies on", text, panels=[Table("importance", caption, table[:_SHOWN], bars, broad=True, whole=table)]
    )


def _likely(schema: Schema, X: Array, answers: Array) -> Array:
    """Features by their correlation with the answers, but with those that repeat an earlier one last.

    A category stands for the mean answer of its level's other rows.
    """
    rows = evenly(len(X), 1000)
    centred, sample = answers[rows] - answers[rows].mean(), X[rows]
    for at in np.flatnonzero(schema.cardinalities).tolist():
        codes = np.nan_to_num(sample[:, at], nan=-1).astype(int) + 1
        sample[:, at] = (np.bincount(codes, centred)[codes] - centred) / np.bincount(codes)[codes]
    present = ~np.isnan(sample)
    sample = np.nan_to_num(sample - np.nansum(sample, axis=0) / np.maximum(present.sum(axis=0), 1))
    sample /= np.linalg.norm(sample, axis=0) + 1e-300
    order = np.argsort(-np.abs(centred @ sample), kind="stable")[:_MOST_CANDIDATES]
    alike, repeats = np.abs(sample[:, order].T @ sample[:, order]) > _ALIKE, np.zeros(len(order), bool)
    for at in range(len(order)):
        repeats[at + 1 :] |= alike[at, at + 1 :] & ~repeats[at]
    return order[np.argsort(repeats, kind="stable")]
