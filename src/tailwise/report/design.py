"""What the winner is made of, and how the search came to it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tailwise.ensembles.binned.layers import Layer, gate_confusion, is_binned, mean_edges
from tailwise.ensembles.columns import Column, Ensemble
from tailwise.ensembles.task import Task
from tailwise.parts.runner import Runner
from tailwise.report.choices import binning_findings, choice_panels, weighting_findings
from tailwise.report.classes import confusion_table
from tailwise.report.figures import BLUE, GREY, ORANGE, Plot
from tailwise.report.page import Section, Table
from tailwise.search.trial import Trial
from tailwise.utils.wording import told_apart

_MOST_GATES = 6


def layers_shown(winner: Ensemble, trials: Sequence[Trial]) -> list[Column]:
    """The winner's layers, heaviest first; or else the heaviest one of the best trial that has any."""
    ensembles = [winner, *(trial.ensemble for trial in trials if trial.ensemble is not None)]
    for at, ensemble in enumerate(ensembles):
        if layers := [column for column in ensemble.needs.values() if is_binned(column)]:
            return layers[: 1 if at else _MOST_GATES]
    return []


def winner_section(winner: Trial, layers: Sequence[Column], runner: Runner, *more: Plot) -> Section:
    assert winner.ensemble is not None
    table = pd.DataFrame(winner.ensemble.members, columns=["member", "column", "weight"])
    panels: list[Plot | Table] = [
        Table("weights", "The members that have weight.", table[["member", "weight"]], ["weight"], whole=table),
        *more,
    ]
    text = f"The model is trial {winner.number}" + (
        ", a blend of the other trials' columns." if winner.sources else "."
    )
    if layers and layers[0] not in winner.ensemble.needs.values():
        text += " No binned layer earned weight in it. The gate below is that of the best trial with bins."
    for number, column in enumerate(layers, start=1):
        assert isinstance(column.recipe, Layer)
        cuts = told_apart(mean_edges(column))
        bins = [f"up to {cuts[0]}", *(f"{low} to {high}" for low, high in pairwise(cuts)), f"above {cuts[-1]}"]
        caption = f"Where the gate of “{column.label}” sent the rows of each bin, out of fold."
        if runner.problem.exposure is not None:
            caption += " The bins are of the target per unit of exposure."
        panels.append(confusion_table(f"gate_{number}", caption, gate_confusion(runner, column), bins))
    return Section("What it is made of", text, panels=panels)


def search_section(task: Task, trials: Sequence[Trial], winner: Trial) -> Section:
    objective, trials = task.objective, sorted((at for at in trials if at.is_finished), key=lambda at: at.ended)
    sign, clock = 1 if objective.greater_is_better else -1, _clock(trials)
    rows = [{"trial": at.number, "seconds": clock[at.number], objective.name: at.value} | at.params for at in trials]
    data = pd.DataFrame(rows).assign(error=[trial.error for trial in trials])
    seconds, values = data[["seconds", objective.name]].dropna().to_numpy(float).T

    def draw(axes: Any) -> None:
        best = sign * np.maximum.accumulate(sign * values)
        # A few trials are far behind, and would flatten all the others.
        floor = np.quantile(sign * values, 0.2 if len(values) > 8 else 0)
        behind = sign * values < floor
        axes.plot(seconds[~behind], values[~behind], "o", color=GREY, ms=4, label="trials")
        if behind.any():
            marker = "v" if sign > 0 else "^"
            axes.plot(seconds[behind], np.full(behind.sum(), sign * floor), marker, color=GREY, label="further behind")
        axes.step(seconds, sign * np.maximum(sign * best, floor), where="post", color=BLUE, label="best so far")
        axes.plot(clock[winner.number], winner.value, "*", color=ORANGE, ms=14, label="the model")
        axes.set(xlabel="seconds", ylabel=f"validation {objective.name}")
        axes.legend(loc="best")

    panels: list[Plot | Table] = [Plot("trials", "The search over time.", draw, data)]
    failed, pruned = (sum(getattr(trial, end) is not None for trial in trials) for end in ("error", "pruned"))
    text = f"{len(trials)} trials, of which {failed or 'none'} failed" + (
        f" and {pruned} were pruned." if pruned else "."
    )
    findings = binning_findings(task, trials, winner) + weighting_findings(task, trials)
    return Section("The search", text, findings, [*panels, *choice_panels(task, trials)])


def _clock(trials: Sequence[Trial]) -> dict[int, float]:
    """When each trial ended, in seconds of searching: the pause before a search was resumed does not count."""
    ends = np.array([trial.ended for trial in trials])
    began = np.minimum.accumulate([trial.started for trial in reversed(trials)])[::-1]
    spans = (ends - np.maximum(began, np.r_[0, ends[:-1]])).clip(0)
    return dict(zip((trial.number for trial in trials), np.cumsum(spans).tolist(), strict=True))
