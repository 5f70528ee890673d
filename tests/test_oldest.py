"""Each dependency at the oldest version that pyproject.toml allows. The other tests run on the newest."""

import json
import os
import subprocess
import sys
import tomllib
from importlib import metadata

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from runs import ROOT, environment_with, post_json, predictions, serving
from tables import BOOSTER, labelled

from tailwise.runtime import storage

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the oldest have wheels for Python 3.11 only")

OLDEST = ("--resolution=lowest-direct", "-r", ROOT / "pyproject.toml")
PROMISED = {"mlflow", "optuna", "pandas", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "catboost"}
FEW_ROUNDS = {"name": "cat", "base": "catboost", "params": {"rounds": 20}}
SPACE = {"regressor": [FEW_ROUNDS, BOOSTER], "classifier": ["xgboost"], "max_bins": [1, 2]}
DESIGNS = [{"regressor": "cat", "max_bins": 1}, {"regressor": "booster", "classifier": "xgboost", "max_bins": 2}]


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))


def install(programs, *requirements):
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", programs / "python", *requirements], check=True)


def assert_at_their_floors(programs):
    """A resolver would quietly take a later version where the declared one cannot be installed."""
    (packages,) = programs.parent.glob("lib/*/site-packages")
    found = {at.name.replace("_", "-"): Version(at.version) for at in metadata.distributions(path=[str(packages)])}
    declared = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    floors = {at.name: Version(bound.version) for at in declared for bound in at.specifier if bound.operator == ">="}
    names = PROMISED & found.keys()
    assert len(names) == 7 and {name: found[name] for name in names} == {name: floors[name] for name in names}


def test_the_oldest_versions_fit_register_and_serve(tmp_path):
    assert_at_their_floors(programs := environment_with(tmp_path / "old", *OLDEST))
    labelled(200).to_csv("train.csv", index=False)
    job = ["fit", "train.csv", "--target=y", "--name=m", "--trials=3", "--cv=2", "--jobs=1", "--tag=team=a", "--json"]
    job += ["--space", json.dumps(SPACE), "--enqueue", json.dumps(DESIGNS)]
    done = subprocess.run([programs / "python", "-m", "tailwise", *job], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    result = json.loads(done.stdout)
    assert result["test"]["r2"] > 0.3 and not [note for note in result["notes"] if "could not" in note]
    assert list(tmp_path.glob("mlruns/**/report.html")) and not list(tmp_path.glob("mlruns/**/error.txt"))

    (needed,) = tmp_path.glob("mlruns/**/requirements.txt")
    install(programs, "-r", needed)
    rows, path = labelled(20, seed=1), os.pathsep.join([str(programs), os.environ["PATH"]])
    with serving("models:/m@champion", "local", PATH=path) as url:
        served = predictions(post_json(url, rows, quantiles=[0.9]))
    newest = storage.load(needed.with_name("model.zip")).predict(rows, quantiles=[0.9])
    np.testing.assert_allclose(served, newest, rtol=1e-6)


@pytest.mark.slow
def test_the_oldest_versions_keep_mlflows_habits_on_a_database(tmp_path):
    programs = environment_with(tmp_path / "old", *OLDEST)
    install(programs, "pytest", "sqlalchemy>=2.1")  # which a fresh install of an old MLflow gets
    install(programs, "--no-deps", ROOT)  # for the entry point of the evaluator
    tests = [programs / "python", "-m", "pytest", "-q", f"--basetemp={tmp_path / 'tests'}", "tests/job/test_habits.py"]
    subprocess.run(tests, cwd=ROOT, check=True)
