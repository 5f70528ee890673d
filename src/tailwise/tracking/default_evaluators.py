"""MLflow's own evaluators for classes and for SHAP, taught to read a tailwise model's answer.

They take all that a model gives for its prediction, and ours gives a frame. Any other model is left to them.
"""

import logging
from types import SimpleNamespace
from typing import Any

import numpy as np
from mlflow.models.evaluation.evaluators.classifier import ClassifierEvaluator
from mlflow.models.evaluation.evaluators.shap import ShapEvaluator
from mlflow.pyfunc import _ServedPyFuncModel

from tailwise.runtime.inputs.cells import spell

_LOG = logging.getLogger(ShapEvaluator.__module__)


def _is_ours(model: Any) -> bool:
    return "tailwise" in getattr(getattr(model, "metadata", None), "flavors", ())


class Classifier(ClassifierEvaluator):
    def _generate_model_predictions(self, model: Any, input_df: Any) -> tuple[Any, Any]:
        """Probabilities come in the order of the sorted labels, if those are the model's classes."""
        if not _is_ours(model):
            return super()._generate_model_predictions(model, input_df)
        answer = model.predict(input_df)
        predicted = answer["prediction"].to_numpy()
        labels = np.concatenate([self.y_true, predicted]) if self.label_list is None else self.label_list
        given = {name for name in answer if name.startswith("probability_")}
        names = [
            name if (name := f"probability_{label}") in given else f"probability_{spell(label)}"
            for label in np.unique(labels).tolist()
        ]
        if set(names) != given:
            _LOG.warning("These rows' labels are not the model's classes, so its probabilities are not scored.")
            return predicted, None
        return predicted, answer[names].to_numpy()


class Shap(ShapEvaluator):
    def _evaluate(self, model: Any, *arguments: Any, **keywords: Any) -> Any:
        if not _is_ours(model) or isinstance(model, _ServedPyFuncModel):
            return super()._evaluate(model, *arguments, **keywords)
        # MLflow means to skip a table with text, but fails on pandas' own types as it looks.
        if not all(isinstance(kind, np.dtype) for kind in self.X.get_original().dtypes):
            _LOG.warning("SHAP values are not logged, as they need columns of plain numbers. See tailwise explain.")
            return None
        plain: Any = SimpleNamespace(predict=lambda rows: model.predict(rows)["prediction"].to_numpy())
        return super()._evaluate(plain, *arguments, **keywords)
