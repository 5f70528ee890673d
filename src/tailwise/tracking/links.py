"""Addresses in the two review tools. Local ones work while `tailwise dashboard` runs."""

from urllib.parse import urlencode, urlsplit

import mlflow

from tailwise.utils.places import DASHBOARD_PORT, HOST, MLFLOW_PORT

LOCAL_MLFLOW = f"http://{HOST}:{MLFLOW_PORT}/"
LOCAL_DASHBOARD = f"http://{HOST}:{DASHBOARD_PORT}/"


def remote_mlflow() -> str | None:
    """The tracking server, without any credentials, if the store is one."""
    parts = urlsplit(mlflow.get_tracking_uri())
    if parts.scheme not in ("http", "https"):
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}/"


def run_url(experiment_id: str, run_id: str) -> str:
    return f"{remote_mlflow() or LOCAL_MLFLOW}#/experiments/{experiment_id}/runs/{run_id}"


def study_url(study: str, trial: int | None = None) -> str:
    """By name, since a study has another id in each copy of it."""
    query = {"study": study} | ({} if trial is None else {"trial": str(trial)})
    return f"{LOCAL_DASHBOARD}open?{urlencode(query)}"
