"""A batch's outcomes against what the model promised: their total, the error, and any quantiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from tailwise.data.dataset import Dataset
from tailwise.evaluation.distributions import distribution_of, up_to
from tailwise.evaluation.monitoring import noise
from tailwise.evaluation.monitoring.noise import FALSE_ALARMS, Check
from tailwise.evaluation.monitoring.quantiles import quantile_checks, quantiles_of, target_correlation, validated_shares
from tailwise.runtime.arrays import Array
from tailwise.runtime.distribution import Distribution
from tailwise.runtime.model import ClassModel, Model
from tailwise.utils.wording import spoken

_UNKNOWN_ROWS = 100  # that a model is taken to rest on, if it does not say
_SIGMAS = 3  # by which a period must differ, to count as a move
# The least gaps that are worth an alarm
_LEAST_TOTAL = {"regression": 0.05, "classification": 0.1}  # of the expected total
_LEAST_NEW_CLASSES = 0.01  # of the outcomes
_LEAST_ERROR = 0.15  # of the promised error; also for the mean of a target of either sign


@dataclass(frozen=True)
class _Ratio:
    """The weighted sum of `values` over that of `scales`. Its variance is a dispersion over its `size`."""

    values: Array
    scales: Array
    weight: Array

    @property
    def value(self) -> float:
        return float(self.weight @ self.values / whole) if (whole := self.weight @ self.scales) > 0 else 0.0

    @property
    def size(self) -> float:
        return float((self.weight @ self.scales) ** 2 / self._squares)

    @property
    def _squares(self) -> float:
        return max(float(self.weight**2 @ self.scales), 1e-300)

    def terms(self, centre: float) -> Array:
        return self.weight * (self.values - centre * self.scales)

    def dispersion(self, centre: float) -> float:
        return float(np.square(self.terms(centre)).sum() / self._squares)

    def record(self, times: Array | None, centre: float, effect: float) -> dict[str, float]:
        """`moves` is the most that any period surely lay from the `centre`."""
        dispersion, moves = self.dispersion(self.value), 0.0
        for period in () if times is None else (noise.periods(times, 6), noise.periods(times)):
            for inside in (period == at for at in np.unique(period)):
                part = _Ratio(self.values[inside], self.scales[inside], self.weight[inside])
                if part.size > 0:
                    luck = _SIGMAS * np.sqrt(max(dispersion, part.dispersion(part.value)) / part.size)
                    moves = max(moves, abs(part.value - centre) - luck)
        return {"value": self.value, "dispersion": dispersion, "size": self.size / effect, "moves": moves}

    def chance(self, expected: float, known: dict[str, float], effect: float) -> float:
        """One-sided. Either sample may lack the long tail, so the greater of their dispersions counts for both."""
        dispersion = max(known["dispersion"], self.dispersion(expected))
        if min(dispersion, self.size, known["size"]) <= 0:
            return 1.0
        return float(ndtr(-abs(self.value - expected) / np.sqrt(dispersion * (effect / self.size + 1 / known["size"]))))


def outcome_reference(
    model: Model, rows: Dataset, expected: Array, distribution: Distribution | None, times: Array | None
) -> dict[str, Any]:
    """What a model keeps of its out-of-fold answers, which are means or rows x classes of probabilities."""
    amounts = isinstance(model, ClassModel) or bool(rows.y.min() >= 0)
    totals, error = _ratios(model, rows, up_to(rows.caps, expected, distribution), amounts)
    weight, alike = error.weight, 1.0
    size = noise.group_size(rows.groups, weight)
    if rows.groups is not None:
        terms = np.column_stack([ratio.terms(ratio.value) for ratio in (*totals.values(), error)])
        signs = np.sign(terms - np.median(terms, axis=0))
        both = np.hstack([terms, weight[:, None] * (signs - signs.mean(axis=0))])
        alike = float(noise.correlation(both, noise.sums_by(rows.groups), size).max())
    effect = float(noise.design_effect(size, alike))
    kept = {} if distribution is None else {"shares": validated_shares(rows, distribution)}
    return kept | {
        "amounts": amounts,
        "correlation": alike,
        "target_correlation": target_correlation(rows),
        "rows": noise.independent(weight) / effect,
        "deviation": float(rows.y.std()),
        "totals": [ratio.record(times, 0.0, effect) for ratio in totals.values()],
        "error": error.record(times, error.value, effect),
    }


def outcome_checks(model: Model, rows: Dataset) -> list[Check]:
    """Every row has some weight. A model without a record of its answers is held only to what they say themselves."""
    reference = model.about.get("reference", {})
    weight = _weights(rows)
    size = noise.group_size(rows.groups, weight)
    if rows.groups is None:
        size = min(reference.get("group_size", 1.0), noise.independent(weight))
    expected, quantiles = _answers(model, rows)
    known = reference.get("outcomes") or _presumed(model, rows, expected, size)
    totals, error = _ratios(model, rows, expected, known["amounts"])
    effect, checks = float(noise.design_effect(size, known["correlation"])), []
    least = _LEAST_TOTAL[rows.task] if known["amounts"] else _LEAST_ERROR * known["error"]["value"]
    for (what, ratio), then in zip(totals.items(), known["totals"], strict=False):
        usual = float(np.clip(ratio.value, min(then["value"], -then["moves"]), max(then["value"], then["moves"])))
        is_sure = 2 * ratio.chance(usual, then, effect) < FALSE_ALARMS["total"] / len(totals)
        is_large = abs(ratio.value - usual) >= least
        forecast = expected[:, model.classes.index(what)] if isinstance(model, ClassModel) else expected
        found, mean = (float(np.average(at, weights=weight)) for at in (forecast + ratio.values, forecast))
        detail = f"The mean is {spoken(found, 4)}, against {spoken(mean, 4)} predicted."
        if isinstance(model, ClassModel):
            detail = f"{found:.2%} of outcomes are {what!r}, against {mean:.2%} predicted."
        checks.append(Check(rows.target, "total", found, mean, detail, bool(is_sure and is_large)))
    if "error" in known:
        checks.append(_error_check(rows, error, known["error"], effect))
    if quantiles is not None:
        moves = max((at["moves"] for at in known["totals"]), default=0.0)
        slack = moves * (abs(quantiles) if known["amounts"] else _scales(model, rows))
        checks += quantile_checks(model, rows, quantiles, slack, known, size)
    return checks


def new_class_check(model: Model, strangers: Array) -> Check:
    """Classes have no quantiles, so this check takes those checks' chance of a false alarm."""
    trained = (model.about.get("reference") or model.about.get("profile", {})).get("rows", _UNKNOWN_ROWS)
    found = float(strangers.mean())
    chance = noise.share_chance(*np.array([found, len(strangers), 0.0, trained]))
    alarm = found >= _LEAST_NEW_CLASSES and chance < FALSE_ALARMS["tails"]
    detail = f"{found:.1%} of outcomes are of classes that the model never learned."
    return Check(model.about["target"], "unseen levels", found, 0.0, detail, bool(alarm))


def _error_check(rows: Dataset, error: _Ratio, then: dict[str, float], effect: float) -> Check:
    most, unit = then["value"] + then["moves"], float(np.average(error.scales, weights=error.weight))
    alarm = error.value >= (1 + _LEAST_ERROR) * most and error.chance(most, then, effect) < FALSE_ALARMS["error"]
    found, promised = float(np.average(error.values, weights=error.weight)), then["value"] * unit
    name = "mean absolute error" if rows.classes is None else "Brier score"
    detail = f"The {name} is {spoken(found)}, against {spoken(promised)} that validation promised for such rows."
    return Check(rows.target, "error", found, promised, detail, bool(alarm))


def _presumed(model: Model, rows: Dataset, expected: Array, size: float) -> dict[str, Any]:
    """In place of an `outcome_reference`. Totals are checked where the answers are meant to keep them."""
    trained = (model.about.get("reference") or model.about.get("profile", {})).get("rows", _UNKNOWN_ROWS) / size
    if isinstance(model, ClassModel):
        amounts = keeps_totals = model.decision.calibration is not None
    else:
        amounts = bool(min(rows.y.min(), expected.min()) >= 0)
        keeps_totals = amounts and "quantiles" in model.defaults()
    totals = []
    for ratio in _ratios(model, rows, expected, True)[0].values() if keeps_totals else ():
        scale = float(np.average(ratio.scales, weights=ratio.weight))
        dispersion = 1.0 if isinstance(model, ClassModel) else _dispersion(model, rows)
        totals.append({"value": 0.0, "moves": 0.0, "dispersion": dispersion, "size": trained * scale})
    unknown = {"correlation": 1.0, "target_correlation": 1.0, "deviation": rows.y.std()}
    return unknown | {"amounts": True, "rows": trained, "totals": totals}


def _dispersion(model: Model, rows: Dataset) -> float:
    """A variance over a mean, as the model's own quantiles give it for some of the rows."""
    levels = 1 - np.geomspace(0.98, 0.001, 40)
    mean, *quantiles = model.answer(rows.X[:500], focus=0, quantiles=levels.tolist()).values()
    variance = np.gradient(levels) @ np.square(np.array(quantiles) - mean)
    return float(variance.sum() / max(mean.sum(), 1e-300))


def _answers(model: Model, rows: Dataset) -> tuple[Array, Array | None]:
    """The expected outcomes as they are recorded, under any cap; and any quantiles x rows."""
    if isinstance(model, ClassModel):
        return model.probabilities(rows.X), None
    distribution = distribution_of(model, rows.X)
    expected = up_to(rows.caps, model.answer(rows.X, focus=0)["prediction"], distribution)
    return expected, None if distribution is None else quantiles_of(distribution, len(rows))


def _ratios(model: Model, rows: Dataset, expected: Array, amounts: bool) -> tuple[dict[Any, _Ratio], _Ratio]:
    """The misses of the total, or of each class's; and the error. Those of `amounts` are shares of the prediction."""
    weight = _weights(rows)
    if not isinstance(model, ClassModel):
        scales = abs(expected) if amounts else _scales(model, rows)
        return {None: _Ratio(rows.y - expected, scales, weight)}, _Ratio(abs(rows.y - expected), scales, weight)
    expected = expected.astype(float)
    misses = (rows.y[:, None] == np.arange(len(model.classes))) - expected
    watched = [model.decision.positive] if len(model.classes) == 2 else range(len(model.classes))
    totals = {model.classes[at]: _Ratio(misses[:, at], expected[:, at], weight) for at in watched}
    return totals, _Ratio(np.square(misses[:, watched]).sum(axis=1), np.ones(len(rows)), weight)


def _scales(model: Model, rows: Dataset) -> Array:
    exposures = model.exposures(rows.X)
    return np.ones(len(rows)) if exposures is None else exposures


def _weights(rows: Dataset) -> Array:
    return np.ones(len(rows)) if rows.weight is None else rows.weight / (rows.weight.mean() or 1.0)
