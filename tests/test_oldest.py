"""The main job and serving, with each dependency at the oldest version that pyproject.toml allows."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from runs import ROOT, environment_with, post_json, predictions, serving
from tables import BOOSTER, labelled

from tailwise.runtime import storage

FEW_ROUNDS = {"name": "cat", "base": "catboost", "params": {"rounds": 20}}
SPACE = {"regressor": [FEW_ROUNDS, BOOSTER], "classifier": ["xgboost"], "max_bins": [1, 2]}
DESIGNS = [{"regressor": "cat", "max_bins": 1}, {"regressor": "booster", "classifier": "xgboost", "max_bins": 2}]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the oldest versions have wheels for Python 3.11 only")
def test_the_oldest_versions_fit_register_and_serve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    programs = environment_with(tmp_path / "old", "--resolution=lowest-direct", "-r", ROOT / "pyproject.toml")
    labelled(200).to_csv("train.csv", index=False)
    job = ["fit", "train.csv", "--target=y", "--name=m", "--trials=3", "--cv=2", "--jobs=1", "--tag=team=a", "--json"]
    job += ["--space", json.dumps(SPACE), "--enqueue", json.dumps(DESIGNS)]
    settings = {"PYTHONPATH": str(ROOT / "src"), "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path / 'mlflow.db'}"}
    done = subprocess.run([programs / "python", "-m", "tailwise", *job], env=os.environ | settings, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    result = json.loads(done.stdout)
    assert result["test"]["r2"] > 0.3 and not [note for note in result["notes"] if "could not" in note]
    assert list(tmp_path.glob("mlruns/**/report.html")) and not list(tmp_path.glob("mlruns/**/error.txt"))

    (needed,) = tmp_path.glob("mlruns/**/requirements.txt")
    assert "mlflow-skinny==3.1.0" in needed.read_text().split()
    install = ["uv", "pip", "install", "--quiet", "--python", programs / "python"]
    subprocess.run([*install, "-r", needed], check=True)
    rows, path = labelled(20, seed=1), os.pathsep.join([str(programs), os.environ["PATH"]])
    with serving("models:/m@champion", "local", PATH=path, MLFLOW_TRACKING_URI=settings["MLFLOW_TRACKING_URI"]) as url:
        served = predictions(post_json(url, rows, quantiles=[0.9]))
    newest = storage.load(needed.with_name("model.zip")).predict(rows, quantiles=[0.9])
    np.testing.assert_allclose(served, newest, rtol=1e-6)

    subprocess.run([*install, "sqlalchemy>=2.1"], check=True)  # which a fresh install of an old MLflow gets
    batch = [programs / "python", "-m", "tailwise", "predict", "models:/m@latest", "train.csv", "--with-version"]
    assert subprocess.check_output(batch, env=os.environ | settings).count(b"models:/m/1") == 200
