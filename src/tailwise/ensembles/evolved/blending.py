"""Weights for the votes of a pool, and the rule that turns the votes into a class."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tailwise.ensembles.columns import Column, Ensemble, OutOfFold, stack
from tailwise.ensembles.evolved.contest import contenders, judged
from tailwise.ensembles.evolved.design import EvolvedDesign
from tailwise.ensembles.evolved.operating import with_curve
from tailwise.ensembles.evolved.voting import Memo, cross_fit_vote, fit_vote, forward_vote
from tailwise.ensembles.evolved.weightings import Voting
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.classes import class_scores
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.decision import Decision
from tailwise.runtime.layers import Weights

_BLEND_THINNING = 0.05


class ClassOutput(NamedTuple):
    """A model's answers for some rows: rows x classes, and the position of each row's class."""

    probabilities: Array
    chosen: Array


@dataclass(frozen=True, eq=False)
class VoteBlender:
    """`forward` is the problem if its folds run forward. An estimator keeps this, and should not keep the table."""

    rows: OutOfFold
    objective: ClassObjective
    classes: Array
    seed: int
    forward: Problem | None
    scored: bool
    _memos: dict[Any, dict[Any, Memo]] = field(default_factory=dict, init=False)  # by columns, and by fold

    def weigh(self, columns: dict[str, Column], design: EvolvedDesign) -> Ensemble:
        return self._weighed(columns, design.voting)

    def alone(self, column: Column) -> Ensemble:
        return self._weighed({"plain": column}, Voting(weighting="uniform"))

    def blend(self, columns: dict[str, Column]) -> Ensemble:
        names = contenders(self.objective, len(columns))
        entries = {name: self._weighed(columns, Voting(name, thinning=_BLEND_THINNING)) for name in names}
        return judged(entries, self.objective, self.rows, self.rescore)

    def convex(self, columns: dict[str, Column]) -> Ensemble:
        """A quicker blend."""
        return self._weighed(columns, Voting("stacked", thinning=_BLEND_THINNING))

    def finished(self, ensemble: Ensemble) -> Decision:
        """Its decision, with the operating curve that only a model needs."""
        assert ensemble.decision is not None
        weights = ensemble.weights.select(ensemble.weights.used)
        votes = weights.apply(stack(ensemble.used))
        return with_curve(ensemble.decision, votes, self.rows.y, self.objective, self.rows.weight)

    def rescore(self, answers: ClassOutput, at: Array) -> float:
        return self.objective.score(
            self.rows.y[at], answers.probabilities[at], answers.chosen[at], self.rows.weight_at(at)
        )

    def meta_features(self, ensemble: Ensemble) -> tuple[dict[str, Array], dict[str, float]]:
        """Each member's vote for the positive class or, among many classes, for each; and their weights."""
        labels, positive = self.classes.tolist(), self.objective.positive
        shown = {positive: ""} if len(labels) == 2 else {at: f":{label}" for at, label in enumerate(labels)}
        flat, weights = {}, {}
        for name, weight in ensemble.named_weights.items():
            for at, suffix in shown.items():
                flat[name + suffix], weights[name + suffix] = ensemble.columns[name].values[:, at], weight
        return flat, weights

    def scores(self, y: Array, probabilities: Array, chosen: Array, weight: Array | None) -> dict[str, float]:
        own = {self.objective.name: self.objective.score(y, probabilities, chosen, weight)}
        return class_scores(y, probabilities, chosen, self.objective.positive, weight) | own

    def class_shares(self, y: Array, weight: Array | None) -> Array:
        sizes = np.bincount(y, weight, len(self.classes))
        return sizes / (sizes.sum() or 1.0)

    def _weighed(self, columns: dict[str, Column], voting: Voting) -> Ensemble:
        rows, values, how = self.rows, stack(columns), (self.objective, voting)
        memos: dict[Any, Memo] = defaultdict(dict)
        if self.scored:  # a search weighs the same columns in many ways
            memos = self._memos.setdefault(tuple(column.key for column in columns.values()), memos)
        vote = fit_vote(
            values, rows.y, *how, seed=self.seed, weight=rows.weight, periods=rows.periods, memo=memos[None]
        )
        scores, answers = {}, None
        if self.scored:
            shares, chosen = self._cross_fitted(values, voting, memos)
            scores = self.scores(rows.y, shares, chosen, rows.weight)
            answers = ClassOutput(shares.astype(np.float32), chosen.astype(np.int16))
        facts: dict[str, Any] = {"members": len(columns), "kept_members": int(np.count_nonzero(vote.weights))}
        if vote.decision.threshold is not None:
            facts["threshold"] = vote.decision.threshold
        return Ensemble(columns, Weights(np.asarray(vote.weights, float)), scores, answers, vote.decision, facts)

    def _cross_fitted(self, values: Array, voting: Voting, memos: Mapping[Any, Memo]) -> tuple[Array, Array]:
        rows, problem, how = self.rows, self.forward, (self.objective, voting)
        if problem is None or (pasts := rows.pasts) is None:
            return cross_fit_vote(values, rows.y, rows.blocks, *how, seed=self.seed, weight=rows.weight, memos=memos)
        trained = map(problem.train, range(len(pasts)))
        shares = [
            self.class_shares(problem.y[at], None if problem.weight is None else problem.weight[at]) for at in trained
        ]
        return forward_vote(
            values, rows.y, rows.folds, pasts, shares, *how, seed=self.seed, weight=rows.weight, memos=memos
        )
