"""Single trees and forests of scikit-learn's trees."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn import tree as sktree

from tailwise.components.training import Trained, Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.learners.trees import Forest

MOST_ROWS_PER_TREE = 50_000


def export(models: Sequence[Any]) -> Forest:
    roots, features, thresholds, children, values = [], [], [], [], []
    splits = leaves = 0
    for model in models:
        tree = model.tree_
        inner = tree.children_left >= 0
        index = np.where(inner, splits + np.cumsum(inner) - 1, ~(leaves + np.cumsum(~inner) - 1))
        roots.append(index[0])
        features.append(tree.feature[inner])
        thresholds.append(tree.threshold[inner])
        children.append(index[np.column_stack([tree.children_left, tree.children_right])[inner]].ravel())
        values.append(tree.value[~inner, 0])
        splits, leaves = splits + inner.sum(), leaves + (~inner).sum()
    exact = np.concatenate(thresholds)
    narrow = exact.astype(np.float32)
    # Inputs are float32, so rounding a threshold down changes no comparison, and rounding it up might.
    narrow = np.where(narrow > exact, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    return Forest(
        np.array(roots, np.int32),
        np.concatenate(features).astype(np.int32),
        narrow,
        np.concatenate(children).astype(np.int32),
        np.concatenate(values).astype(np.float32),
    )


def _mean_leaf(models: Sequence[Any], Z: Array) -> Array:
    return np.divide(sum(model.tree_.predict(Z).reshape(len(Z), -1) for model in models), len(models))


def grow(training: Training, weight: Array | None, seed: int, *, extra: bool = False, **settings: Any) -> Any:
    if training.classes:
        kind = sktree.ExtraTreeClassifier if extra else sktree.DecisionTreeClassifier
    else:
        kind = sktree.ExtraTreeRegressor if extra else sktree.DecisionTreeRegressor
    return kind(random_state=seed, **settings).fit(training.Z, training.y, weight, check_input=False)


def forest(
    training: Training,
    *,
    trees: int = 100,
    extra: bool = False,
    features: float | str = "auto",
    leaf: int = 1,
) -> Trained:
    """A random forest, or extremely randomised trees."""
    models = grow_forest(training, trees, extra, features, leaf)
    return Trained(export(models), partial(_mean_leaf, models))


def grow_forest(training: Training, trees: int, extra: bool, features: float | str, leaf: int) -> list[Any]:
    """The loop is ours because scikit-learn's forests spend about a millisecond a tree on checks and copies,
    which is more than the tree itself costs in a small bin.
    """
    rows, width = training.Z.shape
    tried: float | str = features
    if features == "auto":
        share = (0.4 if training.classes else 0.7) if extra else (0.25 if training.classes else 0.35)
        tried = int(min(width, max(np.sqrt(width) + 0.5, min(share * width, 2 * np.sqrt(width) + 4))))
    rng = np.random.default_rng(training.seed)
    base = training.weights
    drawn = min(rows, MOST_ROWS_PER_TREE)
    models = []
    for seed in rng.integers(2**31, size=trees):
        weight = base
        if not extra or drawn < rows:
            weight = base * np.bincount(rng.integers(rows, size=drawn), minlength=rows)
        models.append(
            grow(
                training,
                weight,
                seed,
                extra=extra,
                max_features=tried,
                min_samples_leaf=leaf,
                monotonic_cst=training.signs,
            )
        )
    return models


def tree(
    training: Training,
    *,
    criterion: str = "gini",
    leaf: int | None = None,
    depth: int | None = None,
    pruning: float = 0.0,
) -> Trained:
    """One tree. A split stays only if it removes impurity worth `pruning` rows."""
    rows = len(training.y)
    model = grow(
        training,
        training.weight,
        training.seed,
        criterion=criterion,
        min_samples_leaf=leaf or max(2, int(np.sqrt(rows) / 3)),
        max_depth=depth,
        ccp_alpha=pruning / rows,
    )
    return Trained(export([model]), partial(_mean_leaf, [model]))
