"""Check one setting: a choice, a number, a switch, a size or a place to write. A check returns any value to use."""

import difflib
import math
import os
import re
import tempfile
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

from tailwise.runtime.errors import InputError

_T = TypeVar("_T")

_SHORT_LIST = 30


def one_of(choices: Collection[str], name: Any, what: str) -> str:
    if isinstance(name, str) and name in choices:
        return name
    near = difflib.get_close_matches(str(name), list(choices), n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    every = "" if near and len(choices) > _SHORT_LIST else f" Choose from: {', '.join(choices)}."
    raise InputError(f"Unknown {what} {name!r}.{hint}{every}")


def look_up(table: Mapping[str, _T], name: Any, what: str) -> _T:
    return table[one_of(table, name, what)]


def whole_number(value: Any, what: str, least: int, *, optional: bool = False) -> Any:
    if value is None and optional:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def core_count(value: Any, what: str) -> int | None:
    """Negative counts are back from all cores, as in scikit-learn."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or not value):
        raise InputError(f"{what} must be a number of cores, or -1 for all; got {value!r}.")
    return None if value is None else int(value)


def real_number(value: Any, what: str, low: float, high: float = math.inf, *, above: bool = False) -> float:
    """A finite number from `low`, or else `above` it, up to `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        allowed = f"above {low:g}" if above else f"of at least {low:g}"
        allowed += f" and at most {high:g}" if math.isfinite(high) else ""
        raise InputError(f"{what} must be a number {allowed}; got {value!r}.")
    return number


def share(value: Any, what: str) -> float:
    return real_number(value, what, 0, 1)


def yes_or_no(value: Any, what: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{what} must be true or false; got {value!r}.")
    return bool(value)


def size_in_bytes(value: Any, what: str) -> int:
    """From "500MB" or "1.5 GiB". A bare number is gigabytes, unless it is too large to be meant so."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])(i?)b?)?", str(value).strip().lower())
    if found is None or (not found[2] and float(found[1]) > 256):
        raise InputError(f"{what} must be a size with its unit, such as 500MB or 8GB; got {value!r}.")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** ("kmgt".index(found[2] or "g") + 1))


def size(value: Any, what: str) -> Any:
    size_in_bytes(value, what)
    return value


def why_unwritable(path: Path, *, is_folder: bool = False) -> str | None:
    """Found by trying, which leaves nothing behind. A folder that is missing must be one that can be made."""
    try:
        if path.is_char_device() and not is_folder:
            with path.open("wb", buffering=0) as device:
                device.write(b"")
        elif is_folder:
            _try_writing_in(next(at for at in (path, *path.absolute().parents) if os.path.lexists(at)))
        elif path.is_dir():
            return "it is a folder"
        elif path.exists() and not os.access(path, os.W_OK):
            return "it is read-only"
        elif path.is_file() or not path.exists():
            _try_writing_in(path.resolve().parent)
    except (OSError, RuntimeError) as error:  # a loop of links is the second, before Python 3.13
        return getattr(error, "strerror", None) or str(error)
    return None


def _try_writing_in(folder: Path) -> None:
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"0")
