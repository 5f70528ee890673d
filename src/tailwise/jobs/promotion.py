"""Move the alias `champion`: to a version that has earned it, by hand, or back."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import mlflow
import numpy as np
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from tailwise.checks import whole_number
from tailwise.data.dataset import Dataset
from tailwise.data.loading import MIN_ROWS, load_for
from tailwise.data.options import DataOptions
from tailwise.durable import cause, patiently
from tailwise.jobs.options import PromoteOptions, checked_options
from tailwise.jobs.results import Promotion
from tailwise.metrics.bootstrap import resampled
from tailwise.metrics.fitness import class_objective
from tailwise.metrics.objectives import regression_objective
from tailwise.metrics.relevance import Relevance
from tailwise.places import redact
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.frames import listed, locate
from tailwise.runtime.model import ClassModel, Model
from tailwise.search.budget import Budget
from tailwise.tracking import flavor, stores
from tailwise.tracking.client_settings import client_settings
from tailwise.tracking.registry import CHALLENGER, CHAMPION, PREVIOUS, aliases_of, move_alias

_DRAWS = (200, 1000)
_DRAWN_ROWS = 20_000_000
_ROUNDING = 1e-9


def promote(
    name: str, version: int | None = None, *, rollback: bool = False, force: bool = False, **options: Any
) -> Promotion:
    """Make a version the champion, if it loads, predicts, takes the champion's inputs and, given `test`, beats it.

    The old champion becomes `previous`.

    Parameters
    ----------
    name : str
        The registered model.
    version : int, optional
        By default, the challenger.
    rollback : bool
        Swap `champion` and `previous` instead, with no checks.
    force : bool
        Promote with no checks.
    **options
        `test`, the rows to compare the two on; `metric`, by default the version's own; `weight` and `group`; and the
        options for reading a file.
    """
    given = checked_options(PromoteOptions, options)
    version = whole_number(version, "version", 1, optional=True)
    if (rollback and version is not None) or ((rollback or force) and given.test is not None):
        raise InputError("--rollback takes no --version, and neither it nor --force takes --test. Leave one out.")
    with client_settings():
        client = stores.connect()
        try:
            aliases = aliases_of(client, name)
            if version is not None:
                client.get_model_version(name, str(version))
        except MlflowException as error:
            where = redact(mlflow.get_tracking_uri())
            raise InputError(
                f"{redact(error.message).rstrip('.')} in {where}. Check the name and the version."
            ) from None
        alias = PREVIOUS if rollback else CHALLENGER
        if (number := version or aliases.get(alias)) is None:
            raise InputError(f"{name!r} has no alias {alias!r}. Name a version with --version.")
        if rollback or force:
            reason = f"Version {number} is the champion, by {'a rollback' if rollback else 'force'}."
            return _enact(client, Promotion(name, number, aliases.get(CHAMPION), True, reason))
        return contest(client, name, number, given.test, given.for_data(), given.metric, None)


def contest(
    client: MlflowClient, name: str, number: int, test: Any, options: DataOptions, metric: Any, budget: Budget | None
) -> Promotion:
    """Decide, move the aliases, and note the decision on the version. `budget` is that of the version's search."""
    champion = patiently(lambda: aliases_of(client, name)).get(CHAMPION)
    decision = Promotion(name, number, champion, False, "")
    if budget is None or not budget.is_stopped:
        decision = _judged(decision, test, options, metric)
    if budget is not None and budget.is_stopped:
        decision = _refused(decision, "its search was interrupted")
    elif decision.promoted and patiently(lambda: aliases_of(client, name)).get(CHAMPION) != champion:
        decision = _refused(decision, "the champion changed during the comparison")
    return _enact(client, decision)


def _enact(client: MlflowClient, decision: Promotion) -> Promotion:
    name, number = decision.model_name, decision.model_version
    patiently(
        lambda: client.set_model_version_tag(name, str(number), "tailwise.promotion", json.dumps(asdict(decision)))
    )
    if decision.promoted and decision.champion != number:
        if decision.champion is not None:
            move_alias(client, name, PREVIOUS, decision.champion)
        move_alias(client, name, CHAMPION, number)
    return decision


def _refused(decision: Promotion, why: str) -> Promotion:
    return replace(decision, promoted=False, reason=f"Version {decision.model_version} is not promoted: {why}.")


def _granted(decision: Promotion, why: str) -> Promotion:
    return replace(decision, promoted=True, reason=f"Version {decision.model_version} is the champion: {why}.")


def _judged(decision: Promotion, test: Any, options: DataOptions, metric: Any) -> Promotion:
    uri, champion = f"models:/{decision.model_name}/", decision.champion
    if champion == decision.model_version:
        return _granted(decision, "it was so already")
    try:
        new = flavor.load_model(f"{uri}{decision.model_version}")
        _serve(f"{uri}{decision.model_version}", new)
    except Exception as error:  # a model can fail to load in any way
        return _refused(decision, f"it does not load and predict ({cause(error)})")
    if champion is None:
        return _granted(decision, "there was none")
    try:
        old = flavor.load_model(f"{uri}{champion}")
    except InputError as error:
        return _refused(
            decision, f"it cannot be compared with version {champion} ({cause(error)}); --force overrides this"
        )
    if mismatch := _mismatch(new, old):
        return _refused(decision, f"{mismatch}, so requests for version {champion} would break; --force overrides this")
    if test is None:
        return _granted(
            decision, f"it loads, predicts and takes the inputs of version {champion}. No scores were compared"
        )
    figures = _compared(new, old, test, options, metric)
    decision = replace(decision, figures=figures)
    words = "{metric} is {score:.4g} against {champion_score:.4g} on {rows:,} rows, a gain of {low:.3g} to {high:.3g}"
    words = words.format(**figures)
    if figures["rows"] < MIN_ROWS:
        return _refused(decision, f"a comparison needs at least {MIN_ROWS} test rows")
    if figures["low"] > _ROUNDING * abs(figures["score"]):
        return _granted(decision, f"it beats version {champion}. Its {words}")
    return _refused(
        decision, f"it {'loses to' if figures['high'] < 0 else 'is within noise of'} version {champion}. Its {words}"
    )


def _serve(uri: str, model: Model) -> None:
    """As a server would: through pyfunc, on the runtime that the model carries."""
    answer = mlflow.pyfunc.load_model(uri).predict(model.schema.example())
    if not np.isfinite(answer.select_dtypes("number").to_numpy(float)).all():
        raise ValueError("its answers are not finite")


def _mismatch(new: Model, old: Model) -> str | None:
    """A column that the new model no longer needs breaks no request."""
    for what in ("target", "task"):
        if new.about[what] != old.about[what]:
            return f"its {what} is {new.about[what]!r} and not {old.about[what]!r}"
    if getattr(new, "classes", None) != getattr(old, "classes", None):
        return "it has other classes"
    places = zip(new.schema.columns, locate(new.schema.names, old.schema.names), strict=True)
    kinds = [(column, None if at is None else old.schema.columns[at].kind) for column, at in places]
    if added := [column.name for column, kind in kinds if kind is None]:
        return f"it also needs the inputs {listed(added)}"
    if changed := [column.name for column, kind in kinds if kind != column.kind]:
        return f"it reads the inputs {listed(changed)} as another kind"
    return None


def _compared(new: Model, old: Model, test: Any, options: DataOptions, metric: Any) -> dict[str, Any]:
    """Both are scored on the same bootstrap samples, under the new model's metric, relevance and default focus."""
    rows, old_rows = (load_for(model, test, options, weighted=True) for model in (new, old))
    try:
        objective = _objective(new, new.about.get("metric") if metric is None else metric, rows)
    except InputError:
        if metric is not None:
            raise
        raise InputError(
            f"The version was fitted for {new.about['metric']!r}, which a model does not keep. Give that function or "
            "cost matrix again, or another metric, with --metric."
        ) from None
    own, other = (
        _scorer(model, at, objective, new.defaults().get("focus")) for model, at in ((new, rows), (old, old_rows))
    )
    sign, everything = 1 if objective.greater_is_better else -1, np.arange(len(rows))
    draws = int(np.clip(_DRAWN_ROWS // len(rows), *_DRAWS))
    gains = sign * resampled(lambda at: own(at) - other(at), len(rows), draws, 0, rows.groups)
    low, high = np.nanquantile(gains, [0.025, 0.975]).tolist() if np.isfinite(gains).any() else (math.nan, math.nan)
    scores = {"score": own(everything), "champion_score": other(everything)}
    gain = sign * (scores["score"] - scores["champion_score"])
    return {"metric": objective.name, "rows": len(rows), **scores, "gain": gain, "low": low, "high": high}


def _objective(model: Model, metric: Any, rows: Dataset) -> Any:
    if isinstance(model, ClassModel):
        metric = "f1" if metric is None else metric
        return class_objective(metric, len(model.classes), model.decision.positive, classes=rows.classes)
    known = model.about.get("relevance")
    relevance = Relevance.from_dict(known) if known else Relevance().fit(rows.y)
    return regression_objective("r2" if metric is None else metric, relevance)


def _scorer(model: Model, rows: Dataset, objective: Any, focus: float | None) -> Callable[[Array], float]:
    answers = (
        model.verdicts(rows.X) if isinstance(model, ClassModel) else (model.answer(rows.X, focus=focus)["prediction"],)
    )

    def score(at: Array) -> float:
        weight = None if rows.weight is None else rows.weight[at]
        if weight is not None and not weight.any():
            return math.nan
        return objective.score(rows.y[at], *(answer[at] for answer in answers), weight)

    return score
