"""What both methods share: fit parts, turn their out-of-fold predictions into columns, refit the columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from tailwise.parts.part import Part
from tailwise.parts.problem import Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.graph import Node, evaluate, walk
from tailwise.runtime.layers import Blend, Weights
from tailwise.runtime.model import Model

# A refit sees more rows than the folds that its number of boosting rounds comes from.
_MORE_ROUNDS = 1.2

Plan = Node | Part  # a graph whose leaves are parts still to be fitted


class Recipe(Protocol):
    @property
    def label(self) -> str:
        """What it is, in words."""

    def plan(self, runner: Runner, fold: int) -> Steps[Plan | None]:
        """This column's graph for one fold, or None where the fold's rows do not allow it."""


@dataclass(frozen=True, eq=False)
class Column:
    """One recipe's out-of-fold predictions, rows x outputs, in the order of `OutOfFold.rows`.

    A column that is derived from others has no recipe and no parts of its own.
    """

    recipe: Recipe | None
    plans: Sequence[Plan]
    values: Array

    @property
    def label(self) -> str:
        return "" if self.recipe is None else self.recipe.label

    @property
    def parts(self) -> list[Part]:
        return [part for plan in self.plans for part in leaves(plan)]

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for columns that are the same thing, whichever designs they came from."""
        return tuple(at if isinstance(at, Part) else type(at) for plan in self.plans for at in walk(plan))


@dataclass(frozen=True)
class Grown:
    """A design's columns. `curve` is the score after each layer, and `stopped` why no more followed."""

    columns: dict[str, Column]
    curve: list[float] = field(default_factory=list)
    stopped: str | None = None


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Weighted columns. `scores` and `answers` are cross-fitted: no row's weights were fitted on its own fold."""

    columns: dict[str, Column]
    weights: Weights
    scores: dict[str, float]
    answers: Any  # as the task gives them; None, with no scores, where it was not asked to score
    decision: Decision | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    beneath: dict[str, Column] = field(default_factory=dict)  # what its derived columns come from

    @property
    def named_weights(self) -> dict[str, float]:
        return dict(zip(self.columns, self.weights.values.tolist(), strict=True))

    @property
    def used(self) -> dict[str, Column]:
        names = list(self.columns)
        return {names[at]: self.columns[names[at]] for at in self.weights.used}

    @property
    def members(self) -> list[tuple[str, str, float]]:
        """The label, name and weight of each used column, heaviest first."""
        weights = self.named_weights
        used = [(column.label or name, name, weights[name]) for name, column in self.used.items()]
        return sorted(used, key=lambda member: -member[2])

    @property
    def needs(self) -> dict[str, Column]:
        """The columns to refit, heaviest first, which is the order to take them in when time is short."""
        own = [name for _, name, _ in self.members if self.columns[name].recipe]
        return self.beneath | {name: self.columns[name] for name in own}

    def root(self, nodes: Mapping[str, Node]) -> Node:
        """The blend of the fitted `nodes`, by column name. Columns without weight are left out."""
        labels = [column.label or name for name, column in self.used.items()]
        return Blend([nodes[name] for name in self.used], self.weights.select(self.weights.used), labels)


@dataclass(frozen=True)
class Assembly:
    """The columns that a model needs fitted, how to build it from their graphs, and its validation scores."""

    columns: dict[str, Column]
    build: Callable[[Mapping[str, Node]], Model]
    scores: dict[str, float]
    out_of_fold: Any  # the model's answers, as the task gives them
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """The validation rows of all folds, one fold after another."""

    rows: Array
    folds: Array
    y: Array
    weight: Array | None
    exposure: Array | None = None

    @classmethod
    def of(cls, problem: Problem) -> "OutOfFold":
        valid = [valid for _, valid in problem.folds]
        rows = np.concatenate(valid)
        folds = np.repeat(np.arange(len(valid)), [len(part) for part in valid])
        return cls(
            rows,
            folds,
            problem.y[rows],
            None if problem.weight is None else problem.weight[rows],
            problem.exposures(rows),
        )

    @property
    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def weight_at(self, at: Array) -> Array | None:
        return None if self.weight is None else self.weight[at]

    def exposure_at(self, at: Array) -> Array | None:
        return None if self.exposure is None else self.exposure[at]

    @property
    def blocks(self) -> Array:
        """What weights are cross-fitted over: the folds, or fifths of the only one."""
        return self.folds if self.folds[-1] > 0 else np.arange(len(self.rows)) % 5


def leaves(plan: Plan) -> Iterator[Part]:
    return (at for at in walk(plan) if isinstance(at, Part))


def substitute(plan: Plan, new: Callable[[Part], Any]) -> Any:
    if isinstance(plan, Part):
        return new(plan)
    return replace(plan, inputs=[substitute(source, new) for source in plan.inputs])


def stack(columns: Mapping[str, Column]) -> Array:
    return np.stack([column.values for column in columns.values()])


def build_columns(runner: Runner, recipes: Sequence[Recipe]) -> Steps[list[Column] | None]:
    """Fit the recipes on every fold, or return None if some fold does not allow one of them."""
    planned = []
    for recipe in recipes:
        plans = []
        for fold in range(len(runner.problem.folds)):
            if (plan := (yield from recipe.plan(runner, fold))) is None:
                return None
            plans.append(plan)
        planned.append(plans)
    yield [part for plans in planned for plan in plans for part in leaves(plan)]

    return [
        Column(recipe, plans, np.concatenate([amounts(runner, *pair) for pair in enumerate(plans)]))
        for recipe, plans in zip(recipes, planned, strict=True)
    ]


def amounts(runner: Runner, fold: int, plan: Plan) -> Array:
    """`out_of_fold`, times any exposure."""
    values, exposure = out_of_fold(runner, plan), runner.problem.exposures(runner.problem.valid(fold))
    return values if exposure is None else values * exposure[:, None]


def out_of_fold(runner: Runner, plan: Plan) -> Array:
    """One fold's plan on that fold's validation rows, from the cached predictions of its parts."""
    return evaluate(plan, None, {part: runner[part].predictions for part in leaves(plan)})


@dataclass(frozen=True)
class Refit:
    """Fitted graphs by column name. Those named in `averaged` are the mean of their fold models instead."""

    nodes: dict[str, Node]
    averaged: list[str]


def refit(runner: Runner, columns: Mapping[str, Column], fold: int, stand_ins: int | None = None) -> Steps[Refit]:
    """Fit the columns on the rows of `fold`.

    Any whose refit fails or is stopped keeps its fold models, or the last `stand_ins` of them.
    """
    plans: dict[str, Plan] = {}
    try:
        for name, column in columns.items():
            assert column.recipe is not None
            if (plan := (yield from column.recipe.plan(runner, fold))) is not None:
                plans[name] = _with_known_rounds(runner, plan, column)
        yield [part for plan in plans.values() for part in leaves(plan)]
    except StopGrowing:
        pass

    nodes, averaged = {}, []
    for name, column in columns.items():
        if name in plans and all(map(runner.has, leaves(plans[name]))):
            nodes[name] = fitted(runner, plans[name])
        else:
            nodes[name] = fold_mean(runner, column, stand_ins)
            averaged.append(name)
    return Refit(nodes, averaged)


def fitted(runner: Runner, plan: Plan) -> Node:
    return substitute(plan, lambda part: runner[part].model)


def fold_mean(runner: Runner, column: Column, most: int | None) -> Node:
    """The mean of the column's fold models, or of the last `most` of them."""
    kept = [fitted(runner, plan) for plan in column.plans[-(most or 0) :]]
    return Blend(kept, Weights(np.full(len(kept), 1 / len(kept))))


def _with_known_rounds(runner: Runner, plan: Plan, column: Column) -> Plan:
    """Give each booster the rounds that its fold counterparts stopped at, so that it holds no rows back."""
    told = {}
    for part, *counterparts in zip(leaves(plan), *map(leaves, column.plans), strict=True):
        rounds = [count for other in counterparts if (count := runner.facts(other).rounds)]
        told[part] = replace(part, rounds=round(_MORE_ROUNDS * float(np.mean(rounds)))) if rounds else part
    return substitute(plan, told.__getitem__)
