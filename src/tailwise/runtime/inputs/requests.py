"""A request's cells as they were sent.

MLflow's scoring server hands a model what pandas and NumPy make of a request. They guess each column's type from all
its rows, and so lose NA, 007 and the last digits of a long code. Under a signature, MLflow also refuses integers for a
double, and a category for a string. It has no hook for a model's own reader, so `Listener` wraps the server's two
parsers and the check of the inputs. What any other model gets from them stays the same.
"""

import contextlib
import io
import json
import re
import sys
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

from ..errors import InputError
from .cells import spell
from .columns import Number
from .frames import locate, unique_names
from .numerals import BARE
from .schema import Schema

TOO_DEEP = "The request nests lists or objects hundreds deep. Send rows of cells."
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


class Columns(dict[Any, list[Any]]):
    """MLflow repeats a request's data in every error, so this shows little of it."""

    def __repr__(self) -> str:
        return f"<{len(self)} columns>"


def input_types(schema: Schema) -> tuple[tuple[str, str], ...]:
    """Each column's name and type in a signature. These two types alone can have gaps in every form of request."""
    return tuple(
        (at.name, "double" if isinstance(at, Number) and not at.duration else "string") for at in schema.columns
    )


def _declared(inputs: Any) -> tuple[tuple[Any, Any], ...]:
    return tuple((at.name, getattr(at.type, "name", None)) for at in inputs.inputs)


class Listener:
    """A process has one, which the runtimes of all its models share."""

    def __init__(self) -> None:
        self.loaders: dict[str, set[Any]] = {}  # each with its models' `input_types`
        self._last_csv: ContextVar[tuple[str, pd.DataFrame] | None] = ContextVar("last_csv", default=None)
        for name, wrapper in (("parse_csv_input", self._csv), ("_parse_json_data", self._json)):
            if hasattr(scoring_server, name):
                setattr(scoring_server, name, wrapper(getattr(scoring_server, name)))
        if (name := "_validate_prediction_input") in (pyfunc := vars(sys.modules["mlflow.pyfunc"])):
            pyfunc[name] = self._check(pyfunc[name])

    @classmethod
    def of(cls, loader: str) -> "Listener":
        """The listener, which from now on reads JSON for the models that this module loads."""
        shared = vars(scoring_server)
        listener: Listener = shared.get("tailwise_listener") or shared.setdefault("tailwise_listener", cls())
        listener.loaders.setdefault(loader, set())
        return listener

    def _is_left_to_the_model(self, loader: Any, inputs: Any) -> bool:
        """A signature of the user's own is MLflow's to enforce."""
        return loader in self.loaders and (inputs is None or _declared(inputs) in self.loaders[loader])

    def _check(self, check: Callable[..., Any]) -> Callable[..., Any]:
        def validate(data: Any, params: Any, input_schema: Any, params_schema: Any, flavor: Any = None) -> Any:
            inputs = None if self._is_left_to_the_model(flavor, input_schema) else input_schema
            return check(data, params, inputs, params_schema, flavor)

        return validate

    def csv_of(self, data: Any) -> str | None:
        """The request that `data` was just parsed from, unless a model that wraps this one has changed a cell since."""
        last = self._last_csv.get()
        if last is None:
            return None
        self._last_csv.set(None)
        text, parsed = last
        if not isinstance(data, pd.DataFrame) or not set(data.columns) <= set(parsed.columns):
            return None
        if data.equals(parsed):
            return text
        now, then = (frame.astype(object).where(frame.notna(), None) for frame in (data, parsed[data.columns]))
        return text if np.array_equal(now, then) else None

    def _csv(self, parse: Callable[..., pd.DataFrame]) -> Callable[..., pd.DataFrame]:
        def parse_csv_input(csv_input: Any, schema: Any = None) -> pd.DataFrame:
            content = csv_input.read() if hasattr(csv_input, "read") else None
            with contextlib.suppress(OSError, UnicodeError):
                content = Path(csv_input).read_text("utf-8") if content is None else content
            if not isinstance(content, str):
                return parse(csv_input if content is None else io.BytesIO(content), schema)
            try:
                parsed = parse(io.StringIO(content), schema)
            except MlflowException:  # such as for 1,200 or n/a among numbers
                if schema is None or not any(self._is_left_to_the_model(at, schema) for at in list(self.loaders)):
                    raise
                parsed = parse(io.StringIO(content), None)
            self._last_csv.set((content, parsed.copy()))
            return parsed

        return parse_csv_input

    def _json(self, parse: Callable[..., Any]) -> Callable[..., Any]:
        def parse_json_data(data: Any, metadata: Any, input_schema: Any) -> Any:
            loader = getattr(metadata, "flavors", {}).get("python_function", {}).get("loader_module")
            if self._is_left_to_the_model(loader, input_schema):
                input_schema = None
                try:
                    rows = _rows(body := data if isinstance(data, dict) else json.loads(data))
                except RecursionError:
                    raise MlflowException.invalid_parameter_value(TOO_DEEP) from None
                except ValueError:  # MLflow says what is wrong with the request
                    rows = None
                if rows is not None:
                    return scoring_server.ParsedJsonInput(rows, body.get("params"), False)
            return parse(data, metadata, input_schema)

        return parse_json_data


def read_csv(text: str, schema: Schema) -> Any:
    """Every cell as text. In a request of one column a blank line is a row, unless it comes last."""
    settings: dict[str, Any] = {"header": None, "dtype": object, "na_filter": False}
    try:
        table = pd.read_csv(io.StringIO(text), **settings)
        if table.shape[1] == 1:
            table = pd.read_csv(io.StringIO(text.strip("\r\n")), skip_blank_lines=False, **settings)
    except ValueError as error:
        raise InputError(
            f"The CSV cannot be read: {str(error).strip()}. Give each row as many cells as the header."
        ) from None
    cells = table.to_numpy(copy=True)
    columns = dict(zip(unique_names(cells[0].tolist()), cells[1:].T, strict=True))
    names = list(columns) if schema.may_omit(list(columns)) else schema.name_columns(list(columns), len(columns))
    for column, at in zip(schema.columns, locate(schema.names, names), strict=True):
        if isinstance(column, Number) and column.decimal == "," and at is not None:
            _read_bare_numbers(column, list(columns.values())[at])
    return columns


def _read_bare_numbers(column: Number, cells: Any) -> None:
    """Between commas a number has a point, though the training file had decimal commas."""
    for row, cell in enumerate(cells):
        if column.grouped and _GROUPED.fullmatch(cell):
            raise InputError(
                f"Column {column.name!r} holds {cell!r} in row {row + 1}, whose point parted thousands in training and "
                "marks decimals in CSV. Send JSON, or write it with no point or with a fourth decimal."
            )
        cells[row] = float(cell) if BARE.fullmatch(cell) else cell


def _rows(body: Any) -> Any:
    """The table in a JSON request, or None if it has no regular one."""
    forms = [form for form in scoring_server.SUPPORTED_FORMATS if isinstance(body, dict) and form in body]
    if len(forms) != 1:
        return None
    given = body[forms[0]]
    if forms[0] == "dataframe_split":
        regular = isinstance(given, dict) and given.keys() <= {"columns", "data", "index"}
        return _from_lists(given.get("data"), given.get("columns")) if regular else None
    if isinstance(given, dict) and forms[0] != "dataframe_records":
        lengths = [len(cells) for cells in given.values() if isinstance(cells, list)]
        if len(lengths) == len(given) or set(lengths) == {1}:
            return Columns({name: cells if isinstance(cells, list) else [cells] for name, cells in given.items()})
        given = [given]
    if isinstance(given, list) and given and all(isinstance(row, dict) for row in given):
        names = dict.fromkeys(name for row in given for name in row)
        return Columns({name: [row.get(name) for row in given] for name in names})
    return _from_lists(given, None)


def _from_lists(rows: Any, names: Any) -> Any:
    if not isinstance(rows, list) or not rows or not all(isinstance(row, list) for row in rows):
        return None
    if len(widths := set(map(len, rows))) > 1 or not (width := widths.pop()):
        return None
    if names is None:
        return np.fromiter((cell for row in rows for cell in row), dtype=object).reshape(len(rows), width)
    if not isinstance(names, list) or len(names) != width:
        return None
    return Columns(zip(unique_names(list(map(spell, names))), map(list, zip(*rows, strict=True)), strict=True))
