"""Distances and nearest neighbours among rows of numbers, categories and missing cells."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from tailwise.runtime.arrays import Array

_MOST_ONE_HOT_LEVELS = 64
_BLOCK = 2**20
MEDIAN_SAMPLE = 512


class Neighbourhood:
    """Rows under the HEOM distance: numbers scaled by their range, and 1 for each differing category.

    Rows are embedded so that the distance is Euclidean and scikit-learn can search it. A missing number
    lies 0.87 to 1 from any known one, and a missing category is a level of its own. Categories with too
    many levels to embed are compared directly, block by block.
    """

    def __init__(self, rows: Array, categorical: Array) -> None:
        self.rows, self.categorical = rows.astype(np.float64), categorical
        numbers = self.rows[:, ~categorical]
        lowest = np.fmin.reduce(numbers, axis=0)
        span = np.fmax.reduce(numbers, axis=0) - lowest
        self.span = np.where(span > 0, span, 1.0)
        missing = np.isnan(numbers)
        blocks = [
            np.where(missing, 0.5, (numbers - lowest) / self.span),
            np.sqrt(0.75) * missing[:, missing.any(axis=0)],
        ]
        self._many_levels: list[Array] = []
        for column in self.rows[:, categorical].T:
            levels, codes = np.unique(column, return_inverse=True)
            if len(levels) > _MOST_ONE_HOT_LEVELS:
                self._many_levels.append(codes)
            else:
                blocks.append(np.sqrt(0.5) * np.eye(len(levels))[codes])
        self._points = np.hstack(blocks) if sum(block.size for block in blocks) else np.zeros((len(rows), 1))

    def nearest(self, queries: Array, k: int) -> Array:
        """Each query's k nearest other rows, in no order. k is lowered to fit; a lone row gets itself."""
        k = min(k, len(self.rows) - 1)
        if k == 0:
            return queries[:, None]
        if self._many_levels:
            blocks = self._squared_distances(queries, np.arange(len(self.rows)))
            found = np.vstack([np.argpartition(block, k, axis=1)[:, : k + 1].copy() for block in blocks])
        else:
            search = NearestNeighbors(n_neighbors=k + 1).fit(self._points)
            found = search.kneighbors(self._points[queries], return_distance=False)
        # Among duplicates a row may not find itself; then the farthest of the k + 1 goes instead.
        dropped = found == queries[:, None]
        dropped[:, -1] |= ~dropped.any(axis=1)
        return found[~dropped].reshape(-1, k)

    def pick_neighbours(self, seeds: Array, k: int, rng: np.random.Generator) -> Array:
        """One of each seed's k nearest rows, at random."""
        distinct, position = np.unique(seeds, return_inverse=True)
        nearest = self.nearest(distinct, k)
        return nearest[position, rng.integers(nearest.shape[1], size=len(seeds))]

    def distances(self, first: Array, second: Array) -> Array:
        """The distance within each pair of rows."""
        gaps = self._points[first] - self._points[second]
        mismatches = sum(codes[first] != codes[second] for codes in self._many_levels)
        return np.sqrt(np.einsum("ij,ij->i", gaps, gaps) + mismatches)

    def median_distances(self, seeds: Array, rng: np.random.Generator) -> Array:
        """Each seed's median distance to the rows; to a random sample of them when there are many."""
        distinct, position = np.unique(seeds, return_inverse=True)
        others = rng.permutation(len(self.rows))[:MEDIAN_SAMPLE]
        middle = [(len(others) - 1) // 2, len(others) // 2]
        # At this width, sorting is several times quicker than np.median.
        medians = [
            np.sqrt(np.sort(block, axis=1)[:, middle]).mean(axis=1)
            for block in self._squared_distances(distinct, others)
        ]
        return np.concatenate(medians)[position]

    def _squared_distances(self, queries: Array, others: Array) -> Iterator[Array]:
        points, step = self._points[others], max(_BLOCK // len(others), 16)
        for start in range(0, len(queries), step):
            some = queries[start : start + step]
            block = euclidean_distances(self._points[some], points, squared=True)
            for codes in self._many_levels:
                block += codes[some, None] != codes[others]
            yield block
