"""Shapley values of any function of a row, estimated in a few dozen calls of it.

A walk turns a typical row into the row at hand one column at a time, and credits each column with its step. Each order
is also walked backwards, which is exact for interactions of two columns. What each column does to each starting row is
probed once, and then serves every row twice. It corrects for the start not being the average, which makes an additive
function exact. And it tells which columns may matter for a row, so that all the others can move in one step.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array
from .background import typical_rows
from .inputs.columns import Category, Number
from .inputs.schema import Schema
from .learners.members import in_chunks
from .sparse import SparseRows, as_csr


def column_of(schema: Schema) -> Array:
    """For each feature of the matrix, the position of its column."""
    return np.repeat(np.arange(len(schema.columns)), np.diff(schema.starts))


class Walks:
    """`value` gives rows x outputs, and `table` is a `quantile_table`. `base` is the value's mean over typical rows."""

    def __init__(self, value: Callable[[Array], Array], schema: Schema, table: Array, starts: int) -> None:
        self._value, self._schema, self._owners = value, schema, column_of(schema)
        typical, self._starts = typical_rows(schema, table), typical_rows(schema, table, starts)
        self.base, self._at_starts = value(typical).mean(axis=0), value(self._starts)
        probed = np.vstack([typical, table[[0, -1]]])
        self._probes: list[Array] = []
        places = []
        for start, stop in zip(schema.starts, schema.starts[1:], strict=False):
            if stop - start == 1:
                cells, at = np.unique(probed[:, start], return_inverse=True)
            else:
                cells, at = typical[:, start:stop], np.arange(len(typical))
            self._probes.append(cells.reshape(len(cells), -1))
            places.append(at[: len(typical)])
        found = self._probe()
        means = np.array([values[at].mean(axis=0) for values, at in zip(found, places, strict=True)])
        self._sizes = [np.sqrt(np.square(at - mean).mean(axis=1)) for at, mean in zip(found, means, strict=True)]
        # What a start's interactions add is shared out, so that all the effects and the base make up the value.
        shares = np.array([np.square(sizes[at]).mean(axis=0) for sizes, at in zip(self._sizes, places, strict=True)])
        offsets = self._at_starts - means
        left = self._at_starts - self.base - offsets.sum(axis=0)
        self._offsets = offsets + left * (shares / np.maximum(shares.sum(axis=0), 1e-300))[:, None]

    def _probe(self) -> list[Array]:
        """For each column, the value of every start with each of its probes put in: probes x starts x outputs."""
        schema, starts, found = self._schema, self._starts, []
        jobs = np.array([(at, row) for at, probes in enumerate(self._probes) for row in range(len(probes))])
        for some in in_chunks(jobs, 100 + int(np.count_nonzero(starts)) if schema.sparse else starts.size):
            rows = self._sparse_rows(some) if schema.sparse else self._rows(some)
            found.append(self._value(rows).reshape(len(some), len(starts), -1))
        return np.split(np.concatenate(found), np.cumsum([len(probes) for probes in self._probes[:-1]], dtype=int))

    def _rows(self, jobs: Array) -> Array:
        starts, rows = self._schema.starts, np.tile(self._starts, (len(jobs), 1, 1))
        for own, (at, row) in zip(rows, jobs.tolist(), strict=True):
            own[:, starts[at] : starts[at + 1]] = self._probes[at][row]
        return rows.reshape(-1, self._starts.shape[1])

    def _sparse_rows(self, jobs: Array) -> Any:
        from scipy.sparse import csr_array

        count, starts = len(self._starts), self._schema.starts
        rows = as_csr(self._starts)[np.tile(np.arange(count), len(jobs))]
        rows.data[self._owners[rows.indices] == np.repeat(np.repeat(jobs[:, 0], count), np.diff(rows.indptr))] = 0
        cells = [self._probes[at][row] for at, row in jobs.tolist()]
        places = np.concatenate([np.arange(starts[at], starts[at + 1]) for at in jobs[:, 0]])
        probes = csr_array((np.concatenate(cells), places, np.cumsum([0, *map(len, cells)])), (len(jobs), starts[-1]))
        return SparseRows(rows + probes[np.repeat(np.arange(len(jobs)), count)])

    def likely_sizes(self, X: Array, outputs: Array) -> Array:
        """Rows x columns: how far each cell moved the starts. One that was not probed counts as the most moving."""
        sizes = np.empty((len(X), len(self._probes)))
        for at, (column, probes, own) in enumerate(zip(self._schema.columns, self._probes, self._sizes, strict=True)):
            sizes[:, at] = own.max(axis=0)[outputs]
            if isinstance(column, Number) and column.thin:  # whose only probes are 0 and its extremes
                cells = np.abs(np.nan_to_num(X[:, self._schema.starts[at]]))
                sizes[:, at] *= cells / (np.fmax.reduce(np.abs(probes[:, 0])) or 1.0)
            elif isinstance(column, Number | Category):
                cells = X[:, self._schema.starts[at]]
                above = np.searchsorted(probes[:, 0], cells).clip(max=len(probes) - 1)
                probed = (probes[above, 0] == cells) | (np.isnan(probes[above, 0]) & np.isnan(cells))
                between = np.maximum(own[(above - 1).clip(0), outputs], own[above, outputs])
                other = np.where(np.isnan(cells) | isinstance(column, Category), sizes[:, at], between)
                sizes[:, at] = np.where(probed, own[above, outputs], other)
        return sizes

    def effects(self, X: Array, outputs: Array, chosen: Array) -> tuple[Array, Array]:
        """The effects of each row's `chosen` columns on its output, and their standard errors."""
        (count, width), rows, singles = self._starts.shape, np.arange(len(X)), chosen.shape[1]
        players, rng = min(singles + 1, len(self._probes)), np.random.RandomState(0)
        turns = np.array([rng.permutation(players) for _ in range(count)])
        turns = np.stack([turns, players - 1 - turns], axis=1)  # starts x directions x players
        player_of = np.full((len(X), len(self._probes)), players - 1)
        player_of[rows[:, None], chosen] = np.arange(singles)
        paths = np.empty((len(X), count, 2, players + 1))
        paths[..., 0] = self._at_starts[:, outputs].T[:, :, None]
        for at in in_chunks(rows, 2 * count * players * width):
            turn = np.moveaxis(turns[:, :, player_of[at][:, self._owners]], 2, 0)[:, :, :, None]
            mixed = np.where(
                turn < np.arange(1, players)[:, None], X[at, None, None, None], self._starts[:, None, None]
            )
            values = self._value(np.vstack([X[at], mixed.reshape(-1, width)]))
            own = np.r_[outputs[at], np.repeat(outputs[at], 2 * count * (players - 1))]
            values = values[np.arange(len(values)), own]
            paths[at, :, :, -1] = values[: len(at), None, None]
            paths[at, :, :, 1:-1] = values[len(at) :].reshape(len(at), count, 2, players - 1)
        steps = np.take_along_axis(np.diff(paths), turns[None], axis=3).mean(axis=2)[:, :, :singles]
        estimates = steps.swapaxes(1, 2) + self._offsets[chosen, :, outputs[:, None]]
        return estimates.mean(axis=2), estimates.std(axis=2, ddof=1) / np.sqrt(count)
