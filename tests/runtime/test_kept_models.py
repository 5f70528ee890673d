"""Models saved by earlier code must open and predict alike. Never rewrite a kept file; add a new one."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tailwise.runtime import model, storage  # noqa: F401

KEPT = sorted(Path(__file__).with_name("kept").glob("*.zip"))


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_it_predicts_as_when_it_was_saved(path):
    case = json.loads(path.with_suffix(".json").read_text())
    answer = storage.load(path).predict(case["rows"], **case["params"])
    pd.testing.assert_frame_equal(answer, pd.DataFrame(case["answer"]), rtol=1e-5, atol=1e-7)


def test_every_stored_type_is_in_a_kept_model():
    seen = set()
    for path in KEPT:
        with zipfile.ZipFile(path) as archive:
            seen |= {entry["type"] for entry in json.loads(archive.read("manifest.json"))["objects"]}
    # A user's estimator opens under the versions that its model pins, and under no promise of ours.
    assert set(storage._TYPES) - seen == {"Foreign"}
