"""Whole numbers that name things, as postcodes do. The target shows whether their order means anything."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.data.vetting import names, probe
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Number
from tailwise.runtime.sparse import of_columns

_FEWEST_LEVELS = {True: 4, False: 20}  # by whether the name hints at a code; trees can tell a few values apart anyway
_ROUGH = {True: 0.3, False: 0.6}  # the share of the values' effect that their neighbours must lack
_LEAST_EFFECT = {True: 0.002, False: 0.02}  # of the target's variance
_ROWS_A_LEVEL = 2
_MOST_ROWS = 200_000
_MOST_PROBED = 4
_LEAST_GAIN = 0.05
_PRIOR_ROWS = 1.5


def integer_codes(dataset: Dataset, settled: Collection[str]) -> list[str]:
    schema = dataset.schema
    head = np.nan_to_num(dataset.X[:: max(1, len(dataset) // 200), :])
    whole = (head == np.floor(head)).all(axis=0) & (np.ptp(head, axis=0) >= 3)
    candidates = [
        (column.name, start)
        for column, start in zip(schema.columns, schema.starts, strict=False)
        if whole[start] and isinstance(column, Number) and not (column.unit or column.thin)
        if column.name not in settled
    ]
    if not candidates:
        return []
    rows = np.random.default_rng(0).permutation(len(dataset))
    if dataset.groups is not None:  # a group's own traits would look like codes
        rows = rows[np.unique(dataset.groups[rows], return_index=True)[1]]
    rows = rows[:_MOST_ROWS]
    Y, named, unnamed = probe.outputs(dataset, rows), [], []
    for name, start in candidates:
        hinted = names.is_catalogue(name) or names.is_label(name) or names.is_class(name)
        if not names.is_time(name) and (effect := _rough_effect(dataset.X[rows, start], Y, hinted)):
            if (np.nan_to_num(dataset.X[:, start]) % 1).any():
                continue
            if hinted and not names.is_quantity(name):
                named.append(name)
            else:
                unnamed.append((effect, name, start))
    probed = sorted(unnamed, reverse=True)[:_MOST_PROBED]
    return named + [name for _, name, start in probed if _pays(dataset, start)]


def _rough_effect(cells: Array, Y: Array, hinted: bool) -> float:
    """The variance between the values' mean targets that neighbouring values do not share; 0 if it is slight."""
    known = ~np.isnan(cells)
    codes, Y = np.unique(cells[known], return_inverse=True)[1], Y[known]
    sizes = np.bincount(codes)
    rows, levels = len(codes), len(sizes)
    if levels < _FEWEST_LEVELS[hinted] or rows < _ROWS_A_LEVEL * levels:
        return 0.0
    Y = Y - Y.mean(axis=0)
    means = np.column_stack([np.bincount(codes, y) / sizes for y in Y.T])
    within = ((Y - means[codes]) ** 2).mean(axis=1).sum() / (rows - levels)
    between = sizes @ (means**2).mean(axis=1) / (levels - 1)
    effect = (between - within) * levels / rows
    # Half the squared step between neighbours, less what their few rows add by chance.
    noise = 1 / sizes[1:] + 1 / sizes[:-1]
    steps = (np.diff(means, axis=0) ** 2).mean(axis=1) / noise
    rough = (steps.mean() - within) / np.mean(2 / noise)
    clear = steps.mean() > within * (1 + probe.CLEAR * np.sqrt(3 / levels + 2 / (rows - levels)))
    return float(rough) if clear and rough > max(_ROUGH[hinted] * effect, _LEAST_EFFECT[hinted]) else 0.0


def _pays(dataset: Dataset, start: int) -> bool:
    """Whether the probe does clearly better with each value's mean target than with the value itself."""
    levels = pd.factorize(dataset.X[:, start], use_na_sentinel=False)[0]
    rows = probe.sample(dataset, levels)
    Y, levels = probe.outputs(dataset, rows), levels[rows]
    others = probe.features(of_columns(dataset.X[rows], np.arange(dataset.X.shape[1]) != start), Y)
    folds = probe.folds(rows if dataset.groups is None else dataset.groups[rows])
    as_number = probe.residuals(np.column_stack([others, probe.features(dataset.X[rows][:, [start]], Y)]), Y, folds)
    left = probe.residuals(others, Y, folds) if others.shape[1] else Y
    as_level = left.copy()
    for fold in np.unique(folds):
        seen, size = folds != fold, levels.max() + 1
        sums = np.column_stack([np.bincount(levels[seen], error[seen], size) for error in left.T])
        as_level[~seen] -= (sums / (np.bincount(levels[seen], minlength=size) + _PRIOR_ROWS)[:, None])[levels[~seen]]
    gains = (as_number**2 - as_level**2).sum(axis=1)
    return probe.is_clear(gains) and bool(gains.sum() > _LEAST_GAIN * (as_number**2).sum())
