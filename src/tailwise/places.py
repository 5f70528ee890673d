"""Where things are and what they are called unless the user says otherwise, and how to show an address safely."""

import os
import re
from pathlib import Path

from tailwise.runtime.errors import InputError

STUDY_FILE = "optuna.db"
CACHE_FOLDER = "tailwise-cache"
HOST = "127.0.0.1"
DASHBOARD_PORT = 8080
MLFLOW_PORT = 5000
_SQLITE = "sqlite:///"


def redact(uri: str) -> str:
    """The text without any password that a URL in it carries."""
    return re.sub(r"(?i)(password=)[^&;\s]+", r"\1***", re.sub(r"(://[^/:@\s]*:)\S*@", r"\1***@", uri))


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE).partition("?")[0]) if uri.startswith(_SQLITE) else None


def absolute(uri: str) -> str:
    """A SQLite URL that means the same file from any folder. Other URLs are left as they are."""
    return _SQLITE + Path(uri.removeprefix(_SQLITE)).resolve().as_posix() if uri.startswith(_SQLITE) else uri


def study_storage(given: str | None) -> str:
    return absolute(given or os.environ.get("TAILWISE_STORAGE") or _SQLITE + STUDY_FILE)


def as_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text).strip("_")[:120]


def source_name(source: str | None) -> str:
    return as_name(Path(source).name.partition(".")[0]) if source else "tailwise"


def model_name(given: str | None, source: str | None, target: str) -> str:
    """The user's name, checked; or one made from the file's name and the target."""
    return as_name(f"{source_name(source)}-{target}") if given is None else checked_name(given)


def checked_name(given: str) -> str:
    if not given.strip() or len(given) > 250 or re.search(r"[/:@?#%\n]", given):
        raise InputError(f"A model name has up to 250 characters, and none of / : @ ? # %. Got {given!r}.")
    return given
