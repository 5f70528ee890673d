"""What both methods share: fit parts, turn their out-of-fold predictions into columns, refit the columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from tailwise.parts.part import Part
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.graph import Node, evaluate, walk
from tailwise.runtime.layers import Blend, Weights
from tailwise.runtime.model import Model

_SPANS = 12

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

    @cached_property
    def parts(self) -> list[Part]:
        return [part for plan in self.plans for part in leaves(plan)]

    @cached_property
    def key(self) -> tuple[Any, ...]:
        """Equal for columns that are the same thing, whichever designs they came from."""
        return tuple(at if isinstance(at, Part) else _settings(at) for plan in self.plans for at in walk(plan))


@dataclass(frozen=True)
class Grown:
    """A design's columns. `curve` is the score after each layer, and `stopped` why no more followed."""

    columns: dict[str, Column]
    curve: list[float] = field(default_factory=list)
    stopped: str | None = None


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Weighted columns. `scores` and `answers` are cross-fitted: no row's weights saw its own fold or a later time."""

    columns: dict[str, Column]
    weights: Weights
    scores: dict[str, float]
    answers: Any  # as the task gives them; None, with no scores, where it was not asked to score
    decision: Decision | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    beneath: dict[str, Column] = field(default_factory=dict)  # what its derived columns come from
    bias: Any = None  # of a regression under forward folds, once it is settled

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


class Builder(Protocol):
    def __call__(self, nodes: Mapping[str, Node], fold: int = SEARCHED) -> Model:
        """The model from its columns' graphs, which may draw on the rows of `fold`."""


@dataclass(frozen=True)
class Assembly:
    """The columns that a model needs fitted, how to build it from their graphs, and its validation scores."""

    columns: dict[str, Column]
    build: Builder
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
    clock: Array | None = None

    @classmethod
    def of(cls, problem: Problem) -> "OutOfFold":
        valid = [valid for _, valid in problem.folds]
        rows = np.concatenate(valid)
        folds = np.repeat(np.arange(len(valid)), [len(part) for part in valid])
        weight, clock = (None if at is None else at[rows] for at in (problem.weight, problem.clock))
        return cls(rows, folds, problem.y[rows], weight, problem.exposures(rows), clock)

    def take(self, at: Array) -> "OutOfFold":
        folds, clock = np.unique(self.folds[at], return_inverse=True)[1], None if self.clock is None else self.clock[at]
        return OutOfFold(self.rows[at], folds, self.y[at], self.weight_at(at), self.exposure_at(at), clock)

    @property
    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def exposures(self) -> Array:
        return np.ones(len(self.y)) if self.exposure is None else self.exposure

    def weight_at(self, at: Array) -> Array | None:
        return None if self.weight is None else self.weight[at]

    def exposure_at(self, at: Array) -> Array | None:
        return None if self.exposure is None else self.exposure[at]

    @property
    def blocks(self) -> Array:
        """What weights are cross-fitted over: the folds, or fifths of the only one."""
        return self.folds if self.folds[-1] > 0 else np.arange(len(self.rows)) % 5

    @property
    def pasts(self) -> list[Array] | None:
        """Where several folds run forward, a mask for each of the rows of some weight that came before it."""
        if (clock := self.clock) is None or self.folds[-1] == 0:
            return None
        starts = [clock[self.folds == fold].min() for fold in range(self.folds[-1] + 1)]
        return [(clock < start) & (self.weights > 0) for start in starts] if np.ptp(starts) else None

    @property
    def periods(self) -> Array | None:
        """Under forward folds, the number of each row's fold when they are put in order of time."""
        if (clock := self.clock) is None:
            return None
        starts = [clock[self.folds == fold].min() for fold in range(self.folds[-1] + 1)]
        return np.unique(starts, return_inverse=True)[1][self.folds]

    @property
    def spans(self) -> Array | None:
        """Under forward folds, a code for each of a dozen stretches of time. The rows of one err together."""
        if (clock := self.clock) is None:
            return None
        edges = np.quantile(clock, np.arange(1, _SPANS) / _SPANS, method="higher")
        codes = np.unique(np.searchsorted(edges, clock, side="right"), return_inverse=True)[1]
        return codes if codes.max() >= 2 else None

    @property
    def informed(self) -> Array:
        """The positions whose weights were fitted on something, or else all. The first forward fold has no past."""
        has_past = np.array([past.any() for past in self.pasts or []], bool)
        return np.flatnonzero(has_past[self.folds]) if has_past.any() else np.arange(len(self.rows))


def _settings(value: Any) -> Any:
    """A node without its inputs, in a form that can be hashed."""
    if is_dataclass(value):
        return type(value), *(_settings(getattr(value, at.name)) for at in fields(value) if at.name != "inputs")
    return np.asarray(value).tobytes() if isinstance(value, np.ndarray | list) else value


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
                plans[name] = with_known_rounds(runner, plan, column)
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
    """The mean of the column's fold models, or of the last `most` of them. Forward in time, only the latest will do."""
    problem = runner.problem
    plans = column.plans[-(most or 0) :] if problem.clock is None else [column.plans[problem.latest_fold]]
    kept = [fitted(runner, plan) for plan in plans]
    return Blend(kept, Weights(np.full(len(kept), 1 / len(kept))))


def with_known_rounds(runner: Runner, plan: Plan, column: Column) -> Plan:
    """Give each booster the rounds that its fold counterparts stopped at, so that it holds no rows back."""
    told = {}
    for part, *counterparts in zip(leaves(plan), *map(leaves, column.plans), strict=True):
        rounds = [count for other in counterparts if (count := runner.facts(other).rounds)]
        told[part] = replace(part, rounds=round(_MORE_ROUNDS * float(np.mean(rounds)))) if rounds else part
    return substitute(plan, told.__getitem__)
