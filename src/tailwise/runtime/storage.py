"""The model file: a zip of one JSON manifest, NumPy arrays and boosters' own files. No pickle.

The manifest lists objects in the order in which they can be rebuilt, each as a type name and its
fields. Only types marked `@stored` can be named, so opening a file runs no code from it, unless it
holds an estimator of the user's own.
"""

import dataclasses
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .errors import InputError

FORMAT_VERSION = 2

_T = TypeVar("_T", bound=type)
_TYPES: dict[str, Any] = {}


class ForbiddenError(InputError):
    """A setting forbids opening the model, which says nothing about whether it is sound."""


def stored(cls: _T) -> _T:
    """Let a class be saved. Its name and its fields (or its `to_dict`) become part of the format."""
    _TYPES[cls.__name__] = cls
    if dataclasses.is_dataclass(cls):
        cls.__getstate__ = _fields  # type: ignore[assignment,method-assign]
    return cls


def _fields(value: Any) -> dict[str, Any]:
    """Also what is pickled for a worker, which leaves behind what a member has cached to predict quickly."""
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def contents(root: Any) -> Iterator[Any]:
    """`root` and every stored object under it, once each: the nodes, their learners, and the learners inside those."""
    waiting, seen = [root], set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, list | tuple):
            waiting += value
        elif type(value).__name__ in _TYPES and id(value) not in seen:
            seen.add(id(value))
            yield value
            if dataclasses.is_dataclass(value):
                waiting += _fields(value).values()


class _Writer:
    def __init__(self, archive: zipfile.ZipFile, serialization_format: str) -> None:
        self.objects: list[dict[str, Any]] = []
        self._archive, self._serialization_format = archive, serialization_format
        self._written: dict[int, int] = {}

    def write(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.write(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: self.write(item) for key, item in value.items()}}
        if isinstance(value, bytes):
            return {"bytes": self._file(value, "bin")}
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": self._file(buffer.getvalue(), "npy")}
        return {"object": self._object(value)}

    def _object(self, value: Any) -> int:
        if id(value) not in self._written:
            name = type(value).__name__
            if _TYPES.get(name) is not type(value):
                raise TypeError(f"{name} is not a stored type")
            if hasattr(value, "to_saved"):
                fields = value.to_saved(self._serialization_format)
            else:
                fields = value.to_dict() if hasattr(value, "to_dict") else _fields(value)
            entry = {"type": name, "fields": self.write(fields)}
            self._written[id(value)] = len(self.objects)
            self.objects.append(entry)
        return self._written[id(value)]

    def _file(self, content: bytes, suffix: str) -> str:
        name = f"{len(self._archive.filelist)}.{suffix}"
        _add(self._archive, name, content)
        return name


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    # A ZipInfo of our own has a fixed date, so that equal models make equal files.
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _read(value: Any, archive: zipfile.ZipFile, objects: list[Any]) -> Any:
    if isinstance(value, list):
        return [_read(item, archive, objects) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {key: _read(item, archive, objects) for key, item in content.items()}
    if kind == "object":
        return objects[content]
    raw = archive.read(content)
    return raw if kind == "bytes" else np.load(io.BytesIO(raw), allow_pickle=False)


def save(root: Any, path: str | Path, serialization_format: str = "skops") -> None:
    """Write `root` and all that it refers to. An object that is referred to twice is written once."""
    with zipfile.ZipFile(path, "w") as archive:
        writer = _Writer(archive, serialization_format)
        writer.write(root)
        manifest = {"format": FORMAT_VERSION, "objects": writer.objects}
        _add(archive, "manifest.json", json.dumps(manifest).encode())


def load(path: str | Path, before_code: Callable[[], None] | None = None) -> Any:
    """Read what `save` wrote. `before_code` may raise, to keep a part from running code that the file names."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] > FORMAT_VERSION:
                raise InputError(
                    f"The model in {path} has format {manifest['format']}, and this tailwise reads up to "
                    f"format {FORMAT_VERSION}. Upgrade tailwise."
                )
            objects: list[Any] = []
            for entry in manifest["objects"]:
                if entry["type"] not in _TYPES:
                    raise InputError(f"The model in {path} has a part that this tailwise lacks. Upgrade tailwise.")
                cls, fields = _TYPES[entry["type"]], _read(entry["fields"], archive, objects)
                if before_code is not None and hasattr(cls, "runs_code") and cls.runs_code(fields):
                    before_code()
                objects.append(cls.from_dict(fields) if hasattr(cls, "from_dict") else cls(**fields))
            return objects[-1]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # damage can surface as nearly any error, from the zip's index to an array's header
        raise InputError(
            f"The model file {path} is damaged or missing ({type(error).__name__}: {error}). "
            "Copy it again from where it was logged."
        ) from error
