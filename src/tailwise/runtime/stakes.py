"""Costs that vary by row, and what flagging a row is expected to save."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError
from .inputs.columns import Number
from .inputs.frames import Frame, locate, suggest
from .inputs.schema import Schema
from .params import FALSE_ALARM_COST, FLAG_COST, MISS_COST


def cost_columns(schema: Schema, params: Mapping[str, Any]) -> dict[str, str]:
    """By param, the columns that it names and that the schema's matrix does not hold as numbers."""
    named = {at.name: params.get(at.name) for at in (MISS_COST, FALSE_ALARM_COST)}
    return {param: name for param, name in named.items() if isinstance(name, str) and _held(schema, name, None) is None}


def read_costs(data: Any, schema: Schema, params: Mapping[str, Any]) -> dict[str, Array]:
    """The values of the `cost_columns`."""
    found = {}
    for param, name in cost_columns(schema, params).items():
        frame = Frame(data)
        if (at := locate([name], frame.names or [])[0]) is None:
            raise InputError(f"There is no column {name!r} for {param}. {suggest(name, frame.names or [])}".strip())
        found[param] = Number(name).parse(frame.column(at))
    return found


def stakes(X: Array, schema: Schema, params: Mapping[str, Any]) -> tuple[Array, Array] | None:
    """What flagging each row saves if it is positive, and costs if it is not. None if no costs are given."""
    miss, flag, false_alarm = (params.get(at.name) for at in (MISS_COST, FLAG_COST, FALSE_ALARM_COST))
    flag = None if flag is None else FLAG_COST.read(flag)
    if miss is None and flag is None and false_alarm is None:
        return None
    if miss is None or (flag is None and false_alarm is None):
        raise InputError(
            "The cheapest decision needs both sides: miss_cost, and at least one of flag_cost and false_alarm_cost."
        )
    wasted = 0.0 if false_alarm is None else _by_row(X, schema, FALSE_ALARM_COST.name, false_alarm)
    return _by_row(X, schema, MISS_COST.name, miss) - (flag or 0.0), np.zeros(len(X)) + wasted + (flag or 0.0)


def _held(schema: Schema, name: str, X: Array | None) -> Any:
    """The numbers of a feature, or the number that the text spells."""
    if (at := locate([name], schema.names)[0]) is not None and isinstance(schema.columns[at], Number):
        return () if X is None else X[:, schema.starts[at]]
    with contextlib.suppress(ValueError):
        return float(name)
    return None


def _by_row(X: Array, schema: Schema, param: str, given: Any) -> Array:
    try:
        costs = np.broadcast_to(np.asarray(_held(schema, given, X) if isinstance(given, str) else given, float), len(X))
    except (TypeError, ValueError):
        raise InputError(f"{param} must be a column's name, a number, or {len(X):,} numbers, one a row.") from None
    if not np.isfinite(costs).all():
        what = f"{param} {given!r}" if isinstance(given, str) else param
        raise InputError(f"{what} has no number in row {np.isfinite(costs).argmin() + 1}. Give every row its cost.")
    return costs
