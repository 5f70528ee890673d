"""A search space: a preset, narrowed or extended by the user."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from tailwise.components.discretizers import as_discretizer
from tailwise.components.entries import described
from tailwise.components.learners import as_learner
from tailwise.components.training import Learner
from tailwise.parts.encoded import NamedResampler
from tailwise.runtime.errors import InputError
from tailwise.search.presets import Params, Presets
from tailwise.search.traits import TableTraits
from tailwise.utils.checks import one_of

_LEARNER_AXES = {"regressor": False, "classifier": True, "pool": True}  # and whether each classifies


class Space:
    """Each axis maps labels, which Optuna and MLflow see, to what the label stands for."""

    def __init__(
        self,
        presets: Presets,
        preset: str,
        narrow: Any,
        extend: Any,
        traits: TableTraits,
        warm: Sequence[Params] = (),
        kept: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        """`warm` designs are tried before all others. `kept` are the choices that a stored study began with."""
        self._presets, self.traits = presets, traits
        self._named: dict[tuple[bool, str], Any] = {}
        listed = dict(presets.spaces[one_of(presets.spaces, preset, "preset")])
        self.learners = presets.learners
        self.warm = warm
        self._built_in = dict(listed)
        listed |= _by_axis(narrow, listed, "space")
        for axis, more in _by_axis(extend, listed, "extend").items():
            listed[axis] = [*listed[axis], *more]
        self.axes: dict[str, dict[Any, Any]] = {
            axis: dict(self._labelled(axis, entry) for entry in entries) for axis, entries in listed.items()
        }
        for axis, labels in (kept or {}).items():  # Optuna does not let an axis's choices change
            if all(label in self.axes.get(axis, ()) for label in labels):
                self.axes[axis] = {label: self.axes[axis][label] for label in labels}

    @property
    def labels(self) -> dict[str, list[Any]]:
        return {axis: list(choices) for axis, choices in self.axes.items()}

    @property
    def first(self) -> Params:
        return {axis: next(iter(choices)) for axis, choices in self.axes.items()}

    def choices(self, params: Params) -> dict[str, Any]:
        """What a design's labels stand for, on every axis."""
        return {axis: self.axes[axis].get(label, label) for axis, label in (self.first | params).items()}

    def suggest(self, trial: optuna.Trial) -> Params:
        """Ask the trial for the axes that play a part."""
        params: Params = {}
        for axis in self.axes:
            if labels := self._open(axis, params):
                name, asked = self._name(axis, labels), distribution(labels)
                if isinstance(asked, IntDistribution):
                    params[axis] = trial.suggest_int(name, asked.low, asked.high)
                else:
                    params[axis] = trial.suggest_categorical(name, labels)
        return params

    def answers(self, params: Params) -> Params:
        """A design under the names by which `suggest` asks for it."""
        return {self._name(axis, self._open(axis, params)): label for axis, label in params.items()}

    def designs(self, fixed: Params, params: Params | None = None, at: int = 0) -> Iterator[Params]:
        """All that have the `fixed` choices, where these play a part. Each axis gives its first choice first."""
        params = params or {}
        if at == len(self.axes):
            yield params
        elif not (labels := self._open(axis := list(self.axes)[at], params)):
            yield from self.designs(fixed, params, at + 1)
        else:
            for label in labels:
                if fixed.get(axis, label) == label:
                    yield from self.designs(fixed, params | {axis: label}, at + 1)

    def recalled(self, stored: Params) -> Params:
        """A stored design, with the default of any axis that it lacks, and without those that played no part."""
        params: Params = {}
        for axis in self.axes:
            if self._open(axis, params):
                params[axis] = stored.get(axis, self._labelled(axis, self._built_in[axis][0])[0])
        return params

    def portfolio(self) -> list[Params]:
        """The preset's opening designs that lie in this space, and each of the user's learners by itself."""
        presets = self._presets
        own = [label for label in self.axes[presets.learners] if label not in self._built_in[presets.learners]]
        alone = [presets.plain | {presets.learners: label} for label in own]
        usual = presets.portfolio(self.traits)
        inside = [at for wanted in [*self.warm, *usual[:2], *alone, *usual[2:]] if (at := self.complete(wanted))]
        return [at for number, at in enumerate(inside) if at not in inside[:number]] or [next(self.designs({}))]

    def complete(self, partial: Params) -> Params | None:
        """The first design that has these choices, if the space holds one."""
        return next(self.designs(partial), None) if self.holds(partial) else None

    def samples(self) -> list[dict[str, Any]]:
        """Designs that between them hold every choice, so that all can be checked before the search."""
        return [self.choices({axis: label}) for axis in self.axes for label in self.axes[axis]]

    def holds(self, params: Params) -> bool:
        return all(label in self.axes.get(axis, ()) for axis, label in params.items())

    def own_estimators(self) -> list[Any]:
        entries = [entry for axis in _LEARNER_AXES for entry in self.axes.get(axis, {}).values()]
        learners = [at for entry in entries for at in (entry if isinstance(entry, list) else [entry])]
        return [at.estimator for at in learners if isinstance(at, Learner) and at.estimator is not None]

    def _open(self, axis: str, params: Params) -> list[Any]:
        """The choices that the earlier answers leave; none where the axis plays no part."""
        when, only, labels = self._presets.when.get(axis), self._presets.only.get(axis), list(self.axes[axis])
        return [] if when and not when(params) else only(params, labels) if only else labels

    def _name(self, axis: str, labels: list[Any]) -> str:
        """Optuna lets one name have only one list of choices."""
        return axis if len(labels) == len(self.axes[axis]) else f"{axis} of {labels}"

    def _labelled(self, axis: str, entry: Any) -> tuple[Any, Any]:
        if entry is None or isinstance(entry, str | int | float):
            return entry, entry
        if axis == "pool" and isinstance(entry, list | tuple):
            members = [self._labelled(axis, member) for member in entry]
            return "+".join(label for label, _ in members), [member for _, member in members]
        if axis in _LEARNER_AXES:
            learner = as_learner(entry, classifies=_LEARNER_AXES[axis])
            label = self._unique(_LEARNER_AXES[axis], learner.name, entry)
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


def distribution(labels: list[Any]) -> BaseDistribution:
    whole = sorted(label for label in labels if type(label) is int)
    if len(whole) == len(labels) == whole[-1] - whole[0] + 1:
        return IntDistribution(whole[0], whole[-1])
    return CategoricalDistribution(labels)


def _by_axis(given: Any, axes: Mapping[str, Any], option: str) -> dict[str, list[Any]]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{option} maps axes to choices, as in {{balancing: [none, smote]}}; got {given!r}.")
    listed = {}
    for axis, entries in given.items():
        one_of(axes, axis, f"axis in {option}:")
        listed[axis] = list(entries) if isinstance(entries, list | tuple | range) else [entries]
        if not listed[axis]:
            raise InputError(f"{option} gives no choice for {axis}. List at least one, or leave the axis out.")
    return listed
