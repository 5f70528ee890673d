"""The section that a report opens with."""

import itertools

import pandas as pd

from tailwise.report.comparison import Comparison
from tailwise.report.figures import brief
from tailwise.report.page import Section, Table, shown


def _figure(score: str, value: float) -> str:
    if not score.startswith(("RMSE", "MAE", "SERA")):
        return f"{value:z.3f}"
    return brief(float(f"{value:.3g}")) if value >= 1e6 else shown(value)


def verdict_section(comparison: Comparison, text: str) -> Section:
    scores = comparison.scores
    rows = scores[["score", "value", "low", "high"]].itertuples(index=False, name=None)
    cells = [
        "{} ({} to {})".format(*(_figure(score, at) for at in row)) if pd.notna(row[0]) else "" for score, *row in rows
    ]
    wide = scores.assign(cell=cells).pivot_table("cell", "score", "model", "first", sort=False)
    wide.insert(0, "", wide.index)
    whole = pd.concat([scores, comparison.gains.rename(columns={"against": "model"}).assign(score="gain")])
    findings = list(itertools.zip_longest(comparison.gains["verdict"], comparison.sentences, fillvalue=""))
    table = Table(
        "scores", "Scores. Here and above, brackets hold 95% bootstrap intervals.", wide, broad=True, whole=whole
    )
    return Section("Verdict", text, findings, [table])
