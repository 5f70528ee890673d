import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import sklearn
import yaml
from mlflow.exceptions import MlflowException
from mlflow.models import infer_signature
from sklearn.base import clone
from sklearn.linear_model import HuberRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tables import QUICK_CLASSES, mixed, rare_class, skewed

import tailwise
from tailwise import AutoClassifier, AutoRegressor, BinnedRegressor, EvolvedClassifier, FederatedRegressor, InputError
from tailwise.mlflow import load_model, log_model, save_model

ESTIMATORS = [
    AutoRegressor(trials=1, cv=2, n_jobs=1),
    AutoClassifier(trials=1, space=QUICK_CLASSES, cv=2, n_jobs=1),
    BinnedRegressor("ridge", "tree", max_bins=2, cv=2),
    FederatedRegressor("ridge", "tree", n_bins=2),
    EvolvedClassifier("linear", cv=2),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
@pytest.mark.parametrize("named", [True, False])
def test_any_estimator_comes_back_as_itself_and_as_a_pyfunc(estimator, named, tmp_path):
    X, y = rare_class(labels=(3, 7)) if "Classifier" in type(estimator).__name__ else mixed()
    X = X if named else X[["a", "c"]].to_numpy()
    fitted = clone(estimator).fit(X, y)
    save_model(fitted, tmp_path / "model", metadata={"team": "claims"})
    loaded, pyfunc = load_model(tmp_path / "model"), mlflow.pyfunc.load_model(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (type(fitted), fitted.get_params())
    assert hasattr(loaded, "feature_names_in_") == named
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X), strict=True)
    np.testing.assert_array_equal(pyfunc.predict(X)["prediction"], fitted.predict(X))
    assert pyfunc.metadata.metadata == {"team": "claims"}


def test_a_logged_model_is_registered_and_a_fits_model_loads_as_an_estimator(client):
    X, y = mixed()
    fitted = clone(ESTIMATORS[2]).fit(X, y)
    with mlflow.start_run() as run:
        info = log_model(fitted, name="binned", registered_model_name="m", extra_pip_requirements=["six==1.16.0"])
    assert (info.run_id, info.registered_model_version) == (run.info.run_id, 1)
    np.testing.assert_array_equal(load_model("models:/m/1").predict(X), fitted.predict(X))
    assert "six==1.16.0" in Path(mlflow.pyfunc.get_model_dependencies(info.model_uri)).read_text()

    result = tailwise.fit(X.assign(y=y), "y", trials=1, jobs=1)
    pyfunc = mlflow.pyfunc.load_model(result.model_uri)
    assert pyfunc.metadata.signature.inputs.input_names() == list(X)
    served = pyfunc.predict(X, params={"quantiles": [0.9]})
    np.testing.assert_array_equal(load_model(result.model_uri).predict_quantiles(X, [0.9]), served[["quantile_0.9"]])
    assert client.get_run(result.run_id).data.metrics["latency_ms"] == result.latency_ms > 0


def test_a_users_signature_keeps_the_params(tmp_path):
    X, y = skewed()
    save_model(clone(ESTIMATORS[0]).fit(X, y), tmp_path / "model", signature=infer_signature(X), input_example=X[:2])
    assert "exceed_3" in mlflow.pyfunc.load_model(tmp_path / "model").predict(X, params={"exceed": [3.0]})


def test_the_inputs_are_typed_and_only_a_users_own_signature_is_enforced(tmp_path):
    X, y = mixed()
    X = X.assign(a=(X["a"] * 9).round().astype("int64"), colour=X["colour"].astype("category"))[["a", "b", "colour"]]
    fitted = clone(ESTIMATORS[3]).fit(X, y)
    for name, signature in {"typed": None, "bare": "outputs", "own": infer_signature(X[["a", "b"]] / 2)}.items():
        save_model(fitted, tmp_path / name, signature=signature)
    typed, bare, own = (mlflow.pyfunc.load_model(tmp_path / name) for name in ("typed", "bare", "own"))
    inputs = typed.metadata.signature.inputs
    assert [(at.name, at.type.name) for at in inputs] == [("a", "double"), ("b", "double"), ("colour", "string")]
    assert bare.metadata.signature.inputs is None
    for rows in (X, X.rename(columns=str.upper), X.to_numpy(), X.to_dict("records")):
        np.testing.assert_array_equal(typed.predict(rows)["prediction"], fitted.predict(X))
    with pytest.raises(MlflowException, match="Failed to enforce schema"):
        own.predict(X)


def test_a_users_conda_environment_is_kept_and_gives_the_requirements(tmp_path):
    conda = {"name": "mine", "dependencies": ["python=3.12", {"pip": ["numpy", "pandas<4"]}]}
    (tmp_path / "env.yaml").write_text(yaml.safe_dump(conda))
    save_model(clone(ESTIMATORS[3]).fit(*mixed()), tmp_path / "model", conda_env=str(tmp_path / "env.yaml"))
    assert yaml.safe_load((tmp_path / "model" / "conda.yaml").read_text()) == conda
    assert (tmp_path / "model" / "requirements.txt").read_text().split() == ["numpy", "pandas<4"]


def test_requirements_files_are_read_in_as_pip_reads_them(tmp_path):
    (tmp_path / "base").mkdir()
    files = {"all": "-r base/a.txt\n-c base/pins.txt\ntqdm  # bars", "base/a": "-r b.txt", "base/b": "numpy\n"}
    for name, text in (files | {"base/pins": "numpy<3", "loop": "-r loop.txt"}).items():
        (tmp_path / f"{name}.txt").write_text(text)
    fitted, private = clone(ESTIMATORS[3]).fit(*mixed()), "own @ https://ann:{}@host/own.whl"
    save_model(
        fitted, tmp_path / "m", pip_requirements=tmp_path / "all.txt", extra_pip_requirements=[private.format("${PW}")]
    )
    assert (tmp_path / "m" / "requirements.txt").read_text().splitlines() == [
        f"mlflow-skinny=={mlflow.__version__}",
        *("numpy", "tqdm", private.format("${PW}"), "-c constraints.txt"),
    ]
    assert (tmp_path / "m" / "constraints.txt").read_text() == "numpy<3\n"
    for given, words in [
        (tmp_path / "loop.txt", "include each other"),
        (["-r absent.txt"], "absent.txt"),
        (["-rall.txt"], "Write -r FILE"),
        ([private.format("sesame")], r"password in .*ann:\*\*\*@"),
    ]:
        with pytest.raises(InputError, match=words):
            save_model(fitted, tmp_path / "refused", pip_requirements=given)


def test_what_cannot_be_saved_is_explained_and_nothing_is_written(tmp_path):
    fitted = clone(ESTIMATORS[3]).fit(*mixed())
    for model, options, words in [
        (BinnedRegressor(), {}, "not fitted"),
        (make_pipeline(fitted), {}, "mlflow.sklearn"),
        (fitted, {"serialization_format": "json"}, "skops, pickle"),
        (fitted, {"code_paths": ["absent.py"]}, "absent.py"),
        (fitted, {"conda_env": "absent.yaml"}, "Cannot read conda_env"),
        (fitted, {"conda_env": {"name": "mine"}}, "list of dependencies"),
        (fitted, {"conda_env": {}, "pip_requirements": ["numpy"]}, "either it or"),
        (fitted, {"input_example": pd.DataFrame({"z": [1]})}, "lacks the columns"),
    ]:
        with pytest.raises(InputError, match=words):
            save_model(model, tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())
    (tmp_path / "mine.txt").touch()
    with pytest.raises(InputError, match="exists already"):
        save_model(fitted, tmp_path)


def test_a_pickle_is_written_only_on_request_and_read_only_if_allowed(client, monkeypatch):
    X, y = mixed()
    own = make_pipeline(FunctionTransformer(lambda Z: Z[:, :2]), HuberRegressor())
    job = {"trials": 1, "jobs": 1, "space": {"regressor": [own], "max_bins": [1]}}
    with pytest.raises(InputError, match=r"cannot be saved with skops.*'pickle'"):
        tailwise.fit(X.assign(y=y), "y", **job)
    assert client.get_experiment_by_name("tailwise") is None

    uri = tailwise.fit(X.assign(y=y), "y", serialization_format="pickle", **job).model_uri
    assert load_model(uri).score(X, y) > 0.2
    assert "cloudpickle==" in Path(mlflow.pyfunc.get_model_dependencies(uri)).read_text()
    monkeypatch.setenv("MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "false")
    with pytest.raises(InputError, match="MLFLOW_ALLOW_PICKLE_DESERIALIZATION forbids"):
        load_model(uri)


def test_a_users_module_travels_with_the_model(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("from sklearn.linear_model import Ridge\nclass Mine(Ridge): pass\n")
    X, y = skewed()
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        fitted = BinnedRegressor(__import__("mine").Mine(), max_bins=1, cv=2).fit(X, y)
        save_model(fitted, tmp_path / "bare")
        save_model(fitted, tmp_path / "whole", code_paths=[tmp_path / "mine.py"])
    del sys.modules["mine"]
    with pytest.raises(InputError, match="package that defines the estimator"):
        load_model(tmp_path / "bare")
    loaded = load_model(tmp_path / "whole")
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))
    with pytest.raises(InputError, match="Mine that was not saved"):
        loaded.fit(X, y)


def test_a_model_opens_under_another_minor_version_of_scikit_learn(tmp_path):
    X, y = rare_class()
    fitted = EvolvedClassifier(["diverse", "kernel"], weighting="uniform", cv=2).fit(X, y)
    save_model(fitted, tmp_path / "model")
    X.to_parquet(tmp_path / "rows.parquet")
    other = "1.8" if sklearn.__version__.startswith("1.7.") else "1.7"
    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--no-deps", "--target", "other"]
    subprocess.run([*install, f"scikit-learn=={other}.*"], cwd=tmp_path, check=True)
    script = f"""
import sys; sys.path.insert(0, "other")
import mlflow, numpy, pandas, sklearn, tailwise.mlflow
assert sklearn.__version__.startswith("{other}.")
rows = pandas.read_parquet("rows.parquet")
served = mlflow.pyfunc.load_model("model").predict(rows).filter(like="probability")
numpy.save("both", [served, tailwise.mlflow.load_model("model").predict_proba(rows)])
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for probabilities in np.load(tmp_path / "both.npy"):
        np.testing.assert_array_equal(probabilities, fitted.predict_proba(X))
