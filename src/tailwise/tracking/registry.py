"""Log a model and register it."""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel
from mlflow.store.artifact.utils.models import get_model_name_and_version

from tailwise.runtime.errors import InputError, StoreError
from tailwise.runtime.model import Model
from tailwise.tracking import stores
from tailwise.tracking.aliases import CHALLENGER, CHAMPION, locked
from tailwise.tracking.flavor import Packing, copy_model, save_model
from tailwise.tracking.releases import lacks_logged_models
from tailwise.tracking.runs import Run
from tailwise.utils.durable import cause, create_once, is_refusal, may_pass
from tailwise.utils.places import redact

_NAME = "model"
_VERSIONS = "mlflow.modelVersions"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    aliases: tuple[str, ...]

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


@dataclass(frozen=True)
class Logged:
    """A model in the tracking store. Under a server of MLflow 2 it has no id, and is the run's artifact `name`."""

    model_id: str | None
    run_id: str | None
    name: str
    location: str

    def sources(self) -> list[dict[str, Any]]:
        """The ways to name it to a registry, best first. A server apart from the tracking store knows no id of it."""
        ways = []
        if self.model_id is not None:
            ways.append({"source": f"models:/{self.model_id}", "run_id": self.run_id, "model_id": self.model_id})
        if self.run_id is not None:
            ways.append({"source": f"runs:/{self.run_id}/{self.name}", "run_id": self.run_id})
        if redact(self.location) == self.location:
            ways.append({"source": self.location})
        return ways if mlflow.get_registry_uri() != mlflow.get_tracking_uri() else ways[:1]


def log_model(
    run: Run, model: Model | Path, packing: Packing | None = None, tags: Mapping[str, str] | None = None
) -> Logged:
    """A saved model's folder is logged as it is."""
    client = run.client
    try:
        made = client.create_logged_model(run.experiment_id, _NAME, run.id, dict(tags or {}))
        model_id, location = made.model_id, made.artifact_location
        mlmodel = MLmodel(redact(location), run.id, model_uuid=model_id, model_id=model_id)
    except MlflowException as error:
        if not lacks_logged_models(error):
            raise
        model_id, location, mlmodel = None, f"{run.artifact_uri}/{_NAME}", MLmodel(_NAME, run.id)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, _NAME)
        if isinstance(model, Path):
            copy_model(model, folder, mlmodel)
        else:
            save_model(model, folder, mlmodel, packing)
        if model_id is None:
            client.log_artifacts(run.id, str(folder), _NAME)
        else:
            client.log_model_artifacts(model_id, str(folder))
            client.log_outputs(run.id, [LoggedModelOutput(model_id, 0)])
            client.finalize_logged_model(model_id, "READY")
    run.model_id = model_id
    return Logged(model_id, run.id, _NAME, location)


def register(
    run: Run,
    model: Model | Path,
    name: str,
    description: str,
    packing: Packing | None = None,
    crown: bool = True,
    tags: Mapping[str, str] | None = None,
) -> Version:
    """The newest version is `challenger`. With `crown`, the first becomes `champion` too."""
    client, logged = run.client, log_model(run, model, packing, tags)
    number = add_version(client, name, logged, description=description, tags=tags)
    with locked(client, name) as held:
        # A first fit may have been killed between its version and its aliases.
        is_first = CHAMPION not in held and (number == 1 or not held)
        wanted = {CHAMPION: is_first and crown, CHALLENGER: number >= held.get(CHALLENGER, 0)}
        aliases = tuple(alias for alias, moves in wanted.items() if moves)
        for alias in aliases:
            client.set_registered_model_alias(name, alias, str(number))
    return Version(name, number, aliases)


def add_version(client: MlflowClient, name: str, logged: Logged, **details: Any) -> int:
    """The number of a new version, made once through any short outage. `details` are `create_model_version`'s."""

    def create(way: dict[str, Any]) -> ModelVersion:
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
                raise
        return client.create_model_version(name, **way, **details)

    def find(way: dict[str, Any]) -> list[ModelVersion]:
        return [at for at in client.search_model_versions(f"source_path = {way['source']!r}") if at.name == name]

    refusals = []
    for way in logged.sources():
        try:
            if way["source"].startswith("runs:") and logged.model_id is not None:
                _copy_to_its_run(client, logged)
            number = int(create_once(partial(create, way), partial(find, way)).version)
        except MlflowException as error:
            if may_pass(error):
                raise
            refusals.append(error)
        else:
            _link_to_version(client, logged, name, number)
            return number
    raise refusals[0]


def _copy_to_its_run(client: MlflowClient, logged: Logged) -> None:
    """MLflow downloads a version that names a run from that run's own artifacts, and not from its logged model."""
    assert logged.run_id is not None
    with tempfile.TemporaryDirectory() as folder:
        client.log_artifacts(logged.run_id, stores.download(f"models:/{logged.model_id}", folder), logged.name)


def _link_to_version(client: MlflowClient, logged: Logged, name: str, number: int) -> None:
    """The tag from which MLflow's page of a model leads to its version, which is whole without it."""
    if logged.model_id is not None:
        with contextlib.suppress(MlflowException):
            client.set_logged_model_tags(logged.model_id, {_VERSIONS: json.dumps([{"name": name, "version": number}])})


def pinned(uri: str) -> str:
    """A model URI that an alias's next move, or the next version, leaves as it is."""
    if found := re.fullmatch(r"models:/([^/@]+)(@[^/@]+|/[A-Za-z]+)", uri):
        client = stores.connect_with_registry()
        with looking_up(f"Cannot load the model {uri}"):
            return f"models:/{found[1]}/{get_model_name_and_version(client, stores.for_any_release(uri))[1]}"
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
