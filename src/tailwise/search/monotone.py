"""The search under monotone constraints: the choices that can keep them, and the designs to try first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tailwise.components.learners import SHARED_GATES, as_learner
from tailwise.components.learners.monotone import keeps_constraints
from tailwise.components.learners.tuned import TUNED
from tailwise.components.pools import as_pool
from tailwise.ensembles.monotone import LAYER_CHOICES
from tailwise.search.presets import BINS, Params, Presets
from tailwise.search.traits import QUICK, TableTraits

# Constraints make the first several times slower, and the second far less accurate. Both are left to the sampler.
_HAMPERED = ("catboost", "extra_trees")


def can_keep(axis: str, choice: Any) -> bool:
    """A pool can if any of its members can, and the others stay out of it."""
    if axis == "pool":
        return any(map(keeps_constraints, as_pool(choice)))
    if axis == "regressor":
        return (isinstance(choice, str) and choice in TUNED) or keeps_constraints(as_learner(choice, classifies=False))
    if axis == "classifier":
        return isinstance(choice, str) and choice in SHARED_GATES and keeps_constraints(SHARED_GATES[choice])
    return (axis, choice) != ("weighting", "dynamic")


def _for_numbers(traits: TableTraits, usual: Sequence[Params]) -> list[Params]:
    """The usual designs, most of whose gates and kernels cannot take part, and others in their place."""
    plain = [at for at in usual if at[BINS] == 1 and not at["regressor"].startswith(_HAMPERED)]
    smooth = ("mlp_ramps_log" if traits.skewed else "mlp_ramps") if traits.curved else QUICK if traits.wide else "mlp"
    more = ["tweedie_glm_ramps"] * (traits.amounts and traits.curved) + ["lightgbm_shallow"]
    layers = [
        {"regressor": smooth, "classifier": gate, "discretizer": "kmeans", BINS: 6}
        for gate in ("grid_boosted_stacked", "grid_boosted")
    ]
    return [*plain[:6], *({"regressor": name, BINS: 1} for name in more), layers[0], *plain[6:], layers[1]]


def under_constraints(presets: Presets) -> Presets:
    if presets.learners != "regressor":
        return replace(
            presets,
            admits=can_keep,
            portfolio=lambda traits: [at for at in presets.portfolio(traits) if at["pool"] not in _HAMPERED],
        )

    def for_layers(axis: str) -> Any:
        usual = presets.only.get(axis, lambda at, listed: listed)
        return lambda at, listed: [own for own in usual(at, listed) if at[BINS] == 1 or own in LAYER_CHOICES[axis]]

    return replace(
        presets,
        admits=can_keep,
        portfolio=lambda traits: _for_numbers(traits, presets.portfolio(traits)),
        only={**presets.only, **{axis: for_layers(axis) for axis in LAYER_CHOICES}},
        rules="Under --monotone, layers need the gate grid_boosted or grid_boosted_stacked, clip, and no balancing, "
        "resampler or focus.",
    )
