"""What a search writes to MLflow: its settings and scores on its run, and a child run for each trial."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tailwise.ensembles.task import Task
from tailwise.parts.runner import Runner
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import RowWeights
from tailwise.search.finishing import Outcome
from tailwise.search.presets import in_play
from tailwise.search.space import Space
from tailwise.search.trial import Trial
from tailwise.tracking import links
from tailwise.tracking.datasets import as_input
from tailwise.tracking.runs import Run, prefixed, write_json
from tailwise.utils.durable import before_the_work

TRIAL = "optuna.trial"
STUDY_ID = "tailwise.study_id"
_COMPACT_FROM = 10_000  # rows
_ROOM = 15e6  # bytes of meta-features, after which a search's further trials keep theirs brief
_BRIEF_BITS = 10  # for each standard deviation
_FINE_ENOUGH = 1000  # the most that a column may lie from zero, in standard deviations, for float32 to hold it


class SearchLog:
    """`tags` go on every run. Without `features`, a trial's meta-features wait for `log_features`."""

    def __init__(self, run: Run, task: Task, study: str, tags: Mapping[str, str], features: bool = True) -> None:
        self.run, self._task, self._study, self._features = run, task, study, features
        self._tags = {"optuna.study": study, **tags}
        self._written = 0
        self._inputs = [as_input(task.dataset, "training")]

    @before_the_work()
    def log_settings(self, settings: Mapping[str, Any], space: Space) -> None:
        """Settings go under `config.`, since `mlflow run` has logged their plain names in its own spelling."""
        task, dataset = self._task, self._task.dataset
        given = {name: at for name, at in settings.items() if at is not None and not (isinstance(at, tuple) and not at)}
        given |= {"task": dataset.task, "metric": task.objective.name}
        data = {
            "digest": dataset.digest,
            "source": dataset.source or "in memory",
            "rows": len(dataset),
            "columns": len(dataset.schema.columns),
            "test_rows": 0 if task.test is None else len(task.test),
        }
        self.run.log(params=prefixed("config.", given) | prefixed("data.", data), tags=self._tags)
        if "test" in given and task.test is not None:
            self._inputs.append(as_input(task.test, "testing"))
        self.run.log_data(self._inputs)
        self.run.log_json("settings.json", {**given, "space": space.labels})

    def log_outcome(self, outcome: Outcome, runner: Runner, interrupted: bool) -> None:
        """Once the model is logged, so that its scores are tied to it."""
        own, plain = outcome.scores, outcome.plain_scores
        validation = prefixed("validation_", own.validation) | {"latency_ms": outcome.latency_ms}
        training, test = self._inputs[0].dataset, self._inputs[-1].dataset
        self.run.log_scores([(training, validation), (test, prefixed("test_", own.test))])
        metrics = {"trials": len(outcome.trials), "parts_fitted": runner.fits, "parts_from_cache": runner.reused}
        metrics |= prefixed("plain_validation_", plain.validation) | prefixed("plain_test_", plain.test)
        tags = {"tailwise.winner": outcome.winner.number, "tailwise.plain": outcome.plain or "none"}
        self.run.log(metrics=metrics, tags=tags | {"tailwise.interrupted": interrupted})

    def open_trial(self, trial: Trial) -> str:
        link = links.study_url(self._study, trial.number)
        tags = {TRIAL: str(trial.number), "origin": trial.origin}
        tags["mlflow.note.content"] = f"[Trial {trial.number} in the Optuna dashboard]({link})"
        name = f"trial {trial.number}" + (" (blend)" if trial.sources else "")
        return self.run.open_child(name, trial.started, self._tags | tags)

    def fill_trial(self, trial: Trial, run_id: str) -> None:
        params = _params(trial)
        if trial.error is not None:
            self.run.log(run_id, params=params, tags={"tailwise.error": trial.error})
            self.run.client.log_text(run_id, f"{trial.error}\n\n{trial.trace}", "error.txt")
        elif trial.pruned is not None:
            self.run.log(run_id, params=params, tags={"tailwise.pruned": trial.pruned})
        elif trial.ensemble is None:  # of an earlier search, and not restored
            self.run.log(run_id, params=params, metrics={f"validation_{self._task.objective.name}": trial.value})
        else:
            facts = trial.ensemble.facts | trial.facts
            series = {"by_layer": trial.curve, "layer_score": facts.pop("layer_scores", [])}
            numbers = {name: fact for name, fact in facts.items() if isinstance(fact, Real)}
            words = {f"tailwise.{name}": fact for name, fact in facts.items() if name not in numbers}
            metrics = prefixed("validation_", trial.ensemble.scores) | numbers
            self.run.log(run_id, params=params, metrics=metrics, tags=words, series=series)
            with self.run.folder(run_id) as folder:
                is_brief = self._written > _ROOM and not trial.sources
                self._write_weights(trial, folder, is_brief)
                if self._features:
                    self._write_features(trial, folder, is_brief)

    def close_trial(self, trial: Trial, run_id: str) -> None:
        self.run.client.set_terminated(run_id, status_of(trial), int(trial.ended * 1000))

    def log_features(self, trial: Trial, run_id: str) -> None:
        with self.run.folder(run_id) as folder:
            self._write_features(trial, folder, is_brief=False)

    def _write_weights(self, trial: Trial, folder: Path, is_brief: bool) -> None:
        ensemble = trial.ensemble
        assert ensemble is not None
        weights = self._task.weights.meta_features(ensemble)[1]
        kept = self._kept(trial, is_brief)
        write_json(folder / "weights.json", {name: weights[name] for name in kept})
        if isinstance(ensemble.weights, RowWeights):
            by_knot = dict(zip(weights, ensemble.weights.table.T.tolist(), strict=True))
            write_json(
                folder / "row_weights.json",
                {"knots": ensemble.weights.knots.tolist(), "weights": {at: by_knot[at] for at in kept}},
            )
        if ensemble.decision is not None:
            write_json(folder / "decision.json", ensemble.decision.to_dict())
        if trial.sources:
            write_json(folder / "designs.json", {name: trial.sources[name] for name in ensemble.needs})

    def _kept(self, trial: Trial, is_brief: bool) -> list[str]:
        """The names of the meta-features to log. A brief trial has only those with weight."""
        assert trial.ensemble is not None
        weights, used = self._task.weights.meta_features(trial.ensemble)[1], trial.ensemble.used
        return [name for name, weight in weights.items() if weight or name in used or not is_brief]

    def _write_features(self, trial: Trial, folder: Path, is_brief: bool) -> None:
        assert trial.ensemble is not None
        task, rows, classes = self._task, self._task.rows, self._task.dataset.classes
        columns = task.weights.meta_features(trial.ensemble)[0]
        if is_brief:
            columns = {name: _rounded(columns[name]) for name in self._kept(trial, is_brief)}
        elif len(rows.y) >= _COMPACT_FROM:
            columns = {name: _narrowed(values) for name, values in columns.items()}
        target = rows.y if classes is None else classes[rows.y]
        table = pa.table({"row": task.dataset.rows[rows.rows], "fold": rows.folds, "target": target, **columns})
        encodings = dict.fromkeys(columns, "BYTE_STREAM_SPLIT") | dict.fromkeys(("row", "fold"), "DELTA_BINARY_PACKED")
        pq.write_table(
            table, folder / "meta_features.parquet", compression="zstd", use_dictionary=False, column_encoding=encodings
        )
        self._written += (folder / "meta_features.parquet").stat().st_size


def status_of(trial: Trial) -> str:
    return "FAILED" if trial.error else "KILLED" if trial.pruned else "FINISHED"


def _rounded(values: Array) -> Array:
    """To a power of two, which leaves the low bits zero, and so free once they are compressed."""
    if not 0 < (spread := values.std()) < np.inf:
        return values
    step = 2.0 ** (np.floor(np.log2(spread)) - _BRIEF_BITS)
    return _narrowed(np.round(values / step) * step)


def _narrowed(values: Array) -> Array:
    size = np.abs(values).max()
    return values.astype(np.float32) if 1e-30 < size < min(1e30, _FINE_ENOUGH * values.std()) else values


def _params(trial: Trial) -> dict[str, Any]:
    """A design's params or, for the blend, what its weighted columns have on each axis."""
    if not trial.sources or trial.ensemble is None:
        return in_play(trial.params)
    designs = [in_play(trial.sources[name]) for name in trial.ensemble.needs]
    axes = dict.fromkeys(axis for design in designs for axis in design)
    return {axis: "+".join(dict.fromkeys(str(at[axis]) for at in designs if axis in at)) for axis in axes}
