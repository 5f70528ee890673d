"""A search space: a preset, narrowed or extended by the user."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution

from tailwise.components.training import Learner
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.search.axes import LEARNER_AXES, Choices, Labeller, Range, distribution
from tailwise.search.presets import BINS, Params, Presets
from tailwise.search.traits import TableTraits
from tailwise.utils.checks import one_of, whole_number

PAIRS = "pairs"
_PAIRED = ("classifier", "regressor")


class Space:
    """A design is a label for each axis that plays a part in it. `axes` holds the labels, or a `Range`.

    `listed` are the labels that the user has named, and `pairs` any that must go together.
    """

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
        """`warm` designs are tried before all others. `kept` are the choices that a stored study has had so far."""
        self.presets, self.traits, self.warm, self.learners = presets, traits, warm, presets.learners
        built_in, label = presets.spaces[one_of(presets.spaces, preset, "preset")], Labeller()
        self.settings = {axis: at for axis, at in built_in.items() if isinstance(at, Range)}
        self._defaults = {
            axis: label(axis, at.default if isinstance(at, Range) else at[0]) for axis, at in built_in.items()
        }
        narrow = _by_axis(narrow, [*built_in, *([PAIRS] if BINS in built_in else [])], "space")
        extend = _by_axis(extend, [axis for axis in built_in if axis not in self.settings], "extend")
        pairs = _pairs(narrow.pop(PAIRS, []), [*narrow, *extend])
        narrow |= {axis: [pair[axis] for pair in pairs] for axis in _PAIRED if pairs}
        self.axes: dict[str, Choices] = {}
        self.listed: dict[str, list[Any]] = {}
        self.refused: dict[str, list[Any]] = {}
        self._meanings: dict[str, dict[Any, Any]] = {axis: {} for axis in built_in}
        for axis, usual in built_in.items():
            if isinstance(usual, Range):
                self.axes[axis] = choices = usual.narrowed(axis, narrow[axis]) if axis in narrow else usual
                self.listed[axis] = [] if isinstance(choices, Range) else choices
                continue
            named = dict(label(axis, entry) for entry in [*narrow.get(axis, []), *extend.get(axis, [])])
            offered = {} if axis in narrow else dict(label(axis, entry) for entry in usual)
            named, offered = self._admitted(axis, named, offered)
            before = [at for at in (kept or {}).get(axis, offered) if at in offered or at in named]
            self._meanings[axis], self.listed[axis] = offered | named, list(named)
            self.axes[axis] = list(dict.fromkeys([*before, *named]))
        self.pairs = [{axis: label(axis, entry)[0] for axis, entry in pair.items()} for pair in pairs]
        self.pairs = [at for at in self.pairs if all(label in self.axes[axis] for axis, label in at.items())]
        self._among = [self.pairs] if pairs else []
        self.bins = [whole_number(count, BINS, 1) for count in self.axes.get(BINS, [])]
        self._check_for_designs()

    def _admitted(self, axis: str, *tables: dict[Any, Any]) -> list[dict[Any, Any]]:
        """The choices that the user named, and the preset's, less those that cannot keep the constraints."""
        kept = [{label: at for label, at in table.items() if self.presets.admits(axis, at)} for table in tables]
        if refused := [label for label in tables[0] if label not in kept[0]]:
            self.refused[axis] = refused
        if not any(kept):
            raise InputError(
                f"No {axis} among {listed([label for table in tables for label in table])} can keep --monotone. Add "
                "one that can, or leave that axis to the default preset."
            )
        return kept

    @property
    def labels(self) -> dict[str, list[Any]]:
        return {axis: [at.low, at.high] if isinstance(at, Range) else at for axis, at in self.axes.items()}

    def choices(self, params: Params) -> dict[str, Any]:
        """What a design's labels stand for, and the default of each axis that plays no part."""
        meant = {axis: self._meanings[axis].get(label, label) for axis, label in params.items()}
        return {axis: default for axis, (_, default) in self._defaults.items()} | meant

    def samples(self) -> list[dict[str, Any]]:
        """Designs that between them hold every choice, so that all can be checked before the search."""
        return [self.choices({axis: label}) for axis in self.axes for label in self.axes[axis]]

    def own_estimators(self) -> list[Any]:
        entries = [entry for axis in LEARNER_AXES for entry in self._meanings.get(axis, {}).values()]
        learners = [at for entry in entries for at in (entry if isinstance(entry, list) else [entry])]
        return [at.estimator for at in learners if isinstance(at, Learner) and at.estimator is not None]

    def within(self, among: Sequence[Params]) -> "Space":
        """The designs that agree with one of these."""
        part = copy.copy(self)
        part._among = [*self._among, list(among)]
        return part

    def binned(self) -> "Space":
        return self.within([{BINS: count} for count in self.bins if count > 1])

    def suggest(self, trial: optuna.Trial) -> Params | None:
        """Ask the trial for the axes that play a part. None if its answers leave no choice on a later axis."""
        params: Params = {}
        for axis in self.axes:
            match self._open(axis, params):
                case None:
                    continue
                case []:
                    return None
                case [only]:
                    params[axis] = only
                case choices:
                    params[axis] = _ask(trial, self._name(axis, choices), distribution(choices))
        return params

    def questions(self, params: Params) -> dict[str, tuple[Any, BaseDistribution]] | None:
        """What `suggest` asks on its way to a design, by name, with the answers. None if it cannot get there."""
        asked, before = {}, Params()
        for axis in self.axes:
            if (choices := self._open(axis, before)) is not None:
                if axis not in params or params[axis] not in choices:
                    return None
                before[axis] = params[axis]
                if choices != [params[axis]]:
                    asked[self._name(axis, choices)] = params[axis], distribution(choices)
        return asked

    def designs(self, fixed: Params, strict: bool = False, ahead: Mapping[str, Any] | None = None) -> Iterator[Params]:
        """All that have the `fixed` choices, or, unless `strict`, in which their axes play no part.

        On each axis, the choices that are in `ahead` come first.
        """
        axes = list(self.axes)

        def after(params: Params, at: int) -> Iterator[Params]:
            if at == len(axes):
                yield params
            elif (choices := self._open(axis := axes[at], params)) is None:
                yield from () if strict and axis in fixed else after(params, at + 1)
            elif axis in fixed:
                offered = [fixed[axis]] if isinstance(choices, Range) and fixed[axis] in choices else choices
                for label in (label for label in offered if label == fixed[axis]):
                    yield from after(params | {axis: label}, at + 1)
            else:
                for label in sorted(choices, key=lambda label: label not in (ahead or {}).get(axis, ())):
                    yield from after(params | {axis: label}, at + 1)

        return after({}, 0)

    def complete(self, partial: Params) -> Params | None:
        """The first design that has these choices. A classifier with no number of bins calls for a binned one."""
        if not partial.keys() <= self.axes.keys():
            return None
        return next(self.designs(partial, strict=BINS in self.axes and BINS not in partial), None)

    def recalled(self, stored: Params) -> Params:
        """A stored design, with the default of any axis that it lacks, and without those that played no part."""
        params: Params = {}
        for axis, (default, _) in self._defaults.items():
            if axis not in self.presets.when or self.presets.when[axis](params):
                params[axis] = stored.get(axis, default)
        return params

    def reached(self, params: Params, bins: int) -> Params:
        """What is left of a design that got no further than this many bins."""
        left = self.recalled(params | {BINS: bins})
        return {axis: label for axis, label in left.items() if axis == BINS or label in self.axes[axis]}

    def again(self, stored: Params) -> Params | None:
        """The design to ask for, to have a stored one again. That holds the bins that it reached, and not its limit."""
        params = self.recalled(stored)
        if (reached := params.get(BINS, 1)) > 1:
            params[BINS] = min((count for count in self.bins if count >= reached), default=reached)
        return self.complete(params)

    def stored_choices(self) -> dict[str, Choices]:
        """All that a trial may hold on each axis."""
        found = dict(self.axes)
        for axis, usual in self.settings.items():
            found[axis] = replace(usual, low=min(usual.low, *found[axis]), high=max(usual.high, *found[axis]))
        return found | ({BINS: Range(1, max(self.bins), 1)} if self.bins else {})

    def _open(self, axis: str, params: Params) -> Choices | None:
        """The choices that the earlier answers leave, or None where the axis plays no part."""
        when, only, choices = self.presets.when.get(axis), self.presets.only.get(axis), self.axes[axis]
        if when and not when(params):
            return None
        choices = only(params, list(choices)) if only else choices
        for among in self._among:
            if not among or any(axis in at for at in among):
                agreeing = [at for at in among if all(params.get(key, label) == label for key, label in at.items())]
                if all(axis in at for at in agreeing):
                    wanted = {at[axis] for at in agreeing}
                    choices = [at for at in (sorted(wanted) if isinstance(choices, Range) else choices) if at in wanted]
        return choices

    def _name(self, axis: str, choices: Choices) -> str:
        """Optuna lets one name have only one list of choices."""
        return axis if choices == self.axes[axis] else f"{axis} of {choices}"

    def _check_for_designs(self) -> None:
        if next((self.binned() if max(self.bins, default=1) > 1 else self).designs({}), None) is None:
            lists = "; ".join(f"{axis} {labels}" for axis, labels in self.listed.items() if labels)
            raise InputError(f"These choices leave no design: {lists}. {self.presets.rules}")


def _ask(trial: optuna.Trial, name: str, asked: Any) -> Any:
    if isinstance(asked, optuna.distributions.CategoricalDistribution):
        return trial.suggest_categorical(name, asked.choices)
    suggest = trial.suggest_int if isinstance(asked, optuna.distributions.IntDistribution) else trial.suggest_float
    return suggest(name, asked.low, asked.high, log=asked.log)


def _by_axis(given: Any, axes: Sequence[str], option: str) -> dict[str, list[Any]]:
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


def _pairs(entries: list[Any], other_axes: Sequence[str]) -> list[Params]:
    if entries and (clashing := [axis for axis in _PAIRED if axis in other_axes]):
        raise InputError(f"pairs names every {clashing[0]}, so leave that axis out of space and extend.")
    pairs = [
        dict(zip(_PAIRED, at, strict=True)) if isinstance(at, list | tuple) and len(at) == 2 else at for at in entries
    ]
    for pair in pairs:
        if not isinstance(pair, Mapping) or pair.keys() != set(_PAIRED):
            raise InputError(f"pairs lists a classifier and a regressor each, as in [[logistic, ridge]]; got {pair!r}.")
    return pairs
