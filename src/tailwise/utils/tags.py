"""Check the tags and the description that a user gives a job."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from tailwise.runtime.errors import InputError
from tailwise.utils.declare import as_texts
from tailwise.utils.places import redact

_KEY = re.compile(r"(?=.{1,250}\Z)(?!\.)[\w .:-]+(/(?!\.)[\w .:-]+)*")
_RESERVED = ("mlflow.", "optuna.", "tailwise.")
_LONGEST = 2000  # characters, which leaves a version's description room for the model's own facts


def checked_tags(given: Any, _: str) -> tuple[str, ...]:
    """Each as KEY=VALUE, from such texts or a mapping."""
    if isinstance(given, Mapping):
        pairs = [(str(key), "=", str(value)) for key, value in given.items()]
    else:
        pairs = [text.partition("=") for text in as_texts(given)]
    for key, sign, value in pairs:
        if not sign or not _KEY.fullmatch(key.strip()):
            raise InputError(
                f"--tag takes KEY=VALUE, with a key of letters, digits, spaces and _ - . : /. Got {redact(key)!r}."
            )
        if key.strip().startswith(_RESERVED):
            raise InputError(f"--tag cannot set {key!r}: keys that begin with {', '.join(_RESERVED)} are taken.")
        if len(value) > _LONGEST:
            raise InputError(f"A value of --tag has up to {_LONGEST:,} characters; that of {key!r} has {len(value):,}.")
    return tuple(f"{key.strip()}={redact(value)}" for key, _, value in pairs)


def tags_by_key(tags: Iterable[str]) -> dict[str, str]:
    return dict(tag.split("=", 1) for tag in tags)


def checked_description(given: Any, _: str) -> str:
    if not isinstance(given, str) or len(given) > _LONGEST:
        raise InputError(f"--description is a text of up to {_LONGEST:,} characters.")
    return redact(given)
