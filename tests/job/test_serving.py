import shutil
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.models.flavor_backend_registry import get_flavor_backend
from runs import post_csv, post_json, predictions, serving
from tables import mixed, rare_class

import tailwise
from tailwise.runtime import storage
from tailwise.tracking import flavor, registry

ALL_LIBRARIES = {"regressor": ["lightgbm"], "classifier": ["xgboost"], "max_bins": [3], "weighting": ["dynamic"]}


def awkward():
    """Every kind of column that MLflow's own signatures mishandle, each with gaps."""
    X, y = mixed()
    rng = np.random.default_rng(1)
    code, flag, day = rng.choice(["007", "012", "100"], 300), rng.random(300) < 0.5, rng.integers(400, size=300)
    frame = X.round(6).assign(
        colour=X["colour"].astype("category"),
        code=code,
        flag=pd.array(flag, "boolean"),
        count=pd.array(rng.integers(5, size=300), "Int64"),
        day=(pd.Timestamp("2021") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d"),
    )
    for at, column in enumerate(("code", "flag", "count", "day")):
        frame.loc[at::20, column] = None
    return frame.assign(y=y + 3 * (code == "007") + 2 * flag + day / 100)


@pytest.fixture(scope="module")
def registered(tmp_path_factory, enter_store):
    folder = tmp_path_factory.mktemp("serving")
    with pytest.MonkeyPatch.context() as patch:
        enter_store(folder, patch)
        # MLflow would copy these two into the model, and then build its environment from them.
        Path("uv.lock").write_text("version = 1\n")
        Path("pyproject.toml").write_text('[project]\nname = "other"\nversion = "1"\n')
        awkward().to_csv("train.csv", index=False)
        unsaved, log = [], registry.log_model
        patch.setattr(registry, "log_model", lambda run, model, *more: unsaved.append(model) or log(run, model, *more))
        tailwise.fit("train.csv", "y", name="m", trials=1, jobs=1, cv=3, space=ALL_LIBRARIES)
        Path("uv.lock").unlink()
        Path("pyproject.toml").unlink()
        rows = awkward().drop(columns="y")[:25]
        local = Path(mlflow.artifacts.download_artifacts("models:/m@champion", dst_path=folder / "model"))
    return folder, local, rows, unsaved[0].predict(rows)["prediction"]


@pytest.fixture(scope="module")
def server(registered):
    """From a fresh environment, built from the model's requirements alone."""
    folder = registered[0]
    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{folder / 'mlflow.db'}", "MLFLOW_ENV_ROOT": str(folder / "envs")}
    with serving("models:/m@champion", "uv", UV_COMPILE_BYTECODE="0", **store) as url:
        yield url


@pytest.mark.parametrize("post", [post_json, post_csv])
def test_the_server_gives_the_numbers_from_before_saving(server, registered, post):
    folder, _, rows, expected = registered
    assert not list((folder / "envs").glob("**/site-packages/tailwise*"))
    assert list((folder / "envs").glob("**/site-packages/lightgbm"))
    np.testing.assert_allclose(predictions(post(server, rows))["prediction"], expected, rtol=1e-12)
    alone = [predictions(post(server, rows[at : at + 1]))["prediction"][0] for at in range(8)]
    np.testing.assert_allclose(alone, expected[:8], rtol=1e-12)


def test_focus_quantiles_and_exceedance_are_served(server, registered):
    _, local, rows, _ = registered
    params = {"focus": 1, "quantiles": [0.9], "exceed": [5, 7.5], "shortfall": [0.99], "layers": ["2:5", "5:inf"]}
    served = predictions(post_json(server, rows, **params))
    pd.testing.assert_frame_equal(served, storage.load(local / "model.zip").predict(rows, **params))
    refused = post_json(server, rows, focus=-1)
    assert (refused.status_code, "focus must be" in refused.text, "Traceback" in refused.text) == (400, True, False)


def test_any_cell_may_be_missing(server, registered):
    body = {"dataframe_records": [dict.fromkeys(registered[2].columns)]}
    assert np.isfinite(predictions(requests.post(server, json=body, timeout=60))["prediction"]).all()


@pytest.mark.parametrize("post", [post_json, post_csv])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [(lambda rows: rows.drop(columns="count"), ["'count'"]), (lambda rows: rows.assign(a="lots"), ["'a'", "lots"])],
)
def test_a_bad_request_gets_a_400_that_names_the_column(server, registered, post, spoil, words):
    response = post(server, spoil(registered[2]))
    assert response.status_code == 400
    assert all(word in response.json()["message"] for word in words)
    assert "Traceback" not in response.text


@pytest.mark.parametrize(
    "params", [{"focus": 2.0}, {"quantiles": [1.5]}, {"layers": ["5:2"]}, {"decompose": True}, {"novelty": "yes"}]
)
def test_a_bad_param_gets_a_400_that_names_it(server, registered, params):
    response = post_json(server, registered[2], **params)
    assert (response.status_code, next(iter(params)) in response.json()["message"]) == (400, True)
    assert "Traceback" not in response.text


def test_mlflow_drops_a_misspelt_param_before_the_model_sees_it(server, registered):
    assert list(predictions(post_json(server, registered[2], quantile=[0.9]))) == ["prediction"]


def test_python_callers_may_pass_the_training_frame_or_what_pandas_reads(registered):
    folder, local, rows, expected = registered
    model = mlflow.pyfunc.load_model(local)
    for frame in (rows, rows[rows.columns[::-1]], pd.read_csv(folder / "train.csv")[:25]):
        np.testing.assert_array_equal(model.predict(frame)["prediction"], expected)
    assert model.metadata.signature.outputs.input_names() == ["prediction"]


def test_the_example_is_made_up_and_requirements_are_exact(registered):
    _, local, _, _ = registered
    model = mlflow.pyfunc.load_model(local)
    assert len(model.predict(model.input_example)) == len(model.input_example)
    assert not model.input_example["a"].isin(awkward()["a"]).any()
    names = {line.partition("==")[0] for line in (local / "requirements.txt").read_text().split() if "==" in line}
    assert {name.removesuffix("-cpu") for name in names} == {
        *("mlflow-skinny", "numpy", "pandas", "scipy", "lightgbm", "xgboost")
    }
    assert not (local / "uv.lock").exists()


def test_the_dockerfile_of_a_model_with_lightgbm_installs_openmp(registered, tmp_path):
    get_flavor_backend(str(registered[1]), docker_build=True, env_manager=None).generate_dockerfile(
        str(registered[1]), str(tmp_path)
    )
    assert "libgomp1" in (tmp_path / "Dockerfile").read_text()


def test_models_with_different_runtimes_load_side_by_side(registered, tmp_path, monkeypatch):
    _, local, rows, expected = registered
    changed = shutil.copytree(Path(flavor.runtime.__file__).parent, tmp_path / "runtime")
    with (changed / "support.py").open("a") as file:
        file.write("\nBounded.compute = lambda self, *values: values[0] * 0 - 5\n")
    monkeypatch.setattr(flavor.runtime, "__file__", str(changed / "__init__.py"))
    flavor.save_model(storage.load(local / "model.zip"), tmp_path / "other")
    first, second = (mlflow.pyfunc.load_model(path) for path in (local, tmp_path / "other"))
    assert set(second.predict(rows)["prediction"]) == {-5}
    np.testing.assert_array_equal(first.predict(rows)["prediction"], expected)


def test_a_served_classifier_gives_labels_and_takes_a_threshold(client):
    X, y = rare_class()
    result = tailwise.fit(X.assign(y=y), "y", trials=1, jobs=1, cv=3)
    expected = mlflow.pyfunc.load_model(result.model_uri).predict(X[:30])
    with serving(result.model_uri, "local") as url:
        pd.testing.assert_frame_equal(predictions(post_csv(url, X[:30])), expected)
        assert set(predictions(post_json(url, X[:30], threshold=0.0))["prediction"]) == {"fraud"}
        refused = post_json(url, X[:30], threshold=7.0)
    assert refused.status_code == 400
    assert "threshold must be a probability" in refused.text
    assert "Traceback" not in refused.text
