"""What lets the stores outlast a kill, a crowd or an outage: whole files, known owners, and retries."""

import contextlib
import contextvars
import functools
import inspect
import itertools
import os
import re
import secrets
import socket
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import psutil

from tailwise.runtime.errors import InputError, StoreError
from tailwise.utils.places import redact, sqlite_file, sqlite_url

_T = TypeVar("_T")

PATIENCE = 20.0  # seconds for which a store that has dropped out is tried again
FIRST_PATIENCE = 8.0  # and one that has never answered, whose address may be wrong
_PAUSE = 1.0
_CLOCK_SLIP = 5.0  # seconds by which a process's start may seem to move when the clock is set
_ANSWERED = r"(error code|too many) (429|50[0234])|(429|50[0234]) (server|client) error|temporarily.unavailable"
_BUSY = rf"{_ANSWERED}|is locked|shutting down|starting up|recovery mode|deadlock|too many (clients|connections)"
_PASSING = rf"{_BUSY}|max retries exceeded|connection|can't connect|gone away|timed? ?out|incomplete ?read"
_REFUSAL = (
    r"error code 40[13]|40[13] client error|permission.denied|unauthenticated|authentication failed|access denied"
    r"|no password supplied|pg_hba"
)
_LASTING = (
    rf"{_REFUSAL}|does.not.exist|invalid_parameter_value|certificate.verify|wrong.version.number|no space left"
    r"|disk is full|disk i/o|read-?only|unable to open database|no such |already.exists"
)
_UNKNOWN_HOST = r"resolve|translate host name|name or service not known"
_OF_STORES = ("mlflow", "optuna", "sqlalchemy", "alembic", "sqlite3", "psycopg", "psycopg2", "botocore")
_IS_RETRIED = contextvars.ContextVar("is_retried", default=False)


def create_whole(uri: str, build: Callable[[str], Any]) -> None:
    """Have a new SQLite file appear with all of its tables, which `build` makes at the URL that it is given.

    Making them in place takes seconds, in which a kill or a second fit would leave a file that never opens again.
    """
    if (path := sqlite_file(uri)) is None or path.exists() or not path.parent.is_dir():
        return
    path = path.resolve()
    beside = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        build(sqlite_url(Path(folder, "new.db")))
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


def _says(error: BaseException, pattern: str) -> bool:
    """Drivers and HTTP clients have no error type in common, only words. A quoted statement holds the user's."""
    words = (f"{type(at).__name__} {getattr(at, 'error_code', '')} {at}" for at in (error, _beneath(error)))
    return any(re.search(pattern, text.partition("[SQL:")[0], re.IGNORECASE) for text in words)


def may_pass(error: BaseException) -> bool:
    """Whether trying again could help."""
    return _says(error, _PASSING) and not _says(error, _LASTING)


def is_refusal(error: BaseException) -> bool:
    """Whether the store has turned the user away."""
    return _says(error, _REFUSAL)


def patiently(call: Callable[[], _T], seconds: float | None = None, *, is_first: bool = False) -> _T:
    """Try `call` until an outage has lasted `seconds`. Its error comes without passwords.

    Only the outermost of nested calls tries again, so a caller can check first whether a write has got through.
    `is_first` is for an address that has never answered, and so may be wrong.
    """
    if _IS_RETRIED.get():
        return call()
    began, failed, token = time.monotonic(), None, _IS_RETRIED.set(True)
    try:
        while True:
            try:
                return call()
            except Exception as error:
                # A long upload has its full patience. A call that has done its own waiting does not.
                failed = failed or (began if _says(error, "timed? ?out|is locked") else time.monotonic())
                limit = PATIENCE if seconds is None else seconds
                if is_first and not _says(error, _BUSY):
                    limit = 0 if _says(error, _UNKNOWN_HOST) else min(limit, FIRST_PATIENCE)
                if not may_pass(error) or time.monotonic() - failed >= limit:
                    mask(error)
                    raise
            time.sleep(_PAUSE)
    finally:
        _IS_RETRIED.reset(token)


def create_once(create: Callable[[], _T], find: Callable[[], list[_T]]) -> _T:
    """As `patiently`, but a try that failed may have lost only its answer, so the next one looks for its work first."""
    attempts = itertools.count()
    return patiently(lambda: made[0] if next(attempts) and (made := find()) else create())


def patient(kind: type[_T]) -> type[_T]:
    """Have each public method of a store's client outlast an outage.

    Once one has given up, the others try only once until the store is back, or each step of a job would wait again.
    """

    def retrying(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
            seconds = 0 if getattr(self, "_is_away", False) else None
            try:
                answer = patiently(lambda: method(self, *arguments, **keywords), seconds)
            except Exception as error:
                if not _IS_RETRIED.get():
                    self._is_away = may_pass(error)
                raise
            self._is_away = False
            return answer

        return call

    for name, method in inspect.getmembers_static(kind, inspect.isfunction):
        if not name.startswith("_"):
            setattr(kind, name, retrying(method))
    return kind


def is_store_fault(error: BaseException) -> bool:
    """Whether it comes from a disk, a database or a server, and not from a fault in the code."""
    return isinstance(error, OSError) or any(at.__module__.partition(".")[0] in _OF_STORES for at in type(error).mro())


@contextlib.contextmanager
def before_the_work() -> Iterator[None]:
    """For first uses of the stores, whose failure has cost nothing yet."""
    try:
        yield
    except (InputError, StoreError):
        raise
    except Exception as error:  # drivers and HTTP clients have no error type in common
        raise StoreError(
            f"A store failed before the work began ({cause(error)}). Mend it and run this again."
        ) from None


def mask(error: BaseException) -> None:
    """Take passwords out of an error, and cut it from the errors behind it if those hold any."""
    if redact(str(error)) != str(error):
        error.args = tuple(redact(str(at)) if isinstance(at, str | Exception) else at for at in error.args)
        for name in ("message", "filename"):
            if isinstance(text := getattr(error, name, None), str):
                setattr(error, name, redact(text))
    behind, seen = error, set()
    while (before := behind.__cause__ or behind.__context__) is not None and id(before) not in seen:
        if redact(str(before)) != str(before):
            behind.__cause__ = behind.__context__ = None
        seen.add(id(behind := before))


def cause(error: BaseException) -> str:
    """One line, without passwords."""
    error = _beneath(error)
    lines = redact(str(error)).strip().splitlines() or [""]
    line = " ".join(lines[:3]) if lines[0].endswith(":") else lines[0]
    # Of a failed request's long account, the end says what happened.
    line = re.sub(r"failed with exception .*\(Caused by (.*)\)", r"failed: \1", line)
    return f"{type(error).__name__}: {line}"[:400].rstrip(".")
