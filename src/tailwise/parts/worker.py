"""A worker process: it reads a problem and then parts from standard input, and answers each message."""

import contextlib
import ctypes
import gc
import os
import pickle
import queue
import signal
import struct
import sys
import threading
from pathlib import Path
from typing import IO, Any

from tailwise.utils.memory import collect_seldom

_LENGTH = struct.Struct("!Q")
_SET_PARENT_DEATH_SIGNAL = 1


def send(stream: IO[bytes], message: bytes) -> None:
    stream.write(_LENGTH.pack(len(message)))
    stream.write(message)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    header = stream.read(_LENGTH.size)
    if len(header) == _LENGTH.size:
        (length,) = _LENGTH.unpack(header)
        if len(message := stream.read(length)) == length:
            return message
    raise EOFError


def _listen(stream: IO[bytes], inbox: "queue.SimpleQueue[bytes]") -> None:
    try:
        while True:
            inbox.put(receive(stream))
    except EOFError:
        # The coordinator is gone, however it went. Leave at once, even in the middle of a fit.
        os._exit(0)


def _be_expendable() -> None:
    """On Linux: end with the coordinator even if a learner never lets Python run, and go first if memory runs out."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def _answer(fit: Any, message: bytes) -> bytes:
    import cloudpickle

    from tailwise.parts.part import PartError

    try:
        return cloudpickle.dumps(fit(pickle.loads(message)))
    except Exception as error:  # a user's estimator that cannot travel between processes
        return pickle.dumps(PartError(f"A learner could not pass to or from a worker: {error!r}"))


def main() -> None:
    # What learners print must not end up among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), inbox), daemon=True).start()
    _be_expendable()
    collect_seldom()

    from tailwise.parts.fitting import Fitter
    from tailwise.parts.sharing import received

    problem, release = received(inbox.get())
    fit = Fitter(problem, int(sys.argv[1]) or None, release)
    send(answers, b"ready")
    while True:
        send(answers, _answer(fit, inbox.get()))
        gc.collect(0)  # a fit's few cycles may hold large arrays


if __name__ == "__main__":
    main()
