"""Ctrl-C and SIGTERM: the first ends the search in good order, and the second ends the job."""

import contextlib
import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from tailwise.search.budget import Budget

INTERRUPTED = 130
_ECHO = 1.0  # seconds within which the other signal is the same request: mlflow run follows a Ctrl-C with SIGTERM
_LAST_WORDS = 1.5  # seconds for closing the run, before a process that is told twice ends regardless


class Stop:
    """Signals stop the `budget`. With none, or for a second time, they raise KeyboardInterrupt.

    With `owns_process`, the process then ends even if its way out is blocked. Python takes signals on the main
    thread only, so on any other this does nothing.
    """

    def __init__(self, owns_process: bool = False) -> None:
        self.budget: Budget | None = None
        self.is_repeated = False
        self._owns_process = owns_process
        self._first: tuple[int, float] | None = None
        self._before: dict[int, Any] = {}

    @property
    def is_asked(self) -> bool:
        return self._first is not None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._before = {kind: signal.signal(kind, self._handle) for kind in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for kind, handler in self._before.items():
            signal.signal(kind, signal.SIG_DFL if handler is None else handler)

    def _handle(self, kind: int, _: object) -> None:
        first, now = self._first, time.monotonic()
        if first is not None and kind != first[0] and now - first[1] < _ECHO:
            return
        self._first, self.is_repeated = first or (kind, now), first is not None
        if first is None and self.budget is not None:
            self.budget.stop()
            with contextlib.suppress(OSError, RuntimeError):  # the signal may have come in the middle of a print
                print(
                    "\nStopping, to register the best model so far. Interrupt again to leave.",
                    file=sys.stderr,
                    flush=True,
                )
            return
        if first is not None and self._owns_process:
            timer = threading.Timer(_LAST_WORDS, os._exit, [INTERRUPTED])
            timer.daemon = True
            timer.start()
        raise KeyboardInterrupt
