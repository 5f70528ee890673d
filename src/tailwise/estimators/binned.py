"""The two regressor-classifier ensembles of Orhobor et al., as estimators."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from tailwise.data.splits import make_folds
from tailwise.ensembles.binned.design import BinnedDesign, binned_design
from tailwise.ensembles.binned.layers import Cutter, Layer
from tailwise.ensembles.columns import Column, Ensemble, fitted, leaves
from tailwise.ensembles.task import regression_task
from tailwise.estimators.base import TableRegressor
from tailwise.evaluation.monitoring.reference import with_reference
from tailwise.metrics.relevance import Relevance, as_relevance
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.resources import Resources, running
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.graph import Node
from tailwise.runtime.model import RegressionModel
from tailwise.utils.checks import whole_number


@dataclass(eq=False, repr=False)
class BinnedRegressor(TableRegressor):
    """Layers of 1 to `max_bins` bins, each a classifier that gates a regressor per bin, under convex weights.

    Parameters
    ----------
    regressor, classifier : str, estimator or dict
        The experts and the gate: a built-in name, any scikit-learn estimator, or an entry as in a search's `space`.
        A shared gate, such as "grid_forest", is fitted once for all layers; give it `balancing="none"`.
    discretizer : {"frequency", "kmeans", "width", "relevance", "supervised"} or list of float
        How the target is cut. A list gives your own edges.
    max_bins : int
        The most bins in a layer. It is lowered to what the target allows in every fold.
    balancing : {"upsample", "downsample", "class_weight", "smote", "none"}
        How the bins are evened out for the gate.
    correction : bool
        Whether a balanced gate's probabilities are taken back to the true bin shares.
    gate : {"multiclass", "federated"}
        One classifier of the bin, or one yes-or-no classifier for each bin.
    weighting : {"convex", "best_layer", "dynamic", "genetic", "greedy"}
        How the layers are blended. Dynamic weights depend on the row.
    metric : str or callable
        What the weights optimise.
    relevance : Relevance or {"boxplot", "adjusted", "density"}, optional
        Which targets are rare, for the metrics, discretizers and resamplers that ask.
    resampler : str or sampler, optional
        From `tailwise.resampling`; it is applied to the training rows of each fold.
    focus : float
        From 0 to 1, how far experts and gates are fitted to the rare rows rather than to all alike.
    clip : bool
        Whether each expert is held to its bin's range. The outer bins may reach half their range further.
    min_bin_rows : int, optional
        The fewest rows in a bin. By default a twentieth of the rows, up to 10.
    patience : int, optional
        Stop adding layers after this many in a row that do not pay.
    monotone : dict, optional
        Columns that no answer may fall with (1) or rise with (-1), such as `{"age": 1}`.
        Layers then need `classifier="grid_boosted"` or `"grid_boosted_stacked"`, and `balancing="none"`.
    cv : int, splitter or iterable of (train, validation) indices
        The folds for the meta-features. An int makes folds stratified on the target.
    literal : bool
        As in `AutoRegressor`. True gives the paper's method, which vets nothing.
    extrapolate : bool
        Whether to predict a batch in which a whole column lies far outside its training range, as if in another unit.
    n_jobs : int, optional
        Worker processes; -1 is all cores. The result does not depend on it.
    random_state : int, Generator, RandomState or None
        The seed of folds, balancing and learners.

    Attributes
    ----------
    max_bins_ : int
        How many layers were built.
    weights_ : ndarray of shape (max_bins_,)
        Non-negative, and summing to 1.
    best_layer_ : int
        The number of bins in the best single layer.
    meta_features_ : DataFrame
        Each layer's out-of-fold predictions, indexed by the row's position.
    scores_ : dict
        Out-of-fold scores, with cross-fitted weights.
    """

    regressor: Any = "ridge"
    classifier: Any = "random_forest"
    _: KW_ONLY
    discretizer: Any = "frequency"
    max_bins: int = 10
    balancing: str = "upsample"
    correction: bool = True
    gate: str = "multiclass"
    weighting: str = "convex"
    metric: Any = "r2"
    relevance: Relevance | str | None = None
    resampler: Any = None
    focus: float = 0.0
    clip: bool = True
    min_bin_rows: int | None = None
    patience: int | None = None
    monotone: Any = None
    cv: Any = 5
    literal: bool = False
    extrapolate: bool = False
    n_jobs: int | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Build the layers out of fold, weight them, and refit on all rows. No group spans two folds."""
        dataset, seed = self._dataset(X, y, sample_weight, groups, self.cv), self._seed()
        problem = Problem.of(dataset, make_folds(dataset, self.cv, seed), seed, relevance=as_relevance(self.relevance))
        task = regression_task(dataset, problem, self.metric)
        self._warn(task.notes)
        ensemble, nodes = self._fit_design(task, _used_and_best)
        self.best_layer_ = ensemble.facts["best_layer"]
        self._best_model = replace(self.model_, root=nodes[f"layer_{self.best_layer_}"])
        self.max_bins_, self.weights_ = len(ensemble.columns), ensemble.weights.values
        self.scores_ = ensemble.scores
        places = dataset.rows[task.rows.rows]
        self.meta_features_ = pd.DataFrame(task.weights.meta_features(ensemble)[0], index=places).sort_index()
        return self

    def predict_best_layer(self, X: Any) -> Array:
        """Predict with the best single layer, whatever the weighting."""
        matrix = self._matrix(X)
        check_is_fitted(self, "best_layer_", msg="A saved %(name)s keeps only its weighted layers. Fit it again.")
        return self._best_model.answer(matrix)["prediction"]


@dataclass(eq=False, repr=False)
class FederatedRegressor(TableRegressor):
    """One set of bins, each with a regressor and a yes-or-no classifier whose probability weights it.

    Parameters
    ----------
    n_bins : int
        The number of bins. It is lowered to what the target allows.
    regressor, classifier, discretizer, balancing, correction, relevance, resampler, clip, min_bin_rows
        As in `BinnedRegressor`.
    literal, extrapolate, n_jobs, random_state
        As in `BinnedRegressor`.

    Attributes
    ----------
    n_bins_ : int
        How many bins were made.
    bin_edges_ : ndarray of shape (n_bins_ - 1,)
        The target values between them.
    """

    regressor: Any = "ridge"
    classifier: Any = "random_forest"
    _: KW_ONLY
    discretizer: Any = "frequency"
    n_bins: int = 5
    balancing: str = "upsample"
    correction: bool = True
    relevance: Relevance | str | None = None
    resampler: Any = None
    clip: bool = True
    min_bin_rows: int | None = None
    literal: bool = False
    extrapolate: bool = False
    n_jobs: int | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Cut the target, and fit each bin's regressor and classifier."""
        dataset, relevance = self._dataset(X, y, sample_weight, validates=False), as_relevance(self.relevance)
        fixed = {"gate": "federated", "weighting": "convex", "focus": 0.0, "patience": None}
        count = {"max_bins": whole_number(self.n_bins, "n_bins", 1)}
        design = binned_design(self.get_params(deep=False) | fixed | count, relevance)
        if design.is_shared:
            raise InputError(f"{self.classifier} is one gate for all bins. Use BinnedRegressor, or another classifier.")
        problem = Problem.of(dataset, [], self._seed(), relevance=relevance)
        with running(problem, Resources(self._jobs())) as runner:
            root, cuts = runner.drive(_largest_layer(runner, design, Cutter(lenient_refit=False)))
        model = RegressionModel(dataset.schema, root, {"task": dataset.task, "target": dataset.target})
        self._keep(with_reference(model, dataset, dataset.rows[:0], None, {}), dataset)
        self.n_bins_ = len(cuts) + 1
        self.bin_edges_ = problem.edges(SEARCHED, cuts) if cuts else np.empty(0)
        return self


def _used_and_best(ensemble: Ensemble) -> dict[str, Column]:
    best = f"layer_{ensemble.facts['best_layer']}"
    return ensemble.used | {best: ensemble.columns[best]}


def _largest_layer(runner: Runner, design: BinnedDesign, cutter: Cutter) -> Steps[tuple[Node, tuple[int, ...]]]:
    count = design.max_bins
    while (cuts := (yield from cutter.cuts(runner, design, SEARCHED, count))) is None:
        count -= 1
    plan = yield from Layer(design, count, cutter).plan(runner, SEARCHED)
    assert plan is not None
    yield list(leaves(plan))
    return fitted(runner, plan), cuts
