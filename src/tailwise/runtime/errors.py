"""The errors and the warning that users are meant to read.

Write an option in a message as its flag, and users' own text in quotes. Outside the command line, the flag is shown
as the Python argument.
"""

import re
from contextvars import ContextVar

COMMAND_LINE = ContextVar("command_line", default=False)
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_COMMAND = r"\b(?:tailwise|mlflow) (?:(?!\. ).)*"
_FLAG = (
    r"(?<![^\s(])--(?P<name>[a-z]+(?:-[a-z]+)*)"
    r"(?:[ =](?:(?P<word>regression|classification|random|dmy|mdy|ymd|mae|\d{4}-\d\d-\d\d)"
    r"|(?P<number>-?\d+(?:\.\d+)?(?:e[-+]\d+)?))\b)?"
)


def for_caller(message: str) -> str:
    """In Python, `--task regression` reads `task='regression'`. Quoted text and whole commands stay as they are."""

    def argument(found: re.Match[str]) -> str:
        if not found["name"]:
            return found[0]
        name, value = found["name"].replace("-", "_"), repr(found["word"]) if found["word"] else found["number"]
        return f"`{name}={value}`" if value else f"`{name}`"

    return message if COMMAND_LINE.get() else re.sub(f"{QUOTED}|{_COMMAND}|{_FLAG}", argument, message)


class _ForCaller(Exception):
    def __str__(self) -> str:
        return for_caller(super().__str__())


class InputError(_ForCaller, ValueError):
    """The user's data or options cannot be used. The message names the cause and the cure."""


class TailwiseWarning(_ForCaller, UserWarning):
    """Work goes on, but in a way that the user should know of."""


class StoreError(_ForCaller, RuntimeError):
    """A store failed, and trying again did not help. The message says what was kept, and how to go on."""
