"""Declare an option once, as a dataclass field, for the CLI, Python and the config file alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Declaration:
    """How an option is described, and what values it takes."""

    help: str
    kind: type
    choices: Sequence[str] | None
    many: bool
    metavar: str | None


def option(
    default: Any,
    help: str,
    *,
    kind: type = str,
    choices: Sequence[str] | None = None,
    many: bool = False,
    metavar: str | None = None,
) -> Any:
    """A dataclass field that users can set. With `many` it holds a tuple, and its flag may repeat."""
    return field(default=default, metadata={"option": Declaration(help, kind, choices, many, metavar)})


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
