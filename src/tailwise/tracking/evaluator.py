"""The `tailwise` evaluator of `mlflow.models.evaluate`.

MLflow imports this module for every evaluation, so all that is heavy waits until this evaluator is wanted.
"""

import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric
from mlflow.models.evaluation import EvaluationResult, ModelEvaluator
from mlflow.models.evaluation.artifacts import CsvEvaluationArtifact, ImageEvaluationArtifact

from tailwise.runtime.errors import InputError, TailwiseWarning

# MLflow's default evaluator may log to the same run, and has its own meaning for these.
_OF_THE_RARE = ("precision", "recall", "f1", "roc_auc", "average_precision")
_FOLDER = "tailwise"


class RareCaseEvaluator(ModelEvaluator):
    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: Any, **kwargs: Any) -> bool:
        """MLflow asks every installed evaluator, so this one joins in only when the config has a key of its own."""
        return model_type in ("regressor", "classifier") and bool(
            {"relevance", "positive", "metric"} & set(evaluator_config or ())
        )

    def evaluate(
        self,
        *,
        model_type: str,
        dataset: Any,
        run_id: str,
        evaluator_config: dict[str, Any],
        model: Any = None,
        predictions: str | None = None,
        model_id: str | None = None,
        **kwargs: Any,
    ) -> EvaluationResult:
        from tailwise.evaluation.answers import Answers, ask
        from tailwise.evaluation.cases import Cases
        from tailwise.evaluation.scoring import class_cases, number_cases, scores_of, with_objectives
        from tailwise.report.verdict import errors_section
        from tailwise.tracking.stores import connect

        if not dataset.has_targets:
            raise InputError("The tailwise evaluator needs the true values. Give targets.")
        y, config, classifies = dataset.labels_data, evaluator_config, model_type == "classifier"
        if model is None:
            found = {"the model": Answers.of(dataset.predictions_data, None)}
        else:
            found = {"the model": ask(model, dataset.features_data, classifies, predictions)}
        weight = _weights(config.get("sample_weights"), found["the model"].about.get("weight"), dataset)
        cases: Cases
        if classifies:
            cases = class_cases(y, weight, found, config.get("positive", config.get("pos_label")))
        else:
            cases = number_cases(y, weight, found, config.get("relevance", "auto"))
            if not cases.has_rare:
                warnings.warn(f"SERA is 0 for every model. {cases.relevance.describe()}", TailwiseWarning, stacklevel=2)
        prefix = config.get("metric_prefix", "")
        cases, objectives, notes = with_objectives(
            cases, found, config.get("metric"), "the key 'metric' of evaluator_config"
        )
        for note in notes:
            warnings.warn(note, TailwiseWarning, stacklevel=2)
        scores = scores_of(cases, "the model", objectives)
        taken = ["roc_auc"] if len(getattr(cases, "labels", ())) > 2 else []  # MLflow's is a mean over the classes
        metrics = {prefix + at.name: scores[at.name] for at in objectives if at.name in scores and at.name not in taken}
        for name, value in scores.items():
            metrics[f"{prefix}rare_{name}" if name in _OF_THE_RARE else prefix + name] = value
        client, now = connect(), int(time.time() * 1000)
        of_data = {"dataset_name": dataset.name, "dataset_digest": dataset.digest} if dataset.digest else {}
        logged = [Metric(name, value, now, 0, model_id, **of_data) for name, value in metrics.items()]
        client.log_batch(run_id, logged, synchronous=True)
        return EvaluationResult(metrics, _log_panels(client, run_id, errors_section(cases), prefix), run_id)


def _weights(given: Any, column: str | None, dataset: Any) -> Any:
    """Those that were `given`, or else those in the `column` that weighed the model's training rows."""
    from tailwise.metrics.checks import as_weight
    from tailwise.runtime.inputs.frames import locate

    if given is None and column is not None:
        (at,) = locate([column], [str(name) for name in getattr(dataset.features_data, "columns", ())])
        if at is None:
            note = f"These rows have no column {column!r}, so each has the same weight. sample_weights gives others."
            warnings.warn(note, TailwiseWarning, stacklevel=3)
        else:
            given = dataset.features_data.iloc[:, at]
    return None if given is None else as_weight(given, len(dataset.labels_data))


def _log_panels(client: MlflowClient, run_id: str, section: Any, prefix: str) -> dict[str, Any]:
    from tailwise.report.figures import Plot, picture
    from tailwise.utils.escaping import inert

    root, artifacts = f"{client.get_run(run_id).info.artifact_uri}/{_FOLDER}", {}
    with tempfile.TemporaryDirectory() as folder:
        for panel in section.panels:
            drawn = isinstance(panel, Plot)
            path = Path(folder, f"{prefix.replace('/', '_')}{panel.name}.{'png' if drawn else 'csv'}")
            if drawn:
                path.write_bytes(picture(panel, "png"))
            else:
                inert(panel.frame)[0].to_csv(path, index=False)
            kind = ImageEvaluationArtifact if drawn else CsvEvaluationArtifact
            artifacts[f"{_FOLDER}_{path.stem}"] = kind(f"{root}/{path.name}")
        client.log_artifacts(run_id, folder, _FOLDER)
    return artifacts


def _teach_the_default_evaluators() -> None:
    """Last in this module, since the registry loads the class above as it is imported."""
    from mlflow.models.evaluation.evaluator_registry import _model_evaluation_registry as registry

    from tailwise.tracking.default_evaluators import Classifier, Shap

    for evaluator in (Classifier, Shap):
        registry.register_builtin(evaluator.name, evaluator)


_teach_the_default_evaluators()
