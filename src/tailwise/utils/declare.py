"""Declare an option once, as a dataclass field, for the CLI, Python and the config file alike."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from tailwise.runtime.errors import InputError
from tailwise.utils.checks import one_of, real_number, whole_number, yes_or_no


@dataclass(frozen=True)
class Declaration:
    """How an option is described, and what values it takes.

    With `many` it holds a tuple, and its flag may repeat. A number is at least `least`, or else `above` it, and at
    most `most`. `check` takes the value and the option's name, and stands in for the checks of `kind`.
    """

    help: str
    kind: type = str
    choices: Sequence[str] | None = None
    many: bool = False
    metavar: str | None = None
    least: int = 0
    above: bool = False
    most: float = float("inf")
    check: Callable[[Any, str], Any] | None = None

    def checked(self, value: Any, name: str) -> Any:
        """The value as the option holds it."""
        if self.check is not None:
            return value if value is None else self.check(value, name)
        if self.many:
            return as_texts(value)
        if value is None or self.kind is object:
            return value
        if self.choices:
            return one_of(self.choices, value, name)
        if self.kind is bool:
            return yes_or_no(value, name)
        if self.kind is int:
            return whole_number(value, name, self.least)
        if self.kind is float:
            return real_number(value, name, self.least, self.most, above=self.above)
        if not isinstance(value, str | os.PathLike | int) or isinstance(value, bool):
            raise InputError(f"{name} must be text; got {value!r}.")
        return str(value)


class Options:
    """A base for frozen dataclasses of options, which checks each value once they are built."""

    def __post_init__(self) -> None:
        for name, declared in declarations(self).items():
            object.__setattr__(self, name, declared.checked(getattr(self, name), name))


def option(default: Any, help: str, **declared: Any) -> Any:
    """A dataclass field that users can set. The keywords are those of `Declaration`."""
    return field(default=default, metadata={"option": Declaration(help, **declared)})


def as_texts(value: Any) -> tuple[str, ...]:
    """What an option with `many` holds, from one value or several."""
    if value is None:
        return ()
    return tuple(map(str, value)) if isinstance(value, Iterable) and not isinstance(value, str) else (str(value),)


def declarations(options: Any) -> dict[str, Declaration]:
    return {at.name: at.metadata["option"] for at in fields(options) if "option" in at.metadata}


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")
