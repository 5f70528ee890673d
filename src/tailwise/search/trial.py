"""A trial, and who is told of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tailwise.ensembles.columns import Column, Ensemble
from tailwise.search.presets import BINS, Params

_MOST_BINNED = 16


@dataclass(frozen=True)
class Trial:
    """A finished trial has an `ensemble` and a `value`, an `error`, or why it was `pruned`.

    Times are seconds since the epoch.

    `sources` is a blend's alone: for each of its columns, the design that it came from. A trial of an earlier
    search comes with the `names` of its columns, and has the `columns` and an `ensemble` only once it is restored.
    """

    number: int
    params: Params
    started: float
    ended: float
    ensemble: Ensemble | None = None
    value: float | None = None
    curve: list[float] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    trace: str = ""
    sources: dict[str, Params] | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    names: Sequence[str] = ()
    origin: str = "blend"  # or portfolio, sampler or user
    pruned: str | None = None

    @property
    def is_finished(self) -> bool:
        return not (self.value is None and self.error is None and self.pruned is None)

    @property
    def is_scored_design(self) -> bool:
        """Neither a failure nor a blend."""
        return self.value is not None and not self.sources


def best_first(trials: Iterable[Trial], greater_is_better: bool) -> list[Trial]:
    """The complete trials; the earlier of two equal ones comes first."""
    done = [trial for trial in trials if trial.value is not None]
    return sorted(done, key=lambda trial: trial.value or 0.0, reverse=greater_is_better)


def leading(ranked: Sequence[Trial]) -> list[Trial]:
    """Of trials best first, the designs that a blend draws on: all but the binned ones that are far down.

    Hundreds of those differ in little, so each pair of a regressor and a classifier has a turn before any has another.
    """
    turns, taken = {}, Counter[Any]()
    for trial in ranked:
        if trial.params.get(BINS, 1) > 1:
            taken[pair := (trial.params["regressor"], trial.params["classifier"])] += 1
            turns[trial.number] = taken[pair]
    behind = set(sorted(turns, key=turns.__getitem__)[_MOST_BINNED:])
    return [trial for trial in ranked if trial.is_scored_design and trial.number not in behind]


class Listener(Protocol):
    """Told of a search as it goes."""

    def started(self, trial: Trial) -> None:
        """Only of a trial that takes a while."""

    def finished(self, trial: Trial) -> None: ...

    def tick(self, stage: str) -> None:
        """Called often, with "search" or "refit"."""
