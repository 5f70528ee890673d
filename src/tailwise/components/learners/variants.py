"""A built-in learner with a user's settings."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from typing import Any

from tailwise.components.entries import check_entry
from tailwise.components.learners import boosting
from tailwise.components.learners.booster_settings import booster_variant
from tailwise.components.training import Learner
from tailwise.utils.checks import one_of


def variant(entry: Mapping[str, Any], find: Callable[[Any], Learner], classifies: bool) -> Learner:
    """From `{name: ..., base: lightgbm, params: {...}}`."""
    check_entry(entry, "base")
    base, params = find(entry["base"]), entry.get("params", {})
    name = entry.get("name") or f"{base.name}_custom"
    if base.fits[-1] in (boosting.lightgbm, boosting.xgboost):
        wrapper = {key: params[key] for key in params if key in _settings(base.fits[:-1])}
        own = {key: params[key] for key in params if key not in wrapper}
        return booster_variant(base.variant(base.name, **wrapper), name, own, classifies)
    for key in params:
        one_of(_settings(base.fits), key, f"setting of {base.name}:")
    return base.variant(name, **params)


def _settings(fits: Sequence[Callable[..., Any]]) -> list[str]:
    taken = (at for fit in fits for at in signature(fit).parameters.values() if at.kind is Parameter.KEYWORD_ONLY)
    return [at.name for at in taken if at.name not in ("inner", "under")]
