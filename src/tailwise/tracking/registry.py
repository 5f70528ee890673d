"""Log the winner, register it, and move the aliases."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel

from tailwise.data.dataset import Dataset
from tailwise.data.markdown import as_code
from tailwise.runtime.errors import InputError
from tailwise.runtime.model import Model
from tailwise.search.session import Outcome
from tailwise.tracking.flavor import Packing, save_model
from tailwise.tracking.runs import ParentRun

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


def model_name(given: str | None, source: str | None, target: str) -> str:
    """The user's name, checked; or one made from the file's name and the target."""
    if given is None:
        stem = Path(source).name.partition(".")[0] if source else "tailwise"
        return re.sub(r"[^\w.-]+", "_", f"{stem}-{target}").strip("_")[:120]
    if not given.strip() or len(given) > 250 or re.search(r"[/:@?#%\n]", given):
        raise InputError(f"A model name has up to 250 characters, and none of / : @ ? # %. Got {given!r}.")
    return given


def log_model(run: ParentRun, model: Model, packing: Packing | None = None) -> str:
    """Returns the logged model's id."""
    logged = run.client.create_logged_model(run.experiment_id, "model", run.id)
    mlmodel = MLmodel(logged.artifact_location, run.id, model_uuid=logged.model_id, model_id=logged.model_id)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder), mlmodel, packing)
        run.client.log_model_artifacts(logged.model_id, folder)
    run.client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)])
    run.client.finalize_logged_model(logged.model_id, "READY")
    return logged.model_id


def register(run: ParentRun, dataset: Dataset, outcome: Outcome, name: str, packing: Packing) -> Version:
    """Every version becomes `challenger`. Only the first becomes `champion` by itself."""
    client, model_id = run.client, log_model(run, outcome.model, packing)
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            raise
    version = client.create_model_version(
        name, f"models:/{model_id}", run.id, description=_description(dataset, outcome), model_id=model_id
    )
    aliases = ("champion", "challenger") if int(version.version) == 1 else ("challenger",)
    for alias in aliases:
        client.set_registered_model_alias(name, alias, version.version)
    return Version(name, int(version.version), aliases)


def _description(dataset: Dataset, outcome: Outcome) -> str:
    """Markdown in which all of the user's text lies in an indented code block, where it stays text."""
    model = outcome.model
    lines = [f"target: {model.about['target'][:200]!r} ({model.about['task']})"]
    source = repr(Path(dataset.source).name[:200]) if dataset.source else "in memory"
    lines += [f"data: {source}, {len(dataset):,} rows, digest {dataset.digest[:12]}"]
    for rows, scores in (("validation", outcome.scores.validation), ("test", outcome.scores.test)):
        lines += [f"{rows}: " + ", ".join(f"{name} {value:.4g}" for name, value in scores.items())] if scores else []
    lines += ["", model.about["focus"]] if "focus" in model.about else []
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
