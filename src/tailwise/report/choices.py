"""Which choices work on this table, and what binning added."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from tailwise.ensembles.binned.focus import RegressionOutput
from tailwise.ensembles.binned.layers import is_binned
from tailwise.ensembles.evolved.contest import CONTENDERS
from tailwise.ensembles.task import Task
from tailwise.evaluation.bootstrap import bootstrap
from tailwise.report.figures import Plot
from tailwise.report.page import Table
from tailwise.runtime.arrays import Array
from tailwise.search.presets import BINS
from tailwise.search.trial import Trial, best_first
from tailwise.utils.wording import spoken

_DRAWS = 40
_MOST_CURVES = 6
# Axes that come and go with another's choice. Two trials still differ in one choice if only one of them has these.
_FOLLOWERS = {"balancing": {"correction", "level"}, "weighting": {"thinning", "population", "generations"}}


def choice_panels(task: Task, trials: Sequence[Trial]) -> list[Plot | Table]:
    """Trials that lean to the rare cases are left out, since they are meant to score worse."""
    ranked = best_first(trials, task.objective.greater_is_better)
    scored = [trial for trial in ranked if trial.is_scored_design and not trial.params.get("focus")]
    gaps, effects = [], []
    for axis in dict.fromkeys(axis for trial in scored for axis in trial.params):
        if behind := shortfalls(scored, axis, task.objective.greater_is_better):
            effects += [(axis, str(choice), *found) for choice, found in behind.items()]
            (best, _), *_, (worst, (_, gap)) = behind.items()
            gaps.append((axis, len(behind), sum(count for count, _ in behind.values()), str(best), str(worst), gap))
    panels: list[Plot | Table] = []
    if gaps:
        table = pd.DataFrame(gaps, columns=["axis", "tried", "trials", "best", "worst", "gap"])
        caption = (
            f"Which choices mattered: the gap in {task.objective.name} between trials that differ in nothing else."
        )
        panels.append(Table("choices", caption, table.sort_values("gap", ascending=False), ["gap"]))
        table = pd.DataFrame(effects, columns=["axis", "choice", "trials", "behind"])
        panels.append(Table("effects", "How far each choice is behind the best of its axis.", table, ["behind"]))
    return panels + _layers_plot(task.objective.name, scored)


def shortfalls(trials: Sequence[Trial], axis: str, greater_is_better: bool) -> dict[Any, tuple[int, float]]:
    """For each choice, best first: how many trials speak for it, and how far it is behind the best.

    This is least squares within groups of trials that differ in nothing else. Choices that no chain of such groups
    links to the most compared ones are left out.
    """
    groups: dict[Any, dict[Any, float]] = defaultdict(dict)
    for trial in (trial for trial in trials if axis in trial.params):
        others = trial.params.keys() - {axis, *_FOLLOWERS.get(axis, ())}
        group = groups[frozenset((name, trial.params[name]) for name in others)]
        group.setdefault(trial.params[axis], (trial.value or 0.0) * (1 if greater_is_better else -1))
    compared = [group for group in groups.values() if len(group) > 1]
    if not (choices := list(dict.fromkeys(choice for group in compared for choice in group))):
        return {}
    links, leads, counts = np.zeros((len(choices), len(choices))), np.zeros(len(choices)), np.zeros(len(choices), int)
    for group in compared:
        at, values = [choices.index(choice) for choice in group], np.array(list(group.values()))
        links[np.ix_(at, at)] += np.eye(len(at)) - 1 / len(at)
        leads[at] += values - values.mean()
        counts[at] += 1
    effects, sets = np.linalg.lstsq(links, leads, rcond=1e-9)[0], connected_components(links != 0)[1]
    linked = sorted(np.flatnonzero(sets == np.bincount(sets, counts).argmax()), key=lambda at: -effects[at])
    return {choices[at]: (int(counts[at]), float(effects[linked[0]] - effects[at])) for at in linked}


def binning_findings(task: Task, trials: Sequence[Trial], winner: Trial) -> list[tuple[str, str]]:
    """The best binned trial against the best plain learner, allowing for its being the best of many."""
    if task.dataset.classes is not None or winner.ensemble is None:
        return []
    objective, rows = task.objective, task.rows.informed
    sign, ranked = 1 if objective.greater_is_better else -1, best_first(trials, objective.greater_is_better)
    binned = [trial for trial in ranked if trial.params.get(BINS, 1) > 1]
    best = next((trial for trial in binned if trial.ensemble), None)
    singles = task.columns.single_learners(
        {f"{at.number}.{name}": column for at in ranked for name, column in at.columns.items()}
    )
    if best is None or best.ensemble is None or not singles:
        return [] if binned else [("", "No binned design finished, so this search cannot tell what binning adds.")]

    def score(values: Array, at: Array) -> float:
        return sign * task.weights.rescore(RegressionOutput(values), at)

    plain = max(singles, key=lambda name: score(singles[name].values[:, 0], rows))
    ours, theirs = best.ensemble.answers.mean, singles[plain].values[:, 0]
    gain = score(ours, rows) - score(theirs, rows)
    try:
        gains = bootstrap(lambda at: score(ours, rows[at]) - score(theirs, rows[at]), len(rows), _DRAWS)
    except Exception:  # a user's metric may refuse a sample
        gains = np.array([-gain, gain])
    is_clear = gain > max(2.0, math.sqrt(2 * math.log(len(binned)))) * np.nanstd(gains)
    verdict = "added nothing to" if gain <= 0 else "improved on" if is_clear else "added no more than noise to"
    design = "{regressor} in up to {max_bins} {discretizer} bins, {classifier} gate, balancing {balancing}".format_map(
        best.params
    )
    share = sum(weight for _, name, weight in winner.ensemble.members if is_binned(winner.ensemble.columns[name]))
    sentence = (
        f"Binning {verdict} the best plain learner. Out of fold, {plain} has {objective.name} "
        f"{spoken(sign * score(theirs, rows), 4)}, and the best of {len(binned)} binned trials "
        f"{spoken(sign * score(ours, rows), 4)} (trial {best.number}: {design})."
    )
    weighs = f" Binned layers have {share:.0%} of the model's weight." if not winner.ensemble.beneath else ""
    return [("better" if is_clear else "", sentence + weighs)]


def weighting_findings(task: Task, trials: Sequence[Trial]) -> list[tuple[str, str]]:
    """Which weights won the blend of classes."""
    facts = next((at.facts for at in reversed(trials) if "blend_weighting" in at.facts), {})
    scores = dict.fromkeys([task.objective.name, "log_loss"])
    entries = [
        f"{word} " + " and ".join(spoken(facts[f"{name}_{score}"], 4) for score in scores)
        for name, word in CONTENDERS.items()
        if f"{name}_log_loss" in facts
    ]
    if len(entries) < 2:
        return [("", "The blend has convex weights, which met no rival.")] if facts else []
    sentence = (
        f"The {CONTENDERS[facts['blend_weighting']]} weights won the blend. On the same members and folds, "
        f"{' and '.join(scores)} were: {'; '.join(entries)}. Among those within luck of the best, log loss decides."
    )
    return [("", sentence)]


def _layers_plot(metric: str, ranked: Sequence[Trial]) -> list[Plot]:
    """For each discretizer, its trial with the most layers among those of the best binned trial's pair."""
    layered = [trial for trial in ranked if len(trial.facts.get("layer_scores", ())) > 1]
    alike = [
        at for at in layered if all(at.params[axis] == layered[0].params[axis] for axis in ("regressor", "classifier"))
    ]
    shown: dict[str, Trial] = {}
    for trial in sorted(alike, key=lambda trial: -len(trial.facts["layer_scores"])):
        shown.setdefault(trial.params["discretizer"], trial)
    rows = [
        (trial.number, name, count, score)
        for name, trial in list(shown.items())[:_MOST_CURVES]
        for count, score in enumerate(trial.facts["layer_scores"], start=1)
    ]
    if not rows:
        return []
    data = pd.DataFrame(rows, columns=["trial", "discretizer", "bins", "score"])

    def draw(axes: Any) -> None:
        for (number, name), curve in data.groupby(["trial", "discretizer"]):
            axes.plot(curve["bins"], curve["score"], "o-", ms=4, label=f"{name} (trial {number})")
        axes.set(xlabel="bins", ylabel=f"validation {metric}")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend(loc="best")

    pair = "{regressor} behind a {classifier} gate".format_map(layered[0].params)
    return [Plot("layers", f"Each layer by itself, for {pair}.", draw, data)]
