"""The run of one job, and the ways to write to it.

Everything goes through a client, never MLflow's fluent API: its active run is global state, and is per thread.
"""

import contextlib
import getpass
import json
import math
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from tailwise import __version__
from tailwise.runtime.errors import InputError, StoreError
from tailwise.tracking import links
from tailwise.tracking.stores import experiment_id
from tailwise.utils.durable import before_the_work, cause, create_once, is_refusal, may_pass, patiently, this_process
from tailwise.utils.places import redact

STUDY_COPY = "study"
PROCESS = "tailwise.process"
PARENT = "mlflow.parentRunId"
_LONGEST_VALUE = 4000  # MLflow cuts values at 6000 characters; the whole of each is in an artifact


class Run(contextlib.AbstractContextManager["Run"]):
    """The run that `mlflow run` made, or else a new one, nested `under` another or the caller's active run."""

    @before_the_work()
    def __init__(
        self, client: MlflowClient, name: str, experiment: str | None = None, under: "Run | None" = None
    ) -> None:
        self.client = client
        self.notes: list[str] = []
        self.model_id: str | None = None  # of the model that it has logged
        self._artifact_uris: dict[str, str] = {}
        self.tags = {"mlflow.user": _user(), "tailwise.version": __version__, PROCESS: this_process()}
        enclosing = mlflow.active_run() if under is None else self.client.get_run(under.id)
        outer = enclosing or self._launching_run()
        self._ours = outer is None or enclosing is not None or PROCESS in outer.data.tags
        if outer is None:
            self.experiment_id, nesting = experiment_id(self.client, experiment), {}
        else:
            self.experiment_id, nesting = outer.info.experiment_id, {PARENT: outer.info.run_id}
            if experiment and self.client.get_experiment(self.experiment_id).name != experiment:
                self.notes.append(
                    f"The experiment {experiment!r} is not used, because the run has one already. Choose it "
                    "with mlflow run --experiment-name, or before starting the run."
                )
        if self._ours:
            outer = self._create(name, self.tags | nesting)
        assert outer is not None
        self.id: str = outer.info.run_id
        self.artifact_uri: str = outer.info.artifact_uri
        if not self._ours:
            unmasked = {name: value for name, value in outer.data.tags.items() if redact(value) != value}
            self.log(tags=self.tags | unmasked)  # such as the address of the project's repository

    def _create(self, name: str, tags: dict[str, str]) -> Any:
        started = int(time.time() * 1000)

        def find() -> list[Any]:
            found = self.client.search_runs([self.experiment_id], f"attributes.start_time = {started}")
            return [run for run in found if run.info.run_name == name and run.data.tags.get(PROCESS) == tags[PROCESS]]

        return create_once(lambda: self.client.create_run(self.experiment_id, started, tags, name), find)

    def _launching_run(self) -> Any:
        if not (run_id := os.environ.get("MLFLOW_RUN_ID")):
            return None
        try:
            return self.client.get_run(run_id)
        except MlflowException as error:
            if may_pass(error) or is_refusal(error):
                raise
            raise InputError(
                f"The run {run_id} is not in {redact(mlflow.get_tracking_uri())}. Under mlflow run, give "
                "MLFLOW_TRACKING_URI as an absolute path, such as sqlite:////data/mlflow.db."
            ) from None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        status = "FINISHED" if error is None else "FAILED" if isinstance(error, Exception) else "KILLED"

        def close() -> None:
            if self._ours:
                self.client.set_terminated(self.id, status)
            if error is not None:
                self.log(tags={"tailwise.error": cause(error)})

        # If the store is out of reach the next fit closes this run, and the job's own outcome matters more.
        with contextlib.suppress(Exception):
            if status == "KILLED" or isinstance(error, StoreError):
                patiently(close, 0)
            else:
                close()

    def open_child(self, name: str, started: float, tags: Mapping[str, str]) -> str:
        tags = {**self.tags, PARENT: self.id, **tags}
        made = self.client.create_run(self.experiment_id, int(started * 1000), tags, name).info
        if made.artifact_uri.startswith(("/", "file:")):
            self._artifact_uris[made.run_id] = made.artifact_uri
        return made.run_id

    def url(self, run_id: str | None = None) -> str:
        return links.run_url(self.experiment_id, run_id or self.id)

    def describe(self, *paragraphs: str | None, tags: Mapping[str, str] | None = None) -> None:
        """In Markdown. A paragraph that is None is left out."""
        text = "\n\n".join(filter(None, paragraphs))
        if described := dict(tags or {}) | ({"mlflow.note.content": text} if text else {}):
            self.log(tags=described)

    @contextlib.contextmanager
    def folder(self, run_id: str | None = None) -> Iterator[Path]:
        """What is put here becomes this run's artifacts, or those of its child `run_id`."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            if run_id in self._artifact_uris:  # the client would read the whole run to learn this
                LocalArtifactRepository(self._artifact_uris.pop(run_id)).log_artifacts(folder)
            else:
                self.client.log_artifacts(run_id or self.id, folder)

    def add_to_model(self, file: Path) -> None:
        """Put a file in the folder of the model that this run has logged, if the store keeps that apart."""
        if self.model_id is not None:
            self.client.log_model_artifact(self.model_id, str(file))

    def log_notes(self, notes: Sequence[str]) -> None:
        self.client.log_text(self.id, "".join(f"{note}\n" for note in notes), "notes.txt")

    def log(
        self,
        run_id: str | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        series: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        now = int(time.time() * 1000)
        points = [(name, value, 0) for name, value in (metrics or {}).items()]
        points += [
            (name, value, step) for name, values in (series or {}).items() for step, value in enumerate(values, 1)
        ]
        self.client.log_batch(
            run_id or self.id,
            # MLflow would store infinity as the largest float, which reads as a real score.
            [Metric(name, float(v) if math.isfinite(v) else math.nan, now, step) for name, v, step in points],
            [Param(name, _text(value)) for name, value in (params or {}).items()],
            [RunTag(name, _text(value)) for name, value in (tags or {}).items()],
            synchronous=True,
        )

    def log_data(self, inputs: Sequence[DatasetInput]) -> None:
        """Of two jobs that bring the same new data at once, a SQL store refuses one, whose next try finds it there."""
        for data in inputs:
            try:
                self.client.log_inputs(self.id, [data])
            except MlflowException as error:
                if may_pass(error):
                    raise
                self.client.log_inputs(self.id, [data])

    def log_scores(self, scores: Sequence[tuple[Dataset, Mapping[str, float]]]) -> None:
        """On the run and on its model, each with the data that it was measured on."""
        now, metrics = int(time.time() * 1000), []
        for data, found in scores:
            of_model = {"model_id": self.model_id, "dataset_name": data.name, "dataset_digest": data.digest}
            for name, value in found.items():
                if math.isfinite(value):
                    metrics.append(Metric(name, float(value), now, 0, **of_model))
                else:  # on a model, MLflow would store it as 0, and rank by that
                    metrics.append(Metric(name, math.nan, now, 0))
        self.client.log_batch(self.id, metrics, synchronous=True)

    def log_json(self, name: str, content: Any) -> None:
        with self.folder() as folder:
            write_json(folder / name, content)


def write_json(path: Path, content: Any) -> None:
    path.write_text(
        json.dumps(_without_passwords(content), indent=1, default=lambda at: _without_passwords(_described(at)))
    )


def _without_passwords(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_passwords(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_passwords(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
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
