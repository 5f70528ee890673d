"""scikit-learn's conventions for input, shared by all the estimators."""

import contextlib
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from tailwise.data.arrays import dataset_from_arrays, vetted
from tailwise.data.dataset import Dataset
from tailwise.data.fingerprints import fingerprints
from tailwise.data.options import DataOptions
from tailwise.ensembles.columns import Column, Ensemble, refit
from tailwise.ensembles.explanation import explain
from tailwise.ensembles.task import Task
from tailwise.evaluation.monitoring.reference import with_reference
from tailwise.parts.problem import SEARCHED
from tailwise.parts.resources import Resources, running
from tailwise.runtime.about import About
from tailwise.runtime.arrays import Array
from tailwise.runtime.background import quantile_table
from tailwise.runtime.errors import InputError, TailwiseWarning
from tailwise.runtime.graph import Node
from tailwise.runtime.model import ClassModel, Model
from tailwise.runtime.stakes import read_costs
from tailwise.search.constraints import checked, constraint_notes
from tailwise.utils.checks import core_count, whole_number, yes_or_no


def _as_table(X: Any) -> Any:
    """Frames keep their columns and kinds. Anything else must be a two-dimensional array."""
    if hasattr(X, "columns"):
        return X
    table = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    if not sparse.issparse(table) and table.dtype == object:
        with contextlib.suppress(ValueError):  # text stays as it is, to be read as categories
            return table.astype(float)
    return table


def _as_labels(y: Any) -> Any:
    """scikit-learn would turn pandas' nullable booleans and integers into floats."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        return np.reshape(_as_labels(y.iloc[:, 0]), (-1, 1))
    if (kind := getattr(getattr(y, "dtype", None), "numpy_dtype", None)) is None or kind.kind not in "biu":
        return y
    return y if pd.isna(y).any() else y.to_numpy(kind)


class TableEstimator(BaseEstimator):
    random_state: Any
    n_jobs: int | None
    literal: bool
    extrapolate: bool
    model_: Model

    def _dataset(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None, cv: Any = None, validates: bool = True
    ) -> Dataset:
        name = type(self).__name__
        if y is None:
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        X, y = _as_table(X), column_or_1d(_as_labels(y) if is_classifier(self) else y, warn=True)
        if len(y) < 2:
            raise InputError(f"{name} needs at least 2 rows; got {len(y)} sample.")
        task = "classification" if is_classifier(self) else "regression"
        if task == "classification" and y.dtype.kind == "f":
            check_classification_targets(check_array(y, ensure_2d=False, input_name="y"))
        dataset = dataset_from_arrays(X, y, task=task, sample_weight=sample_weight, groups=groups)
        if dataset.classes is not None:
            if len(dataset.classes) < 2:
                raise InputError(f"The target has only one class, {dataset.classes[0]!r}; {name} needs two.")
            self.classes_ = dataset.classes
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(column, str) for column in X.columns):
            self.feature_names_in_ = np.array(list(X.columns), dtype=object)
        self._warn(dataset.notes)
        split = "auto" if validates and isinstance(cv, Integral | float | None) else "random"
        monotone = () if (given := getattr(self, "monotone", None)) is None else given
        kept = vetted(dataset, DataOptions(literal=yes_or_no(self.literal, "literal"), split=split, monotone=monotone))
        if len(kept) < len(dataset) and (isinstance(cv, Iterable) or hasattr(cv, "test_fold")):
            raise InputError(
                f"cv gives row positions, but the target in row {np.setdiff1d(dataset.rows, kept.rows)[0] + 1} is an "
                "outlier or a code for missing. Remove such rows first, or keep them with literal=True."
            )
        self._warn(kept.notes)
        return kept

    def _fit_design(
        self, task: Task, wanted: Callable[[Ensemble], dict[str, Column]]
    ) -> tuple[Ensemble, dict[str, Node]]:
        """Build and weight the columns that the parameters describe, refit the `wanted` ones, and keep the model."""
        design = task.columns.design(self.get_params(deep=False))
        self._warn(constraint_notes(task, {}))
        with running(task.problem, Resources(self._jobs())) as runner:
            ensemble = task.weights.weigh(runner.drive(task.columns.grow(runner, design)).columns, design)
            refitted = runner.drive(refit(runner, wanted(ensemble), SEARCHED))
        self._warn([f"{name} could not be refitted, so its fold models are averaged." for name in refitted.averaged])
        model = checked(task.models.model(ensemble, refitted.nodes), task)
        self._keep(with_reference(model, task.dataset, task.rows.rows, ensemble.answers, ensemble.scores), task.dataset)
        return ensemble, refitted.nodes

    def _keep(self, model: Model, dataset: Dataset) -> None:
        about = About(learned=fingerprints(dataset), literal=self.literal)
        if "background" not in model.about:
            about["background"] = quantile_table(dataset.schema, dataset.X)
        self.model_ = replace(model, about=model.about | about)

    def _warn(self, notes: list[str]) -> None:
        for note in notes:
            warnings.warn(note, TailwiseWarning, stacklevel=4)

    def _matrix(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        X = _as_table(X)
        if not hasattr(X, "columns") and X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return self.model_.range_check(self.extrapolate).passed(self.model_.schema.matrix(X))

    def explain(self, row: Any) -> dict[str, Any]:
        """Why one row gets its answer: each member's weight and answer and, for a number, the likely bins.

        `row` is a table of one row, such as `X[:1]`. The result holds plain values, ready for JSON.
        """
        matrix = self._matrix(row)
        if len(matrix) != 1:
            raise InputError(f"explain takes one row, such as X[:1]; got {len(matrix)}.")
        return explain(self.model_, matrix)

    def predict_reasons(self, X: Any, reasons: int = 3, **params: Any) -> pd.DataFrame:
        """Each row's answer, and the `reasons` columns that moved it most, with effects that add up to it.

        `params` are those of a served model, such as `quantiles=[0.99], reasons_for="quantile_0.99"`.
        """
        matrix = self._matrix(X)
        self.model_.check_params({"reasons", *params})
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self.model_.answer(matrix, reasons=reasons, **params), index=index)

    def _seed(self) -> int:
        state = self.random_state
        if isinstance(state, np.random.RandomState):
            return int(state.randint(2**31))
        if state is None or isinstance(state, np.random.Generator):  # None leaves NumPy's global generator alone
            return int(np.random.default_rng(state).integers(2**31))
        return whole_number(state, "random_state, unless it is None or a NumPy generator,", 0)

    def _jobs(self) -> int:
        return core_count(self.n_jobs, "n_jobs") or 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class TableRegressor(RegressorMixin, TableEstimator):
    def predict(self, X: Any) -> Array:
        """Predict a number for each row. A frame's columns are matched by name."""
        matrix = self._matrix(X)
        return self.model_.answer(matrix)["prediction"]


class TableClassifier(ClassifierMixin, TableEstimator):
    model_: ClassModel

    def predict_proba(self, X: Any, *, base_rate: float | None = None) -> Array:
        """Each row's probabilities, in the order of `classes_`.

        `base_rate` is the share of positives among rows like these, if the training rows had another.
        """
        matrix = self._matrix(X)
        return self.model_.at_base_rate(base_rate).probabilities(matrix)

    def predict(
        self,
        X: Any,
        *,
        threshold: float | None = None,
        base_rate: float | None = None,
        precision: float | None = None,
        recall: float | None = None,
        miss_cost: Any = None,
        flag_cost: float | None = None,
        false_alarm_cost: Any = None,
    ) -> Array:
        """Predict each row's label by the tuned rule, or flag the positive class by another.

        That is a `threshold`, the threshold for a `precision` or a `recall`, or the cheapest decision. A positive
        that is missed costs `miss_cost`, any flag `flag_cost`, and a wrong flag `false_alarm_cost` more. The first
        and the last are a column's name, a number, or a number for each row. `base_rate` is as in `predict_proba`.
        """
        matrix = self._matrix(X)
        rule = {"threshold": threshold, "precision": precision, "recall": recall}
        rule |= {"miss_cost": miss_cost, "flag_cost": flag_cost, "false_alarm_cost": false_alarm_cost}
        model = self.model_.at_base_rate(base_rate)
        return self.classes_[model.decide(matrix, rule | read_costs(X, model.schema, rule))[1]]

    def threshold_for(
        self, *, precision: float | None = None, recall: float | None = None, base_rate: float | None = None
    ) -> float:
        """The threshold on the positive class's probability that gives new rows this precision, or this recall."""
        check_is_fitted(self, "model_")
        return self.model_.at_base_rate(base_rate).decision.threshold_for(precision, recall)
