"""Models saved by earlier code must open and predict alike. Never rewrite a kept file; add a new one."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import tailwise.mlflow
from tailwise.runtime import storage
from tailwise.tracking import flavor

KEPT = sorted(Path(__file__).with_name("kept").glob("*.zip"))


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_it_predicts_as_when_it_was_saved(path):
    case = json.loads(path.with_suffix(".json").read_text())
    answer = storage.load(path).predict(case["rows"], **case["params"])
    pd.testing.assert_frame_equal(answer, pd.DataFrame(case["answer"]), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_it_loads_as_an_estimator_from_the_folder_of_its_release(path, tmp_path):
    case = json.loads(path.with_suffix(".json").read_text())
    shutil.copy(path, tmp_path / "model.zip")
    shutil.copy(path.with_name(f"MLmodel-{path.stem.rpartition('-')[2]}"), tmp_path / "MLmodel")
    predicted = tailwise.mlflow.load_model(tmp_path).predict(pd.DataFrame(case["rows"]))
    assert predicted.tolist() == storage.load(path).predict(case["rows"])["prediction"].tolist()


def test_the_runtime_that_a_model_carries_knows_every_type_and_needs_neither_tailwise_nor_scikit_learn(tmp_path):
    package = flavor._bundle(tmp_path, ())
    script = f"""
import json, pathlib, sys
sys.modules["tailwise"] = sys.modules["sklearn"] = None
from {package} import model, storage
assert set(storage._TYPES) == {set(storage._TYPES)}
for path in map(pathlib.Path, sys.argv[1:]):
    case = json.loads(path.with_suffix(".json").read_text())
    assert list(storage.load(path).predict(case["rows"], **case["params"])) == list(case["answer"])
"""
    done = subprocess.run([sys.executable, "-c", script, *KEPT], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_stored_type_is_in_a_kept_model():
    seen = set()
    for path in KEPT:
        with zipfile.ZipFile(path) as archive:
            seen |= {entry["type"] for entry in json.loads(archive.read("manifest.json"))["objects"]}
    # A user's estimator opens under the versions that its model pins, and under no promise of ours.
    assert set(storage._TYPES) - seen == {"Foreign"}
