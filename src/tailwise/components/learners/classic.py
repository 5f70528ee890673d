"""Counterparts of the rule learners and model trees in the evolved-ensemble paper's pool."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.components.learners.forests import export, grow
from tailwise.components.learners.linear import logistic, naive_bayes
from tailwise.components.training import Trained, Training
from tailwise.runtime.arrays import Array
from tailwise.runtime.learners.members import Constant, Member, Widened
from tailwise.runtime.learners.trees import Forest, ModelTree, Rules

_LEAF_MODELS: dict[str, Callable[[Training], Trained]] = {"logistic": logistic, "naive_bayes": naive_bayes}


def _shares(training: Training) -> Array:
    counts = np.bincount(training.y, training.weight, training.classes) + 1 / training.classes
    return counts / counts.sum()


def model_tree(training: Training, *, model: str, leaves: int = 8) -> Trained:
    """A small tree with a logistic regression or naive Bayes in each leaf."""
    shape: dict[str, Any] = {"max_leaf_nodes": leaves, "min_samples_leaf": max(30, len(training.y) // 50)}
    tree = export([grow(training, training.weight, training.seed, criterion="entropy", **shape)])
    reached = tree.leaves(training.Z)[:, 0]
    models: list[Member] = []
    for leaf in range(len(tree.values)):
        rows = training.take(np.flatnonzero(reached == leaf))
        present, labels = np.unique(rows.y, return_inverse=True)
        if len(present) == 1:
            models.append(Constant(_shares(rows)))
        else:
            fitted = _LEAF_MODELS[model](replace(rows, y=labels, classes=len(present)))
            models.append(Widened(fitted.member, present, training.classes))
    return Trained(ModelTree(tree, models))


def one_rule(training: Training, *, intervals: int = 12) -> Trained:
    """Intervals of the one feature that makes the fewest errors."""
    weight = training.weights
    best: tuple[float, Forest] | None = None
    for feature in range(training.Z.shape[1]):
        alone = replace(training, Z=np.ascontiguousarray(training.Z[:, [feature]]))
        model = grow(alone, weight, training.seed, max_leaf_nodes=intervals, min_samples_leaf=6)
        errors = float(weight @ (model.predict(alone.Z) != training.y))
        if best is None or errors < best[0]:
            tree = export([model])
            best = errors, replace(tree, features=np.full_like(tree.features, feature))
    assert best is not None
    return Trained(best[1])


def rules(training: Training, *, most: int = 12, depth: int = 4) -> Trained:
    """Sequential covering, rarest class first. Each rule is the best leaf of a small tree."""
    trees, chosen, values = [], [], []
    left = training
    for label in np.argsort(np.bincount(training.y), kind="stable")[:-1]:
        for _ in range(most):
            hits = left.y == label
            if not hits.any():
                break
            against = replace(left, y=hits.astype(int), classes=2)
            tree = export([grow(against, left.weight, training.seed, max_depth=depth, min_samples_leaf=3)])
            reached = tree.leaves(left.Z)[:, 0]
            weight = left.weights
            # Two imagined misses make a rule earn its place with coverage as well as purity.
            precision = np.bincount(reached, weight * hits) / (np.bincount(reached, weight) + 2)
            leaf = int(precision.argmax())
            if precision[leaf] <= 0.5:
                break
            trees.append(tree)
            chosen.append(leaf)
            values.append(_shares(left.take(np.flatnonzero(reached == leaf))))
            left = left.take(np.flatnonzero(reached != leaf))
    return Trained(Rules(trees, np.array(chosen, int), np.array([*values, _shares(left)])))
