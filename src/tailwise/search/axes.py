"""The choices on one axis of a search space: as a user writes them, and as Optuna sees them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from tailwise.components.discretizers import as_discretizer
from tailwise.components.entries import described
from tailwise.components.learners import as_learner
from tailwise.parts.encoded import NamedResampler
from tailwise.runtime.errors import InputError

LEARNER_AXES = {"regressor": False, "classifier": True, "pool": True}  # and whether each classifies


@dataclass(frozen=True)
class Range:
    """Any number from `low` to `high`, and a whole one if `default` is. A grid takes the default and the two ends."""

    low: Any
    high: Any
    default: Any
    log: bool = False

    def __iter__(self) -> Iterator[Any]:
        return iter(dict.fromkeys([min(max(self.default, self.low), self.high), self.low, self.high]))

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int | type(self.default)) and self.low <= value <= self.high

    def narrowed(self, axis: str, entries: list[Any]) -> "Range | list[Any]":
        """What a user gives in its place: numbers, or other ends."""
        if len(entries) > 1 or not isinstance(ends := entries[0], Mapping):
            return [self._number(axis, entry) for entry in entries]
        low, high = (self._number(axis, ends.get(end, getattr(self, end))) for end in ("low", "high"))
        if low > high or ends.keys() - {"low", "high"}:
            raise InputError(f"Write the range of {axis} as in {{low: {self.low}, high: {self.high}}}; got {ends!r}.")
        return replace(self, low=low, high=high)

    def _number(self, axis: str, entry: Any) -> Any:
        try:
            value = float(entry)  # YAML takes 1e-3 for text
        except (TypeError, ValueError):
            value = math.nan
        whole = isinstance(self.default, int)
        if not math.isfinite(value) or (self.log and value <= 0) or (whole and value % 1):
            kind = ("whole numbers" if whole else "numbers") + (" above 0" if self.log else "")
            raise InputError(
                f"{axis} takes {kind}, or a range as in {{low: {self.low}, high: {self.high}}}; got {entry!r}."
            )
        return int(value) if whole else value


Choices = Range | list[Any]


def distribution(choices: Choices) -> BaseDistribution:
    if isinstance(choices, Range):
        kind = IntDistribution if isinstance(choices.default, int) else FloatDistribution
        return kind(choices.low, choices.high, log=choices.log)
    whole = sorted(label for label in choices if type(label) is int)
    if len(whole) == len(choices) == whole[-1] - whole[0] + 1:
        return IntDistribution(whole[0], whole[-1])
    return CategoricalDistribution(choices)


@dataclass
class Labeller:
    """Gives each entry a label, which Optuna and MLflow see, and what that label stands for."""

    _named: dict[tuple[bool, str], Any] = field(default_factory=dict)

    def __call__(self, axis: str, entry: Any) -> tuple[Any, Any]:
        if entry is None or isinstance(entry, str | int | float):
            return entry, entry
        if axis == "pool" and isinstance(entry, list | tuple):
            members = [self(axis, member) for member in entry]
            return "+".join(label for label, _ in members), [member for _, member in members]
        if axis in LEARNER_AXES:
            learner = as_learner(entry, classifies=LEARNER_AXES[axis])
            label = self._unique(LEARNER_AXES[axis], learner.name, entry)
            return label, replace(learner, name=label)
        if axis == "discretizer":
            discretizer = as_discretizer(entry)
            return discretizer.name, discretizer
        if axis == "resampler":
            name, sampler = described(entry)
            if not hasattr(sampler, "resample_arrays"):
                raise InputError(f"A resampler is a name or a class from tailwise.resampling; got {entry!r}.")
            name = self._unique(False, name or type(sampler).__name__, entry)
            return name, NamedResampler(name, sampler)
        return " ".join(map(str, entry)) if isinstance(entry, list | tuple) else str(entry), entry

    def _unique(self, classifies: bool, name: str, entry: Any) -> str:
        """Parts are cached by name, so two different entries must not share one."""
        taken, count = name, 1
        while self._named.setdefault((classifies, taken), entry) != entry:
            count += 1
            taken = f"{name}_{count}"
        return taken
