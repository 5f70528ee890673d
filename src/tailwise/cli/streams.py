"""Standard output and error that may be full or closed, which must cost neither the work nor its result."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from tailwise.runtime.errors import StoreError


class _Lasting:
    """Drops what its stream cannot take."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _abandon(self._stream)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def lasting_stderr() -> contextlib.AbstractContextManager[Any]:
    stream: Any = _Lasting(sys.stderr or io.StringIO())
    return contextlib.redirect_stderr(stream)


@contextlib.contextmanager
def kept_stdout() -> Iterator[None]:
    """For a short result, which is written at the end; to standard error, if standard output fails."""
    try:
        with contextlib.redirect_stdout(io.StringIO()) as result:
            yield
    finally:
        try:
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(result.getvalue().encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
        except OSError as error:
            _abandon(sys.stdout)
            if not isinstance(error, BrokenPipeError):
                print(result.getvalue(), end="", file=sys.stderr)
                raise StoreError(
                    f"Cannot write to standard output: {error.strerror}. The work is done, and its result is above."
                ) from None


@contextlib.contextmanager
def streamed_stdout() -> Iterator[None]:
    """For a long result, whose reader may leave early. A file or a pipe gets UTF-8, which loses no letter."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        with contextlib.suppress(BrokenPipeError):
            yield
            print(end="", flush=True)
    finally:
        try:
            print(end="", flush=True)
        except OSError:
            _abandon(sys.stdout)


def _abandon(stream: TextIO) -> None:
    """Or Python would try what is left in its buffer again on leaving, and report that."""
    with contextlib.suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
