"""Which columns `--target` means."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

from tailwise.data.inference.features import Choices
from tailwise.data.options import DataOptions
from tailwise.data.roles import find_roles
from tailwise.files.table import Table
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed, locate

_Options = TypeVar("_Options", bound=DataOptions)


def names_several(table: Table, given: str | Sequence[str]) -> bool:
    """A column's own name is never taken for a list or a pattern."""
    if not isinstance(given, str):
        return True
    return locate([given.strip()], table.names)[0] is None and any(mark in given for mark in ",*?[")


def find_targets(table: Table, given: str | Sequence[str], options: DataOptions) -> list[str]:
    """Each entry is a name, names with commas between them, or a pattern such as `yield_*`.

    A pattern passes over the columns that are dropped or have another role.
    """
    busy = {*Choices(table, options).drop, *find_roles(table, options, None).values()}
    if options.exposure:
        busy.add(table.find(options.exposure, "--exposure"))

    def found(entry: str) -> list[str]:
        if not names_several(table, entry):
            return [table.names[table.find(entry, "the target")]]
        if "," in entry:
            return [name for piece in entry.split(",") for name in found(piece.strip())]
        matches = [name for at, name in enumerate(table.names) if at not in busy and fnmatchcase(name, entry)]
        if not matches:
            raise InputError(f"No column matches the target pattern {entry!r}. There are: {listed(table.names, 12)}.")
        return matches

    entries = [given] if isinstance(given, str) else given
    return list(dict.fromkeys(name for entry in entries for name in found(entry)))


def for_target(options: _Options, target: str, targets: Sequence[str]) -> _Options:
    """The options under which no other target is a feature."""
    return replace(options, drop=(*options.drop, *(other for other in targets if other != target)))
