"""What a model was fitted for: kept in the model, taken over by a warm start, and compared in a promotion."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tailwise.jobs.options import FitOptions
from tailwise.metrics.kept import kept_metric
from tailwise.metrics.objectives import look_up
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import locate
from tailwise.runtime.model import ClassModel, Model, RegressionModel
from tailwise.utils.declare import flag
from tailwise.utils.describe import describe

COLUMNS = ("weight", "group", "time_column", "fold_column")
_LISTS = ("missing", "not_missing", "keep", "audit")
_SERVING = ("max_latency", "signature", "serialization_format")
_RECORDED = (*COLUMNS, *_LISTS, "cap", "split", "keep_outliers", "literal", *_SERVING)
_RELEVANCE = ("method", "tail", "points", "threshold")
_OF_THE_MEAN = ("r2", "rmse", "mse", "poisson", "gamma", "tweedie", "gini", "crps", "tail", "pinball")

# Stating one of these options replaces the earlier model's choice of the option that they stand under.
_RIVALS = {
    "time_column": {"fold_column"},
    "fold_column": {"time_column", "group", "cv"},
    "tail": {"relevance_points"},
    "relevance": {"relevance_points"},
    "relevance_points": {"tail", "relevance"},
}


def with_goal(model: Model, options: FitOptions) -> Model:
    """Add the options that shaped the model and that the search has not recorded."""
    given: Any = {name: getattr(options, name) for name in _RECORDED} | {"given_power": options.exposure_power}
    return replace(model, about=model.about | given)


def goal_options(model: Model) -> dict[str, Any]:
    """The options that would fit for the same goal, as far as the model keeps them."""
    about: Mapping[str, Any] = model.about
    found = {name: about.get(name) for name in (*_RECORDED, "exposure")} | {"metric": kept_metric(about)}
    found |= {name: tuple(about.get(name, ())) for name in (*_LISTS, "monotone")}
    found["exposure_power"] = about.get("given_power")  # one that the data decided is decided again
    if isinstance(metric := found["metric"], partial) and not metric.keywords:  # a study can keep a name
        found["metric"] = f"sklearn.metrics:{metric.func.__name__}"
    if isinstance(model, ClassModel):
        found["positive"] = positive_class(model)
    elif (known := about.get("relevance")) and known["threshold"] != Relevance().threshold:
        found["relevance"] = Relevance(**{name: known[name] for name in _RELEVANCE})
    elif known:
        found |= {"relevance": known["method"], "tail": known["tail"], "relevance_points": known["points"]}
    return {name: value for name, value in found.items() if value not in (None, getattr(FitOptions, name))}


def inherit(options: FitOptions, earlier: Model, unset: Collection[str] = ()) -> FitOptions:
    """Each option that is not stated anew, nor to stay `unset`, is the earlier model's."""
    found, stated = goal_options(earlier), set(options.stated)
    if options.metric is None and "metric" not in (*found, *unset):
        raise InputError(
            f"The model of --warm-start was fitted for {earlier.about['metric']!r}, which it does not keep. Give that "
            "function or cost matrix again, or another metric, with --metric."
        )
    if isinstance(options.relevance, Relevance):  # it sets the whole curve
        stated |= {"tail", "relevance_points"}
    elif isinstance(own := found.get("relevance"), Relevance) and stated & {"tail", "relevance"}:
        method = options.relevance if "relevance" in stated else own.method
        tail = options.tail if "tail" in stated else own.tail
        found["relevance"] = Relevance(method, tail, None, own.threshold)
        stated.discard("relevance")
    kept = {name: value for name, value in found.items() if not stated & {name, *_RIVALS.get(name, ())}}
    return replace(options, **{name: value for name, value in kept.items() if name not in unset})


def inherited(options: FitOptions, earlier: Model) -> list[str]:
    """Each as it would be written on the command line."""
    return [
        flag(name) if item is True else f"{flag(name)} {metric_name(earlier) if name == 'metric' else item!r}"
        for name, value in goal_options(earlier).items()
        if describe(getattr(options, name)) == describe(value)
        for item in (value if name in (*_LISTS, "monotone") else [value])
    ]


def metric_name(model: Model) -> str:
    return model.about.get("metric") or kept_metric(model.about)


def positive_class(model: ClassModel) -> Any:
    return model.classes[model.decision.positive]


def default_focus(model: Model) -> float:
    if isinstance(model, RegressionModel) and model.dial is not None:
        return model.dial.default if model.dial.rare else 0.0
    return model.about.get("estimator", {}).get("params", {}).get("focus", 0.0)


def other_meaning(new: Model, old: Model) -> str | None:
    """How the same request would get another kind of answer, which no score can make up for."""
    if isinstance(new, ClassModel) and isinstance(old, ClassModel) and positive_class(new) != positive_class(old):
        return f"its positive class is {positive_class(new)!r} and not {positive_class(old)!r}"
    if default_focus(new) != default_focus(old):
        return f"it answers at focus {default_focus(new):g} by default and not at focus {default_focus(old):g}"
    if (is_capped := new.about.get("cap") is None) != (old.about.get("cap") is None):
        return f"it answers for the target {'as it is recorded' if is_capped else 'without its cap'}, unlike the other"
    if lost := [at for at in old.about.get("monotone", ()) if at not in new.about.get("monotone", ())]:
        return f"it lacks the monotone constraint {lost[0]!r}"
    own, other = (model.about.get("exposure") for model in (new, old))
    if own is not None and other is not None:
        return None if locate([own], [other]) == [0] else f"its exposure is {own!r} and not {other!r}"
    if own != other:
        return f"it lacks the exposure {other!r}" if own is None else f"it gains the exposure {own!r}"
    return None


def other_goal(new: Model, old: Model) -> str | None:
    """How the two were fitted to be good in different senses. What either does not keep counts as the same."""
    own, other = new.about, old.about
    if metric_name(new) != metric_name(old):
        return f"it was fitted for {metric_name(new)} and not for {metric_name(old)}"
    if own.get("metric_source") and other.get("metric_source") and own["metric_source"] != other["metric_source"]:
        return f"it was fitted for {metric_name(new)} with other settings"
    if _relevance(new) != _relevance(old):
        return f"it was fitted for {metric_name(new)} with another tail or relevance"
    if has_other_weights(new, old):
        return f"it was fitted with {_weights(new)} and not with {_weights(old)}"
    return None


def has_other_weights(new: Model, old: Model) -> bool:
    if "weight" not in new.about or "weight" not in old.about:
        return False
    own, other = new.about["weight"], old.about["weight"]
    return own != other if own is None or other is None else locate([own], [other]) != [0]


def both_give_the_mean(new: Model, old: Model) -> bool:
    """Under several metrics the best answer is the same, the expected value."""
    of_the_mean = all(metric_name(model).partition("_")[0] in _OF_THE_MEAN for model in (new, old))
    return of_the_mean and not has_other_weights(new, old)


def _weights(model: Model) -> str:
    return "equal weights" if model.about["weight"] is None else f"the weights {model.about['weight']!r}"


def _relevance(model: Model) -> Any:
    """Those of its settings that the model's metric depends on."""
    known, metric = model.about.get("relevance"), kept_metric(model.about)
    if not known or not isinstance(metric, str):
        return None
    entry = look_up(metric)
    if entry.needs_rare:
        return [known[name] for name in _RELEVANCE]
    return None if entry.share is None else known["tail"] == "low"
