"""The designs that a search tries before it asks its sampler."""

from collections.abc import Mapping, Sequence
from typing import Any

from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import suggest
from tailwise.search.presets import Params
from tailwise.search.space import Space

_AHEAD_OF_THE_LISTS = 2  # of the preset's designs, so that a search that is cut short has a sound model


def portfolio(space: Space) -> list[Params]:
    """A warm start's designs; designs that between them try all that the user has listed; and the preset's own.

    Until every listed choice of an axis has had its turn, none has a second one if another can take its place.
    """
    usual = [at for partial in space.presets.portfolio(space.traits) if (at := space.complete(partial))]
    chosen = [at for stored in space.warm if (at := space.again(stored))]
    for params in usual[:_AHEAD_OF_THE_LISTS]:
        left = untried(space, chosen)
        if not any(
            params[axis] in space.listed[axis] and params[axis] not in left[axis] for axis in left.keys() & params
        ):
            chosen.append(params)
    for wanted in [*space.pairs, *({axis: label} for axis, labels in space.listed.items() for label in labels)]:
        if not any(wanted.items() <= params.items() for params in chosen):
            chosen += filter(None, [next(space.designs(wanted, strict=True, ahead=untried(space, chosen)), None)])
    chosen += usual
    return [at for number, at in enumerate(chosen) if at not in chosen[:number]] or [next(space.designs({}))]


def untried(space: Space, designs: Sequence[Params]) -> dict[str, list[Any]]:
    """By axis, the choices that the user has listed and none of the designs has."""
    left = {
        axis: [label for label in labels if not any(axis in at and at[axis] == label for at in designs)]
        for axis, labels in space.listed.items()
    }
    return {axis: labels for axis, labels in left.items() if labels}


def enqueued(space: Space, given: Any) -> list[Params]:
    """A user's designs, one or several. An axis that one leaves out takes its first choice."""
    designs = []
    for partial in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        if not isinstance(partial, Mapping):
            raise InputError(f"A design to enqueue maps axes to choices, as in {{max_bins: 3}}; got {partial!r}.")
        for axis, label in partial.items():
            if axis not in space.axes:
                raise InputError(
                    f"An enqueued design names the unknown axis {axis!r}. {suggest(axis, list(space.axes))}"
                )
            if label not in space.axes[axis]:
                raise InputError(
                    f"An enqueued design has {axis} {label!r}, which the space lacks. Add it to the space."
                )
        if (params := space.complete(dict(partial))) is None:
            raise InputError(f"No design of the space has {dict(partial)}, which was enqueued. {space.presets.rules}")
        designs.append(params)
    return designs
