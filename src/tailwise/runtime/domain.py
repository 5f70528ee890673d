"""How unlike the training rows a new row is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .encoding import Encoding
from .learners.kernels import squared_distances
from .learners.members import in_chunks
from .sparse import of_columns
from .storage import stored

SKETCH_WIDTH = 96
NEIGHBOURS = 5


@stored
@dataclass(frozen=True, eq=False)
class Domain:
    """Novelty is a row's mean distance to its nearest `points`, over `limit`. Above 1, the row is unfamiliar.

    So is one with a number beyond the encoding's bounds, with a new level, or with a gap in a `complete` column. A wide
    row is first folded to `SKETCH_WIDTH` sums, by `order` and `signs`, which roughly keeps distances.

    `new_codes` holds for each column the code from which levels are new.
    """

    encoding: Encoding
    order: Array
    signs: Array
    complete: Array
    points: Array
    limit: float
    new_codes: Array | None = None

    def sketch(self, X: Array) -> Array:
        Z = self.encoding.compute(X)
        if Z.shape[1] <= SKETCH_WIDTH:
            return Z
        starts = np.arange(SKETCH_WIDTH) * Z.shape[1] // SKETCH_WIDTH
        return np.add.reduceat(Z[:, self.order] * self.signs, starts, axis=1)

    @cached_property
    def _points(self) -> Array:
        return self.points.astype(np.float64)

    def distances(self, sketched: Array, skip: int = 0) -> Array:
        """With `skip`, that many of the nearest points do not count."""
        most = min(NEIGHBOURS + skip, len(self.points))
        squares = np.partition(squared_distances(sketched, self._points, np.float64), most - 1, axis=1)[:, :most]
        return np.sqrt(np.sort(squares, axis=1)[:, skip:].clip(0)).mean(axis=1)

    def novelty(self, X: Array) -> Array:
        chunks = in_chunks(X, len(self.points) + len(self.encoding.sources))
        novelty = np.concatenate([self.distances(self.sketch(rows)) for rows in chunks]) / self.limit
        return np.where(np.concatenate(list(map(self._are_strange, chunks))), np.maximum(novelty, 2.0), novelty)

    def _are_strange(self, X: Array) -> Array:
        numbers, encoding = X[:, self.encoding.numbers], self.encoding
        strange = ((numbers < encoding.low) | (numbers > encoding.high)).any(axis=1)
        if self.new_codes is not None:
            coded = np.flatnonzero(np.isfinite(self.new_codes))
            strange |= (self.new_codes[coded] <= X[:, coded]).any(axis=1)
        complete = of_columns(X, self.complete)
        return strange | np.isnan(complete @ np.zeros(len(self.complete)))  # a gap spreads to its row's sum
