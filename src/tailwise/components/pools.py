"""Named pools of classifiers. Each lists its quickest or best learners first, since a search may stop part way."""

from collections.abc import Sequence
from typing import Any

from tailwise.components.learners import CLASSIFIERS, as_learner
from tailwise.components.training import Learner
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import one_of

_PAPER = (
    "naive_bayes",
    "stump",
    "logistic",
    "one_rule",
    "unpruned_tree",
    "pruned_tree",
    "naive_bayes_tree",
    "logistic_tree",
    "rules",
    "nearest_neighbour",
    "svm",
    "mlp",
)
_BOOSTED = ("lightgbm", "xgboost")
_FORESTS = ("random_forest", "extra_trees")
_SMOOTH = ("mlp_ramps", "kernel", "kernel_ramps", "svm", "mlp", "knn")

POOLS = {
    "linear": ("naive_bayes", "logistic", "logistic_ramps"),
    "boosted": _BOOSTED,
    "forests": _FORESTS,
    "smooth": _SMOOTH,
    "strong": ("logistic", "logistic_ramps", *_BOOSTED, "mlp_ramps", *_FORESTS, "kernel", "catboost"),
    "portfolio": (
        *("lightgbm", "logistic", "catboost", "mlp_ramps", "extra_trees", "kernel_ramps", "logistic_ramps"),
        *("kernel", "mlp", "lightgbm_shallow", "random_forest", "xgboost", "svm", "lightgbm_extra"),
    ),
    "paper": _PAPER,
    "diverse": (*_PAPER, *_BOOSTED, *_FORESTS),
}


def as_pool(choice: Any) -> tuple[Learner, ...]:
    """A pool's name, a classifier (a name, an estimator or an entry), or a list of any of these."""
    learners: dict[str, Learner] = {}
    for entry in choice if isinstance(choice, Sequence) and not isinstance(choice, str) else [choice]:
        if isinstance(entry, str):
            names = POOLS.get(one_of([*POOLS, *CLASSIFIERS], entry, "pool or classifier"), (entry,))
            learners |= {name: CLASSIFIERS[name] for name in names}
        else:
            learner = as_learner(entry, classifies=True)
            name = f"{learner.name}_{len(learners) + 1}" if learner.name in learners else learner.name
            learners[name] = learner.variant(name)
    if not learners:
        raise InputError("The pool is empty. Name at least one classifier.")
    return tuple(learners.values())
