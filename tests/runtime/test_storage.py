import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import HuberRegressor
from tables import mixed

from tailwise import BinnedRegressor, InputError, runtime
from tailwise.runtime import storage


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, y = mixed()
    estimator = BinnedRegressor("ridge", "random_forest", max_bins=3, weighting="dynamic", cv=2).fit(X, y)
    path = tmp_path_factory.mktemp("saved") / "model.zip"
    storage.save(estimator.model_, path)
    return path, X, estimator.predict(X)


def test_a_saved_model_predicts_exactly_as_before(saved):
    path, X, expected = saved
    np.testing.assert_array_equal(storage.load(path).predict(X)["prediction"], expected)


def test_the_file_is_json_and_plain_arrays(saved):
    with zipfile.ZipFile(saved[0]) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}
        assert b"tailwise" not in archive.read("manifest.json")


def test_a_shared_encoding_is_stored_once(saved):
    with zipfile.ZipFile(saved[0]) as archive:
        types = [entry["type"] for entry in json.loads(archive.read("manifest.json"))["objects"]]
    assert types.count("Encoding") == 2 < types.count("Fitted")


def test_the_runtime_needs_neither_scikit_learn_nor_the_rest_of_tailwise(saved, tmp_path):
    path, X, expected = saved
    X.to_json(tmp_path / "rows.json", double_precision=15)
    script = f"""
import sys
sys.modules["sklearn"] = sys.modules["tailwise"] = None
sys.path.append({str(Path(runtime.__file__).parents[1])!r})
import pandas, runtime.model, runtime.storage
print(runtime.storage.load({str(path)!r}).predict(pandas.read_json("rows.json"))["prediction"].sum())
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) == pytest.approx(expected.sum())


def test_damage_anywhere_is_named_as_such_or_changes_nothing(saved, tmp_path):
    path, X, expected = saved
    raw, rng, refusals = path.read_bytes(), np.random.default_rng(0), []
    places = np.r_[rng.integers(len(raw), size=30), len(raw) - 1 - rng.integers(3000, size=60)]
    for damaged in [b"", raw[: len(raw) // 2], *(raw[:at] + bytes([raw[at] ^ 255]) + raw[at + 1 :] for at in places)]:
        (tmp_path / "model.zip").write_bytes(damaged)
        try:
            np.testing.assert_allclose(storage.load(tmp_path / "model.zip").predict(X[:3])["prediction"], expected[:3])
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 40
    assert all("damaged" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    "manifest", [{"format": storage.FORMAT_VERSION + 1}, {"format": 1, "objects": [{"type": "Oracle", "fields": {}}]}]
)
def test_a_newer_format_asks_for_an_upgrade(tmp_path, manifest):
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(InputError, match="Upgrade tailwise"):
        storage.load(tmp_path / "model.zip")


def test_a_users_estimator_is_saved_through_skops(tmp_path):
    X, y = mixed()
    estimator = BinnedRegressor(HuberRegressor(), "tree", max_bins=2, cv=2).fit(X, y)
    storage.save(estimator.model_, tmp_path / "model.zip")
    loaded = storage.load(tmp_path / "model.zip")
    np.testing.assert_array_equal(loaded.predict(X)["prediction"], estimator.predict(X))


def test_no_rows_give_no_predictions(saved):
    path, X, _ = saved
    assert storage.load(path).predict(X[:0]).shape == (0, 1)
