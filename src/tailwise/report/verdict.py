"""The sections that any model's report opens with: its scores against others', and its errors."""

import itertools

import pandas as pd

from tailwise.evaluation.cases import Cases, Numbers
from tailwise.evaluation.comparison import Comparison
from tailwise.report import classes, numbers
from tailwise.report.page import Section, Table
from tailwise.utils.wording import spoken

_SHARES = ("R²", "F1", "Precision", "Recall", "Accuracy", "Macro F1", "Average precision", "ROC", "MCC", "Balanced")


def _cell(score: str, value: float, low: float, high: float) -> str:
    if pd.isna(value):
        return ""
    is_share = score.startswith(_SHARES)
    middle, start, end = (f"{at:z.3f}" if is_share and abs(at) < 10 else spoken(at) for at in (value, low, high))
    return middle if pd.isna(low) else f"{middle} ({start} to {end})"


def verdict_section(comparison: Comparison, text: str) -> Section:
    scores = comparison.scores
    rows = scores[["score", "value", "low", "high"]].itertuples(index=False, name=None)
    cells = [_cell(*row) for row in rows]
    wide = scores.assign(cell=cells).pivot_table("cell", "score", "model", "first", sort=False)
    wide.insert(0, "", wide.index)
    whole = pd.concat([scores, comparison.gains.rename(columns={"against": "model"}).assign(score="gain")])
    findings = list(itertools.zip_longest(comparison.gains["verdict"], comparison.sentences, fillvalue=""))
    caption = "Scores. Here and above, brackets hold 95% bootstrap intervals."
    return Section("Verdict", text, findings, [Table("scores", caption, wide, broad=True, whole=whole)])


def errors_section(cases: Cases) -> Section:
    return numbers.errors_section(cases) if isinstance(cases, Numbers) else classes.errors_section(cases)
