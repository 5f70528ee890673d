"""Rows with known targets, and what some models said of them. The first model is the one under review."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.objectives import Objective
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array


@dataclass(frozen=True)
class Numbers:
    """`focused` holds the answers at focus 1, from the models that have them. Those meet only each other.

    `objective` is the metric that the comparison leads with, and `for_metric` holds any other answers that are meant
    for it, such as a median. With a `power`, the models are also compared by their Tweedie deviance.
    `row_scores` holds each row's score by metric, for the models that give a distribution.
    """

    y: Array
    weight: Array | None
    groups: Array | None
    relevance: Relevance
    answers: dict[str, Array]
    focused: dict[str, Array] = field(default_factory=dict)
    power: float | None = None
    exposure: Array | None = None
    objective: Objective | None = None
    for_metric: dict[str, Array] = field(default_factory=dict)
    row_scores: dict[str, dict[str, Array]] = field(default_factory=dict)

    @property
    def has_rare(self) -> bool:
        return bool((weights(self) * self.relevance(self.y)).any())


@dataclass(frozen=True)
class Classes:
    """`y` and `answers` are positions in `labels`. A model may have no `probabilities`, which are rows x classes.

    `focused` holds any other answers that are meant for finding the positive class. `classes` are the labels as
    a user's metric sees them. `stakes` are what flagging each row saves if it is positive, and costs if not. The rest
    is as in `Numbers`.
    """

    y: Array
    weight: Array | None
    groups: Array | None
    labels: list[str]
    positive: int
    answers: dict[str, Array]
    probabilities: dict[str, Array]
    focused: dict[str, Array] = field(default_factory=dict)
    objective: ClassObjective | None = None
    classes: list[Any] = field(default_factory=list)
    for_metric: dict[str, Array] = field(default_factory=dict)
    stakes: tuple[Array, Array] | None = None

    def savings(self, answer: Array) -> Array:
        """For each row, against flagging none."""
        assert self.stakes is not None
        return (answer == self.positive) * np.where(self.y == self.positive, self.stakes[0], -self.stakes[1])


Cases = Numbers | Classes


def weights(cases: Cases) -> Array:
    return np.ones(len(cases.y)) if cases.weight is None else cases.weight


def subject(cases: Cases) -> str:
    return next(iter(cases.answers))


def evenly(count: int, most: int) -> Array:
    return np.unique(np.linspace(0, count - 1, min(count, most)).astype(int))
