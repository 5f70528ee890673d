"""Convex, greedy and evolved weights compete for the blend, on the same columns and folds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.ensembles.columns import Ensemble, OutOfFold
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.runtime.arrays import Array

CONTENDERS = {"stacked": "convex", "greedy": "greedy", "genetic": "evolved"}  # each weighting, and its word
_MOST_CLASSES = 10
_BLOCKS = 10
_LUCK = 2.0  # standard errors


def contenders(objective: ClassObjective, members: int) -> list[str]:
    """Beyond a few classes, or under a user's function, the others would take the time that the refit needs."""
    return list(CONTENDERS)[: 1 if members < 2 or objective.user or objective.n_classes > _MOST_CLASSES else None]


def seconds(objective: ClassObjective, members: int, rows: OutOfFold) -> float:
    """Roughly, what the other two add to the convex weights."""
    if len(contenders(objective, members)) == 1:
        return 0.0
    size = min(len(rows.y), 2000) / 2000 * max(1, objective.n_classes / 3)
    return (rows.blocks.max() + 2) * size * (0.12 + 0.003 * members)


def judged(
    entries: Mapping[str, Ensemble], objective: ClassObjective, rows: OutOfFold, rescore: Callable[[Any, Array], float]
) -> Ensemble:
    """Of those that are within luck of the best by the objective, the one with the least log loss."""
    sign, informed = 1 if objective.greater_is_better else -1, rows.informed[rows.weights[rows.informed] > 0]
    order = informed[np.argsort(rows.y[informed], kind="stable")]
    blocks = [order[at::_BLOCKS] for at in range(min(_BLOCKS, len(order)))]
    close = list(entries)
    if len(entries) > 1:
        whole = {name: sign * rescore(entry.answers, informed) for name, entry in entries.items()}
        parts = {name: np.array([rescore(entry.answers, at) for at in blocks]) for name, entry in entries.items()}
        best = max(whole, key=whole.__getitem__)
        luck = {name: _LUCK * np.std(parts[best] - parts[name]) / np.sqrt(len(blocks)) for name in entries}
        close = [name for name in entries if not whole[best] - whole[name] > luck[name]]
    winner = min(close, key=lambda name: entries[name].scores["log_loss"])
    facts: dict[str, Any] = {"blend_weighting": winner}
    for name, entry in entries.items():
        facts |= {f"{name}_{score}": entry.scores[score] for score in (objective.name, "log_loss")}
    return replace(entries[winner], facts=entries[winner].facts | facts)
