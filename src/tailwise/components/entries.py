"""Components that a user describes in plain data, as a config file must."""

import pkgutil
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

from tailwise.checks import one_of
from tailwise.components.training import Learner
from tailwise.runtime.errors import InputError


def described(entry: Any) -> tuple[str | None, Any]:
    """The name and the object in `{name: ..., class: package.module.Class, params: {...}}`, or a bare object."""
    if not isinstance(entry, Mapping):
        return None, entry
    _check(entry, "class")
    try:
        return entry.get("name"), pkgutil.resolve_name(entry["class"])(**entry.get("params", {}))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make {entry['class']!r}: {error}. Check its import path and params.") from error


def variant(entry: Mapping[str, Any], find: Callable[[Any], Learner]) -> Learner:
    """A built-in learner with other settings: `{name: ..., base: lightgbm, params: {...}}`."""
    _check(entry, "base")
    base = find(entry["base"])
    _, *accepted = signature(base.fit).parameters.values()
    if all(setting.kind is not Parameter.VAR_KEYWORD for setting in accepted):
        for key in entry.get("params", {}):
            one_of([setting.name for setting in accepted], key, f"setting of {base.name}:")
    return base.variant(entry.get("name") or f"{base.name}_custom", **entry.get("params", {}))


def _check(entry: Mapping[str, Any], kind: str) -> None:
    for key in entry:
        one_of(("name", kind, "params"), key, "key")
    if kind not in entry or not isinstance(entry.get("params", {}), Mapping):
        raise InputError(f"An entry needs class or base, and may have a name and a map of params; got {entry}.")
    if not isinstance(entry.get("name"), str | None):
        raise InputError(f"An entry's name is text; got {entry['name']!r}. Put it in quotes.")
