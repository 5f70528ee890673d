"""Which of a model's answers a request wants the reasons for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array
from .effort import microseconds
from .errors import InputError
from .inputs.frames import listed
from .params import BASE_RATE, DECOMPOSE, EXCEED, FOCUS, LAYERS, QUANTILES, REASONS, REASONS_FOR, SHORTFALL
from .reasons import Reasons

if TYPE_CHECKING:
    from .graph import Node
    from .model import Model

_SUMMARIES = (QUANTILES, EXCEED, SHORTFALL, LAYERS, DECOMPOSE)
_DISTRIBUTION_MICROSECONDS = 60.0
_MOST_KEPT = 8


@dataclass(frozen=True)
class Explained:
    """Each row's answer is in its one of the `outputs`, a position among the columns `names`.

    An answer that `is_root` is the value of the model's root.
    """

    names: list[str]
    outputs: Array
    is_root: bool = False


def with_reasons(model: "Model", X: Array, params: dict[str, Any], answer: dict[str, Array]) -> dict[str, Array]:
    """The columns that the param `reasons` adds to `answer`."""
    count, named, explained = params[REASONS.name], params[REASONS_FOR.name], model.explained(params, answer)
    if not count:
        raise InputError("reasons_for says what the reasons are to explain. Ask for some too, as with reasons=3.")
    makers = {column: at.name for at in _SUMMARIES if at.name in params for column in at.columns(params[at.name])}
    if named and [named] != explained.names:
        allowed = dict.fromkeys([*explained.names, *makers, *(at for at in answer if at.startswith("probability_"))])
        if named not in allowed:
            raise InputError(
                f"reasons_for must be one of the answer's numbers, {listed(list(allowed))}; got {named!r}."
            )
        explained = Explained([named], np.zeros(len(X), np.intp))
    names, scales, table = explained.names, np.ones(len(X)), model.about["background"]
    needed = {name: value for name, value in params.items() if name in (FOCUS.name, BASE_RATE.name, makers.get(named))}
    if explained.is_root and (exposures := model.exposures(X)) is not None:
        is_exposure = np.array(model.schema.sources) == model.about["exposure"]
        X, table, scales = X.copy(), np.where(is_exposure, 1.0, table), exposures
        X[:, int(is_exposure.argmax())] = np.ones(len(X))

    def values(rows: Array, *nodes: "Node") -> list[Array]:
        if explained.is_root:
            return model.values(rows, model.root, *nodes)
        found = model.answer(rows, **needed)
        return [np.column_stack([found[name] for name in names])]

    kept, key = model.reasons, repr((names, needed))
    if (reasons := kept.get(key)) is None:
        dial = None if explained.is_root else getattr(model, "dial", None)
        cost = microseconds([model.root, dial]) + _DISTRIBUTION_MICROSECONDS * (dial is not None)
        reasons = Reasons(values, model.schema, table, cost, model.root if explained.is_root else None)
        if len(kept) >= _MOST_KEPT:
            kept.clear()
        kept[key] = reasons
    own = np.column_stack([answer[name] for name in names])[np.arange(len(X)), explained.outputs]
    count = min(count, len(model.schema.names))
    return dict(zip(REASONS.columns(count), reasons.columns(X, explained.outputs, own, scales, count), strict=True))
