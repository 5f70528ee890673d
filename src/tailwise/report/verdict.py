"""The sections that any model's report opens with: its scores against others', and its errors."""

import itertools

import pandas as pd

from tailwise.evaluation.cases import Cases, Numbers
from tailwise.evaluation.comparison import Comparison
from tailwise.report import classes, numbers
from tailwise.report.page import Section, Table
from tailwise.utils.wording import spoken

_SHARES = ("R²", "F1", "Precision", "Recall", "Accuracy")


def _figure(score: str, value: float) -> str:
    return f"{value:z.3f}" if score.startswith(_SHARES) and abs(value) < 10 else spoken(value)


def _cell(score: str, value: float, low: float, high: float) -> str:
    if pd.isna(value):
        return ""
    ends = f" ({_figure(score, low)} to {_figure(score, high)})" if pd.notna(low) else ""
    return _figure(score, value) + ends


def verdict_section(comparison: Comparison, text: str) -> Section:
    scores = comparison.scores
    rows = scores[["score", "value", "low", "high"]].itertuples(index=False, name=None)
    cells = [_cell(*row) for row in rows]
    wide = scores.assign(cell=cells).pivot_table("cell", "score", "model", "first", sort=False)
    wide.insert(0, "", wide.index)
    whole = pd.concat([scores, comparison.gains.rename(columns={"against": "model"}).assign(score="gain")])
    findings = list(itertools.zip_longest(comparison.gains["verdict"], comparison.sentences, fillvalue=""))
    table = Table(
        "scores", "Scores. Here and above, brackets hold 95% bootstrap intervals.", wide, broad=True, whole=whole
    )
    return Section("Verdict", text, findings, [table])


def errors_section(cases: Cases) -> Section:
    return numbers.errors_section(cases) if isinstance(cases, Numbers) else classes.errors_section(cases)
