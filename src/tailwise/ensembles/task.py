"""A task: the rows, folds and metric, and the three steps that lead from a design to a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.ensembles.binned.assembling import RegressionAssembler
from tailwise.ensembles.binned.blending import LayerBlender
from tailwise.ensembles.binned.design import BinnedDesign
from tailwise.ensembles.binned.focus import RegressionOutput
from tailwise.ensembles.binned.growing import LayerBuilder
from tailwise.ensembles.binned.weighting import Loss
from tailwise.ensembles.columns import Assembly, Column, Ensemble, Grown, OutOfFold
from tailwise.ensembles.evolved.assembling import ClassAssembler
from tailwise.ensembles.evolved.blending import ClassOutput, VoteBlender
from tailwise.ensembles.evolved.design import EvolvedDesign
from tailwise.ensembles.evolved.growing import PoolBuilder
from tailwise.ensembles.monotone import KeepingPoolBuilder, Price, prices, yes_among
from tailwise.metrics.class_objectives import ClassObjective, class_objective, default_metric
from tailwise.metrics.classes import rarest
from tailwise.metrics.objectives import Objective, regression_objective
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.graph import Node
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.model import Model

Design = TypeVar("Design", BinnedDesign, EvolvedDesign)
Output = TypeVar("Output", RegressionOutput, ClassOutput)
_Design = TypeVar("_Design", contravariant=True)
_Output = TypeVar("_Output", contravariant=True)


class ColumnBuilder(Protocol[Design]):
    def design(self, choices: Mapping[str, Any]) -> Design: ...

    def grow(self, runner: Runner, design: Design) -> Steps[Grown]: ...

    def column(self, runner: Runner, design: Design, name: str) -> Steps[Column]:
        """One of the columns that `grow` gave."""

    def single_learners(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """By the learner's name."""


class Blender(Protocol[_Design, _Output]):
    def weigh(self, columns: dict[str, Column], design: _Design) -> Ensemble: ...

    def alone(self, column: Column) -> Ensemble: ...

    def blend(self, columns: dict[str, Column]) -> Ensemble:
        """A sparse blend of the columns of any designs."""

    def rescore(self, answers: _Output, at: Array) -> float:
        """The metric for an ensemble's `answers`, on some of the out-of-fold rows."""

    def meta_features(self, ensemble: Ensemble) -> tuple[dict[str, Array], dict[str, float]]:
        """The columns as flat arrays by name, and the weight of each."""


class Assembler(Protocol[Output]):
    def correct_bias(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Steps[Ensemble]: ...

    def assemble(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Assembly:
        """The full model, which may draw on all the `columns`."""

    def model(self, ensemble: Ensemble, nodes: Mapping[str, Node]) -> Model:
        """The weighted columns and no more."""

    def answers(self, model: Model, X: Array) -> Output: ...

    def test(self, model: Model, rows: Dataset, answers: Output) -> dict[str, float]: ...


@dataclass(frozen=True, eq=False)
class Task(Generic[Design, Output]):
    """`test` holds rows that only the finished model sees. `notes` are for the user."""

    dataset: Dataset
    problem: Problem
    rows: OutOfFold
    objective: Objective | ClassObjective
    columns: ColumnBuilder[Design]
    weights: Blender[Design, Output]
    models: Assembler[Output]
    notes: list[str]
    test: Dataset | None = None

    @cached_property
    def prices(self) -> dict[str, Price]:
        """What each monotone constraint costs, if there are rows enough to tell."""
        found = {} if self.problem.signs is None else prices(self.problem)
        return {self.dataset.schema.sources[at]: price for at, price in found.items()}

    @property
    def positive_class(self) -> Any:
        assert self.dataset.classes is not None and isinstance(self.objective, ClassObjective)
        return self.dataset.classes[self.objective.positive]


def regression_task(dataset: Dataset, problem: Problem, metric: Any) -> Task[BinnedDesign, RegressionOutput]:
    rows, relevance, notes = OutOfFold.of(problem), problem.fitted_relevance(SEARCHED), []
    default = "r2" if problem.exposure is None or problem.y.min() < 0 else "tweedie"
    objective = regression_objective(default if metric is None else metric, relevance)
    # SERA needs only some relevance; the other rare-case metrics need rows above the threshold.
    if objective.needs_rare and not (relevance.has_rare_ if objective.name == "sera" else relevance.rare_share_ > 0):
        notes.append(
            f"The target has no rare region, so {objective.name} would be the same for every model "
            "and r2 is optimised instead. Set the region by hand with --relevance-points."
        )
        objective = regression_objective("r2", relevance)
    objective.check(problem.y, problem.weight)
    loss = Loss(objective, rows.y, rows.weight, problem.seed_for("weights"), rows.exposure, rows.spans)
    builder, blender = LayerBuilder(problem, rows, loss), LayerBlender(problem, rows, loss, relevance)
    return Task(
        dataset, problem, rows, objective, builder, blender, RegressionAssembler(dataset, problem, blender), notes
    )


def classification_task(
    dataset: Dataset, problem: Problem, metric: Any, positive: Any, scored: bool = True
) -> Task[EvolvedDesign, ClassOutput]:
    """Unless they are `scored`, weights are not cross-fitted, which saves fitting them once for each fold."""
    rows, classes, counts = OutOfFold.of(problem), dataset.classes, np.bincount(problem.y, minlength=problem.classes)
    assert classes is not None
    if problem.signs is not None and positive is None:
        positive = yes_among(classes.tolist())
    code = rarest(counts) if positive is None else _find_label(classes, positive)
    reason = ", the rarest; name another with --positive" if positive is None else ""
    notes = [f"The positive class is {classes.tolist()[code]!r} ({counts[code]:,} of {counts.sum():,} rows){reason}."]
    if metric is None and (metric := default_metric(len(classes), positive)) == "macro_f1":
        notes.append(f"All {len(classes)} classes count alike, by macro_f1. To put one first, name it with --positive.")
    if problem.signs is not None:
        notes.append(f"The directions of --monotone are those of the probability of {classes.tolist()[code]!r}.")
        problem = replace(problem, signs=problem.signs if code else -problem.signs)
    if problem.weight is not None and not (weighs := np.bincount(problem.y, problem.weight) > 0).all():
        notes.append(f"Every row of the class {listed(classes[~weighs].tolist())} has weight 0, so it is not learned.")
    objective = class_objective(metric, len(classes), code, classes=classes)
    forward = None if problem.clock is None else problem
    blender = VoteBlender(rows, objective, classes, problem.seed_for("weights"), forward, scored)
    builder = PoolBuilder() if problem.signs is None else KeepingPoolBuilder()
    return Task(dataset, problem, rows, objective, builder, blender, ClassAssembler(dataset, problem, blender), notes)


def _find_label(classes: Array, wanted: Any) -> int:
    """The label as it is or, since the command line has only text, as it is written."""
    labels = classes.tolist()
    if wanted in labels:
        return labels.index(wanted)
    for at, label in enumerate(labels):
        spellings = {str(label)} if isinstance(label, str) else {str(label), f"{label:g}", str(float(label))}
        if str(wanted).strip().casefold() in {spelling.casefold() for spelling in spellings}:
            return at
    raise InputError(f"The positive class {wanted!r} is not in the target. Its classes are {labels[:20]}.")
