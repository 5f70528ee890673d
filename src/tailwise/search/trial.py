"""A finished trial, and who is told of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tailwise.ensembles.columns import Column, Ensemble
from tailwise.search.presets import Params


@dataclass(frozen=True)
class Trial:
    """A trial has an `ensemble` and a `value`, or an `error`. Times are seconds since the epoch.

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

    @property
    def is_scored_design(self) -> bool:
        """Neither a failure nor a blend."""
        return self.value is not None and not self.sources


def best_first(trials: Iterable[Trial], greater_is_better: bool) -> list[Trial]:
    """The complete trials; the earlier of two equal ones comes first."""
    done = [trial for trial in trials if trial.value is not None]
    return sorted(done, key=lambda trial: trial.value or 0.0, reverse=greater_is_better)


class Listener(Protocol):
    """Told of a search as it goes."""

    def finished(self, trial: Trial) -> None: ...

    def tick(self, stage: str) -> None:
        """Called often, with "search" or "refit"."""
