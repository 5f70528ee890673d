"""Exact Shapley values of a booster, against a background whose columns are independent.

A leaf is reached if each column on its path passes that path's questions. A column that is left out passes them with
its chance in the background, so a leaf's game is a product, whose Shapley values are integrals of a polynomial (Owen,
1972). A few points of Gauss-Legendre quadrature give those exactly.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .learners.boosters import LightGBM, XGBoost
from .learners.members import in_chunks
from .learners.trees import ObliviousTrees

_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)
_DEEPEST_TABLE = 6  # questions of a tree, up to which the effects of every set of answers are kept
_CATEGORICAL, _GAPS_LEFT, _HAS_GAPS = 1, 2, 8  # in LightGBM's decision types


class Tree(NamedTuple):
    """A row goes right above a threshold or, where there are `levels`, unless its code is among those bits.

    For each leaf, `asked` has a bit for each question on its path, and `wanted` for those at which the path goes right.
    """

    features: Array
    thresholds: Array
    gaps_right: Array
    levels: Array
    values: Array
    asked: Array
    wanted: Array


def trees_of(member: Any) -> list[Tree] | None:
    """None for any other learner, and where a tree has more questions than there are bits."""
    readers: dict[type, Callable[[Any], Iterator[Tree | None]]]
    readers = {LightGBM: _lightgbm, XGBoost: _xgboost, ObliviousTrees: _oblivious}
    reader = readers.get(type(member))
    trees = []
    for tree in reader(member) if reader else ():
        if tree is None:
            return None
        trees += [tree] if len(tree.features) else []
    return trees or None


def _paths(left: list[int], right: list[int]) -> tuple[Array, Array]:
    """A child comes after its parent, and a negative child `i` is the leaf `~i`."""
    paths = {0: (0, 0)}
    for node, children in enumerate(zip(left, right, strict=True)):
        asked, wanted = paths[node]
        for side, child in enumerate(children):
            paths[child] = asked | 1 << node, wanted | side << node
    asked, wanted = np.array([paths.get(~leaf, (0, 0)) for leaf in range(len(left) + 1)], np.uint64).T
    return asked, wanted


def _lightgbm(member: LightGBM) -> Iterator[Tree | None]:
    for text in member.file.decode().partition("end of trees")[0].split("\nTree=")[1:]:
        lines = {key: words.split() for key, words in re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE)}
        features, kinds = np.array(lines["split_feature"], int), np.array(lines["decision_type"], int)
        if len(features) > len(_BITS):
            yield None
        thresholds, levels = np.array(lines["threshold"], float), np.zeros(len(features), np.uint64)
        for at in np.flatnonzero(kinds & _CATEGORICAL):
            start, stop = map(int, lines["cat_boundaries"][int(thresholds[at]) :][:2])
            levels[at] = sum(int(word) << 32 * place for place, word in enumerate(lines["cat_threshold"][start:stop]))
        gaps_right = np.where(kinds & _HAS_GAPS, kinds & _GAPS_LEFT == 0, thresholds < 0) | (levels > 0)
        paths = _paths(*(list(map(int, lines[side])) for side in ("left_child", "right_child")))
        yield Tree(features, thresholds, gaps_right, levels, np.array(lines["leaf_value"], float), *paths)


def _xgboost(member: XGBoost) -> Iterator[Tree | None]:
    booster = json.loads(member._booster.save_raw("json"))["learner"]["gradient_booster"]
    for tree in booster.get("model", {}).get("trees", ()):
        children = np.array([tree["left_children"], tree["right_children"]])
        inner, conditions = children[0] >= 0, np.array(tree["split_conditions"], np.float32)
        if inner.sum() > len(_BITS) or 2 * inner.sum() + 1 != len(inner):
            yield None
        numbers = np.where(inner, inner.cumsum() - 1, ~((~inner).cumsum() - 1))
        questions = (
            np.array(tree["split_indices"]),
            np.nextafter(conditions, -np.inf),
            np.equal(tree["default_left"], 0),
        )
        paths, levels = _paths(*numbers[children[:, inner]].tolist()), np.zeros(inner.sum(), np.uint64)
        yield Tree(questions[0][inner], questions[1][inner], questions[2][inner], levels, conditions[~inner], *paths)


def _oblivious(member: ObliviousTrees) -> Iterator[Tree | None]:
    if len(member.features) > _DEEPEST_TABLE:
        yield None
    for features, thresholds, values in zip(member.features.T, member.thresholds.T, member.values, strict=True):
        none, leaves = np.zeros(len(features), np.uint64), np.arange(len(values), dtype=np.uint64)
        yield Tree(features, thresholds, none > 0, none, values, np.full_like(leaves, leaves[-1]), leaves)


class _Leaves:
    """Leaves whose paths have equally many columns. `masks` are leaves x columns, and hold each one's questions."""

    def __init__(self, trees: Array, values: Array, wanted: Array, masks: Array, background: Array) -> None:
        self._trees, self._wanted, self._masks = trees, wanted[:, None], masks[:, :, None]
        chances = np.concatenate([self._passed(at).sum(axis=2)[None] for at in _columns(background, masks.size)])
        chances = (chances.sum(axis=0) / background.shape[1]).clip(1e-15)[:, None, :]
        points, weights = np.polynomial.legendre.leggauss((masks.shape[1] + 1) // 2)
        kept, weights = (1 + points[:, None]) / 2, weights[:, None] / 2 * values[:, None, None]
        failing = (1 - kept) * chances  # leaves x points x columns, and with `kept` more for a column that passes
        self._logs, self._least = np.log1p(kept / failing), np.log(failing).sum(axis=2, keepdims=True)
        self._gains = np.concatenate([weights * (1 - chances) / (kept + failing), -weights / (1 - kept)], 2).mT.copy()

    def _passed(self, answers: Array) -> Array:
        return (answers[self._trees] ^ self._wanted)[:, None, :] & self._masks == 0

    def effects(self, answers: Array) -> Array:
        """From trees x rows to (leaves x columns) x rows."""
        passed = self._passed(answers)
        gains = self._gains @ np.exp(self._logs @ passed.astype(np.float64) + self._least)
        return np.where(passed, gains[:, :-1], gains[:, -1:]).reshape(-1, answers.shape[1])


def _columns(answers: Array, cells: int) -> list[Array]:
    return [part.T for part in in_chunks(answers.T, cells // 2)]


def _added(values: Array, places: Array, count: int) -> Array:
    """The rows of `values`, added up by their `places`."""
    return np.stack([np.bincount(places, column, count) for column in values.T], axis=1)


class TreeEffects:
    """`owners` holds the column behind each encoded feature, of so many `columns`. The `background` is encoded."""

    def __init__(self, trees: list[Tree], owners: Array, columns: int, background: Array) -> None:
        sizes, self._count = [len(tree.features) for tree in trees], columns
        self._starts, self._bits = np.cumsum(sizes) - sizes, np.concatenate([_BITS[:size] for size in sizes])
        self._all, self._tabled = Tree(*map(np.concatenate, zip(*trees, strict=True))), is_tabled(trees)
        # A step is one column of one leaf's path, and a pair one column of one tree.
        steps, pairs, first = [], list[tuple[int, int]](), 0
        for number, tree in enumerate(trees):
            used = np.unique(owners[tree.features])
            own = tree.asked[:, None] & (owners[tree.features] == used[:, None]) @ _BITS[: len(tree.features)]
            leaf, at = np.nonzero(own)
            steps.append((own[leaf, at], first + leaf, len(pairs) + at))
            pairs += [(number, column) for column in used.tolist()]
            first += len(tree.values)
        masks, leaves, pair_of = map(np.concatenate, zip(*steps, strict=True))
        (self._trees, self._columns), lengths = np.array(pairs).T, np.bincount(leaves)[leaves]
        answers, self._groups, order = self._answers(background), [], []
        for length in np.unique(lengths):
            order.append(at := np.flatnonzero(lengths == length))
            leaf, tree_of = leaves[at[::length]], self._trees[pair_of[at[::length]]]
            values, wanted = self._all.values[leaf], self._all.wanted[leaf]
            self._groups.append(_Leaves(tree_of, values, wanted, masks[at].reshape(-1, length), answers))
        self._pair_of = pair_of[np.concatenate(order)]

    def _answers(self, Z: Array) -> Array:
        """Trees x rows, with a bit for each question at which the row goes right."""
        questions, coded = self._all, np.flatnonzero(self._all.levels)
        cells = Z[:, questions.features]
        right = cells > questions.thresholds
        right[:, coded] = _BITS[np.nan_to_num(cells[:, coded]).astype(np.intp)] & questions.levels[coded] == 0
        right = np.where(np.isnan(cells), questions.gaps_right, right)
        return np.add.reduceat(right * self._bits, self._starts, axis=1).T

    def _by_pair(self, answers: Array) -> Array:
        parts = _columns(answers, len(self._pair_of))
        steps = (np.concatenate([leaves.effects(part) for leaves in self._groups]) for part in parts)
        return np.hstack([_added(part, self._pair_of, len(self._trees)) for part in steps])

    @cached_property
    def _table(self) -> Array:
        return self._by_pair(np.tile(np.arange(2 * self._bits.max(), dtype=np.uint64), (len(self._starts), 1)))

    def of(self, Z: Array) -> Array:
        """Rows x columns."""
        found = []
        for answers in map(self._answers, in_chunks(Z, len(self._bits))):
            pairs = np.take_along_axis(self._table, answers[self._trees], 1) if self._tabled else self._by_pair(answers)
            found.append(_added(pairs, self._columns, self._count).T)
        return np.concatenate(found)


def is_tabled(trees: list[Tree]) -> bool:
    return max(len(tree.features) for tree in trees) <= _DEEPEST_TABLE
