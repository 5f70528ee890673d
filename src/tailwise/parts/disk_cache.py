"""The part cache on disk, which lets a later search take up where an earlier one stopped."""

import contextlib
import errno
import hashlib
import inspect
import os
import pickle
import secrets
import shutil
import time
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import cloudpickle

from tailwise.parts.part import Part, Result
from tailwise.parts.problem import Problem
from tailwise.parts.versions import versions
from tailwise.utils.describe import describe

_ENTRIES = "?" * 64 + ".part"
_UNFINISHED = "?" * 64 + ".*.writing"
_ABANDONED_AFTER = 600  # seconds, for a file that a killed process was writing
_KEPT_SHARE = 0.8  # of the cap, after an eviction, so that the next one is some way off
_LEFT_FREE = 300_000_000  # bytes of the disk, for the stores and the model


class DiskCache:
    """One file for each part, named by all that its fit depends on. Any number of processes may share the folder.

    A file is a checksum and then a pickle. Nothing here raises: the worst that can happen is a refit.
    """

    def __init__(self, folder: Path, cap: int, problem: Problem) -> None:
        self.notes: list[str] = []
        self._folder, self._cap = folder, cap
        self._problem = f"{problem.digest()} {versions()}"
        self._settings: dict[Any, bytes | None] = {}
        self._size = self._evict(cap)
        self._writable = True

    def get(self, part: Part) -> tuple[Result, int] | None:
        """The result, and its size in bytes."""
        if (path := self._path(part)) is None:
            return None
        try:
            content = memoryview(path.read_bytes())
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        with contextlib.suppress(Exception):  # a user's estimator is rebuilt here by its own code
            if _checksum(path, content[4:]) == content[:4]:
                return pickle.loads(content[4:]), len(content)
        self._note(f"Damaged entries in the cache {self._folder} were fitted again.")
        return None

    def put(self, part: Part, pickled: bytes) -> None:
        if not self._writable or len(pickled) > _KEPT_SHARE * self._cap or (path := self._path(part)) is None:
            return
        if self._size + len(pickled) + 4 > self._cap:
            self._size = self._evict(int(_KEPT_SHARE * self._cap) - len(pickled))
        unfinished = path.with_suffix(f".{secrets.token_hex(4)}.writing")
        try:
            if not self._folder.is_dir():
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                (self._folder / ".gitignore").write_text("*\n")
            if shutil.disk_usage(self._folder).free < len(pickled) + _LEFT_FREE:
                raise OSError(errno.ENOSPC, "the disk is nearly full")
            with unfinished.open("wb") as file:
                file.writelines([_checksum(path, pickled), pickled])
            unfinished.replace(path)
            self._size += len(pickled) + 4
        except OSError as error:
            self._writable = False
            with contextlib.suppress(OSError):
                unfinished.unlink()
            self._note(
                f"The cache {self._folder} cannot be written ({error.strerror}), so a resumed search would fit some "
                "parts again. Free some space, or give --cache another folder."
            )

    def clear(self) -> None:
        self._size = self._evict(0)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _path(self, part: Part) -> Path | None:
        """None for a part whose settings cannot be pickled."""
        if (key := self._key(part)) is None:
            return None
        return self._folder / f"{hashlib.sha256(self._problem.encode() + key).hexdigest()}.part"

    def _key(self, part: Part) -> bytes | None:
        resampler, settings = getattr(part, "resampler", None), part.learner.settings
        if (kind := (part.role, part.learner, resampler)) not in self._settings:
            self._settings[kind] = _fingerprint([*settings.values(), resampler and resampler.sampler], list(settings))
        keys = [self._settings[kind], *map(self._key, part.reads)]
        own = [getattr(part, at.name) for at in fields(part) if at.compare and at.name != "reads"]
        names = describe([part.role, part.learner.max_rows, *(getattr(value, "name", value) for value in own)])
        return None if None in keys else repr([names, keys]).encode()

    def _evict(self, down_to: int) -> int:
        """Remove the entries that were used longest ago. Returns the size of the rest."""
        entries = []
        with contextlib.suppress(OSError):
            for path in [*self._folder.glob(_ENTRIES), *self._folder.glob(_UNFINISHED)]:
                with contextlib.suppress(OSError):  # another process was quicker
                    facts = path.stat()
                    if path.suffix == ".part":
                        entries.append((facts.st_mtime, facts.st_size, path))
                    elif facts.st_mtime < time.time() - _ABANDONED_AFTER:
                        path.unlink()
        total = sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if total <= down_to:
                break
            with contextlib.suppress(OSError):
                path.unlink()
            total -= size
        return total


def _checksum(path: Path, content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(4)


def _fingerprint(values: list[Any], names: list[str]) -> bytes | None:
    """A pickle names an importable class without its code, so the file that defines each one counts too."""
    try:
        digest = hashlib.sha256(cloudpickle.dumps([names, values]))
        for estimator in (value for value in values if hasattr(value, "get_params")):
            for piece in (estimator, *estimator.get_params().values()):
                with contextlib.suppress(TypeError, OSError):  # built in, or typed at a prompt
                    digest.update(
                        Path(inspect.getfile(piece if inspect.isfunction(piece) else type(piece))).read_bytes()
                    )
    except Exception:  # a user's estimator can hold anything
        return None
    return digest.digest()
