"""Log the winner, register it, and move the aliases."""

import itertools
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel

from tailwise.data.dataset import Dataset
from tailwise.durable import patiently
from tailwise.escaping import as_code
from tailwise.runtime.model import Model
from tailwise.search.finishing import Outcome
from tailwise.tracking.flavor import Packing, save_model
from tailwise.tracking.runs import Run

CHAMPION, CHALLENGER, PREVIOUS = "champion", "challenger", "previous"
_LONGEST_DESCRIPTION = 4800  # characters; the registry holds 5000
_MOST_MEMBERS = 10


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    aliases: tuple[str, ...]

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


def log_model(run: Run, model: Model, packing: Packing | None = None) -> str:
    """Returns the logged model's id."""
    client = run.client
    logged = patiently(lambda: client.create_logged_model(run.experiment_id, "model", run.id))
    mlmodel = MLmodel(logged.artifact_location, run.id, model_uuid=logged.model_id, model_id=logged.model_id)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder), mlmodel, packing)
        patiently(lambda: client.log_model_artifacts(logged.model_id, folder))
    patiently(lambda: client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)]))
    patiently(lambda: client.finalize_logged_model(logged.model_id, "READY"))
    return logged.model_id


def register(run: Run, model: Model, name: str, description: str, packing: Packing, crown: bool = True) -> Version:
    """Every version becomes `challenger`. With `crown`, the first becomes `champion` too."""
    client, model_id = run.client, log_model(run, model, packing)

    attempts = itertools.count()

    def create() -> int:
        if next(attempts):  # the last one may have got through, and only its answer been lost
            for made in client.search_model_versions(f"run_id = '{run.id}'"):
                if made.name == name:
                    return int(made.version)
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
                raise
        source = f"models:/{model_id}"
        return int(
            client.create_model_version(name, source, run.id, description=description, model_id=model_id).version
        )

    number = patiently(create)
    # A first fit may have been killed between its version and its aliases.
    first = number == 1 or not patiently(lambda: aliases_of(client, name))
    aliases = (CHAMPION, CHALLENGER) if first and crown else (CHALLENGER,)
    for alias in aliases:
        move_alias(client, name, alias, number)
    return Version(name, number, aliases)


def aliases_of(client: MlflowClient, name: str) -> dict[str, int]:
    return {alias: int(number) for alias, number in client.get_registered_model(name).aliases.items()}


def move_alias(client: MlflowClient, name: str, alias: str, number: int) -> None:
    try:
        patiently(lambda: client.set_registered_model_alias(name, alias, str(number)))
    except MlflowException:  # another fit may have been making the same alias
        client.set_registered_model_alias(name, alias, str(number))


def pinned(uri: str) -> str:
    """A model URI that an alias's next move leaves as it is."""
    if found := re.fullmatch(r"models:/([^/@]+)@([^/@]+)", uri):
        return Version(found[1], aliases_of(MlflowClient(), found[1])[found[2]], ()).uri
    return str(Path(uri).resolve()) if Path(uri).is_dir() else uri


def description(dataset: Dataset, outcome: Outcome) -> str:
    """Markdown in which all of the user's text lies in an indented code block, where it stays text."""
    model = outcome.model
    lines = [f"target: {model.about['target'][:200]!r} ({model.about['task']})"]
    source = repr(Path(dataset.source).name[:200]) if dataset.source else "in memory"
    lines += [f"data: {source}, {len(dataset):,} rows, digest {dataset.digest[:12]}"]
    for rows, scores in (("validation", outcome.scores.validation), ("test", outcome.scores.test)):
        lines += [f"{rows}: " + ", ".join(f"{name} {value:.4g}" for name, value in scores.items())] if scores else []
    lines += ["", model.about["focus"]] if "focus" in model.about else []
    lines += ["", f"The prediction is in proportion to {dataset.exposure[:200]!r}."] if dataset.exposure else []
    assert outcome.winner.ensemble is not None
    used = outcome.winner.ensemble.members
    lines += ["", f"design: trial {outcome.winner.number}, {outcome.latency_ms:.2g} ms a row"]
    lines += [f"  {weight:.2f} x {label[:100]}" for label, _, weight in used[:_MOST_MEMBERS]]
    lines += [f"  and {len(used) - _MOST_MEMBERS} lighter members"] if len(used) > _MOST_MEMBERS else []
    lines += ["", "expected columns (any cell may be missing):"]
    room = _LONGEST_DESCRIPTION - len(as_code(lines))
    for at, column in enumerate(model.schema.columns):
        line = f"  {column.name!r}: {column.kind}"
        if (room := room - len(line) - 5) < 0:
            lines.append(f"  and {len(model.schema.columns) - at:,} more, all in the input example")
            break
        lines.append(line)
    return "A tailwise model.\n\n" + as_code(lines)
