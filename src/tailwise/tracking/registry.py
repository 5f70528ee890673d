"""Log a model and register it."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel
from mlflow.store.artifact.utils.models import get_model_name_and_version

from tailwise.data.dataset import Dataset
from tailwise.runtime.errors import InputError, StoreError
from tailwise.runtime.model import Model
from tailwise.search.finishing import Outcome
from tailwise.tracking import stores
from tailwise.tracking.aliases import CHALLENGER, CHAMPION, locked
from tailwise.tracking.flavor import Packing, copy_model, save_model
from tailwise.tracking.runs import Run
from tailwise.utils.durable import cause, create_once, is_refusal, may_pass
from tailwise.utils.escaping import as_code
from tailwise.utils.places import redact
from tailwise.utils.wording import spoken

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


def log_model(run: Run, model: Model | Path, packing: Packing | None = None) -> str:
    """A saved model's folder is logged as it is. Returns the logged model's id."""
    client = run.client
    logged = client.create_logged_model(run.experiment_id, "model", run.id)
    mlmodel = MLmodel(logged.artifact_location, run.id, model_uuid=logged.model_id, model_id=logged.model_id)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(model, Path):
            copy_model(model, Path(folder, "model"), mlmodel)
        else:
            save_model(model, Path(folder, "model"), mlmodel, packing)
        client.log_model_artifacts(logged.model_id, str(Path(folder, "model")))
    client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)])
    client.finalize_logged_model(logged.model_id, "READY")
    return logged.model_id


def register(
    run: Run, model: Model | Path, name: str, description: str, packing: Packing | None = None, crown: bool = True
) -> Version:
    """The newest version is `challenger`. With `crown`, the first becomes `champion` too."""
    client, model_id = run.client, log_model(run, model, packing)
    source = f"models:/{model_id}"

    def create() -> ModelVersion:
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
                raise
        return client.create_model_version(name, source, run.id, description=description, model_id=model_id)

    number = one_version(client, name, model_id, create)
    with locked(client, name) as held:
        # A first fit may have been killed between its version and its aliases.
        is_first = CHAMPION not in held and (number == 1 or not held)
        wanted = {CHAMPION: is_first and crown, CHALLENGER: number >= held.get(CHALLENGER, 0)}
        aliases = tuple(alias for alias, moves in wanted.items() if moves)
        for alias in aliases:
            client.set_registered_model_alias(name, alias, str(number))
    return Version(name, number, aliases)


def one_version(client: MlflowClient, name: str, model_id: str, create: Callable[[], ModelVersion]) -> int:
    """The number of the version that `create` makes of a logged model, once, through any short outage."""
    query = f"source_path = 'models:/{model_id}'"
    made = create_once(create, lambda: [at for at in client.search_model_versions(query) if at.name == name])
    return int(made.version)


def pinned(uri: str) -> str:
    """A model URI that an alias's next move, or the next version, leaves as it is."""
    if found := re.fullmatch(r"models:/([^/@]+)(@[^/@]+|/latest)", uri):
        client = stores.connect_with_registry()
        with looking_up(f"Cannot load the model {uri}"):
            return f"models:/{found[1]}/{get_model_name_and_version(client, uri)[1]}"
    return str(Path(uri).resolve()) if Path(uri).is_dir() else uri


@contextlib.contextmanager
def looking_up(failure: str) -> Iterator[None]:
    """Tell a name that the registry does not know from a registry that fails."""
    try:
        yield
    except MlflowException as error:
        where = redact(mlflow.get_registry_uri())
        if may_pass(error) or is_refusal(error):
            raise StoreError(f"{failure}, as {where} failed ({cause(error)}). Try again once it works.") from None
        what = redact(error.message).rstrip(".")
        raise InputError(f"{failure}: {what} in {where}. Check the name and the version.") from None


def description(dataset: Dataset, outcome: Outcome) -> str:
    """Markdown in which all of the user's text lies in an indented code block, where it stays text."""
    model = outcome.model
    lines = [f"target: {model.about['target'][:200]!r} ({model.about['task']})"]
    source = repr(Path(dataset.source).name[:200]) if dataset.source else "in memory"
    lines += [f"data: {source}, {len(dataset):,} rows, digest {dataset.digest[:12]}"]
    for rows, scores in (("validation", outcome.scores.validation), ("test", outcome.scores.test)):
        if scores:
            lines.append(f"{rows}: " + ", ".join(f"{name} {spoken(value, 4)}" for name, value in scores.items()))
    if "focus" in model.about:
        lines += ["", model.about["focus"]]
    if dataset.exposure:
        lines += ["", f"The prediction grows with the exposure {dataset.exposure[:200]!r}."]
    assert outcome.winner.ensemble is not None
    used = outcome.winner.ensemble.members
    lines += ["", f"design: trial {outcome.winner.number}, {spoken(outcome.latency_ms, 2)} ms a row"]
    lines += [f"  {weight:.2f} x {label[:100]}" for label, _, weight in used[:_MOST_MEMBERS]]
    if len(used) > _MOST_MEMBERS:
        lines.append(f"  and {len(used) - _MOST_MEMBERS} lighter members")
    lines += ["", "expected columns (any cell may be missing):"]
    room = _LONGEST_DESCRIPTION - len(as_code(lines))
    for at, column in enumerate(model.schema.columns):
        line = f"  {column.name!r}: {column.kind}"
        if (room := room - len(line) - 5) < 0:
            lines.append(f"  and {len(model.schema.columns) - at:,} more, all in the input example")
            break
        lines.append(line)
    return "A tailwise model.\n\n" + as_code(lines)
