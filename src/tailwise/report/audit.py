"""Calibration and error across the groups of columns that the model may not use."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tailwise.data.dataset import Dataset
from tailwise.ensembles.binned.focus import RegressionOutput
from tailwise.ensembles.evolved.blending import ClassOutput
from tailwise.evaluation.distributions import up_to
from tailwise.report.bands import by_band, weights_of
from tailwise.report.page import Section, Table
from tailwise.report.totals import segments_of
from tailwise.runtime.arrays import Array
from tailwise.utils.wording import told_apart

_FALSE_ALARMS = 0.05  # the chance that some group of a well calibrated model is named
_FEWEST_ROWS = 10
_MOST_FINDINGS = 20
_LEVEL = 0.9

_Terms = dict[str, tuple[Array, Array | float]]  # for each measure: what to average, and over which rows


def audit_section(rows: Dataset, answers: RegressionOutput | ClassOutput, positive: int, basis: str) -> Section:
    """`basis` says which rows these are."""
    assert rows.audited is not None
    if isinstance(answers, ClassOutput):
        actual, expected, called = rows.y == positive, answers.probabilities[:, positive], answers.chosen == positive
        terms: _Terms = {"Brier score": (np.square(actual - expected), 1.0), "flagged": (called, 1.0)}
        terms |= {"recall": (called, actual), "false positive rate": (called, ~actual)}
    else:
        assert answers.distribution is not None
        actual, expected = rows.y, up_to(rows.caps, answers.mean, answers.distribution)
        beyond = actual > answers.distribution.quantile(_LEVEL)
        terms = {"RMSE": (np.square(actual - expected), 1.0), "MAE": (np.abs(actual - expected), 1.0)}
        terms[f"above the {_LEVEL:g} quantile"] = beyond, 1.0
    tables, weight = {}, weights_of(rows)
    audited = replace(rows, schema=rows.audited, X=rows.audit_cells)
    for name, codes, labels in segments_of(audited, rows.audited.names):
        table = by_band(rows, 1.0 * actual, expected, codes, labels)
        for measure, (values, among) in terms.items():
            sums, sizes = (np.bincount(codes, weight * among * at, len(labels))[table.index] for at in (values, 1))
            table[measure] = (sums / np.where(sizes > 0, sizes, np.nan)) ** (0.5 if measure == "RMSE" else 1)
        tables[name] = table.rename(columns={"band": "group"})
    whole = pd.concat(tables, names=["column"]).reset_index(level=0)
    text = (
        f"{basis} The model does not read these columns, but others may stand in for them. Actual and expected are "
        f"means{' for a unit of exposure' if rows.exposure else ''}, and noise is two standard errors of their gap."
    )
    findings = [finding for name, table in tables.items() for finding in _findings(name, table)]
    return Section("Audit", text, findings, [Table("audit", "Calibration and error by group.", whole, broad=True)])


def _findings(name: str, table: pd.DataFrame) -> list[tuple[str, str]]:
    table = table[table["rows"] >= _FEWEST_ROWS]
    if not len(table):
        return [("within", f"No group of {name!r} has {_FEWEST_ROWS} rows, so none can be judged.")]
    bar = -ndtri(_FALSE_ALARMS / 2 / len(table)) / 2 * table["noise"]
    off = table[(table["actual"] - table["expected"]).abs() > bar].nlargest(_MOST_FINDINGS, "rows")
    found = [
        f"Where {name!r} is {group!r}, the model expects too {'much' if expected > actual else 'little'}: "
        + " against an actual ".join(told_apart([expected, actual]))
        + "."
        for group, actual, expected in off[["group", "actual", "expected"]].itertuples(index=False)
    ]
    return [("worse", at) for at in found] or [("", f"No group of {name!r} is off by more than noise.")]
