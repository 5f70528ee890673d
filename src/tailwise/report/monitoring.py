"""The page of one batch's checks."""

from collections.abc import Mapping, Sequence

import pandas as pd

from tailwise.evaluation.monitoring.noise import Check
from tailwise.report.page import Section, Table

_OF_INPUTS = ("missing", "unseen levels", "shifted", "out of range")
_MOST_FINDINGS = 40


def sentence(check: Mapping[str, object]) -> str:
    return f"{check['column']!r}, {check['kind']}: {check['detail']}"


def monitoring_sections(
    verdict: str, checks: Sequence[Check], scores: Mapping[str, Mapping[str, float]], notes: Sequence[str]
) -> list[Section]:
    """`scores` are columns of scores by their titles."""
    findings = [("worse", sentence(vars(check))) for check in checks if check.alarm]
    if len(findings) > _MOST_FINDINGS:
        findings[_MOST_FINDINGS:] = [("worse", f"And {len(findings) - _MOST_FINDINGS:,} more, in checks.json.")]
    sections = [Section("Verdict", verdict, findings)]
    if answers := [check for check in checks if check.kind not in _OF_INPUTS]:
        panels = [_table("answers", "A gap is an alarm if it is both large and more than chance.", answers)]
        if any(scores.values()):
            frame = pd.DataFrame({title: column for title, column in scores.items() if column})
            panels.append(Table("scores", "Scores, which raise no alarm.", frame.reset_index(names="")))
        sections.append(Section("Predictions and outcomes", panels=panels))
    if inputs := [check for check in checks if check.kind in _OF_INPUTS]:
        inputs.sort(key=lambda check: (not check.alarm, -abs(check.found - check.expected)))
        sections.append(Section("Inputs", panels=[_table("inputs", "Each column where it has moved most.", inputs)]))
    return sections + ([Section("Notes", findings=[("", note) for note in notes])] if notes else [])


def _table(name: str, caption: str, checks: Sequence[Check]) -> Table:
    rows = [(check.column, check.kind, check.detail, "alarm" if check.alarm else "") for check in checks]
    return Table(name, caption, pd.DataFrame(rows, columns=["column", "check", "result", ""]), broad=True)
