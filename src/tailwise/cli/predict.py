"""`tailwise predict`."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tailwise.cli.output import given, given_params
from tailwise.data.streaming import read_blocks, renumbered
from tailwise.files.options import ReadOptions
from tailwise.files.writing import check_output, write_tables
from tailwise.runtime.errors import InputError
from tailwise.runtime.model import ClassModel, Model
from tailwise.runtime.stakes import cost_columns
from tailwise.tracking.flavor import load_model
from tailwise.tracking.registry import pinned
from tailwise.utils.checks import one_of, whole_number
from tailwise.utils.notes import print_notes
from tailwise.utils.places import redact

_SHORTLIST = {"quantiles": [0.05, 0.95], "novelty": True}


def run(arguments: argparse.Namespace) -> None:
    output = None if arguments.output is None else Path(arguments.output)
    if output is not None:
        check_output(output, arguments.data)
    top = whole_number(arguments.top, "--top", 1, optional=True)
    if top is None and (arguments.rank_by or arguments.lowest):
        raise InputError("--rank-by and --lowest choose the rows that --top keeps. Add --top K.")
    uri = pinned(arguments.model_uri) if arguments.with_version else arguments.model_uri
    stamp = {"model_uri": redact(uri)} if arguments.with_version else {}
    model = load_model(uri)
    params = given_params(arguments)
    if top is not None:
        params = {name: value for name, value in _SHORTLIST.items() if name in model.defaults()} | params
    costs = cost_columns(model.schema, params)
    # Bad params fail before the file is read.
    example = model.predict(model.schema.example(), **params | dict.fromkeys(costs, 0))
    ids = list(dict.fromkeys(arguments.id or ()))
    if clash := set(ids) & {*example, *stamp}:
        raise InputError(f"--id {clash.pop()!r} is also a column of the answer. Rename it in the file.")

    def answers() -> Iterator[pa.Table]:
        options = ReadOptions(**given(arguments, ReadOptions))
        ranges = model.range_check(params.get("extrapolate"))
        exposure, seen = model.about.get("exposure"), 0
        for block in read_blocks(arguments.data, model.schema, options, ids, exposure, ranges, numbers=costs):
            print_notes(block.notes)
            try:
                answer = model.answer(block.X, **params | block.numbers)
            except InputError as error:
                raise InputError(renumbered(str(error), seen)) from error
            seen += len(block.X)
            yield pa.table(block.carried | answer)

    def stamped(table: pa.Table) -> pa.Table:
        for name, text in stamp.items():
            table = table.append_column(name, pa.repeat(text, len(table)))
        return table

    if top is None:
        write_tables(map(stamped, answers()), output)
    else:
        labels = ["prediction"] if isinstance(model, ClassModel) else []
        usual = "expected_saving" if "expected_saving" in example else _score(model)
        by = one_of(example.columns.drop(labels).tolist(), arguments.rank_by or usual, "column for --rank-by")
        write_tables([stamped(_best(answers(), top, by, arguments.lowest))], output)


def _score(model: Model) -> str:
    return f"probability_{model.classes[model.decision.positive]}" if isinstance(model, ClassModel) else "prediction"


def _best(tables: Iterable[pa.Table], count: int, by: str, lowest: bool) -> pa.Table:
    """The best rows, best first and ties in the file's order, each with its position in the file."""
    kept: list[pa.Table] = []
    seen = 0
    for table in tables:
        name = "row" if "row" not in table.column_names else "row_in_file"
        both = pa.concat_tables([*kept, table.add_column(0, name, pa.array(np.arange(seen, seen + len(table))))])
        kept = [both.take(pc.sort_indices(both, [(by, "ascending" if lowest else "descending")])[:count])]
        seen += len(table)
    return kept[0]
