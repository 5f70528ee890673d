"""The columns of the evolved ensemble of Chawla and Sylvester: a diverse pool of classifiers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.ensembles.columns import Column, Grown, build_columns
from tailwise.ensembles.evolved.design import EvolvedDesign, Voter, evolved_design, voters_of
from tailwise.parts.part import Part
from tailwise.parts.runner import Runner, Steps, StopGrowing


class PoolBuilder:
    """Designs that have a member in common share its column."""

    def __init__(self) -> None:
        self._columns: dict[Voter, Column] = {}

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
                columns[voter.name] = self._shared(voter, column)
        return Grown(columns)

    def parts(self, design: EvolvedDesign, folds: int) -> list[Part]:
        voters = (voter for learner in design.pool for voter in voters_of(learner, design))
        return [voter.part(fold) for voter in voters for fold in range(folds)]

    def column(self, runner: Runner, design: EvolvedDesign, name: str) -> Steps[Column]:
        voters = (voter for learner in design.pool for voter in voters_of(learner, design))
        built = yield from build_columns(runner, [voter := next(voter for voter in voters if voter.name == name)])
        assert built is not None
        return self._shared(voter, built[0])

    def _shared(self, voter: Voter, column: Column) -> Column:
        return self._columns.setdefault(voter, replace(column, values=column.values.astype(np.float32)))

    def single_learners(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        voters = ((column.recipe, column) for column in columns.values())
        return {
            voter.label: column
            for voter, column in voters
            if isinstance(voter, Voter) and voter.name == voter.learner.name and not voter.hard
        }
