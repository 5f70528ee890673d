"""Move the alias `champion`: to a version that has earned it, by hand, or back."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from mlflow import MlflowClient

from tailwise.data.loading import MIN_ROWS
from tailwise.data.options import DataOptions
from tailwise.jobs import goal
from tailwise.jobs.comparing import Comparison
from tailwise.jobs.options import PromoteOptions, checked_options
from tailwise.jobs.results import Promotion
from tailwise.metrics.kept import kept_metric
from tailwise.runtime.errors import InputError, StoreError
from tailwise.runtime.inputs.frames import listed, locate
from tailwise.runtime.model import ClassModel, Model
from tailwise.runtime.storage import ForbiddenError
from tailwise.search.budget import Budget
from tailwise.tracking import flavor, registry, stores
from tailwise.tracking.aliases import CHALLENGER, CHAMPION, PREVIOUS, aliases_of, locked
from tailwise.tracking.client_settings import client_settings
from tailwise.utils.checks import whole_number
from tailwise.utils.durable import cause, is_store_fault
from tailwise.utils.notes import count
from tailwise.utils.wording import spoken

_ROUNDING = 1e-9
_SAME_SCALE = 0.1  # the share by which another goal may move the mean answer
_FORCE = "--force overrides this"


@dataclass(frozen=True)
class Rules:
    """With `settles_goal`, the user has chosen `metric` for this very comparison, over the champion's own.

    `loaded` are the models that the job holds already, by the URI of their version.
    """

    test: Any
    options: DataOptions
    metric: Any
    settles_goal: bool
    loaded: Mapping[str, Model] = field(default_factory=dict)


def promote(
    name: str, version: int | None = None, *, rollback: bool = False, force: bool = False, **options: Any
) -> Promotion:
    """Make a version the champion, if it can stand in for the present one and, given `test`, beats it.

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
        `test`, the rows to compare the two on; `metric`, `weight` and `group`, by default the version's own; and the
        options for reading a file.
    """
    given = checked_options(PromoteOptions, options)
    version = whole_number(version, "version", 1, optional=True)
    if (rollback and version is not None) or ((rollback or force) and given.test is not None):
        raise InputError("--rollback takes no --version, and neither it nor --force takes --test. Leave one out.")
    with client_settings():
        client = stores.connect_with_registry()
        with registry.looking_up("Nothing is promoted"):
            aliases = aliases_of(client, name)
            if version is not None:
                client.get_model_version(name, str(version))
        alias = PREVIOUS if rollback else CHALLENGER
        if (number := version or aliases.get(alias)) is None:
            raise InputError(f"{name!r} has no alias {alias!r}. Name a version with --version.")
        if not (rollback or force):
            rules = Rules(given.test, given.for_data(), given.metric, given.metric is not None)
            return challenge(client, name, number, rules, None)
        with _if_the_store_fails("Nothing is promoted"), locked(client, name) as held:
            if rollback and held.get(CHAMPION) != aliases.get(CHAMPION):
                raise InputError("The champion changed just now, so nothing is rolled back. Look, and try again.")
            reason = f"Version {number} is the champion, by {'a rollback' if rollback else 'force'}."
            return _enact(client, Promotion(name, number, held.get(CHAMPION), True, reason))


def challenge(client: MlflowClient, name: str, number: int, rules: Rules, budget: Budget | None) -> Promotion:
    """Decide, move the aliases, and note the decision on the version. `budget` is that of the version's search."""
    with _if_the_store_fails("Nothing is promoted"):
        champion = aliases_of(client, name).get(CHAMPION)
    decision = Promotion(name, number, champion, False, "")
    if budget is None or not budget.is_stopped:
        decision = _judged(decision, rules)
    if budget is not None and budget.is_stopped:
        decision = _refused(decision, "its search was interrupted")
    with _if_the_store_fails("Nothing is promoted"), locked(client, name) as held:
        if decision.promoted and held.get(CHAMPION) == number:
            decision = replace(decision, champion=number)
        elif decision.promoted and held.get(CHAMPION) != champion:
            decision = _refused(decision, "the champion changed during the comparison")
        return _enact(client, decision)


def _enact(client: MlflowClient, decision: Promotion) -> Promotion:
    """`champion` moves first, so that nothing tells of a promotion that an outage has prevented."""
    name, number, state = decision.model_name, decision.model_version, decision.reason.rstrip(".")
    if decision.promoted and decision.champion != number:
        with _if_the_store_fails(f"The move of `champion` to version {number} is not confirmed"):
            client.set_registered_model_alias(name, CHAMPION, str(number))
        if decision.champion is not None:
            with _if_the_store_fails(f"{state}. But `previous` has not moved to version {decision.champion}"):
                client.set_registered_model_alias(name, PREVIOUS, str(decision.champion))
    with _if_the_store_fails(f"{state}. But the version's tag does not say so"):
        client.set_model_version_tag(name, str(number), "tailwise.promotion", json.dumps(asdict(decision)))
    return decision


@contextlib.contextmanager
def _if_the_store_fails(state: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_store_fault(error):
            raise
        raise StoreError(f"{state}, as the registry failed ({cause(error)}).") from None


def _refused(decision: Promotion, why: str) -> Promotion:
    return replace(decision, promoted=False, reason=f"Version {decision.model_version} is not promoted: {why}.")


def _granted(decision: Promotion, why: str) -> Promotion:
    return replace(decision, promoted=True, reason=f"Version {decision.model_version} is the champion: {why}.")


def _judged(decision: Promotion, rules: Rules) -> Promotion:
    """A store that fails, or a setting that forbids opening a model, is no verdict on it, and raises."""
    uri, champion = f"models:/{decision.model_name}/", decision.champion
    if champion == decision.model_version:
        return _granted(decision, "it was so already")
    try:
        new = _tried(f"{uri}{decision.model_version}")
    except (StoreError, ForbiddenError, MemoryError):
        raise
    except Exception as error:  # a model can fail to load in any way
        return _refused(decision, f"it does not load and predict ({cause(error)})")
    if champion is None:
        return _granted(decision, "there was none")
    try:
        old = rules.loaded.get(f"{uri}{champion}") or flavor.load_model(f"{uri}{champion}")
    except ForbiddenError:
        raise
    except InputError as error:
        return _refused(decision, f"it cannot be compared with version {champion} ({cause(error)}); {_FORCE}")
    if mismatch := _mismatch(new, old):
        return _refused(decision, f"{mismatch}, so requests for version {champion} would break; {_FORCE}")
    if change := goal.other_meaning(new, old):
        return _refused(decision, f"{change}, so its answers would not mean what version {champion}'s do; {_FORCE}")
    if rules.test is not None:
        return _scored(decision, Comparison.of(new, old, rules.test, rules.options), rules)
    if (change := goal.other_goal(new, old)) and not goal.both_give_the_mean(new, old):
        return _refused(decision, f"{change}, unlike version {champion}. Compare the two with --test, or give --force")
    although = f", though {change}" if change else ""
    return _granted(
        decision, f"it loads, predicts and takes the inputs of version {champion}{although}. No scores were compared"
    )


def _tried(uri: str) -> Model:
    """Where MLflow may not run the runtime that the model carries, the installed one answers."""
    with flavor.fetched(uri) as saved:
        model = saved.open()
        answer = (saved.serve if flavor.code_may_run() else model.predict)(model.schema.example())
    if not np.isfinite(answer.select_dtypes("number").to_numpy(float)).all():
        raise ValueError("its answers are not finite")
    return model


def _scored(decision: Promotion, both: Comparison, rules: Rules) -> Promotion:
    champion, rows, new = decision.champion, len(both.new.rows), both.new.model
    if (metric := kept_metric(new.about) if rules.metric is None else rules.metric) is None:
        raise InputError(
            f"The version was fitted for {goal.metric_name(new)!r}, which it does not keep. Give that function or "
            "cost matrix again, or another metric, with --metric."
        )
    figures: dict[str, Any] = {"metric": goal.metric_name(new), "rows": rows, "left_out": both.left_out}
    seen = f"{count(both.left_out, 'test row')} that either model may have learned from"
    if rows < MIN_ROWS:
        why = f"a comparison needs at least {MIN_ROWS} test rows"
        why += f", and leaving out {seen} leaves {rows}. Give --test newer rows" if both.left_out else ""
        return _refused(replace(decision, figures=figures), why)
    figures |= both.figures(metric)
    decision = replace(decision, figures=figures)
    weighted = "" if both.new.rows.weight is None else " weighted"
    words = f"Its {figures['metric']} is {_against(figures)} on {rows:,}{weighted} rows, a gain of "
    words += f"{spoken(figures['low'])} to {spoken(figures['high'])}"
    words += f", leaving out {seen}" if both.left_out else ""
    if not figures["low"] > _ROUNDING * abs(figures["score"]):
        verdict = "loses to" if figures["high"] < 0 else "is within noise of"
        return _refused(decision, f"it {verdict} version {champion}. {words}")
    decision, objection = _by_the_champions_goal(decision, both, rules)
    if objection:
        return _refused(decision, f"{objection}. {words}")
    if "own_score" in decision.figures:
        name = goal.metric_name(both.old.model)
        words += f". In the champion's own {name} it has {_against(decision.figures, 'own_')}"
    return _granted(decision, f"it beats version {champion}. {words}")


def _by_the_champions_goal(decision: Promotion, both: Comparison, rules: Rules) -> tuple[Promotion, str | None]:
    """A win in another metric must not cost the champion's callers what they have. Gives any objection."""
    new, old = both.new.model, both.old.model
    change, name = goal.other_goal(new, old), goal.metric_name(old)
    if change and not isinstance(new, ClassModel) and not goal.both_give_the_mean(new, old):
        own, other = both.new.prediction.mean(), both.old.prediction.mean()
        if abs(own - other) > _SAME_SCALE * np.abs(both.old.prediction).mean():
            return decision, f"{change}, and its mean answer is {spoken(own)} against {spoken(other)}; {_FORCE}"
    if not change and decision.figures["metric"] == name:
        return decision, None
    settle = "tailwise promote with --test and --metric decides by that metric alone"
    if (metric := kept_metric(old.about)) is None and decision.figures["metric"] == name:
        metric = kept_metric(new.about) if rules.metric is None else rules.metric
    if metric is None:
        return decision, None if rules.settles_goal else f"{change}, which the champion does not keep; {settle}"
    scores = both.scores(both.old, metric)
    decision = replace(decision, figures=decision.figures | {f"own_{key}": at for key, at in scores.items()})
    if rules.settles_goal or scores["gain"] >= -_ROUNDING * abs(scores["score"]):
        return decision, None
    return decision, f"{change}, and in the champion's own {name} it has {_against(scores)}; {settle}"


def _against(figures: dict[str, Any], prefix: str = "") -> str:
    return f"{spoken(figures[f'{prefix}score'], 4)} against {spoken(figures[f'{prefix}champion_score'], 4)}"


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
