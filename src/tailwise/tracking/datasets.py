"""A dataset as MLflow records a run's inputs: its name, source, digest and columns, and none of its rows."""

import json
import re

from mlflow import entities

from tailwise.data.dataset import Dataset
from tailwise.runtime.inputs.requests import input_types
from tailwise.utils.places import file_name, redact

_DIGEST = 32  # characters; MLflow holds 36
_LONGEST_FIELD = 60_000  # bytes; MySQL holds 65,535
_LONGEST_NAME = 250


def as_input(dataset: Dataset, context: str) -> entities.DatasetInput:
    """`context` is what the rows were used for."""
    columns = [{"name": name, "type": kind} for name, kind in input_types(dataset.schema)]
    schema = json.dumps({"mlflow_colspec": columns})
    name, kind, source = _source(dataset.source)
    described = entities.Dataset(
        name[:_LONGEST_NAME],
        dataset.digest[:_DIGEST],
        kind,
        json.dumps(source),
        schema if len(schema) <= _LONGEST_FIELD else None,
        json.dumps({"num_rows": len(dataset), "target": dataset.target}),
    )
    return entities.DatasetInput(described, [entities.InputTag("mlflow.data.context", context)])


def _source(given: str | None) -> tuple[str, str, dict[str, object]]:
    """A name, and the source's type and fields as `mlflow.data.get_source` reads them."""
    if given is None:
        return "in memory", "code", {"tags": {}}
    place = redact(given)[: _LONGEST_FIELD // 12]
    name = file_name(given) or place
    scheme = found[1] if (found := re.match(r"([\w+.-]+)://", place)) else "local"
    if scheme in ("http", "https"):
        return name, "http", {"url": place}
    return name, "local" if scheme == "file" else scheme[:36], {"uri": place}
