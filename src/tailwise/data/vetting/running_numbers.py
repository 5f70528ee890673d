"""Numbers that were handed out, not measured. They tell how a file was put together, and nothing of a new row."""

import numpy as np

from tailwise.data.vetting import names
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Number
from tailwise.runtime.inputs.schema import Schema

_FEWEST_ROWS = 20
_YEARS = (1700, 2100)
_HEAD = 200
_EXPECTED_TIES = 20
_MOST_LINES = 20  # that share one number, as an order's do


def running_numbers(schema: Schema, X: Array) -> list[str]:
    if len(X) < _FEWEST_ROWS:
        return []
    head = np.nan_to_num(X[:_HEAD, :])
    varied = (head == np.floor(head)).all(axis=0) & (np.ptp(head, axis=0) >= min(len(head) / _MOST_LINES, 5))
    varied &= np.count_nonzero(head, axis=0) > len(head) / 2
    return [
        column.name
        for column, start in zip(schema.columns, schema.starts, strict=False)
        if isinstance(column, Number) and varied[start] and _runs(column.name, X[:, start])
    ]


def _runs(name: str, cells: Array) -> bool:
    known = cells[~np.isnan(cells)]
    if len(known) < 0.9 * len(cells) or names.is_time(name) or names.is_rank(name) or (known % 1).any():
        return False
    values = np.unique(known)
    if len(values) < _FEWEST_ROWS or _YEARS[0] < values[0] < values[-1] < _YEARS[1]:
        return False
    if len(values) < 0.95 * len(known):
        steps = np.diff(known)
        in_order = min(np.mean(steps > 0), np.mean(steps < 0)) <= 0.01 * np.mean(steps != 0)
        named = names.is_numbering(name) and not names.is_catalogue(name)
        return bool(named and in_order and len(values) * _MOST_LINES >= len(known))
    # Measurements that lie this close together would often coincide.
    ties = len(values) / (2 * np.median(np.diff(values)))
    return names.is_numbering(name) or bool(ties >= max(_EXPECTED_TIES, 10 * (len(known) - len(values))))
