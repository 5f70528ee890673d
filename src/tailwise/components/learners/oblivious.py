"""CatBoost, stopped early on an inner split. Its trees are kept as plain arrays, so serving needs no CatBoost."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.components.learners.boosting import feature_share, haste
from tailwise.components.training import Trained, Training
from tailwise.runtime.learners.members import Constant
from tailwise.runtime.learners.trees import ObliviousClasses, ObliviousTrees

_NARROW = 40  # features, of which each tree may use all


def catboost(
    training: Training,
    *,
    rate: float = 0.08,
    rounds: int = 1000,
    depth: int = 6,
    l2_leaf_reg: float = 3.0,
    random_strength: float = 1.0,
    border_count: int = 128,
) -> Trained:
    from catboost import CatBoostClassifier, CatBoostRegressor, Pool

    rows, width = training.Z.shape
    if not (np.fmax.reduce(training.Z) > np.fmin.reduce(training.Z)).any():  # which CatBoost refuses
        if training.classes:
            return Trained(Constant(np.bincount(training.y, training.weights) / training.weights.sum()))
        return Trained(_export([], float(np.average(training.y, weights=training.weight))))
    rate, rounds = rate * haste(rows), max(1, round(rounds / haste(rows)))
    split = None if training.rounds else training.stopping_split()
    model = (CatBoostClassifier if training.classes else CatBoostRegressor)(
        iterations=training.rounds or (rounds if split else min(rounds, int(4 / rate))),
        learning_rate=min(rate, 0.5),
        depth=depth,
        l2_leaf_reg=l2_leaf_reg,
        random_strength=random_strength,
        border_count=border_count,
        rsm=1.0 if width <= _NARROW else feature_share(width),
        random_seed=training.seed,
        monotone_constraints=None if training.signs is None else training.signs.tolist(),
        thread_count=1,
        logging_level="Silent",
        allow_writing_files=False,
    )
    fit, *held = (Pool(part.Z, part.y, weight=part.weight, thread_count=1) for part in split or [training])
    model.fit(fit, eval_set=held or None, early_stopping_rounds=int(3 / rate) + 1 if held else None)
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(path := str(Path(folder, "model.json")), format="json")
        saved = json.loads(Path(path).read_bytes())
    trees, biases = saved["oblivious_trees"], saved["scale_and_bias"][1]
    member = _export_classes(trees, biases) if training.classes else _export(trees, biases[0])
    return Trained(member, rounds=model.tree_count_)


def _export_classes(trees: list[dict[str, Any]], biases: list[float]) -> ObliviousClasses:
    """A leaf lists its value for each logit in turn."""
    logits = [
        _export([tree | {"leaf_values": tree["leaf_values"][at :: len(biases)]} for tree in trees], bias)
        for at, bias in enumerate(biases)
    ]
    return ObliviousClasses(logits)


def _export(trees: list[dict[str, Any]], bias: float) -> ObliviousTrees:
    depth = max((len(tree["splits"] or ()) for tree in trees), default=0)
    features, thresholds = np.zeros((depth, len(trees)), np.int32), np.full((depth, len(trees)), np.inf, np.float32)
    values = np.zeros((len(trees), 2**depth), np.float32)
    for at, tree in enumerate(trees):
        values[at, : len(tree["leaf_values"])] = tree["leaf_values"]
        for level, split in enumerate(tree["splits"] or ()):
            features[level, at], thresholds[level, at] = split["float_feature_index"], split["border"]
    return ObliviousTrees(features, thresholds, values, bias)
