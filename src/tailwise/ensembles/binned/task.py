"""The binned ensemble of Orhobor et al.: layers of 1 to `max_bins` bins under convex weights."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.ensembles.binned.design import BinnedDesign, binned_design
from tailwise.ensembles.binned.drift import Bias
from tailwise.ensembles.binned.focus import INTERVAL, Calibrated, RegressionOutput, calibrate
from tailwise.ensembles.binned.layers import Cutter, Layer, is_binned
from tailwise.ensembles.binned.weighting import (
    WEIGHTINGS,
    Loss,
    Weighting,
    best_layer,
    cross_fit,
    greedy,
    greedy_among_rivals,
    least_squares,
    rivals,
)
from tailwise.ensembles.columns import Assembly, Column, Ensemble, Grown, OutOfFold, build_columns, stack
from tailwise.ensembles.level import halved_rows, on_halves, unlearned
from tailwise.metrics.kept import metric_record
from tailwise.metrics.objectives import regression_objective, regression_scores
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing
from tailwise.runtime.about import About
from tailwise.runtime.arrays import Array
from tailwise.runtime.graph import Node
from tailwise.runtime.layers import Exposure, Product, Weights
from tailwise.runtime.model import Model, RegressionModel
from tailwise.utils.wording import spoken

_LEAST_GAIN = 1e-3  # a layer pays if it takes this share off the error
_NOTABLE_FACTOR = 0.03
_OF_THE_MEAN = ("r2", "rmse", "mse", "sera", "poisson", "gamma", "tweedie", "gini")  # under these, totals are kept
_EXPLAINED_EDGES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)  # quantiles between which an explanation gives chances
_TILT_SHARE = 0.25  # few rows decide the weights at focus 1, whereas the tilt rests on all of them


class Regression:
    """The regression task on one problem. `notes` are for the user."""

    def __init__(self, problem: Problem, metric: Any) -> None:
        self.rows = OutOfFold.of(problem)
        self.relevance = problem.fitted_relevance(SEARCHED)
        default = "r2" if problem.exposure is None or problem.y.min() < 0 else "tweedie"
        self.objective = regression_objective(default if metric is None else metric, self.relevance)
        self.notes = []
        if self.objective.needs_rare and not self._has_rare_rows():
            self.notes.append(
                f"The target has no rare region, so {self.objective.name} would be the same for every model "
                "and r2 is optimised instead. Set the region by hand with --relevance-points."
            )
            self.objective = regression_objective("r2", self.relevance)
        self.objective.check(problem.y, problem.weight)
        self._problem = problem
        self._loss = Loss(
            self.objective, self.rows.y, self.rows.weight, problem.seed_for("weights"), self.rows.exposure
        )
        self._cutter = Cutter()
        self._calibrated: dict[tuple[str, ...], Calibrated] = {}

    def _has_rare_rows(self) -> bool:
        """SERA needs only some relevance; the other rare-case metrics need rows above the threshold."""
        return self.relevance.has_rare_ if self.objective.name == "sera" else self.relevance.rare_share_ > 0

    def design(self, choices: Mapping[str, Any]) -> BinnedDesign:
        design = binned_design(choices, self._problem.relevance)
        # Weights that follow the amount would keep it from being in proportion to the exposure.
        exposed = self._problem.exposure is not None and design.weighting == "dynamic"
        return replace(design, weighting="convex") if exposed else design

    def grow(self, runner: Runner, design: BinnedDesign) -> Steps[Grown]:
        """Add layers in order, until `max_bins`, or the first that some fold cannot be cut for."""
        columns: dict[str, Column] = {}
        curve: list[float] = []
        least, idle = np.inf, 0
        for count in range(1, design.max_bins + 1):
            try:
                built = yield from build_columns(runner, [Layer(design, count, self._cutter)])
            except StopGrowing:
                if not columns:
                    raise
                return Grown(columns, curve, "out of time")
            if built is None:
                return Grown(columns, curve, "the target makes no more bins")
            columns[f"layer_{count}"] = built[0]
            blended = cross_fit(least_squares, stack(columns)[:, :, 0], self._loss, self.rows.blocks, self.rows.pasts)
            curve.append(self.objective.score(self.rows.y, blended, self.rows.weight, self.rows.exposure))
            error = self._error(blended)
            least, idle = (error, 0) if error < least - _LEAST_GAIN * abs(error) else (least, idle + 1)
            if idle == design.patience and count < design.max_bins:
                return Grown(columns, curve, "more layers ceased to pay")
        return Grown(columns, curve)

    def column(self, runner: Runner, design: BinnedDesign, name: str) -> Steps[Column]:
        built = yield from build_columns(runner, [Layer(design, int(name.removeprefix("layer_")), self._cutter)])
        assert built is not None
        return built[0]

    def _error(self, predictions: Array) -> float:
        if not self._loss.is_squared:
            return float(self._loss(predictions)[0])
        return float(self._loss.row_weights() @ (predictions - self.rows.y) ** 2)

    def weigh(self, columns: dict[str, Column], design: BinnedDesign) -> Ensemble:
        ensemble = self._weighed(columns, WEIGHTINGS[design.weighting], self._loss)
        best = int(self._loss(stack(columns)[:, :, 0]).argmin()) + 1
        return replace(ensemble, facts=ensemble.facts | {"effective_bins": len(columns), "best_layer": best})

    def _weighed(
        self, columns: dict[str, Column], weighting: Weighting, loss: Loss, blended: Array | None = None
    ) -> Ensemble:
        values, rows = stack(columns)[:, :, 0], self.rows
        weights = weighting(values, loss)
        blended = cross_fit(weighting, values, loss, rows.blocks, rows.pasts) if blended is None else blended
        fitted = self.objective.score(rows.y, weights.apply(values[:, :, None])[:, 0], rows.weight, rows.exposure)
        facts = {f"fitted_{self.objective.name}": fitted}
        scores = self._scores(rows.y, blended, rows.weight, rows.exposure)
        return Ensemble(columns, weights, scores, RegressionOutput(blended), facts=facts)

    def rescore(self, answers: RegressionOutput, at: Array) -> float:
        rows = self.rows
        return self.objective.score(rows.y[at], answers.mean[at], rows.weight_at(at), rows.exposure_at(at))

    def _loss_of(self, metric: str) -> Loss:
        return replace(self._loss, objective=regression_objective(metric, self.relevance))

    def alone(self, column: Column) -> Ensemble:
        return self._weighed({"plain": column}, best_layer, self._loss)

    def blend(self, columns: dict[str, Column]) -> Ensemble:
        """A sparse blend of any columns."""
        if self.objective.name != "sera":
            return self._sparse(columns if self.objective.needs_rare else _even(columns), self._loss)
        return self._rare_blend(self._calibrated_mean(columns), columns)

    def _sparse(self, columns: dict[str, Column], loss: Loss) -> Ensemble:
        values, plain = stack(columns)[:, :, 0], np.array([not is_binned(column) for column in columns.values()])
        blended = None
        if (pasts := self.rows.pasts) is not None:  # the shortlist, too, must come from the past
            blended = cross_fit(partial(greedy_among_rivals, plain=plain), values, loss, self.rows.blocks, pasts)
        admitted = dict(compress(columns.items(), rivals(values, loss, plain)))
        ensemble = self._weighed(admitted, greedy, loss, blended)
        counts = [at.recipe.count for at in ensemble.used.values() if isinstance(at.recipe, Layer)]
        return replace(ensemble, facts=ensemble.facts | {"effective_bins": max(counts)})

    def _calibrated_mean(self, columns: dict[str, Column]) -> Calibrated:
        """Under SERA the search is for focus 1, and the answer at focus 0 is a blend of its own."""
        if (names := tuple(columns)) not in self._calibrated:
            mean = self._sparse(_even(columns), self._loss_of("r2"))
            self._calibrated[names] = self._calibrate(mean)
        return self._calibrated[names]

    def _calibrate(self, mean: Ensemble) -> Calibrated:
        return calibrate(self._problem, self.rows, mean, self.relevance, self._keeps_totals)

    @property
    def _keeps_totals(self) -> bool:
        return self._problem.y.min() >= 0 and self.objective.name.partition("_")[0] in _OF_THE_MEAN

    def _rare_blend(self, calibrated: Calibrated, columns: dict[str, Column]) -> Ensemble:
        focused = {name: column for name, column in columns.items() if _is_focused(column)}
        columns = calibrated.columns | focused
        tilted = np.array([name == "tilted" for name in columns])

        def leaning_on_the_tilt(values: Array, loss: Loss) -> Weights:
            return Weights((1 - _TILT_SHARE) * least_squares(values, loss).values + _TILT_SHARE * tilted)

        rare = self._weighed(columns, leaning_on_the_tilt, self._loss_of("sera"))
        return replace(rare, beneath=calibrated.mean.needs)

    def settle(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Steps[Ensemble]:
        """Under forward folds, the winner with the bias of its answer at focus 0."""
        if self.rows.clock is None:
            return winner
        mean = self._calibrated_mean(columns).mean if self.objective.name == "sera" else winner
        if (values := (yield from on_halves(runner, mean.used))) is None:
            return winner
        blended = mean.weights.select(mean.weights.used).apply(np.stack(list(values.values())))[:, 0]
        y, weight = halved_rows(self._problem)
        return replace(winner, bias=Bias.of(y, blended, weight))

    def assemble(self, dataset: Dataset, winner: Ensemble, columns: dict[str, Column]) -> Assembly:
        """The winner at one end of the focus dial, and the best blend of `columns` at the other."""
        default, notes = float(self.objective.name == "sera"), []
        calibrated = self._calibrated_mean(columns) if default else self._calibrate(winner)
        if default and winner.bias is not None:
            calibrated = self._calibrate(replace(calibrated.mean, bias=winner.bias))
        rare = winner if default else self._rare_blend(calibrated, columns) if calibrated.tilt else None
        scores = winner.scores | {"coverage_90": calibrated.coverage}
        if rare is None:
            notes.append("The target has no rare region, so focus makes no difference to this model.")
        else:
            scores |= _other_end((calibrated.mean if default else rare).scores, default)
        about = self._about(dataset)
        unseen = RegressionOutput(calibrated.unseen.mean, calibrated.unseen)
        if rare is not None and calibrated.tilt is not None:
            unseen = unseen._replace(rare=rare.answers.mean, pull=calibrated.pulls)
        if abs(calibrated.factor - 1) >= _NOTABLE_FACTOR:
            why = "makes their out-of-fold total the actual one" if self.rows.clock is None else "undoes their bias"
            notes.append(
                f"Predictions are multiplied by {calibrated.factor:.3f}, which {why}. The validation scores are from "
                "before that."
            )
        if default:
            at_0, at_1 = np.average(np.array([unseen.mean, winner.answers.mean]), 1, self.rows.weight)
            about["focus"] = (
                f"This model answers at focus 1 by default, which is no expected value: its mean prediction is "
                f"{spoken(at_1, 4)}, against {spoken(at_0, 4)} at focus 0. Ask for focus 0 where totals matter."
            )
            notes.append(about["focus"])

        def build(nodes: Mapping[str, Node], fold: int = SEARCHED) -> Model:
            nodes, factor, told = self._amounts(dataset, nodes), calibrated.factor, About()
            if self.rows.clock is not None and self._keeps_totals:
                bare = RegressionModel(dataset.schema, calibrated.mean.root(nodes), {})
                latest = unlearned(self._problem, fold, lambda X: calibrated.factor * bare.values(X, bare.root)[0])
                factor, told = factor * float(latest[0]), {"latest_level": float(latest[0])}
            root, dial = calibrated.dial(nodes, rare, default, factor)
            return RegressionModel(dataset.schema, root, about | {"total_factor": factor} | told, dial)

        return Assembly(calibrated.mean.needs | (rare.needs if rare else {}), build, scores, unseen, notes)

    def plain(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """The single learners among `columns`, by name. Weighted ones count where the model's blend may use them."""
        weighted = self.objective.needs_rare and self.objective.name != "sera"
        layers = ((column.recipe, column) for column in columns.values())
        return {
            f"weighted {layer.design.regressor.name}" if layer.design.focus else layer.design.regressor.name: column
            for layer, column in layers
            if isinstance(layer, Layer) and layer.count == 1 and not layer.design.resampler
            if weighted or not layer.design.focus
        }

    def meta_features(self, ensemble: Ensemble) -> tuple[dict[str, Array], dict[str, float]]:
        """The columns as flat arrays by name, and the weight of each."""
        return {name: column.values[:, 0] for name, column in ensemble.columns.items()}, ensemble.named_weights

    def _about(self, dataset: Dataset) -> About:
        y = self._problem.sorted_targets(SEARCHED)
        edges = np.unique(np.quantile(y, _EXPLAINED_EDGES, method="lower"))
        about: About = {"task": dataset.task, "target": dataset.target, **metric_record(self.objective)}
        if dataset.exposure is not None:
            about |= {"exposure": dataset.exposure, "exposure_power": self._problem.exposure_power}
        return about | {"relevance": self.relevance.to_dict(), "edges": edges[edges < y[-1]].tolist()}

    def _amounts(self, dataset: Dataset, nodes: Mapping[str, Node]) -> Mapping[str, Node]:
        """Under an exposure, the fitted columns give rates."""
        if self._problem.exposure is None:
            return nodes
        exposure = Exposure((), self._problem.exposure, str(dataset.exposure), self._problem.exposure_power, True)
        return {name: Product([node, exposure]) for name, node in nodes.items()}

    def model(self, dataset: Dataset, ensemble: Ensemble, nodes: Mapping[str, Node]) -> Model:
        return RegressionModel(dataset.schema, ensemble.root(self._amounts(dataset, nodes)), self._about(dataset))

    def answers(self, model: Model, X: Array) -> RegressionOutput:
        assert isinstance(model, RegressionModel)
        if (dial := model.dial) is None:
            return RegressionOutput(model.values(X, model.root)[0][:, 0])
        distribution, focused = model.distribution(X, *(node for node in (dial.rare, dial.pull) if node))
        answers = RegressionOutput(distribution.mean, distribution, *(values[:, 0] for values in focused))
        if answers.rare is None or (exposure := model.exposures(X)) is None:
            return answers
        return answers._replace(rare=np.where(exposure > 0, answers.rare, 0.0))

    def test(self, model: Model, rows: Dataset, answers: RegressionOutput) -> dict[str, float]:
        assert isinstance(model, RegressionModel)
        exposure = model.exposures(rows.X)
        ends = [
            self._scores(rows.y, at, rows.weight, exposure) for at in (answers.mean, answers.rare) if at is not None
        ]
        if (dial := model.dial) is None or answers.distribution is None:
            return ends[0]
        low, high = map(answers.distribution.quantile, INTERVAL)
        scores = ends.pop(int(dial.default))
        scores["coverage_90"] = float(np.average((low <= rows.y) & (rows.y <= high), 0, rows.weight))
        return scores | (_other_end(ends[0], dial.default) if ends else {})

    def _scores(self, y: Array, predictions: Array, weight: Array | None, exposure: Array | None) -> dict[str, float]:
        own = {self.objective.name: self.objective.score(y, predictions, weight, exposure)}
        return regression_scores(y, predictions, self.relevance, weight, exposure) | own


def _is_focused(column: Column) -> bool:
    return isinstance(column.recipe, Layer) and column.recipe.design.focus > 0


def _even(columns: dict[str, Column]) -> dict[str, Column]:
    """The columns that were fitted to all rows alike, if any. The others would inflate a blend's total."""
    return {name: column for name, column in columns.items() if not _is_focused(column)} or columns


def _other_end(scores: Mapping[str, float], default: float) -> dict[str, float]:
    return {f"{name}_focus_{1 - default:g}": scores[name] for name in ("r2", "sera")}
