"""Reach the tracking store, and explain what stands in the way."""

import os
import re
from collections.abc import Callable

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.runs_artifact_repo import RunsArtifactRepository
from mlflow.store.db.db_types import DATABASE_ENGINES

from tailwise.runtime.errors import InputError, StoreError
from tailwise.tracking import releases  # noqa: F401  (before any database is opened)
from tailwise.tracking.client_settings import client_settings
from tailwise.utils.durable import cause, create_whole, is_refusal, may_pass, patient, patiently
from tailwise.utils.places import absolute, check_address, redact, sqlite_file

DEFAULT_EXPERIMENT = "tailwise"
_KIND = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens with its views for language models
_REACHED: set[str] = set()  # addresses that have answered this process, and so are not wrong


@patient
class _Client(MlflowClient):
    pass


def check_apart(storage: str) -> None:
    def place(uri: str) -> object:
        return file.resolve() if (file := sqlite_file(uri)) else uri

    if place(storage) in (place(mlflow.get_tracking_uri()), place(mlflow.get_registry_uri())):
        raise InputError(
            f"MLflow and Optuna cannot share the database {redact(storage)}. Give --storage one of its own."
        )


def connect() -> MlflowClient:
    """A client whose every call outlasts a short outage."""
    uri = mlflow.get_tracking_uri()
    check_address(uri, "MLFLOW_TRACKING_URI")
    check_address(mlflow.get_registry_uri(), "MLFLOW_REGISTRY_URI")
    _reach(uri, "MLFLOW_TRACKING_URI", lambda at: MlflowClient(at, at).search_experiments(max_results=1))
    return _Client()


def connect_with_registry() -> MlflowClient:
    """As `connect`, and a registry that is apart from the tracking store is reached too."""
    client = connect()
    if (uri := mlflow.get_registry_uri()) != mlflow.get_tracking_uri() and not uri.startswith("databricks"):
        _reach(uri, "MLFLOW_REGISTRY_URI", lambda at: MlflowClient(None, at).search_registered_models(max_results=1))
    return client


def _reach(uri: str, setting: str, ask: Callable[[str], object]) -> None:
    def attempt() -> None:
        if re.split("[+:]", uri)[0] in DATABASE_ENGINES:
            _knock(uri)
        ask(uri)

    try:
        if (file := sqlite_file(uri)) is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
        create_whole(uri, ask)
        patiently(attempt, is_first=absolute(uri) not in _REACHED)
    except Exception as error:  # database drivers and HTTP clients have no error type in common
        if re.search("out-of-date database schema|locate revision", str(error)):
            raise InputError(
                f"The tracking database {redact(uri)} belongs to another version of MLflow than "
                f"{mlflow.__version__}. Use one version throughout (under mlflow run, --env-manager local does "
                "that), or back the database up and run: mlflow db upgrade URI"
            ) from None
        kind = StoreError if absolute(uri) in _REACHED else InputError
        raise kind(f"Cannot open the MLflow store {redact(uri)} ({cause(error)}). Check {setting}.") from None
    _REACHED.add(absolute(uri))


def _knock(uri: str) -> None:
    """MLflow would try a database for 100 s, even one that has refused the password."""
    from mlflow.store.db.utils import create_sqlalchemy_engine

    engine = create_sqlalchemy_engine(uri)
    try:
        sqlalchemy.inspect(engine)
    finally:
        engine.dispose()


@client_settings()
def download(uri: str, folder: str) -> str:
    """Where in `folder` the artifacts are put. A store that is away or refuses raises StoreError.

    Any other error is MLflow's own, and is about the artifacts or their address.
    """
    check_address(uri, "the model")
    scheme = uri.partition(":")[0]
    if scheme == "models":
        connect_with_registry()
    elif scheme in ("runs", "mlflow-artifacts"):
        connect()

    def fetch() -> str:
        try:
            return mlflow.artifacts.download_artifacts(for_any_release(uri), dst_path=folder)
        except MlflowException:
            # Of a run, MLflow reports every fault as a wrong path. A listing and a direct download do not.
            if scheme != "runs" or not mlflow.artifacts.list_artifacts(uri):
                raise
        return mlflow.artifacts.download_artifacts(_direct(uri), dst_path=folder)

    try:
        return patiently(fetch, is_first=scheme in ("http", "https"))
    except Exception as error:  # each kind of artifact store has its own errors
        if may_pass(error) or is_refusal(error):
            raise StoreError(f"Cannot fetch {redact(uri)} ({cause(error)}). Try again once the store works.") from None
        raise


def for_any_release(uri: str) -> str:
    """Older registries know the newest version only as `/latest`."""
    return re.sub(r"(?i)\A(models:/[^/@]+)@latest\Z", r"\1/latest", uri)


def _direct(uri: str) -> str:
    """The logged model or the artifact that a `runs:/` address stands for."""
    client, (run_id, path) = _Client(), RunsArtifactRepository.parse_runs_uri(uri.rstrip("/"))
    run = client.get_run(run_id)
    for output in reversed(run.outputs.model_outputs if run.outputs else []):
        if client.get_logged_model(output.model_id).name == path:
            return f"models:/{output.model_id}"
    return f"{run.info.artifact_uri}/{path or ''}"


def experiment_id(client: MlflowClient, name: str | None) -> str:
    """The named experiment, else the one that the user chose in MLflow's own ways, else ours."""
    if name is None:
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):  # mlflow.set_experiment sets this too
            return chosen
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", DEFAULT_EXPERIMENT)
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        try:
            return client.create_experiment(name, tags=_KIND)
        except MlflowException:
            if (experiment := client.get_experiment_by_name(name)) is None:  # or another fit just made it
                raise
    if experiment.lifecycle_stage != "active":
        raise InputError(f"The experiment {name!r} is deleted. Restore it, or name another with --experiment.")
    return experiment.experiment_id
