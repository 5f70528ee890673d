"""One parent run for a search, and a child for each trial.

Everything goes through a client, never MLflow's fluent API: its active run is global state, and is per thread.
"""

import contextlib
import getpass
import json
import math
import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from numbers import Real
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import mlflow
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from tailwise import __version__
from tailwise.places import redact
from tailwise.runtime.errors import InputError
from tailwise.runtime.layers import RowWeights
from tailwise.search.session import Outcome, Session
from tailwise.search.trial import Trial
from tailwise.tracking import links
from tailwise.tracking.stores import connect, experiment_id

STUDY_COPY = "study"
_LONGEST_VALUE = 4000  # MLflow cuts values at 6000 characters; the whole of each is in an artifact


class ParentRun:
    """The run that `mlflow run` made, or else a new one, nested under the caller's active run if any."""

    def __init__(self, session: Session, name: str, experiment: str | None = None) -> None:
        self.client = connect()
        self.notes: list[str] = []
        self._session = session
        self._tags = {"mlflow.user": _user(), "tailwise.version": __version__}
        active = mlflow.active_run()
        outer = active or self._launching_run()
        self._ours = outer is None or active is not None or "data.digest" in outer.data.params
        if outer is None:
            self.experiment_id, nesting = experiment_id(self.client, experiment), {}
        else:
            self.experiment_id, nesting = outer.info.experiment_id, {"mlflow.parentRunId": outer.info.run_id}
            if experiment and self.client.get_experiment(self.experiment_id).name != experiment:
                self.notes.append(
                    f"The experiment {experiment!r} is not used, because the run has one already. Choose it "
                    "with mlflow run --experiment-name, or before starting the run."
                )
        if self._ours:
            outer = self.client.create_run(self.experiment_id, tags=self._tags | nesting, run_name=name)
        assert outer is not None
        self.id: str = outer.info.run_id

    def _launching_run(self) -> Any:
        if not (run_id := os.environ.get("MLFLOW_RUN_ID")):
            return None
        try:
            return self.client.get_run(run_id)
        except MlflowException as error:
            raise InputError(
                f"The run {run_id} is not in {redact(mlflow.get_tracking_uri())}. Under mlflow run, give "
                "MLFLOW_TRACKING_URI as an absolute path, such as sqlite:////data/mlflow.db."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is not None:
            self.client.set_tag(self.id, "tailwise.error", _text(f"{type(error).__name__}: {error}"))
        if self._ours:
            status = "FINISHED" if error is None else "FAILED" if isinstance(error, Exception) else "KILLED"
            self.client.set_terminated(self.id, status)

    def log_settings(self, settings: Mapping[str, Any], tags: Mapping[str, str]) -> None:
        """Settings go under `config.`, since `mlflow run` has logged their plain names in its own spelling."""
        session, dataset = self._session, self._session.dataset
        given = {name: value for name, value in settings.items() if _is_set(value)}
        given |= {"task": dataset.task, "metric": session.task.objective.name}
        data = {
            "digest": dataset.digest,
            "source": dataset.source or "in memory",
            "rows": len(dataset),
            "columns": len(dataset.schema.columns),
            "test_rows": 0 if session.test is None else len(session.test),
        }
        params = _prefixed("config.", given) | _prefixed("data.", data)
        self._log(self.id, params=params, tags=self._tags | dict(tags))
        space = {axis: list(choices) for axis, choices in session.space.axes.items()}
        self._write(self.id, {"settings.json": {**given, "space": space}})

    def url(self, run_id: str) -> str:
        return links.run_url(self.experiment_id, run_id)

    def describe(self, markdown: str) -> None:
        self.client.set_tag(self.id, "mlflow.note.content", markdown, synchronous=True)

    @contextlib.contextmanager
    def folder(self, run_id: str | None = None) -> Iterator[Path]:
        """What is put here becomes this run's artifacts, or those of its child `run_id`."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.client.log_artifacts(run_id or self.id, folder)

    def log_notes(self, notes: list[str]) -> None:
        self.client.log_text(self.id, "".join(f"{note}\n" for note in notes), "notes.txt")

    def log_trial(self, trial: Trial, study: str) -> str:
        link = links.study_url(study, trial.number)
        tags = self._tags | {
            "mlflow.parentRunId": self.id,
            "optuna.study": study,
            "optuna.trial": str(trial.number),
            "mlflow.note.content": f"[Trial {trial.number} in the Optuna dashboard]({link})",
        }
        name = f"trial {trial.number}" + (" (blend)" if trial.sources else "")
        run_id = self.client.create_run(self.experiment_id, int(trial.started * 1000), tags, name).info.run_id
        if trial.ensemble is None:
            self._log(run_id, params=trial.params, tags={"tailwise.error": trial.error})
            self.client.log_text(run_id, f"{trial.error}\n\n{trial.trace}", "error.txt")
        else:
            numbers = {name: fact for name, fact in trial.facts.items() if isinstance(fact, Real)}
            words = {f"tailwise.{name}": fact for name, fact in trial.facts.items() if name not in numbers}
            metrics = _prefixed("validation_", trial.ensemble.scores) | numbers
            self._log(run_id, _params(trial), metrics, words, trial.curve)
            self._write(run_id, self._artifacts(trial))
        self.client.set_terminated(run_id, "FAILED" if trial.error else "FINISHED", int(trial.ended * 1000))
        return run_id

    def _artifacts(self, trial: Trial) -> dict[str, Any]:
        assert trial.ensemble is not None
        session, ensemble = self._session, trial.ensemble
        rows, classes = session.task.rows, session.dataset.classes
        columns, weights = session.task.meta_features(ensemble)
        target = rows.y if classes is None else classes[rows.y]
        table = {"row": session.dataset.rows[rows.rows], "fold": rows.folds, "target": target, **columns}
        files: dict[str, Any] = {"weights.json": weights, "meta_features.parquet": pa.table(table)}
        if isinstance(ensemble.weights, RowWeights):
            by_knot = dict(zip(columns, ensemble.weights.table.T.tolist(), strict=True))
            files["row_weights.json"] = {"knots": ensemble.weights.knots.tolist(), "weights": by_knot}
        if ensemble.decision is not None:
            files["decision.json"] = ensemble.decision.to_dict()
        if trial.sources:
            files["designs.json"] = {name: trial.sources[name] for name in ensemble.needs}
        return files

    def log_outcome(self, outcome: Outcome) -> None:
        metrics: dict[str, Any] = {"trials": len(outcome.trials), "parts_fitted": outcome.fits}
        metrics["latency_ms"] = outcome.latency_ms
        for prefix, scores in (("", outcome.scores), ("plain_", outcome.plain_scores)):
            metrics |= _prefixed(f"{prefix}validation_", scores.validation)
            metrics |= _prefixed(f"{prefix}test_", scores.test)
        tags = {"tailwise.winner": outcome.winner.number, "tailwise.plain": outcome.plain or "none"}
        self._log(self.id, metrics=metrics, tags=tags)

    def _log(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        curve: list[float] | None = None,
    ) -> None:
        now = int(time.time() * 1000)
        points = [(name, value, 0) for name, value in (metrics or {}).items()]
        points += [("by_layer", value, step) for step, value in enumerate(curve or [], start=1)]
        self.client.log_batch(
            run_id,
            # MLflow would store infinity as the largest float, which reads as a real score.
            [Metric(name, float(v) if math.isfinite(v) else math.nan, now, step) for name, v, step in points],
            [Param(name, _text(value)) for name, value in (params or {}).items()],
            [RunTag(name, _text(value)) for name, value in (tags or {}).items()],
            synchronous=True,
        )

    def _write(self, run_id: str, files: Mapping[str, Any]) -> None:
        with self.folder(run_id) as folder:
            for name, content in files.items():
                if isinstance(content, pa.Table):
                    pq.write_table(content, folder / name, compression="zstd", use_dictionary=False)
                else:
                    (folder / name).write_text(json.dumps(content, indent=1, default=_described))


def _params(trial: Trial) -> dict[str, Any]:
    """A design's params or, for the blend, what its weighted columns have on each axis."""
    if not trial.sources or trial.ensemble is None:
        return trial.params
    designs = [trial.sources[name] for name in trial.ensemble.needs]
    return {axis: "+".join(dict.fromkeys(str(design[axis]) for design in designs)) for axis in designs[0]}


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {prefix + name: value for name, value in values.items()}


def _described(value: Any) -> Any:
    """A value that JSON has no form for. Tables are named, never copied."""
    if isinstance(value, np.generic):
        return value.item()
    return f"{type(value).__name__} {value.shape}" if hasattr(value, "shape") else str(value)


def _text(value: Any) -> str:
    text = redact(str(_described(value)))
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + " ..."


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container whose user id has no name
        return "unknown"


def _is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple) and not value)
