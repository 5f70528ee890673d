"""The evolved ensemble of Chawla and Sylvester, as an estimator."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from tailwise.data.splits import make_folds
from tailwise.ensembles.columns import Column, Ensemble
from tailwise.ensembles.evolved.blending import VoteBlender
from tailwise.ensembles.evolved.design import evolved_design
from tailwise.ensembles.task import classification_task
from tailwise.estimators.base import TableClassifier
from tailwise.evaluation.monitoring.reference import without_answers
from tailwise.metrics.class_objectives import class_objective, default_metric
from tailwise.parts.problem import Problem
from tailwise.utils.checks import one_of

_WEIGHTING_PARAMS = ("metric", "weighting", "thinning", "guard", "calibrate", "population", "generations")


@dataclass(eq=False, repr=False)
class EvolvedClassifier(TableClassifier):
    """A diverse pool of classifiers, whose weights are evolved on their out-of-fold predictions.

    Parameters
    ----------
    pool : str, estimator, dict or list
        A named pool ("diverse", "paper", "strong", "portfolio", "boosted", "forests", "smooth", "linear"), a
        built-in classifier's name, any scikit-learn classifier, an entry as in a search's `space`, or a list of these.
    bootstraps : int
        How many bootstrap copies of each learner to fit; 0 fits each once, on all rows.
    balancing : {"none", "smote", "upsample", "downsample", "class_weight"}
        How the classes are evened out for the members.
    level : int, "even" or list
        By how many percent the smaller classes grow. A list fits each learner at each level; 0 is unbalanced.
    weighting : {"genetic", "uniform", "accuracy", "f_measure", "best_member", "roc_hull", "stacked", "greedy"}
        How the members are weighted.
    metric : str, callable or cost matrix, optional
        The fitness: "f1", "f2", "roc_auc", "average_precision", "mcc", "balanced_accuracy" and others.
        By default "f1", or "macro_f1" for more than two classes of which none is named `positive`.
    thinning : float
        Members with less than this share of the largest weight are dropped, and neither stored nor run.
    voting : {"soft", "hard"}
        Whether members vote with probabilities or for one class.
    guard : bool
        Whether the weighting is guarded against overfitting a few rare rows.
    calibrate : bool
        Whether probabilities are calibrated and the threshold tuned. If not, the class with most weight wins.
    population, generations : int, optional
        The size of the genetic search. The paper has 250 and 1000.
    positive : label, optional
        The class that matters. By default, the rarest.
    monotone : dict, optional
        As in `AutoClassifier`. Members that cannot keep the constraints stay out of the pool.
    cv, literal, extrapolate, n_jobs, random_state
        As in `BinnedRegressor`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, as they came.
    positive_ : label
        The positive class.
    weights_ : Series
        Each stored member's weight, by name. They sum to 1.
    threshold_ : float or None
        The probability at which the positive class is chosen.
    """

    pool: Any = "diverse"
    _: KW_ONLY
    bootstraps: int = 0
    balancing: str = "none"
    level: Any = 200
    weighting: str = "genetic"
    metric: Any = None
    thinning: float = 0.0
    voting: str = "soft"
    guard: bool = True
    calibrate: bool = True
    population: int | None = None
    generations: int | None = None
    positive: Any = None
    monotone: Any = None
    cv: Any = 5
    literal: bool = False
    extrapolate: bool = False
    n_jobs: int | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the pool out of fold, weight it, and refit the members that stay. No group spans two folds."""
        dataset, seed = self._dataset(X, y, sample_weight, groups, self.cv), self._seed()
        problem = Problem.of(dataset, make_folds(dataset, self.cv, seed), seed)
        task = classification_task(dataset, problem, self.metric, self.positive, scored=False)
        assert isinstance(task.weights, VoteBlender)
        ensemble, self._nodes = self._fit_design(task, self._stored)
        self._blender, self.positive_ = task.weights, task.positive_class
        return self._adopt(ensemble)

    def reweight(self, **params: Any) -> Self:
        """Weight the stored members anew, with no refit.

        Takes new values of `metric`, `weighting`, `thinning`, `guard`, `calibrate`, `population` and
        `generations`. Members that thinning has dropped are gone, and cannot return.
        """
        check_is_fitted(self, "weights_", msg="This %(name)s has no out-of-fold votes to reweight. Fit it first.")
        for name in params:
            one_of(_WEIGHTING_PARAMS, name, "weighting parameter")
        wanted = self.get_params(deep=False) | params
        design, classes, positive = evolved_design(wanted), self.classes_, self._blender.objective.positive
        metric = default_metric(len(classes), self.positive) if wanted["metric"] is None else wanted["metric"]
        blender = replace(self._blender, objective=class_objective(metric, len(classes), positive, classes=classes))
        self.set_params(**params)
        self.model_, self._blender = without_answers(self.model_), blender
        return self._adopt(blender.weigh(self._columns, design))

    def _stored(self, ensemble: Ensemble) -> dict[str, Column]:
        return ensemble.used if self.thinning else ensemble.columns

    def _adopt(self, ensemble: Ensemble) -> Self:
        assert ensemble.decision is not None
        self._columns = self._stored(ensemble)
        self._nodes = {name: self._nodes[name] for name in self._columns}
        self.model_ = replace(self.model_, root=ensemble.root(self._nodes), decision=self._blender.finished(ensemble))
        self.weights_ = pd.Series(ensemble.named_weights)[list(self._columns)]
        self.threshold_ = ensemble.decision.threshold
        return self
