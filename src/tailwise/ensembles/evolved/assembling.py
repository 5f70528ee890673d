"""From weighted votes to a class model, and its scores on test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.ensembles.columns import Assembly, Column, Ensemble
from tailwise.ensembles.evolved.blending import ClassOutput, VoteBlender
from tailwise.ensembles.evolved.calibration import shifted, with_shares
from tailwise.ensembles.level import halved_rows, latest_share, on_halves, unlearned
from tailwise.metrics.kept import metric_record
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.about import About
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.graph import Node
from tailwise.runtime.model import ClassModel, Model


@dataclass(frozen=True, eq=False)
class ClassAssembler:
    dataset: Dataset
    problem: Problem
    blender: VoteBlender

    def correct_bias(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Steps[Ensemble]:
        """Under forward folds, the winner with offsets that undo its members' bias, and add no trend."""
        decision = winner.decision
        if self.problem.clock is None or decision is None or decision.calibration is None:
            return winner
        if (values := (yield from on_halves(runner, winner.used))) is None:
            return winner
        votes = winner.weights.select(winner.weights.used).apply(np.stack(list(values.values())))
        shares, (y, weight) = Decision(decision.positive).probabilities(votes), halved_rows(self.problem)
        calibration = with_shares(decision.calibration, shares, self.blender.class_shares(y, weight), weight)
        return replace(winner, decision=replace(decision, calibration=calibration))

    def assemble(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Assembly:
        winner = replace(winner, decision=self.blender.finished(winner))

        def build(nodes: Mapping[str, Node], fold: int = SEARCHED) -> Model:
            model = self.model(winner, nodes)
            if self.problem.clock is None or (calibration := model.decision.calibration) is None:
                return model
            factors = unlearned(self.problem, fold, model.probabilities)
            decision = replace(model.decision, calibration=shifted(calibration, np.log(factors)))
            if decision.curve is not None:
                base_rate = latest_share(self.problem, fold, decision.positive)
                decision = replace(decision, curve=replace(decision.curve, base_rate=base_rate))
            latest = float(factors[decision.positive])
            return replace(model, decision=decision, about=model.about | {"latest_level": latest})

        return Assembly(winner.needs, build, winner.scores, winner.answers)

    def model(self, ensemble: Ensemble, nodes: Mapping[str, Node]) -> ClassModel:
        assert ensemble.decision is not None
        dataset, classes = self.dataset, self.blender.classes.tolist()
        about: About = {"task": dataset.task, "target": dataset.target, **metric_record(self.blender.objective)}
        return ClassModel(dataset.schema, ensemble.root(nodes), about, classes, ensemble.decision)

    def answers(self, model: Model, X: Array) -> ClassOutput:
        assert isinstance(model, ClassModel)
        return ClassOutput(*model.classify(X))

    def test(self, model: Model, rows: Dataset, answers: ClassOutput) -> dict[str, float]:
        return self.blender.scores(rows.y, *answers, rows.weight)
