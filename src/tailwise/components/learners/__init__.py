"""The tables of regressors and classifiers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tailwise.components.entries import described
from tailwise.components.learners import boosting, classic, distances, forests, gates, kernel, linear, network
from tailwise.components.learners.foreign import foreign_learner
from tailwise.components.learners.logged import on_logarithm
from tailwise.components.learners.oblivious import catboost
from tailwise.components.learners.ramps import on_ramps
from tailwise.components.learners.screened import KEPT_FEATURES, on_screened
from tailwise.components.learners.variants import variant
from tailwise.components.sparse_encoders import SPARSE
from tailwise.components.training import Cost, Learner
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import look_up

_RIDGE = Learner("ridge", linear.ridge, "dense", Cost(0.004, 1.5e-4, 1.3, 0.95))
_LASSO = Learner("lasso", linear.lasso, "dense", Cost(0.015, 1.5e-4, 1.0, 1.15))
_GLM = Learner("tweedie_glm", linear.tweedie, "dense", Cost(0.05, 1.5e-3, 0.8), positive=True)
_FOREST = Learner("random_forest", forests.forest, "forest", Cost(0.03, 0.03, 1.1, 0.45, many_power=0.9))
_EXTRA = Learner("extra_trees", forests.forest, "forest", Cost(0.03, 0.028, 1.1, 0.5), {"extra": True})
_LIGHTGBM = Learner("lightgbm", boosting.lightgbm, "native", Cost(0.02, 0.025, 0.9, 0.5, 0.3, 1.0))
_QUICK_ROWS = 250_000
_QUICK = Learner(
    "lightgbm_quick",
    boosting.lightgbm,
    "boosted",
    Cost(0.02, 0.007, 0.9, 0.5, 1.0, most_rows=_QUICK_ROWS),
    {"rate": 0.18, "rounds": 100, "leaf": 50, "num_leaves": 127, "bagging_fraction": 1.0, "most_rows": _QUICK_ROWS},
)
_XGBOOST = Learner("xgboost", boosting.xgboost, "boosted", Cost(0.03, 0.02, 0.8, 0.58, 0.3, 1.0))
_CATBOOST = Learner("catboost", catboost, "boosted", Cost(0.12, 0.045, 0.7, 0.65))
_KERNEL = Learner("kernel", kernel.kernel_ridge, "smooth", Cost(0.01, 0.15, 0.65, 0.23))
_MLP = Learner("mlp", network.network, "smooth", Cost(0.05, 0.07, 0.6, 0.5))
_TREE = Learner("tree", forests.tree, "forest", Cost(0.002, 5e-4, 1.0, 0.8))
_KNN = Learner("knn", distances.neighbours, "dense", Cost(0.01, 0.0015, 1.8, 0.5))
_LOGISTIC = Learner("logistic", linear.logistic, "dense", Cost(0.005, 5e-5, outputs_power=0.3))
_KERNEL_CLASSES = replace(_KERNEL, fit=kernel.kernel_classes, cost=replace(_KERNEL.cost, outputs_power=1.0))
_SMALL_NETWORK = {"hidden": (64, 32), "epochs": 60, "steps": 1500}
_WIDE_NETWORK = {"pieces": 32, "height": 0.4, "hidden": (256, 128), "steps": 4000}
_MODEL_TREE = Learner("logistic_tree", classic.model_tree, "dense", Cost(0.03, 1e-3), {"model": "logistic"})


def _logged(learner: Learner) -> Learner:
    return replace(learner.variant(f"{learner.name}_log", inner=learner.fit), fit=on_logarithm, positive=True)


def _ramped(learner: Learner, name: str, **settings: Any) -> Learner:
    return replace(learner.variant(name, under=learner.fit, **settings), fit=on_ramps, view="smooth")


def _screened(learner: Learner) -> Learner:
    screened = learner.variant(f"{learner.name}_screened", under=learner.fit, keep=KEPT_FEATURES)
    return replace(screened, fit=on_screened, cost=replace(learner.cost, rate=learner.cost.rate / 3))


_TWEEDIE = replace(
    _LIGHTGBM.variant("lightgbm_tweedie", objective="tweedie", tweedie_variance_power=1.4), positive=True
)
_RIDGE_RAMPS = _ramped(_RIDGE, "ridge_ramps", pieces=8, height=2.0)
_KERNEL_RAMPS = _ramped(_KERNEL, "kernel_ramps", pieces=8, own=0.6, rotate=False)
_MLP_RAMPS = _ramped(_MLP, "mlp_ramps", pieces=16, height=0.5, own=0.7)
_MLP_DEEP = _MLP_RAMPS.variant("mlp_ramps_deep", hidden=(96, 96, 64), pieces=6, height=0.8, rate=0.004, decay=0.4)


def _table(*learners: Learner) -> dict[str, Learner]:
    return {learner.name: learner for learner in learners}


def _sparse(learner: Learner, **settings: Any) -> Learner:
    return replace(learner.variant(f"{learner.name}_sparse", **settings), view=SPARSE)


def reads_sparse(learner: Learner) -> bool:
    fits = {linear.ridge, linear.lasso, linear.logistic, boosting.lightgbm, on_logarithm}
    by_column = {*boosting.BY_COLUMN, "interaction_constraints", "linear_tree"}
    return fits.issuperset(learner.fits) and not by_column & learner.settings.keys()


REGRESSORS = _table(
    *map(_sparse, (_RIDGE, _LASSO, _LIGHTGBM)),
    _logged(_sparse(_RIDGE)),
    _RIDGE,
    _LASSO,
    _FOREST.variant("random_forest", leaf=3),
    _EXTRA.variant("extra_trees", leaf=3),
    _LIGHTGBM,
    _QUICK,
    _XGBOOST,
    _CATBOOST,
    _LIGHTGBM.variant("lightgbm_extra", extra_trees=True, rate=0.07, num_leaves=40, min_data_in_leaf=5),
    _LIGHTGBM.variant("lightgbm_shallow", rate=0.07, num_leaves=6),
    _TWEEDIE,
    _TWEEDIE.variant("lightgbm_tweedie_shallow", tweedie_variance_power=1.5, num_leaves=4, leaf=100),
    _GLM,
    _ramped(_GLM, "tweedie_glm_ramps", pieces=4, height=1.5),
    _KERNEL,
    _KERNEL.variant("kernel_axes", rotate=False),
    _MLP,
    _RIDGE_RAMPS,
    _KERNEL_RAMPS,
    _KERNEL_RAMPS.variant("kernel_ramps_rotated", pieces=4, own=0.3, rotate=True),
    _MLP_RAMPS,
    replace(_MLP_RAMPS.variant("mlp_ramps_wide", **_WIDE_NETWORK), cost=Cost(0.1, 0.14, 0.6, 0.5)),
    _MLP_DEEP,
    _logged(_MLP_DEEP),
    *map(_screened, (_KERNEL, _LIGHTGBM)),
    *map(_logged, (_RIDGE, _KERNEL, _MLP, _LIGHTGBM, _CATBOOST, _RIDGE_RAMPS, _KERNEL_RAMPS, _MLP_RAMPS)),
    _RIDGE.variant("paper_ridge", folds=10),
    _LASSO.variant("paper_lasso", folds=10, penalties=50),
    _FOREST.variant("paper_random_forest", trees=1000, features=1 / 3, leaf=5),
    _XGBOOST.variant(
        "paper_xgboost",
        rounds=1500,
        rate=(0.001, 0.01, 0.1, 0.2, 0.3),
        subsample=1.0,
        colsample_bytree=1.0,
        min_child_weight=1,
    ),
)

CLASSIFIERS = _table(
    _sparse(_LOGISTIC),
    _sparse(_LOGISTIC).variant("logistic_reweighted", reweighted=True),
    _sparse(_LIGHTGBM, rate=0.08, rounds=500),
    _FOREST.variant("random_forest", leaf=2),
    _EXTRA,
    _LIGHTGBM.variant("lightgbm", rate=0.08, rounds=500),
    _QUICK,
    _XGBOOST.variant("xgboost", rate=0.12, rounds=400),
    replace(_CATBOOST.variant("catboost", rounds=600), cost=replace(_CATBOOST.cost, outputs_power=0.6)),
    _LIGHTGBM.variant("lightgbm_extra", extra_trees=True, rate=0.08, rounds=700, leaf=5),
    _LIGHTGBM.variant("lightgbm_shallow", rate=0.08, rounds=700, num_leaves=6),
    _LOGISTIC,
    _ramped(_LOGISTIC, "logistic_ramps", pieces=6, own=0.5),
    Learner("naive_bayes", linear.naive_bayes, "dense", Cost(0.002, 2e-5)),
    _TREE,
    _KNN,
    Learner("svm", distances.svm, "dense", Cost(0.03, 0.05, 1.0, 0.15, 0.8)),
    _MLP.variant("mlp", **_SMALL_NETWORK),
    _MLP_RAMPS.variant("mlp_ramps", **_SMALL_NETWORK),
    _KERNEL_CLASSES,
    _ramped(_KERNEL_CLASSES, "kernel_ramps", pieces=8, own=0.6, rotate=False),
    _TREE.variant("unpruned_tree", criterion="entropy", leaf=1),
    _TREE.variant("pruned_tree", criterion="entropy", leaf=2, pruning=5.0),
    _TREE.variant("stump", criterion="entropy", leaf=1, depth=1),
    _KNN.variant("nearest_neighbour", k=1),
    Learner("rules", classic.rules, "forest", Cost(0.01, 2e-3, outputs_power=0.8)),
    Learner("one_rule", classic.one_rule, "forest", Cost(0.005, 1e-3)),
    _MODEL_TREE,
    _MODEL_TREE.variant("naive_bayes_tree", model="naive_bayes"),
    _FOREST.variant("paper_random_forest", trees=1000, features="sqrt"),
    _KNN.variant("paper_knn", k=(1, 3, 5, 7, 11, 13, 15)),
)


def _stacked(gate: Learner, **settings: Any) -> Learner:
    return replace(gate.variant(f"{gate.name}_stacked", inner=gate.fit, **settings), fit=gates.on_residuals)


_FOREST_GATE = Learner("grid_forest", gates.forest_gate, "forest", Cost(0.03, 0.014, 1.0, 0.5, most_rows=50_000))
_BOOSTED_GATE = Learner(
    "grid_boosted", gates.boosted_gate, "native", Cost(0.04, 0.02, 0.9, 0.5), {"rate": 0.09, "rounds": 600}
)
_NETWORK_GATE = replace(
    _MLP_RAMPS.variant("grid_network", under=gates.network_gate, epochs=50), cost=Cost(0.05, 0.06, 0.6, 0.5)
)

SHARED_GATES = _table(
    _FOREST_GATE,
    _BOOSTED_GATE,
    _NETWORK_GATE,
    _stacked(_FOREST_GATE),
    _stacked(_BOOSTED_GATE, rate=0.06, num_leaves=12, extra_trees=True),
    _stacked(_NETWORK_GATE, epochs=30, rate=0.003),
)


def as_learner(choice: Any, *, classifies: bool) -> Learner:
    """A learner from a built-in name, any scikit-learn estimator, or an entry with `base` or `class`."""
    if isinstance(choice, Learner):
        return choice
    table, role = (CLASSIFIERS, "classifier") if classifies else (REGRESSORS, "regressor")
    if isinstance(choice, str):
        return look_up(table, choice, role)
    if isinstance(choice, Mapping) and "base" in choice:
        learner = variant(choice, lambda base: look_up(table, base, role), classifies)
    else:
        name, estimator = described(choice)
        learner = foreign_learner(estimator, name, classifies)
    if learner.name in table | SHARED_GATES:
        raise InputError(f"{learner.name!r} is the name of a built-in learner. Give yours another name.")
    return learner
