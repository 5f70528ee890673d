"""The MLflow flavor: save, log and load any fitted tailwise estimator.

A saved model is also a pyfunc model that serves without tailwise.
"""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlflow import active_run, start_run
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.models.model import ModelInfo

from tailwise.estimators.saved import as_estimator, as_model
from tailwise.runtime.errors import InputError
from tailwise.tracking import descriptions, flavor, registry, releases, stores
from tailwise.tracking.client_settings import client_settings
from tailwise.utils.durable import patiently
from tailwise.utils.places import redact

__all__ = ["FLAVOR_NAME", "load_model", "log_model", "save_model"]

FLAVOR_NAME = flavor.FLAVOR
_THIS = sys.modules[__name__]


def save_model(
    model: Any,
    path: str | os.PathLike[str],
    *,
    signature: ModelSignature | str | None = None,
    input_example: Any = None,
    conda_env: dict[str, Any] | str | None = None,
    pip_requirements: Sequence[str] | str | None = None,
    extra_pip_requirements: Sequence[str] | str | None = None,
    code_paths: Sequence[str] | None = None,
    metadata: dict[str, Any] | None = None,
    serialization_format: str = "skops",
    mlflow_model: Model | None = None,
) -> None:
    """Write a fitted estimator as an MLflow model.

    Parameters
    ----------
    model : estimator
        Any fitted tailwise estimator.
    path : path
        A folder that is new or empty.
    signature : "columns", "outputs" or ModelSignature, optional
        By default the inputs, outputs and params. "outputs" leaves the inputs out. MLflow enforces only your own.
    input_example : table, optional
        By default, three made-up rows.
    conda_env : dict or a file's path, optional
        A whole conda environment, in place of the one that is made. Its pip section is then the requirements.
    pip_requirements, extra_pip_requirements : list of str or a file's path, optional
        Requirements in place of those that are found, or besides them. Files that they name with `-r` or `-c` are
        read in, and MLflow is added if they lack it.
    code_paths : list of paths, optional
        Modules or packages to carry along, such as the one that defines a learner of your own.
    metadata : dict, optional
        Kept in the MLmodel file.
    serialization_format : {"skops", "pickle"}
        How a learner of your own is saved. Built-in learners need neither.
    mlflow_model : mlflow.models.Model, optional
        The description to add this flavor to.
    """
    folder = Path(path)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Give a folder that is new or empty.")
    packing = flavor.Packing(
        serialization_format, signature, input_example, pip_requirements, extra_pip_requirements, code_paths, conda_env
    )
    mlflow_model = mlflow_model or Model()
    if metadata is not None:
        mlflow_model.metadata = metadata
    flavor.save_model(as_model(model), folder, mlflow_model, packing)


@client_settings()
def log_model(model: Any, artifact_path: str | None = None, *, name: str | None = None, **options: Any) -> ModelInfo:
    """Log a fitted estimator, in the active run if there is one.

    `options` are those of `save_model`, and those that every flavor's `log_model` has, such as
    `registered_model_name`, `params` and `tags`.
    """
    facts = descriptions.model_tags(as_model(model))  # a refusal then leaves no failed model in the store
    tags = {key: redact(str(value)) for key, value in (options.pop("tags", None) or {}).items()} | facts
    name = "model" if name is None and artifact_path is None else name
    client, registered = stores.connect(), options.pop("registered_model_name", None)
    try:
        info = patiently(lambda: Model.log(artifact_path, _THIS, name=name, model=model, tags=tags, **options))
    except MlflowException as error:
        if not releases.lacks_logged_models(error):
            raise
        info = _log_as_artifact(model, name or artifact_path, options)
    if registered is not None:  # apart from the logging, so that a second try makes no second version
        logged = registry.Logged(info.model_id, info.run_id, str(name or artifact_path), info.artifact_path)
        waiting = (
            {"await_creation_for": options["await_registration_for"]} if "await_registration_for" in options else {}
        )
        info.registered_model_version = registry.add_version(client, registered, logged, tags=tags, **waiting)
    return info


def _log_as_artifact(model: Any, name: str | None, options: dict[str, Any]) -> ModelInfo:
    """For a server of MLflow 2, where a model needs a run."""
    if stray := sorted(options.keys() & {"params", "model_type", "step", "model_id"}):
        raise InputError(f"A server of MLflow 2 keeps no {', '.join(stray)} with a model. Leave that out.")
    with contextlib.nullcontext() if options.get("run_id") or active_run() else start_run():
        return patiently(lambda: Model._log_v2(name, _THIS, model=model, **options))


def load_model(model_uri: str | os.PathLike[str], dst_path: str | None = None) -> Any:
    """The estimator, ready to predict. A model from `tailwise.fit` comes as `AutoRegressor` or `AutoClassifier`.

    What only describes the fit, such as `study_` or `meta_features_`, is not saved. `dst_path` is a folder to keep
    the download in.
    """
    return as_estimator(flavor.load_model(os.fspath(model_uri), dst_path))
