"""The built-in search spaces, and the designs that each search tries first.

Axes are asked in the order in which they are listed. The first choice on each is its default: what a trial is taken
to have had if it was stored before the axis existed. A learner's setting is a `Range`, listed right after `regressor`,
with a rule in `when` that names the regressors which take it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tailwise.components.learners import CLASSIFIERS, SHARED_GATES
from tailwise.components.learners.tuned import TUNED
from tailwise.components.pools import POOLS
from tailwise.ensembles.binned.design import SHARED_BALANCERS
from tailwise.search.axes import Choices, Range
from tailwise.search.traits import QUICK, TableTraits

Params = dict[str, Any]
GLM = "tweedie_glm"
BINS = "max_bins"
ROWS = "max_rows"
SHARED = tuple(SHARED_GATES)


@dataclass(frozen=True)
class Presets:
    """`learners` is the axis of plain learners.

    Given the earlier answers, `when` says whether an axis plays a part, and `only` which of its choices are open.
    A choice that it never `admits` is no part of any space.
    `rules` tells a user as much. With a `shared` classifier, a design needs no parts but its gate and its regressor.
    """

    spaces: Mapping[str, Mapping[str, Choices]]
    portfolio: Callable[[TableTraits], Sequence[Params]]
    when: Mapping[str, Callable[[Params], bool]]
    only: Mapping[str, Callable[[Params, list[Any]], list[Any]]]
    learners: str
    rules: str
    shared: Sequence[str] = ()
    admits: Callable[[str, Any], bool] = lambda axis, choice: True


_BINNED: dict[str, Choices] = {
    "regressor": [
        *("ridge", "lasso", "random_forest", "extra_trees", "lightgbm", "xgboost", "kernel", "mlp"),
        *("lightgbm_extra", "lightgbm_shallow", "lightgbm_tweedie", "kernel_axes"),
        *("kernel_screened", "lightgbm_screened", "tweedie_glm", "tweedie_glm_ramps", "lightgbm_tweedie_shallow"),
        *("ridge_ramps", "kernel_ramps", "kernel_ramps_rotated", "mlp_ramps", "mlp_ramps_wide"),
        *("ridge_log", "lightgbm_log", "kernel_log", "mlp_log", "ridge_ramps_log", "kernel_ramps_log", "mlp_ramps_log"),
        *("catboost", "catboost_log", "mlp_ramps_deep", "mlp_ramps_deep_log", QUICK, *TUNED),
    ],
    "log_target": [False, True],
    "learning_rate": Range(0.025, 0.15, 0.06, log=True),
    "depth": Range(3, 9, 6),
    "l2_leaf_reg": Range(0.5, 30.0, 3.0, log=True),
    "num_leaves": Range(4, 128, 31, log=True),
    "feature_fraction": Range(0.2, 1.0, 0.6),
    "ramps": Range(4, 48, 16, log=True),
    "weight_decay": Range(0.02, 1.5, 0.15, log=True),
    "width": Range(48, 256, 128, log=True),
    "max_bins": list(range(1, 11)),
    "discretizer": ["frequency", "kmeans", "width", "relevance", "supervised"],
    "classifier": [
        "random_forest",
        "lightgbm",
        "logistic",
        "knn",
        "xgboost",
        "tree",
        "naive_bayes",
        "mlp_ramps",
        *SHARED,
    ],
    "balancing": ["none", "upsample", "downsample", "class_weight", "smote"],
    "correction": [True, False],
    "gate": ["multiclass", "federated"],
    "weighting": ["convex", "dynamic"],
    "resampler": ["none"],
    "focus": [0.0, 1.0],
    "clip": [True],
    "min_bin_rows": [None],
    "patience": [2],
}

_BINNED_PAPER: dict[str, Choices] = _BINNED | {
    "regressor": ["paper_ridge", "paper_lasso", "paper_xgboost", "paper_random_forest"],
    "max_bins": [10],
    "discretizer": ["frequency", "kmeans"],
    "classifier": ["naive_bayes", "tree", "paper_knn", "paper_random_forest"],
    "balancing": ["upsample"],
    "correction": [False],
    "gate": ["multiclass"],
    "weighting": ["convex", "best_layer"],
    "focus": [0.0],
    "clip": [False],
    "min_bin_rows": [50],
    "patience": [None],
}


def _is_binned(at: Params) -> bool:
    return at[BINS] > 1


def _is_shared(at: Params) -> bool:
    return at.get("classifier") in SHARED


def in_play(params: Params) -> Params:
    """What is logged of a design. A shared gate is ruled out by some choices of these axes, and reads none."""
    return {axis: at for axis, at in params.items() if not (axis in ("gate", "resampler") and _is_shared(params))}


def _has_own_gates(at: Params) -> bool:
    return _is_binned(at) and not _is_shared(at)


def _unless_shared(*always: Any) -> Callable[[Params, list[Any]], list[Any]]:
    return lambda at, listed: [name for name in listed if name in always or not _is_shared(at)]


def _tunes(axis: str) -> Callable[[Params], bool]:
    return lambda at: at["regressor"] in TUNED and axis in TUNED[at["regressor"]][1]


def _focuses(at: Params, listed: list[Any]) -> list[Any]:
    """Focus is searched for built-in plain learners alone: a user's own may take no weights."""
    return listed if not _is_binned(at) and at["regressor"] in _BINNED["regressor"] else listed[:1]


_BINNED_WHEN: dict[str, Callable[[Params], bool]] = {
    **dict.fromkeys(("discretizer", "classifier", "balancing", "gate", "weighting", "min_bin_rows"), _is_binned),
    **{axis: _tunes(axis) for _, axes in TUNED.values() for axis in axes},
    "log_target": lambda at: at["regressor"] in TUNED,
    "patience": _has_own_gates,
    "correction": lambda at: _has_own_gates(at) and at["balancing"] not in ("none", None),
}


def _plain(regressor: str, **more: Any) -> Params:
    return {"regressor": regressor, "max_bins": 1, **more}


def _layers(regressor: str, classifier: str, max_bins: int = 6, **more: Any) -> Params:
    return {"regressor": regressor, "classifier": classifier, "discretizer": "kmeans", "max_bins": max_bins, **more}


def _as_in_the_paper(regressor: str) -> list[Params]:
    """Classifiers that are cheap enough to refit on resampled rows."""
    return [
        _layers(regressor, "logistic", 3, discretizer="frequency", balancing="downsample"),
        _layers(regressor, "naive_bayes", 2, balancing="upsample"),
    ]


def _for_curves(traits: TableTraits) -> list[Params]:
    first, second = ("_log", "") if traits.skewed else ("", "_log")
    network, trees, kernel = f"mlp_ramps{first}", f"catboost{first}", f"kernel_ramps{first}"
    return [
        *map(_plain, ("lightgbm", "ridge", network, trees, f"ridge_ramps{first}", kernel)),
        _layers(network, "grid_boosted_stacked"),
        _layers(trees, "grid_network"),
        *_as_in_the_paper("ridge"),
        _plain(f"mlp_ramps_deep{second}"),
        _layers(kernel, "grid_forest"),
        *([_plain(GLM)] if traits.amounts else []),
        _plain("mlp_ramps_wide"),
        *map(_plain, (f"kernel_ramps{second}", "extra_trees", "catboost" if first else "kernel_axes")),
        _plain("lightgbm", focus=1.0),
        _plain(f"mlp_ramps_deep{first}"),
    ]


def _for_flags(traits: TableTraits) -> list[Params]:
    """For fingerprints, genotypes, categories alone and very wide tables, where ramps add nothing."""
    screened = "_screened" if traits.wide else ""
    kernel, trees = f"kernel{screened}", f"lightgbm{screened}"
    return [
        *map(_plain, (trees, kernel, "ridge")),
        _layers(kernel, "grid_forest"),
        *map(_plain, ("kernel", "lightgbm_shallow") if traits.wide else ("mlp", "catboost")),
        *_as_in_the_paper("ridge"),
        _layers(kernel, "grid_boosted"),
        *map(_plain, ("lightgbm_tweedie" if traits.skewed else "lightgbm_extra", "extra_trees")),
        _plain("kernel", focus=1.0),
        *map(_plain, ("kernel_log", "lasso")),
    ]


def _for_prices() -> list[Params]:
    return [
        *map(_plain, ("tweedie_glm", "lightgbm_tweedie_shallow", "tweedie_glm_ramps")),
        _layers("tweedie_glm", "logistic", 2, discretizer="frequency"),
        _plain("lightgbm_tweedie"),
    ]


def _for_numbers(traits: TableTraits) -> list[Params]:
    first = _for_prices() if traits.priced and not traits.wide else []
    usual = first + (_for_curves if traits.curved else _for_flags)(traits)
    if traits.sparse:
        lines = ["ridge_sparse", "lasso_sparse", *(["ridge_sparse_log"] if traits.skewed else [])]
        trees = ["lightgbm_sparse"] * traits.worded
        usual = [*map(_plain, lines[:2]), usual[0], *map(_plain, lines[2:] + trees), *usual[1:]]
        usual = [at for at in usual if not (traits.held_sparse and at["regressor"] in ("ridge", "lasso"))]
    return [_plain(QUICK), *usual[:3], _plain(QUICK, focus=1.0), *usual[3:]] if traits.hurried else usual


REGRESSION = Presets(
    {"default": _BINNED, "paper": _BINNED_PAPER},
    _for_numbers,
    _BINNED_WHEN,
    {
        "focus": _focuses,
        "balancing": _unless_shared(None, *SHARED_BALANCERS),
        "gate": _unless_shared("multiclass"),
        "resampler": _unless_shared(None, "none"),
    },
    "regressor",
    "A shared gate takes only the balancing none or class_weight, the gate multiclass, and no resampler.",
    SHARED,
)

SINGLES = POOLS["portfolio"]

_EVOLVED: dict[str, list[Any]] = {
    "pool": ["linear", "boosted", "forests", "smooth", "strong", "paper", "diverse", QUICK, "portfolio", *SINGLES],
    "balancing": ["none", "smote", "class_weight", "upsample", "downsample"],
    "level": [100, 300, 500, "even"],
    "bootstraps": [0, 3],
    "weighting": ["genetic", "stacked", "uniform", "f_measure", "accuracy", "best_member", "roc_hull", "greedy"],
    "thinning": [0.0, 0.1, 0.3, 0.8],
    "voting": ["soft"],
    "guard": [True],
    "calibrate": [True],
    "population": [None],
    "generations": [None],
}

_EVOLVED_PAPER: dict[str, list[Any]] = _EVOLVED | {
    "pool": ["paper"],
    "balancing": ["none", "smote"],
    "level": [[0, 100, 200, 300, 400, 500]],
    "bootstraps": [0, 10],
    "thinning": [0.0, 0.8],
    "voting": ["hard"],
    "guard": [False],
    "calibrate": [False],
    "population": [250],
    "generations": [1000],
}


def _has_several_members(at: Params) -> bool:
    """A list of levels is labelled with spaces between them."""
    return at["pool"] not in CLASSIFIERS or at["bootstraps"] != 0 or " " in str(at.get("level"))


_EVOLVED_WHEN: dict[str, Callable[[Params], bool]] = {
    "level": lambda at: at["balancing"] not in ("none", None),
    "weighting": _has_several_members,
    "thinning": lambda at: at.get("weighting", "uniform") not in ("uniform", "best_member", "roc_hull"),
    **dict.fromkeys(("population", "generations"), lambda at: at.get("weighting") == "genetic"),
}


def _for_classes(traits: TableTraits) -> list[Params]:
    """Each strong learner by itself, and then what their shared fits make cheap."""
    singles = [name for name in SINGLES if traits.curved or not name.endswith("_ramps")]
    singles = [name for name in singles if not (traits.held_sparse and name == "logistic")]
    first = [QUICK] if traits.hurried else ["logistic"] if traits.overtaxed else []
    if traits.sparse:
        first += ["logistic_sparse", "lightgbm", "logistic_reweighted", *["lightgbm_sparse"] * traits.worded]
    return [
        *({"pool": name} for name in dict.fromkeys([*first, *singles])),
        *({"pool": "strong", "weighting": name} for name in ("stacked", "genetic", "greedy")),
        *({"pool": name, "weighting": "stacked"} for name in ("linear", "smooth")),
        {"pool": "boosted", "balancing": "smote", "level": 300, "weighting": "stacked"},
    ]


CLASSIFICATION = Presets(
    {"default": _EVOLVED, "paper": _EVOLVED_PAPER},
    _for_classes,
    _EVOLVED_WHEN,
    {},
    "pool",
    "A level needs a balancing, a weighting several members, and thinning a weighting that it can thin.",
)

_SPARSE_LEARNERS = {
    "regressor": ["ridge_sparse", "lasso_sparse", "ridge_sparse_log", "lightgbm_sparse"],
    "pool": ["logistic_sparse", "logistic_reweighted", "lightgbm_sparse"],
}


def with_sparse_learners(presets: Presets) -> Presets:
    axis, usual = presets.learners, presets.spaces["default"]
    learners = [*usual[axis], *_SPARSE_LEARNERS[axis]]
    return replace(presets, spaces={**presets.spaces, "default": {**usual, axis: learners}})


PRESETS = {"regression": REGRESSION, "classification": CLASSIFICATION}
