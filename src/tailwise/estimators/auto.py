"""The whole search, as estimators."""

import contextlib
import secrets
import sys
import time as clock
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tailwise.estimators.base import TableClassifier, TableEstimator, TableRegressor
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.params import EXCEED, LAYERS, QUANTILES, SHORTFALL, Param
from tailwise.search.constraints import constraint_notes
from tailwise.search.finishing import build_model
from tailwise.search.options import SearchOptions
from tailwise.search.running import run_search
from tailwise.search.setup import set_up, setup_notes, workers
from tailwise.tracking.recorder import Recorder
from tailwise.tracking.study.stored import StoredStudy
from tailwise.utils.durable import cause


@dataclass(eq=False, repr=False, kw_only=True)
class _Auto(TableEstimator):
    time: float | None = None
    trials: int | None = None
    max_latency: float | None = None
    preset: str = "default"
    space: Any = None
    extend: Any = None
    sampler: Any = "tpe"
    enqueue: Any = None
    monotone: Any = None
    cv: Any = None
    literal: bool = False
    extrapolate: bool = False
    max_fit_time: float | None = None
    memory: str | None = None
    cluster: str | None = None
    n_jobs: int | None = -1
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and refit the winner on all rows. Inside an active MLflow run, every trial is logged too."""
        start = clock.monotonic()
        dataset = self._dataset(X, y, sample_weight, groups, self.cv)
        settings = self.get_params(deep=False) | {"seed": self._seed(), "jobs": self._jobs()}
        del settings["random_state"], settings["n_jobs"], settings["literal"], settings["extrapolate"]
        del settings["monotone"]
        given = {name: value for name, value in settings.items() if value is not None}
        options = SearchOptions(**given)
        task, space, budget = set_up(dataset, options, start)
        notes = setup_notes(task, options) if dataset.classes is None else []
        notes += constraint_notes(task, space.refused)
        study = StoredStudy(None, f"{type(self).__name__}-{secrets.token_hex(4)}", task, space)
        study.begin()
        with contextlib.ExitStack() as stack:
            runner, log = stack.enter_context(workers(task, space, options)), None
            # An active run needs MLflow to be loaded, so a user without one never waits for the import.
            if "mlflow" in sys.modules and sys.modules["mlflow"].active_run():
                from tailwise.tracking import client_settings, descriptions, registry, runs, search_log, stores

                stack.enter_context(client_settings.client_settings())
                run = stack.enter_context(runs.Run(stores.connect(), study.name))
                (log := search_log.SearchLog(run, task, study.name, {})).log_settings(given, space)
            with Recorder(study, log) as recorder:
                found = run_search(task, space, runner, budget, options, [recorder])
                outcome = build_model(task, runner, budget, found, options.max_latency)
            if log is not None:
                try:
                    registry.log_model(log.run, outcome.model, None, descriptions.model_tags(outcome.model))
                    log.log_outcome(outcome, runner, interrupted=False)
                except Exception as error:  # the fitted estimator matters more than its record
                    outcome.warnings.append(
                        f"The model could not be logged ({cause(error)}). See tailwise.mlflow.log_model."
                    )
        study.study.set_user_attr("winner", outcome.winner.number)
        self._warn([*notes, *outcome.warnings, *recorder.warnings])
        self._keep(outcome.model, dataset)
        self.study_, self.scores_ = study.study, outcome.scores.validation
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class AutoRegressor(_Auto, TableRegressor):
    """Search binned ensembles and plain regressors, and blend the best.

    Parameters
    ----------
    time : float, optional
        The budget in seconds, refit included. It is 60 unless `trials` is given.
    trials : int, optional
        How many trials to run. Without `time`, the same seed then gives the same model.
    metric : str or callable
        What to optimise, such as "r2", "mae" or "sera".
    relevance : Relevance or {"boxplot", "adjusted", "density"}, optional
        Which targets are rare. It is fitted on the training targets.
    max_latency : float, optional
        The longest that the model may take over one row, in milliseconds.
    preset : {"default", "paper"}
        The search space to start from.
    space, extend : dict, optional
        Choices by axis, such as `{"regressor": ["ridge", MyRegressor()]}`, that replace the preset's or join them.
    sampler : {"tpe", "random", "grid"}, "module:factory" or optuna.samplers.BaseSampler
        What chooses the designs after the opening ones.
    enqueue : dict or list of dict, optional
        Designs to try first, such as `{"regressor": "ridge", "max_bins": 4}`.
    monotone : dict, optional
        Columns that no answer may fall with (1) or rise with (-1), such as `{"age": 1}`.
    cv : int, splitter or iterable of (train, validation) indices
        The validation folds. By default 5, or 3 if `time` is short for the rows.
    literal : bool
        Whether to take the table as it is. If not, codes for missing, integer codes, running numbers and outliers are
        found, and rows that repeat, share a subject or follow in time are split accordingly, as `tailwise.fit` does.
    extrapolate : bool
        Whether to predict a batch in which a whole column lies far outside its training range, as if in another unit.
    max_fit_time : float, optional
        A learner that takes more seconds over one fit fails. By default a quarter of `time`.
    memory : str, optional
        The most that the workers and the cache may hold, such as "8GB".
    cluster : str, optional
        The address of a running Dask scheduler, whose workers then do the fitting.
    n_jobs : int
        Worker processes; -1 is all cores.
    random_state : int, Generator, RandomState or None
        The seed of folds, learners and the search.

    Attributes
    ----------
    study_ : optuna.Study
        Every trial, in memory. Its user attribute `winner` is the number of the trial that is the model.
    scores_ : dict
        The winner's out-of-fold scores.
    """

    metric: Any = "r2"
    relevance: Relevance | str | None = None

    def predict(self, X: Any, *, focus: float | None = None) -> Array:
        """Predict each row, from the best overall (focus 0) to the best for the rare cases (focus 1).

        The default is 1 under `metric="sera"`, and otherwise 0. Only focus 0 is an expected value.
        """
        matrix = self._matrix(X)
        return self.model_.answer(matrix, focus=focus)["prediction"]

    def predict_quantiles(self, X: Any, quantiles: Sequence[float]) -> Array:
        """Each row's quantiles, one column for each level; 0.05 and 0.95 bound a 90 % interval."""
        return self._summary(X, QUANTILES, quantiles)

    def predict_exceed(self, X: Any, exceed: Sequence[float]) -> Array:
        """Each row's chance of a target above each of these values."""
        return self._summary(X, EXCEED, exceed)

    def predict_shortfall(self, X: Any, shortfall: Sequence[float]) -> Array:
        """Each row's expected shortfall: the mean of its targets above each of these quantiles."""
        return self._summary(X, SHORTFALL, shortfall)

    def predict_layers(self, X: Any, layers: Sequence[str]) -> Array:
        """The expected part of each row's target in each layer, such as "500:3000" or "3000:inf"."""
        return self._summary(X, LAYERS, layers)

    def _summary(self, X: Any, param: Param, given: Any) -> Array:
        matrix = self._matrix(X)
        answer = self.model_.answer(matrix, focus=0, **{param.name: given})
        return np.column_stack([answer[name] for name in param.columns(param.read(given))])


@dataclass(eq=False, repr=False, kw_only=True)
class AutoClassifier(_Auto, TableClassifier):
    """Search pools, balancing, weighting and thinning, and blend the best members.

    Parameters
    ----------
    metric : str, callable or cost matrix, optional
        What to optimise, such as "f1", "f2", "mcc" or "average_precision". By default "f1", or "macro_f1" for more
        than two classes of which none is named `positive`.
    positive : label, optional
        The class that matters. By default, the rarest.
    monotone : dict, optional
        For two classes: columns that the positive class's probability may not fall with (1) or rise with (-1).
        The positive class of 0 and 1 is then 1, unless `positive` is given.
    time, trials, max_latency, preset, space, extend, sampler, enqueue
        As in `AutoRegressor`.
    cv, literal, extrapolate, max_fit_time, memory, cluster, n_jobs, random_state
        As in `AutoRegressor`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, as they came.
    study_, scores_
        As in `AutoRegressor`.
    """

    metric: Any = None
    positive: Any = None
