"""Rows that repeat one another more than chance explains: exactly, nearly, or in some of their columns.

Each finder gives a code for every row, equal for rows that belong together, or None.
"""

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Number
from tailwise.runtime.sparse import SparseRows, filled_cells

LEAST_SHARE = 0.02  # of the rows; fewer cannot move a score by much
_OVER_CHANCE = 3
_SAMPLE_CELLS = 2_000_000
_SKETCH_WIDTH = 12
_NEIGHBOURS = 24
_QUERIES = 300
_SLAB_ROWS = 30_000
_NEAR = 0.35  # of the distance to the next row
_KEY_COLUMNS = 100
_KEY_ROWS = 100_000
_PAIRS = 1000
_FEWEST_KEYS = 30
_MOST_ROWS_A_KEY = 60


def group_codes(keys: Array) -> Array:
    """Codes from 0. A key that very many rows share is a common case rather than a copied row, and binds none."""
    codes = pd.factorize(keys, use_na_sentinel=False)[0]
    common = np.bincount(codes)[codes] > max(_MOST_ROWS_A_KEY, len(codes) / 20)
    return pd.factorize(np.where(common, -1 - np.arange(len(codes)), codes))[0]


def repeated_share(codes: Array) -> float:
    """The share of rows that have a mate."""
    return float(np.mean(np.bincount(codes)[codes] > 1))


def merge_groups(first: Array, second: Array) -> Array:
    """Codes that keep together whatever either keeps together."""
    return _components(first, second + first.max() + 1, first.max() + second.max() + 2)[first]


def exact(dataset: Dataset) -> Array | None:
    """Equal in every feature or, where the features alone would coincide by chance, in a finely measured target too."""
    features = row_hashes(dataset, target=False)
    if repeated_share(codes := group_codes(features)) < LEAST_SHARE:
        return None
    rows = slice(None, None, max(1, len(dataset) // 2000))
    pairs = (
        len(dataset) ** 2 / 2 * np.prod([_collision_rate(column) for column in dataset.X[rows, _telling(dataset.X)].T])
    )
    if _pairs(codes) > _OVER_CHANCE * pairs:
        return codes
    same_target = _collision_rate(dataset.y[rows])
    codes = group_codes(row_hashes(dataset))
    if (
        same_target < 0.05
        and repeated_share(codes) >= LEAST_SHARE
        and _pairs(codes) > _OVER_CHANCE * pairs * same_target
    ):
        return codes
    return None


def _telling(X: Array) -> Array | slice:
    return np.argsort(-filled_cells(X), kind="stable")[:2000] if isinstance(X, SparseRows) else slice(200)


def near(dataset: Dataset, ignored: list[int]) -> Array | None:
    """Much closer to one another than to any other row, as rows are that were rounded or jittered.

    The `ignored` columns count for nothing. Sparse rows are not searched: any two with few cells lie close.
    """
    from scipy.spatial import KDTree

    if isinstance(dataset.X, SparseRows):
        return None
    rng = np.random.default_rng(0)
    hashes = pd.factorize(row_hashes(dataset, target=False))[0]
    first = np.unique(hashes, return_index=True)[1]
    if len(first) <= 2 * _NEIGHBOURS:
        return None
    sketch = _Sketch(dataset, ignored, rng)
    slab = first
    if len(first) > _SLAB_ROWS:  # near copies are near in any one column, so a slab across it keeps them together
        slab = first[np.argsort(dataset.X[first, sketch.finest])][(len(first) - _SLAB_ROWS) // 2 :][:_SLAB_ROWS]
    inner, outer = _gaps(sketch(slab), rng)
    if len(inner) < LEAST_SHARE * _QUERIES * 2:
        return None
    if len(inner) <= _OVER_CHANCE * len(_gaps(sketch(slab, shuffled=True), rng)[0]):
        return None
    radius = min(1.5 * np.quantile(inner, 0.95), 0.6 * np.median(outer))
    points = sketch(first)
    found = KDTree(points, balanced_tree=False).query(points, 8, distance_upper_bound=radius)[1]
    rows, places = np.nonzero(found < len(points))
    return group_codes(_components(rows, found[rows, places], len(points))[hashes])


def by_columns(dataset: Dataset) -> list[tuple[list[int], Array]]:
    """Sets of feature columns whose values repeat together, as a customer's age and income do; each with its codes."""
    thin = [isinstance(column, Number) and column.thin for column in dataset.schema.columns]
    if not len(starts := dataset.schema.starts[:-1][~np.array(thin)]):
        return []
    rows = np.sort(np.random.default_rng(0).permutation(len(dataset))[:_KEY_ROWS])
    head = np.sort(dataset.X[np.ix_(rows[:: max(1, len(rows) // 300)], starts)], axis=0)
    variety = (np.diff(head, axis=0) > 0).sum(axis=0)
    columns = starts[np.argsort(-variety, kind="stable")[:_KEY_COLUMNS]]
    if variety.max() < _FEWEST_KEYS - 1:
        return []
    X = dataset.X[np.ix_(rows, columns)]
    chance = np.array([_collision_rate(column[:: max(1, len(X) // 2000)]) for column in X.T])
    found: dict[tuple[int, ...], Array] = {}
    for key in np.flatnonzero(chance < 1 / _FEWEST_KEYS).tolist():
        if len(found) == 2:
            break
        if not any(columns[key] in own for own in found) and (together := _repeat_with(X, key, chance)):
            own = tuple(sorted(columns[together].tolist()))
            codes = pd.util.hash_pandas_object(pd.DataFrame(dataset.X[:, own]), index=False).to_numpy()
            found[own] = group_codes(codes)
    return [(list(own), codes) for own, codes in found.items() if repeated_share(codes) >= 5 * LEAST_SHARE]


def _repeat_with(X: Array, key: int, chance: Array) -> list[int]:
    """The columns in which rows that share the `key` agree far too often, with the key; or none."""
    order = np.argsort(X[:, key], kind="stable")
    pairs = np.flatnonzero(X[order[1:], key] == X[order[:-1], key])
    if len(pairs) < max(_FEWEST_KEYS, LEAST_SHARE * len(X)):
        return []
    pairs = pairs[:: max(1, len(pairs) // _PAIRS)]
    one, other = X[order[pairs]], X[order[pairs + 1]]
    agreement = ((one == other) | (np.isnan(one) & np.isnan(other))).mean(axis=0)
    together = (agreement - chance > (1 - chance) * 0.4) & (chance < 0.9)
    return np.flatnonzero(together).tolist() if np.prod(chance[together]) < 0.2 * chance[key] else []


class _Sketch:
    """Rows as a few random sums of their scaled features, which roughly keeps distances."""

    def __init__(self, dataset: Dataset, ignored: list[int], rng: np.random.Generator) -> None:
        X, self._rng = dataset.X, rng
        few = X[:: max(1, len(X) // 500)]
        ordered, present = np.sort(few, axis=0), (~np.isnan(few)).sum(axis=0)
        least, low, centre, high, most = (
            np.nan_to_num(np.take_along_axis(ordered, ((present - 1).clip(0) * share).astype(int)[None], 0)[0])
            for share in (0, 0.15, 0.5, 0.85, 1)
        )
        self._X, self._centre = X, centre
        self._scale = np.where(high > low, (high - low) / 2, np.where(most > least, most - least, 1.0))
        self._coded = np.flatnonzero(dataset.schema.cardinalities > 0)
        width = X.shape[1]
        self._mix = np.eye(width) if width <= _SKETCH_WIDTH else rng.normal(size=(width, _SKETCH_WIDTH))
        self._mix[ignored] = 0
        self.finest = int(np.argmax((np.diff(ordered, axis=0) > 0).sum(axis=0) * self._mix.any(axis=1)))

    def __call__(self, rows: Array, shuffled: bool = False) -> Array:
        """`shuffled` rows have each column in an order of its own, and so hold no copies."""
        step, blocks = max(500, _SAMPLE_CELLS // self._X.shape[1]), []
        for start in range(0, len(rows), step):
            block = self._X[rows[start : start + step]]
            block = self._rng.permuted(block, axis=0) if shuffled else block
            Z = np.arcsinh(((block - self._centre) / self._scale).astype(np.float32))
            Z[:, self._coded] = 2 * np.sin(12.9 * block[:, self._coded])  # no two levels lie close by their codes
            blocks.append(np.nan_to_num(Z, nan=-1.5, posinf=99, neginf=-99) @ self._mix)
        return np.concatenate(blocks)


def _gaps(points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """For those of some rows whose neighbours' distances jump, the distances before and after the jump."""
    from scipy.spatial import KDTree

    asked = points[rng.integers(len(points), size=_QUERIES)]
    distances = KDTree(points, balanced_tree=False).query(asked, _NEIGHBOURS + 1)[0][:, 1:]
    jumps = distances[:, :-1] < _NEAR * distances[:, 1:]
    rows = np.flatnonzero(jumps.any(axis=1))
    last = jumps.shape[1] - 1 - jumps[rows, ::-1].argmax(axis=1)
    return distances[rows, last], distances[rows, last + 1]


def _components(one: Array, other: Array, size: int) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(one), bool), (one, other)), (size, size)), directed=False)[1]


def _collision_rate(column: Array) -> float:
    """The chance that two rows agree."""
    shares = np.unique(column, return_counts=True)[1] / len(column)
    return float(shares @ shares)


def _pairs(codes: Array) -> float:
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1.0)) / 2


def row_hashes(dataset: Dataset, target: bool = True) -> Array:
    """A hash of each row's features and `target`. Integer sums are exact, so equal rows always agree."""
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(dataset), dtype=np.uint64)
    for part in (dataset.X, dataset.y.astype(np.float64)[:, None]) if target else (dataset.X,):
        factors = rng.integers(2**64, size=2 * part.shape[1], dtype=np.uint64)
        if isinstance(part, SparseRows):
            terms = part.csr.data.view(np.uint32).reshape(-1, 2) * factors.reshape(-1, 2)[part.csr.indices]
            hashes += np.diff(np.r_[np.uint64(0), np.cumsum(terms.sum(axis=1))][part.csr.indptr])
        else:
            hashes += np.einsum("ij,j->i", np.ascontiguousarray(part).view(np.uint32), factors)
    return hashes
