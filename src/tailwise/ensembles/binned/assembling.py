"""From weighted layers to a regression model, and its scores on test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.ensembles.binned.blending import LayerBlender
from tailwise.ensembles.binned.drift import Bias
from tailwise.ensembles.binned.focus import RegressionOutput
from tailwise.ensembles.columns import Assembly, Column, Ensemble
from tailwise.ensembles.level import halved_rows, on_halves, unlearned
from tailwise.ensembles.predictive.gates import gate_columns
from tailwise.ensembles.predictive.shared_error import shared_error
from tailwise.ensembles.predictive.support import support_of
from tailwise.evaluation.distributions import up_to
from tailwise.metrics.distributional import scores_by_row
from tailwise.metrics.kept import metric_record
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.about import About
from tailwise.runtime.arrays import Array
from tailwise.runtime.graph import Node
from tailwise.runtime.layers import Exposure, Product
from tailwise.runtime.model import Model, RegressionModel
from tailwise.utils.wording import spoken

_NOTABLE_FACTOR = 0.03
_EXPLAINED_EDGES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)  # quantiles between which an explanation gives chances


@dataclass(frozen=True, eq=False)
class RegressionAssembler:
    dataset: Dataset
    problem: Problem
    blender: LayerBlender

    def correct_bias(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Steps[Ensemble]:
        """Under forward folds, the winner with the bias of its answer at focus 0."""
        if self.problem.clock is None:
            return winner
        mean = self.blender.calibrated_mean(columns).mean if self.blender.objective.name == "sera" else winner
        if (values := (yield from on_halves(runner, mean.used))) is None:
            return winner
        blended = mean.weights.select(mean.weights.used).apply(np.stack(list(values.values())))[:, 0]
        y, weight = halved_rows(self.problem)
        return replace(winner, bias=Bias.of(y, blended, weight))

    def assemble(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Assembly:
        """The winner at one end of the focus dial, and the best blend of `columns` at the other."""
        default, notes = float(self.blender.objective.name == "sera"), []
        if default:
            calibrated = self.blender.calibrated_mean(columns)
        else:
            gates = gate_columns(runner, columns, support_of(self.problem, SEARCHED).floor)
            calibrated = self.blender.calibrate(winner, gates)
        if default and winner.bias is not None:
            calibrated = self.blender.calibrate(replace(calibrated.mean, bias=winner.bias))
        rare = winner if default else self.blender.rare_blend(calibrated, columns) if calibrated.tilt else None
        scores = winner.scores | calibrated.scores
        if rare is None:
            notes.append("The target has no rare region, so focus makes no difference to this model.")
        else:
            scores |= _other_end((calibrated.mean if default else rare).scores, default)
        about = self._about()
        unseen = RegressionOutput(calibrated.columns["mean"].values[:, 0], calibrated.unseen)
        about["shared_error"] = shared_error(self.problem, self.blender.rows, self.blender.rows.y - unseen.mean)
        if rare is not None and calibrated.tilt is not None:
            unseen = unseen._replace(rare=rare.answers.mean, pull=calibrated.pulls)
        if abs(calibrated.factor - 1) >= _NOTABLE_FACTOR:
            why = "makes their out-of-fold total the actual one" if self.problem.clock is None else "undoes their bias"
            notes.append(
                f"Predictions are multiplied by {calibrated.factor:.3f}, which {why}. The validation scores are from "
                "before that."
            )
        if default:
            at_0, at_1 = np.average(np.array([unseen.mean, winner.answers.mean]), 1, self.blender.rows.weight)
            about["focus"] = (
                f"This model answers at focus 1 by default, which is no expected value: its mean prediction is "
                f"{spoken(at_1, 4)}, against {spoken(at_0, 4)} at focus 0. Ask for focus 0 where totals matter."
            )
            notes.append(about["focus"])

        def build(nodes: Mapping[str, Node], fold: int = SEARCHED) -> Model:
            nodes, factor, told = self._amounts(nodes), calibrated.factor, About()
            if self.problem.clock is not None and self.blender.keeps_totals:
                bare = RegressionModel(self.dataset.schema, calibrated.mean.root(nodes), {})
                latest = unlearned(self.problem, fold, lambda X: calibrated.factor * bare.values(X, bare.root)[0])
                factor, told = factor * float(latest[0]), {"latest_level": float(latest[0])}
            root, dial = calibrated.dial(nodes, self._exposure(), rare, default, factor)
            return RegressionModel(self.dataset.schema, root, about | {"total_factor": factor} | told, dial)

        needs = calibrated.mean.needs | (rare.needs if rare else {}) | calibrated.gates
        return Assembly(needs, build, scores, unseen, notes)

    def model(self, ensemble: Ensemble, nodes: Mapping[str, Node]) -> Model:
        return RegressionModel(self.dataset.schema, ensemble.root(self._amounts(nodes)), self._about())

    def answers(self, model: Model, X: Array) -> RegressionOutput:
        assert isinstance(model, RegressionModel)
        if (dial := model.dial) is None:
            return RegressionOutput(model.values(X, model.root)[0][:, 0])
        distribution, (mean, *focused) = model.distribution(X, model.root, *filter(None, (dial.rare, dial.pull)))
        answers = RegressionOutput(mean[:, 0], distribution, *(values[:, 0] for values in focused))
        if answers.rare is None or (exposure := model.exposures(X)) is None:
            return answers
        return answers._replace(rare=np.where(exposure > 0, answers.rare, 0.0))

    def test(self, model: Model, rows: Dataset, answers: RegressionOutput) -> dict[str, float]:
        assert isinstance(model, RegressionModel)
        exposure = model.exposures(rows.X)
        ends = [
            self.blender.scores(rows.y, up_to(rows.caps, at, answers.distribution), rows.weight, exposure)
            for at in (answers.mean, answers.rare)
            if at is not None
        ]
        if (dial := model.dial) is None or answers.distribution is None:
            return ends[0]
        by_row = scores_by_row(rows.y, answers.distribution, rows.weight, self.blender.relevance, rows.caps)
        scores = ends.pop(int(dial.default))
        scores |= {name: float(np.average(values, 0, rows.weight)) for name, values in by_row.items()}
        return scores | (_other_end(ends[0], dial.default) if ends else {})

    def _about(self) -> About:
        dataset, y = self.dataset, self.problem.sorted_targets(SEARCHED)
        edges = np.unique(np.quantile(y, _EXPLAINED_EDGES, method="lower"))
        about: About = {"task": dataset.task, "target": dataset.target, **metric_record(self.blender.objective)}
        if dataset.exposure is not None:
            about |= {"exposure": dataset.exposure, "exposure_power": self.problem.exposure_power}
        return about | {"relevance": self.blender.relevance.to_dict(), "edges": edges[edges < y[-1]].tolist()}

    def _exposure(self) -> Node | None:
        at = self.problem.exposure
        return None if at is None else Exposure((), at, str(self.dataset.exposure), self.problem.exposure_power, True)

    def _amounts(self, nodes: Mapping[str, Node]) -> Mapping[str, Node]:
        """Under an exposure, the fitted columns give rates."""
        if (exposure := self._exposure()) is None:
            return nodes
        return {name: Product([node, exposure]) for name, node in nodes.items()}


def _other_end(scores: Mapping[str, float], default: float) -> dict[str, float]:
    return {f"{name}_focus_{1 - default:g}": scores[name] for name in ("r2", "sera")}
