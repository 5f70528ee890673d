"""`tailwise total`."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

from tailwise.cli.output import given, print_json, score_table
from tailwise.data.streaming import read_blocks
from tailwise.evaluation.totals import DRAWS, totals
from tailwise.files.options import ReadOptions
from tailwise.runtime.errors import InputError
from tailwise.runtime.model import RegressionModel
from tailwise.runtime.params import LAYERS, QUANTILES, ends
from tailwise.runtime.sparse import stacked
from tailwise.tracking.flavor import load_model
from tailwise.utils.notes import print_notes

_LEVELS = (0.05, 0.5, 0.95, 0.995)
_MOST_GROUPS = 1000


def run(arguments: argparse.Namespace) -> None:
    levels = QUANTILES.read(arguments.quantiles or _LEVELS)
    if not all(min(level, 1 - level) * (1 + 1e-9) >= 2 / DRAWS for level in levels):
        raise InputError(
            f"A total is simulated, so --quantiles run from {2 / DRAWS:g} to {1 - 2 / DRAWS:g}; got {levels}."
        )
    of = None if arguments.layer is None else ends(LAYERS.read(arguments.layer)[0])
    model, by = load_model(arguments.model_uri), arguments.by
    if not isinstance(model, RegressionModel):
        raise InputError("This model gives classes, which have no total. Fit one with --task regression.")
    if "shared_error" not in model.about:
        raise InputError(
            "This model does not know the error that its rows share: it is of an earlier release, or came from no "
            "search. Fit it again with tailwise fit."
        )
    options, carry = ReadOptions(**given(arguments, ReadOptions)), [] if by is None else [by]
    exposure, ranges = model.about.get("exposure"), model.range_check(arguments.extrapolate)
    blocks = list(read_blocks(arguments.data, model.schema, options, carry, exposure, ranges, "--by"))
    X, groups = stacked([block.X for block in blocks]), dict[Any, Any]()
    print_notes([note for block in blocks for note in block.notes])
    if by is not None:
        cells = pd.Series([cell for block in blocks for cell in block.carried[by].to_pylist()], dtype=object)
        groups = dict(cells.groupby(cells.fillna("").astype(str).str.strip()).indices)
        if len(groups) > _MOST_GROUPS:
            raise InputError(
                f"--by {by!r} makes {len(groups):,} groups, and the most is {_MOST_GROUPS:,}. Name a coarser column; "
                "tailwise predict --quantiles answers for each row."
            )
    whole, *parts = totals(model, X, [np.arange(len(X)), *groups.values()], levels, of)
    if arguments.json:
        named = [{"group": name or None} | part for name, part in zip(groups, parts, strict=True)]
        print_json(whole | ({} if by is None else {"by": by, "groups": named}))
        return
    lines = {f"{by} = {name or '(empty)'}": part for name, part in zip(groups, parts, strict=True)}
    lines["all rows"] = whole
    columns = {name: {line: at[name] for line, at in lines.items()} for name in ("rows", "mean")}
    columns |= {
        f"quantile_{name}": {line: at["quantiles"][name] for line, at in lines.items()} for name in whole["quantiles"]
    }
    print(score_table(columns))
