"""The evolved ensemble of Chawla and Sylvester: a diverse pool of classifiers under evolved weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.ensembles.columns import Assembly, Column, Ensemble, Grown, OutOfFold, build_columns, stack
from tailwise.ensembles.evolved.calibration import shifted, with_shares
from tailwise.ensembles.evolved.design import EvolvedDesign, Voter, evolved_design, voters_of
from tailwise.ensembles.evolved.voting import cross_fit_vote, fit_vote, forward_vote
from tailwise.ensembles.evolved.weightings import Voting
from tailwise.ensembles.level import halved_rows, on_halves, unlearned
from tailwise.metrics.class_objectives import class_objective
from tailwise.metrics.classes import class_scores, rarest
from tailwise.metrics.kept import metric_record
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing
from tailwise.runtime.about import About
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.errors import InputError
from tailwise.runtime.graph import Node
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.layers import Weights
from tailwise.runtime.model import ClassModel, Model

_BLEND = Voting(weighting="stacked", thinning=0.2)


class ClassOutput(NamedTuple):
    """A model's answers for some rows: rows x classes, and the position of each row's class."""

    probabilities: Array
    chosen: Array


class Classification:
    """The classification task on one problem. `notes` are for the user."""

    def __init__(self, problem: Problem, metric: Any, classes: Array, positive: Any) -> None:
        self.rows = OutOfFold.of(problem)
        self.classes = classes
        counts = np.bincount(problem.y, minlength=problem.classes)
        self.positive = rarest(counts) if positive is None else _find_label(classes, positive)
        reason = ", the rarest; name another with --positive" if positive is None else ""
        label, rows = classes.tolist()[self.positive], counts[self.positive]
        self.notes = [f"The positive class is {label!r} ({rows:,} of {counts.sum():,} rows){reason}."]
        if problem.weight is not None and not (weighs := np.bincount(problem.y, problem.weight) > 0).all():
            self.notes.append(
                f"Every row of the class {listed(classes[~weighs].tolist())} has weight 0, so it is not learned."
            )
        self._seed = problem.seed_for("weights")
        # An estimator keeps its task, which should not keep the table without need.
        self._problem = None if problem.clock is None else problem
        self.aim_at(metric)

    def aim_at(self, metric: Any) -> None:
        metric = "f1" if metric is None else metric
        self.objective = class_objective(metric, len(self.classes), self.positive, classes=self.classes)

    def design(self, choices: Mapping[str, Any]) -> EvolvedDesign:
        return evolved_design(choices)

    def grow(self, runner: Runner, design: EvolvedDesign) -> Steps[Grown]:
        """Add the pool's learners in order, each at every level and on every bootstrap."""
        columns: dict[str, Column] = {}
        for learner in design.pool:
            voters = voters_of(learner, design)
            try:
                built = yield from build_columns(runner, voters)
            except StopGrowing:
                if not columns:
                    raise
                return Grown(columns, stopped="out of time")
            assert built is not None
            for voter, column in zip(voters, built, strict=True):
                columns[voter.name] = replace(column, values=column.values.astype(np.float32))
        return Grown(columns)

    def column(self, runner: Runner, design: EvolvedDesign, name: str) -> Steps[Column]:
        voters = (voter for learner in design.pool for voter in voters_of(learner, design))
        built = yield from build_columns(runner, [next(voter for voter in voters if voter.name == name)])
        assert built is not None
        return replace(built[0], values=built[0].values.astype(np.float32))

    def weigh(self, columns: dict[str, Column], design: EvolvedDesign, score: bool = True) -> Ensemble:
        return self._weighed(columns, design.voting, score)

    def alone(self, column: Column) -> Ensemble:
        return self._weighed({"plain": column}, Voting(weighting="uniform"), True)

    def blend(self, columns: dict[str, Column]) -> Ensemble:
        """A sparse blend of any columns."""
        return self._weighed(columns, _BLEND, True)

    def settle(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Steps[Ensemble]:
        """Under forward folds, the winner with offsets that undo its members' bias, and add no trend."""
        decision = winner.decision
        if self._problem is None or decision is None or decision.calibration is None:
            return winner
        if (values := (yield from on_halves(runner, winner.used))) is None:
            return winner
        votes = winner.weights.select(winner.weights.used).apply(np.stack(list(values.values())))
        shares, (y, weight) = Decision(self.positive).probabilities(votes), halved_rows(self._problem)
        calibration = with_shares(decision.calibration, shares, self._class_shares(y, weight), weight)
        return replace(winner, decision=replace(decision, calibration=calibration))

    def _class_shares(self, y: Array, weight: Array | None) -> Array:
        sizes = np.bincount(y, weight, len(self.classes))
        return sizes / (sizes.sum() or 1.0)

    def assemble(self, dataset: Dataset, winner: Ensemble, columns: dict[str, Column]) -> Assembly:
        def build(nodes: Mapping[str, Node], fold: int = SEARCHED) -> Model:
            model = self.model(dataset, winner, nodes)
            if self._problem is None or (calibration := model.decision.calibration) is None:
                return model
            factors = unlearned(self._problem, fold, model.probabilities)
            decision = replace(model.decision, calibration=shifted(calibration, np.log(factors)))
            latest = float(factors[self.positive])
            return replace(model, decision=decision, about=model.about | {"latest_level": latest})

        return Assembly(winner.needs, build, winner.scores, winner.answers)

    def _weighed(self, columns: dict[str, Column], voting: Voting, score: bool) -> Ensemble:
        rows, values, how = self.rows, stack(columns), (self.objective, voting)
        vote = fit_vote(values, rows.y, *how, seed=self._seed, weight=rows.weight, periods=rows.periods)
        scores, answers = {}, None
        if score:
            shares, chosen = self._cross_fitted(values, voting)
            scores = self._scores(rows.y, shares, chosen, rows.weight)
            answers = ClassOutput(shares.astype(np.float32), chosen.astype(np.int16))
        facts: dict[str, Any] = {"members": len(columns), "kept_members": int(np.count_nonzero(vote.weights))}
        if vote.decision.threshold is not None:
            facts["threshold"] = vote.decision.threshold
        return Ensemble(columns, Weights(np.asarray(vote.weights, float)), scores, answers, vote.decision, facts)

    def _cross_fitted(self, values: Array, voting: Voting) -> tuple[Array, Array]:
        rows, problem, how = self.rows, self._problem, (self.objective, voting)
        if problem is None or (pasts := rows.pasts) is None:
            return cross_fit_vote(values, rows.y, rows.blocks, *how, seed=self._seed, weight=rows.weight)
        trained = map(problem.train, range(len(pasts)))
        shares = [
            self._class_shares(problem.y[at], None if problem.weight is None else problem.weight[at]) for at in trained
        ]
        return forward_vote(values, rows.y, rows.folds, pasts, shares, *how, seed=self._seed, weight=rows.weight)

    def rescore(self, answers: ClassOutput, at: Array) -> float:
        return self.objective.score(
            self.rows.y[at], answers.probabilities[at], answers.chosen[at], self.rows.weight_at(at)
        )

    def plain(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """The single learners among `columns`, by the learner's name."""
        voters = ((column.recipe, column) for column in columns.values())
        return {
            voter.name: column
            for voter, column in voters
            if isinstance(voter, Voter) and voter.name == voter.learner.name and not voter.hard
        }

    def meta_features(self, ensemble: Ensemble) -> tuple[dict[str, Array], dict[str, float]]:
        """Each member's vote for the positive class or, among many classes, for each; and their weights."""
        labels = self.classes.tolist()
        shown = {self.positive: ""} if len(labels) == 2 else {at: f":{label}" for at, label in enumerate(labels)}
        flat, weights = {}, {}
        for name, weight in ensemble.named_weights.items():
            for at, suffix in shown.items():
                flat[name + suffix], weights[name + suffix] = ensemble.columns[name].values[:, at], weight
        return flat, weights

    def model(self, dataset: Dataset, ensemble: Ensemble, nodes: Mapping[str, Node]) -> ClassModel:
        assert ensemble.decision is not None
        about: About = {"task": dataset.task, "target": dataset.target, **metric_record(self.objective)}
        return ClassModel(dataset.schema, ensemble.root(nodes), about, self.classes.tolist(), ensemble.decision)

    def answers(self, model: Model, X: Array) -> ClassOutput:
        assert isinstance(model, ClassModel)
        return ClassOutput(*model.verdicts(X))

    def test(self, model: Model, rows: Dataset, answers: ClassOutput) -> dict[str, float]:
        return self._scores(rows.y, *answers, rows.weight)

    def _scores(self, y: Array, probabilities: Array, chosen: Array, weight: Array | None) -> dict[str, float]:
        own = {self.objective.name: self.objective.score(y, probabilities, chosen, weight)}
        return class_scores(y, probabilities, chosen, self.positive, weight) | own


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
