"""Check a choice of component or setting, and find a component by its name."""

import difflib
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

from tailwise.runtime.errors import InputError

_T = TypeVar("_T")


def one_of(choices: Collection[str], name: Any, what: str) -> str:
    if isinstance(name, str) and name in choices:
        return name
    near = difflib.get_close_matches(str(name), list(choices), n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise InputError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def look_up(table: Mapping[str, _T], name: Any, what: str) -> _T:
    return table[one_of(table, name, what)]


def whole_number(value: Any, what: str, least: int, *, optional: bool = False) -> Any:
    if value is None and optional:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def share(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{what} must be a number from 0 to 1; got {value!r}.")
    return float(value)


def flag(value: Any, what: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{what} must be true or false; got {value!r}.")
    return bool(value)
