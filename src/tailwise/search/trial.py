"""A finished trial, and what the search needs of a task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tailwise.data.dataset import Dataset
from tailwise.ensembles.columns import Assembly, Column, Ensemble, Grown, OutOfFold
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.arrays import Array
from tailwise.runtime.graph import Node
from tailwise.runtime.model import Model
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

    @property
    def is_scored_design(self) -> bool:
        """Neither a failure nor a blend."""
        return self.value is not None and not self.sources


def best_first(trials: Iterable[Trial], greater_is_better: bool) -> list[Trial]:
    """The complete trials; the earlier of two equal ones comes first."""
    done = [trial for trial in trials if trial.value is not None]
    return sorted(done, key=lambda trial: trial.value or 0.0, reverse=greater_is_better)


class Task(Protocol):
    """A task says which parts a design needs, and how their columns combine and are scored."""

    rows: OutOfFold
    notes: list[str]

    @property
    def objective(self) -> Any:
        """Has a `name` and `greater_is_better`."""

    def design(self, choices: Mapping[str, Any]) -> Any: ...

    def grow(self, runner: Runner, design: Any) -> Steps[Grown]: ...

    def column(self, runner: Runner, design: Any, name: str) -> Steps[Column]:
        """One of the columns that `grow` gave."""

    def weigh(self, columns: dict[str, Column], design: Any) -> Ensemble: ...

    def rescore(self, answers: Any, at: Array) -> float:
        """The search's metric for an ensemble's `answers`, on some of the out-of-fold rows."""

    def alone(self, column: Column) -> Ensemble: ...

    def blend(self, columns: dict[str, Column]) -> Ensemble: ...

    def settle(self, runner: Runner, winner: Ensemble, columns: dict[str, Column]) -> Steps[Ensemble]:
        """The winner, with whatever more must be fitted to calibrate it."""

    def assemble(self, dataset: Dataset, winner: Ensemble, columns: dict[str, Column]) -> Assembly: ...

    def plain(self, columns: Mapping[str, Column]) -> dict[str, Column]: ...

    def meta_features(self, ensemble: Ensemble) -> tuple[dict[str, Array], dict[str, float]]: ...

    def model(self, dataset: Dataset, ensemble: Ensemble, nodes: Mapping[str, Node]) -> Model: ...

    def answers(self, model: Model, X: Array) -> Any:
        """`RegressionOutput` or `ClassOutput`."""

    def test(self, model: Model, rows: Dataset, answers: Any) -> dict[str, float]: ...


class Listener(Protocol):
    """Told of a search as it goes."""

    def finished(self, trial: Trial) -> None: ...

    def tick(self, stage: str) -> None:
        """Called often, with "search" or "refit"."""
