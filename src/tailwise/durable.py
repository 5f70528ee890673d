"""What lets the stores outlast a kill, a crowd or an outage: whole files, known owners, and retries."""

import contextlib
import os
import re
import secrets
import socket
import sqlite3
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import psutil

from tailwise.places import redact, sqlite_file

_T = TypeVar("_T")

PATIENCE = 20.0  # seconds for which a store that has dropped out is tried again
_PAUSE = 1.0
_CLOCK_SLIP = 5.0  # seconds by which a process's start may seem to move when the clock is set
_PASSING = re.compile(
    r"database is locked|max retries exceeded|connection|timed? ?out|temporarily.unavailable|shutting down"
    r"|starting up|deadlock|error code 50[234]|too many 5\d\d",
    re.IGNORECASE,
)


def create_whole(uri: str, build: Callable[[str], Any]) -> None:
    """Have a new SQLite file appear with all of its tables, which `build` makes at the URL that it is given.

    Making them in place takes seconds, in which a kill or a second fit would leave a file that never opens again.
    """
    if (path := sqlite_file(uri)) is None or path.exists() or not path.parent.is_dir() or path.name == ":memory:":
        return
    beside = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        build(f"sqlite:///{Path(folder, 'new.db').as_posix()}")
        try:
            with (
                contextlib.closing(sqlite3.connect(Path(folder, "new.db"))) as built,
                contextlib.closing(sqlite3.connect(beside)) as copy,
            ):
                built.backup(copy)
            # A link fails if another fit was first, or if the disk has no links. The caller's own opening does then.
            with contextlib.suppress(OSError):
                os.link(beside, path)
        finally:
            beside.unlink(missing_ok=True)


def this_process() -> str:
    return f"{_machine()} {os.getpid()} {psutil.Process().create_time():.0f}"


def is_alive(owner: str) -> bool | None:
    """Of what `this_process` gave. None if that was on another machine."""
    match owner.rsplit(" ", 2):
        case [machine, pid, began] if machine == _machine():
            try:
                process = psutil.Process(int(pid))
                return (
                    process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - float(began)) < _CLOCK_SLIP
                )
            except psutil.Error as error:
                return isinstance(error, psutil.AccessDenied)
    return None


def _machine() -> str:
    """Containers may share a host's name, and yet number their processes apart."""
    namespace = Path("/proc/self/ns/pid")
    return socket.gethostname() + (f"/{namespace.stat().st_ino}" if namespace.exists() else "")


def _beneath(error: BaseException) -> BaseException:
    """Optuna wraps every fault of its database in one error, whose text is a guess."""
    return error.__cause__ if type(error).__name__ == "StorageInternalError" and error.__cause__ else error


def may_pass(error: BaseException) -> bool:
    """Whether trying again could help. Drivers and HTTP clients have no error type in common, only words."""
    return any(_PASSING.search(f"{type(at).__name__} {at}") for at in (error, _beneath(error)))


def patiently(call: Callable[[], _T], seconds: float | None = None) -> _T:
    deadline = time.monotonic() + (PATIENCE if seconds is None else seconds)
    while True:
        try:
            return call()
        except Exception as error:
            if not may_pass(error) or time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE)


def cause(error: BaseException) -> str:
    """One line, without passwords."""
    error = _beneath(error)
    return redact(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")[:300].rstrip(".")
