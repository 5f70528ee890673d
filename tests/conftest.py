import os
import shutil
import sys
from pathlib import Path

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# MLflow starts `python`, `uvicorn` and `uv` from the PATH, and they must be this environment's.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
# Tests run side by side, and threads that spin for a core would slow all of them.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
for name in (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_REGISTRY_URI",
    "MLFLOW_RUN_ID",
    "MLFLOW_EXPERIMENT_ID",
    "MLFLOW_EXPERIMENT_NAME",
):
    os.environ.pop(name, None)


SLOW_FIRST = (
    "test_manual",
    "durability",
    "job",
    "review",
    "test_installs",
    "test_oldest",
    "search",
    "shapes",
    "estimators",
    "test_pitfalls",
)


def pytest_collection_modifyitems(items):
    """Files run side by side, and one that began last and took minutes would leave the other cores idle."""
    items.sort(
        key=lambda item: min([at for at, name in enumerate(SLOW_FIRST) if f"tests/{name}" in item.nodeid] or [99])
    )


@pytest.fixture(scope="module", autouse=True)
def reports(request):
    """A report takes longer than a small fit, so only the modules marked `reports` write them."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("reports"):
            patch.setattr("tailwise.jobs.publishing._report", lambda *_: None)
        yield


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Making a tracking database takes seconds, and copying one takes none."""
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("template") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture(scope="session")
def enter_store(empty_database):
    """Makes `folder` the working folder, with a real tracking store of its own."""

    def enter(folder, patch):
        if not (folder / "mlflow.db").exists():
            shutil.copy(empty_database, folder / "mlflow.db")
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")

    return enter


@pytest.fixture
def client(tmp_path, monkeypatch, enter_store):
    from mlflow import MlflowClient

    enter_store(tmp_path, monkeypatch)
    return MlflowClient()


@pytest.fixture
def one_core(monkeypatch):
    """For commands whose `jobs` a test cannot set: starting workers takes longer than their small fits."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
