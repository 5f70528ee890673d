"""Reach the tracking store, and explain what stands in the way."""

import os
import re

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from tailwise.durable import create_whole, patiently
from tailwise.places import absolute, redact
from tailwise.runtime.errors import InputError

DEFAULT_EXPERIMENT = "tailwise"
_FIRST_PATIENCE = 5.0
_KIND = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens with its views for language models


def check_apart(storage: str) -> None:
    if absolute(storage) == absolute(mlflow.get_tracking_uri()):
        raise InputError(
            f"MLflow and Optuna cannot share the database {redact(storage)}. Give --storage one of its own."
        )


def connect() -> MlflowClient:
    uri = mlflow.get_tracking_uri()
    try:
        create_whole(uri, lambda new: _opened(MlflowClient(new, new)))
        return patiently(lambda: _opened(MlflowClient()), _FIRST_PATIENCE)
    except Exception as error:  # database drivers and HTTP clients have no error type in common
        cause = redact(str(error))
        if re.search("out-of-date database schema|locate revision", cause):
            raise InputError(
                f"The tracking database {redact(uri)} belongs to another version of MLflow than "
                f"{mlflow.__version__}. Use one version throughout (under mlflow run, --env-manager local does "
                "that), or back the database up and run: mlflow db upgrade URI"
            ) from None
        raise InputError(
            f"Cannot open the MLflow store {redact(uri)}: {cause[:400]} Check MLFLOW_TRACKING_URI."
        ) from None


def _opened(client: MlflowClient) -> MlflowClient:
    client.search_experiments(max_results=1)
    return client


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
