"""Components that a user describes in plain data, as a config file must."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from tailwise.runtime.errors import InputError
from tailwise.utils.checks import one_of


def described(entry: Any) -> tuple[str | None, Any]:
    """The name and the object in `{name: ..., class: package.module.Class, params: {...}}`, or a bare object."""
    if not isinstance(entry, Mapping):
        return None, entry
    check_entry(entry, "class")
    try:
        return entry.get("name"), pkgutil.resolve_name(entry["class"])(**entry.get("params", {}))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make {entry['class']!r}: {error}. Check its import path and params.") from error


def check_entry(entry: Mapping[str, Any], kind: str) -> None:
    for key in entry:
        one_of(("name", kind, "params"), key, "key")
    if kind not in entry or not isinstance(entry.get("params", {}), Mapping):
        raise InputError(f"An entry needs class or base, and may have a name and a map of params; got {entry}.")
    if not isinstance(entry.get("name"), str | None):
        raise InputError(f"An entry's name is text; got {entry['name']!r}. Put it in quotes.")
