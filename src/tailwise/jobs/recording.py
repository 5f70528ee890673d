"""Write each finished trial to MLflow and the study, while the search goes on."""

import contextlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from tailwise.search.study import StoredStudy
from tailwise.search.trial import Trial

if TYPE_CHECKING:
    from tailwise.tracking.runs import ParentRun

_BACKLOG = 4  # a search that outruns its logging waits, so that the time limit covers the logging too


class Recorder:
    def __init__(self, study: StoredStudy, run: "ParentRun | None", writer: ThreadPoolExecutor) -> None:
        self._study, self._run, self._writer = study, run, writer
        self._writing: deque[Future[None]] = deque()

    def finished(self, trial: Trial) -> None:
        self._writing.append(self._writer.submit(self._write, trial))
        self.drain(_BACKLOG)

    def tick(self, stage: str) -> None:
        pass

    def drain(self, down_to: int = 0) -> None:
        while len(self._writing) > down_to:
            self._writing.popleft().result()

    def _write(self, trial: Trial) -> None:
        if self._run is None:
            self._study.add(trial, {})
        else:
            run_id = self._run.log_trial(trial, self._study.study.study_name)
            self._study.add(trial, {"mlflow_run_id": run_id}, self._run.url(run_id))


@contextlib.contextmanager
def recording(study: StoredStudy, run: "ParentRun | None") -> Iterator[Recorder]:
    with ThreadPoolExecutor(1, "tailwise-recorder") as writer:
        recorder = Recorder(study, run, writer)
        yield recorder
        recorder.drain()
