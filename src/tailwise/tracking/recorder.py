"""Write each finished trial to MLflow and the study while the search goes on, through any outage of either."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

from tailwise.search.trial import Trial
from tailwise.tracking.study.stored import StoredStudy
from tailwise.utils import durable
from tailwise.utils.notes import count

if TYPE_CHECKING:
    from tailwise.tracking.search_log import SearchLog

_BACKLOG = 4  # a search that outruns its logging waits, so that the time limit covers the logging too
_LONGEST_WAIT = 2.0  # but not for a store that is stuck
_LINK_WAIT = 10.0  # seconds of MLflow's silence, after which the study takes a trial without the link to its run
_REST = 1.0  # between tries of a store that has failed
_GLANCE = 0.1  # between looks at a store that is silent

_Write = Callable[[], None]


@dataclass(eq=False)
class _Entry:
    trial: Trial
    stored: bool
    logged: bool
    closed: bool
    run_id: str | None = None


@dataclass
class _Store:
    name: str
    fault: Exception | None = None
    asked: float | None = None  # when the write that it still owes was first tried

    def silence(self, since: float = 0.0) -> float:
        return 0.0 if self.asked is None else time.monotonic() - max(self.asked, since)


class Recorder:
    """A trial's run is opened and filled, the trial is added to the study, and then the run is closed.

    Wherever a kill comes, a finished run therefore has its trial. Each store has one of the `threads`, so one that
    fails or hangs holds up neither the other nor the search. A thread outlives the search while its write is stuck.
    """

    def __init__(self, study: StoredStudy, log: "SearchLog | None") -> None:
        self.run_ids: dict[int, str] = {}
        self._study, self._log = study, log
        self._entries: list[_Entry] = []
        self._tracking, self._optuna = _Store("MLflow"), _Store("the study")
        self._spoiled: list[Exception] = []
        self._changed = threading.Condition()
        self._progressed, self._link_wait = time.monotonic(), _LINK_WAIT
        self._study_is_over = self._is_over = self.had_faults = False
        self.threads = [
            threading.Thread(target=self._work, args=work, name="tailwise-recorder", daemon=True)
            for work in ((self._tracking, self._next_for_tracking), (self._optuna, self._next_for_study))
        ]

    def __enter__(self) -> Self:
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        hurried = kind is not None and not issubclass(kind, Exception)
        began, patience = time.monotonic(), _REST if hurried else durable.PATIENCE

        def is_lost(store: _Store) -> bool:
            for_good = store.fault is not None and (hurried or not durable.may_pass(store.fault))
            return for_good or store.silence(began) > patience

        with self._changed:
            try:
                self._link_wait = min(self._link_wait, patience)
                self._wait_until(lambda: self.has_study or is_lost(self._optuna))
                self._study_is_over = True
                self._wait_until(lambda: all(entry.closed for entry in self._entries) or is_lost(self._tracking))
            finally:
                self._is_over = True
                self._changed.notify_all()

    def started(self, trial: Trial) -> None:
        """The study shows it as running. Its run waits for its end."""
        with self._changed:
            self._entries = [*self._entries, _Entry(trial, stored=False, logged=True, closed=True)]
            self._progressed = self._progressed if self._entries[1:] else time.monotonic()
            self._changed.notify_all()

    def finished(self, trial: Trial, stored: bool = False) -> None:
        """A trial of an earlier search may be `stored` already, and lack only its run."""
        with self._changed:
            self._progressed = self._progressed if self._entries else time.monotonic()
            self._entries = [*self._entries, _Entry(trial, stored, logged=self._log is None, closed=self._log is None)]
            self._wait_until(
                lambda: (
                    len(self._entries) <= _BACKLOG
                    or any(store.fault is not None for store in (self._tracking, self._optuna))
                    or time.monotonic() > self._progressed + _LONGEST_WAIT
                )
            )

    def tick(self, stage: str) -> None:
        pass

    @property
    def has_study(self) -> bool:
        """Whether every trial has reached it."""
        return all(entry.stored for entry in self._entries)

    @property
    def warnings(self) -> list[str]:
        with self._changed:
            found = [
                f"{count(lacking, 'trial')} could not be written to {store.name} "
                f"({'it did not answer' if store.fault is None else durable.cause(store.fault)}). "
                f"Once it works, run the same fit with --study {self._study.name} --trials 1 to bring the two in step."
                for store, lacking in (
                    (self._optuna, sum(not entry.stored and entry.trial.is_finished for entry in self._entries)),
                    (self._tracking, sum(not entry.closed for entry in self._entries)),
                )
                if lacking
            ]
        if self._spoiled:
            found.append(
                f"The runs of {count(len(self._spoiled), 'trial')} are incomplete ({durable.cause(self._spoiled[0])})."
            )
        return found

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        self._changed.notify_all()
        while not condition():
            self._changed.wait(_GLANCE)

    def _work(self, store: _Store, next_write: Callable[[], _Write | None]) -> None:
        while True:
            with self._changed:
                while not self._is_over and (write := next_write()) is None:
                    self._changed.wait(_GLANCE if self._entries else None)
                if self._is_over or write is None:
                    return
                store.asked = store.asked or time.monotonic()
            try:
                durable.patiently(write, 0)  # once, since the search must hear of a fault
            except Exception as error:  # reported by `warnings` if it lasts
                with self._changed:
                    store.fault, self.had_faults = error, True
                    self._changed.wait_for(lambda: self._is_over, _REST)
            else:
                self._note_success(store)

    def _note_success(self, store: _Store) -> None:
        with self._changed:
            store.fault = store.asked = None
            left = [entry for entry in self._entries if not (entry.stored and entry.closed)]
            if len(left) < len(self._entries):
                self._entries, self._progressed = left, time.monotonic()
            self._changed.notify_all()

    def _next_for_tracking(self) -> _Write | None:
        for entry in self._entries:
            if not entry.logged:
                return partial(self._fill, entry)
            if not entry.closed and (entry.stored or self._study_is_over):
                return partial(self._close, entry)
        return None

    def _next_for_study(self) -> _Write | None:
        """Optuna numbers the trials as they come, so none may pass another."""
        entry = next((entry for entry in self._entries if not entry.stored), None)
        if entry is None or self._study_is_over:
            return None
        is_away = self._tracking.fault is not None or self._tracking.silence() > self._link_wait
        return partial(self._add, entry) if entry.logged or is_away else None

    def _fill(self, entry: _Entry) -> None:
        assert self._log is not None
        self.run_ids[entry.trial.number] = entry.run_id = entry.run_id or self._log.open_trial(entry.trial)
        try:
            self._log.fill_trial(entry.trial, entry.run_id)
        except Exception as error:  # such as a full disk under the artifacts, while the database still works
            if durable.may_pass(error):
                raise
            self._spoiled.append(error)
        entry.logged = True

    def _add(self, entry: _Entry) -> None:
        run_id = entry.run_id if entry.logged else None
        self._study.add(entry.trial, run_id, self._log.run.url(run_id) if self._log and run_id else None)
        entry.stored = True

    def _close(self, entry: _Entry) -> None:
        assert self._log is not None and entry.run_id is not None
        self._log.close_trial(entry.trial, entry.run_id)
        entry.closed = True
