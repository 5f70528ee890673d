"""A quick forest on a few thousand rows, by whose errors vetting decides."""

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.data.screening import strongest
from tailwise.runtime.arrays import Array
from tailwise.runtime.sparse import SparseRows
from tailwise.utils.autologging import no_autologging

ROWS = 3000
CLEAR = 3.5  # standard errors
_COLUMNS = 40
_CLASSES = 5
_ROWS_OF_A_UNIT = 12
_FOLDS = 3


def outputs(dataset: Dataset, rows: Array) -> Array:
    """Rows x outputs of variance 1: the target's ranks, which no single row can sway, or indicators of classes."""
    y = dataset.y[rows]
    if dataset.classes is None:
        exposures = dataset.exposures
        y = y if exposures is None else y / np.maximum(exposures[rows], 1e-12)
        columns = pd.Series(y).rank().to_numpy()[:, None]
    else:
        commonest = np.argsort(-np.bincount(y), kind="stable")
        columns = (y[:, None] == commonest[: 1 if len(commonest) == 2 else _CLASSES]).astype(float)
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-12)


def features(X: Array, Y: Array) -> Array:
    """The ranks of the columns that go most with `Y`, with gaps below them all."""
    if isinstance(X, SparseRows):
        X = X[:, strongest(X, Y, _COLUMNS)]
    if X.shape[1] > _COLUMNS:
        centred = np.nan_to_num(X / np.maximum(np.fmax.reduce(np.abs(X)), 1e-300))
        centred -= centred.mean(axis=0)
        strength = np.abs(Y.T @ centred).max(axis=0) / (np.linalg.norm(centred, axis=0) + 1e-300)
        X = X[:, np.sort(np.argsort(-strength, kind="stable")[:_COLUMNS])]
    return pd.DataFrame(X).rank().fillna(-len(X) / 10).to_numpy(np.float32)


def sample(dataset: Dataset, units: Array) -> Array:
    """Rows that keep some of each drawn unit together. Units with a target off the commonest one get half the room."""
    if len(dataset) <= ROWS:
        return np.arange(len(dataset))
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(dataset))
    place_in_unit = pd.Series(rows).groupby(units[rows]).cumcount().to_numpy()
    rows = rows[place_in_unit < max(_ROWS_OF_A_UNIT, ROWS // (units.max() + 1))]
    rows = rows[np.argsort(rng.permutation(units.max() + 1)[units[rows]], kind="stable")]
    telling = np.bincount(units, dataset.y != np.median(dataset.y))[units[rows]] > 0
    first = rows[telling][: max(ROWS // 2, ROWS - np.count_nonzero(~telling))]
    return np.r_[first, rows[~telling][: ROWS - len(first)]]


def predict(Z: Array, Y: Array, train: Array, test: Array) -> Array:
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(16, min_samples_leaf=3, max_features=min(Z.shape[1], 12), random_state=0)
    with no_autologging():
        forest.fit(Z[train], Y[train] if Y.shape[1] > 1 else Y[train, 0])
        return forest.predict(Z[test]).reshape(-1, Y.shape[1])


def folds(units: Array) -> Array:
    codes = np.unique(units, return_inverse=True)[1]
    return np.random.default_rng(0).permutation(codes.max() + 1)[codes] % _FOLDS


def residuals(Z: Array, Y: Array, fold_of_row: Array) -> Array:
    found = Y.copy()
    for fold in np.unique(fold_of_row):
        if not (held := fold_of_row == fold).all():
            found[held] -= predict(Z, Y, ~held, held)
    return found - found.mean(axis=0)


def is_clear(gains: Array) -> bool:
    """Whether independent `gains` add up to more than noise."""
    return bool(gains.sum() > CLEAR * np.sqrt(len(gains)) * gains.std())
