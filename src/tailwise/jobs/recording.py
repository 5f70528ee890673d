"""Write each finished trial to MLflow and the study while the search goes on, through any outage of either."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from tailwise import durable
from tailwise.data.notes import count
from tailwise.search.study import StoredStudy
from tailwise.search.trial import Trial

if TYPE_CHECKING:
    from tailwise.tracking.search_log import SearchLog

_BACKLOG = 4  # a search that outruns its logging waits, so that the time limit covers the logging too
_LONGEST_WAIT = 2.0  # but not for a store that is stuck
_REST = 1.0  # between tries of a store that has failed
_TRACKING, _STUDY = "MLflow", "the study"


@dataclass(eq=False)
class _Entry:
    trial: Trial
    stored: bool
    logged: bool
    run_id: str | None = None


class Recorder:
    """A trial's run is opened and filled, the trial is added to the study, and then the run is closed.

    Wherever a kill comes, a finished run therefore has its trial. A store that fails is tried again later, and holds
    up neither the other nor the search. The `thread` outlives the search for as long as one of its writes is stuck.
    """

    def __init__(self, study: StoredStudy, log: "SearchLog | None") -> None:
        self.run_ids: dict[int, str] = {}
        self._study, self._log = study, log
        self._entries: list[_Entry] = []
        self._faults: dict[str, tuple[Exception, float]] = {}
        self._spoiled: list[Exception] = []
        self._changed = threading.Condition()
        self._progressed = time.monotonic()
        self._closed = self.had_faults = False
        self.thread = threading.Thread(target=self._work, name="tailwise-recorder", daemon=True)

    def __enter__(self) -> Self:
        self.thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or issubclass(kind, Exception):
            self._wait(
                0, durable.PATIENCE, lambda: all(durable.may_pass(error) for error, _ in list(self._faults.values()))
            )
        else:
            self._wait(0, _REST, lambda: not self._faults)
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for entry in list(self._entries):  # those that the study never took
            if self._log is not None and entry.logged and not entry.stored:
                self._attempt(_TRACKING, partial(self._log.close_trial, entry.trial, str(entry.run_id)))

    def finished(self, trial: Trial, stored: bool = False) -> None:
        """A trial of an earlier search may be `stored` already, and lack only its run."""
        with self._changed:
            self._progressed = self._progressed if self._entries else time.monotonic()
            self._entries.append(_Entry(trial, stored, self._log is None))
            self._changed.notify_all()
        self._wait(_BACKLOG, _LONGEST_WAIT, lambda: not self._faults, self._progressed)

    def tick(self, stage: str) -> None:
        pass

    @property
    def has_study(self) -> bool:
        """Whether every trial has reached it."""
        return all(entry.stored for entry in self._entries)

    @property
    def warnings(self) -> list[str]:
        lacking = {
            _STUDY: sum(not entry.stored for entry in self._entries),
            _TRACKING: sum(entry.stored or not entry.logged for entry in self._entries) * (self._log is not None),
        }
        causes = {store: durable.cause(error) for store, (error, _) in list(self._faults.items())}
        found = [
            f"{count(number, 'trial')} could not be written to {store} ({causes.get(store, 'it did not answer')}). "
            f"Once it works, run the same fit with --study {self._study.name} --trials 1 to bring the two in step."
            for store, number in lacking.items()
            if number
        ]
        if self._spoiled:
            found.append(
                f"The runs of {count(len(self._spoiled), 'trial')} are incomplete ({durable.cause(self._spoiled[0])})."
            )
        return found

    def _wait(self, down_to: int, seconds: float, hopeful: Callable[[], bool], since: float | None = None) -> None:
        """For as long as some trial has been written in the last `seconds`."""
        since = time.monotonic() if since is None else since
        with self._changed:
            while (
                len(self._entries) > down_to and hopeful() and time.monotonic() < max(since, self._progressed) + seconds
            ):
                self._changed.wait(0.05)

    def _work(self) -> None:
        while not self._closed:
            in_order = True
            for entry in list(self._entries):
                if not self._closed:
                    self._write(entry, in_order)
                    in_order = entry.stored and in_order
            with self._changed:
                if not self._closed and (self._faults or not self._entries):
                    self._changed.wait(_REST / 4 if self._entries else None)

    def _write(self, entry: _Entry, in_order: bool) -> None:
        trial, log = entry.trial, self._log
        entry.logged = entry.logged or self._attempt(_TRACKING, lambda: self._fill(entry))
        if in_order and not entry.stored:
            run_id = entry.run_id if entry.logged else None
            link = log.run.url(run_id) if log and run_id else None
            entry.stored = self._attempt(_STUDY, lambda: self._study.add(trial, run_id, link))
        if (
            entry.logged
            and entry.stored
            and (log is None or self._attempt(_TRACKING, lambda: log.close_trial(trial, str(entry.run_id))))
        ):
            with self._changed:
                self._entries.remove(entry)
                self._progressed = time.monotonic()
                self._changed.notify_all()

    def _fill(self, entry: _Entry) -> None:
        assert self._log is not None
        self.run_ids[entry.trial.number] = entry.run_id = entry.run_id or self._log.open_trial(entry.trial)
        try:
            self._log.fill_trial(entry.trial, entry.run_id)
        except Exception as error:  # such as a full disk under the artifacts, while the database still works
            if durable.may_pass(error):
                raise
            self._spoiled.append(error)

    def _attempt(self, store: str, action: Callable[[], Any]) -> bool:
        if store in self._faults and time.monotonic() < self._faults[store][1] + _REST:
            return False
        try:
            action()
        except Exception as error:  # reported by `warnings` if it lasts
            self._faults[store], self.had_faults = (error, time.monotonic()), True
            return False
        self._faults.pop(store, None)
        return True
