"""Rows with known targets, and what some models said of them. The first model is the one under review."""

from dataclasses import dataclass, field

import numpy as np

from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array


@dataclass(frozen=True)
class Numbers:
    """`focused` holds the answers for the rare cases, from the models that have other ones for those.

    With a `power`, the models are also compared by their Tweedie deviance.
    """

    y: Array
    weight: Array | None
    groups: Array | None
    relevance: Relevance
    answers: dict[str, Array]
    focused: dict[str, Array] = field(default_factory=dict)
    power: float | None = None

    @property
    def has_rare(self) -> bool:
        return bool((weights(self) * self.relevance(self.y)).any())


@dataclass(frozen=True)
class Classes:
    """`y` and `answers` are positions in `labels`. A model may have no `probabilities`, which are rows x classes.

    `focused` is as in `Numbers`.
    """

    y: Array
    weight: Array | None
    groups: Array | None
    labels: list[str]
    positive: int
    answers: dict[str, Array]
    probabilities: dict[str, Array]
    focused: dict[str, Array] = field(default_factory=dict)


Cases = Numbers | Classes


def weights(cases: Cases) -> Array:
    return np.ones(len(cases.y)) if cases.weight is None else cases.weight


def subject(cases: Cases) -> str:
    return next(iter(cases.answers))
