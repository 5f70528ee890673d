import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables import mixed, rare_class

import tailwise.mlflow
from tailwise import AutoClassifier, AutoRegressor
from tailwise.cli import main
from tailwise.files import reading


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    fitted = {
        "number": AutoRegressor(trials=1, cv=2, n_jobs=1).fit(*mixed()),
        "class": AutoClassifier(trials=1, cv=2, n_jobs=1).fit(*rare_class()),
    }
    for name, model in fitted.items():
        tailwise.mlflow.save_model(model, folder / name)
    return {name: (str(folder / name), model) for name, model in fitted.items()}


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reading, "BLOCK_BYTES", 30_000)
    frame = mixed(3000, seed=1)[0].round(6).assign(key=[f"{at:05}" for at in range(3000)])
    frame.to_csv("rows.csv", index=False)
    return frame


@pytest.mark.parametrize("output", ["out.csv", "out.csv.gz", "out.parquet"])
def test_rows_keep_their_order_and_their_ids(models, rows, output):
    uri, model = models["number"]
    assert main(["predict", uri, "rows.csv", "--id", "key", "--id", "colour", "--output", output]) == 0
    out = pd.read_parquet(output) if "parquet" in output else pd.read_csv(output, dtype={"key": str})
    assert list(out) == ["key", "colour", "prediction"]
    assert out["key"].tolist() == rows["key"].tolist()
    assert out["colour"].fillna("").tolist() == rows["colour"].fillna("").tolist()
    np.testing.assert_allclose(out["prediction"], model.predict(rows), rtol=1e-12)
    assert sorted(path.name for path in Path().iterdir()) == [output, "rows.csv"]


def test_ids_from_parquet_keep_their_type(models, rows):
    keys = pd.array([2**60 + at for at in range(2999)] + [None], "Int64")
    rows.assign(key=keys).to_parquet("rows.parquet")
    for output in ("out.parquet", "out.csv"):
        assert main(["predict", models["number"][0], "rows.parquet", "--id", "key", "--output", output]) == 0
    assert pd.read_parquet("out.parquet", dtype_backend="numpy_nullable")["key"].array.equals(keys)
    assert pd.read_csv("out.csv", dtype=str)["key"][1] == str(2**60 + 1)


@pytest.mark.parametrize(
    ("task", "flags", "by"),
    [
        ("number", [], "prediction"),
        ("number", ["--lowest"], "prediction"),
        ("number", ["--exceed", "9", "--rank-by", "exceed_9"], "exceed_9"),
        ("class", [], "probability_fraud"),
    ],
)
def test_top_is_the_head_of_the_whole_answer_when_sorted(models, rows, task, flags, by):
    predict = ["predict", models[task][0], "rows.csv", "--id", "key", "--output"]
    shortlist = ["--novelty", *["--quantiles=0.05,0.95"] * (task == "number"), *["--exceed=9"] * (by == "exceed_9")]
    assert main([*predict, "all.parquet", *shortlist]) == 0
    assert main([*predict, "top.parquet", "--top", "25", *flags]) == 0
    whole = pd.read_parquet("all.parquet").sort_values(by, ascending="--lowest" in flags, kind="stable")
    pd.testing.assert_frame_equal(pd.read_parquet("top.parquet"), whole[:25].reset_index(names="row"))


def test_ids_and_their_names_stay_text_in_a_spreadsheet(models, rows, capsys):
    ids = ["=1+1", "@SUM(A1)", "-5", " +cmd", "\tx", "plain"]
    rows[:6].assign(**{"=id": ids}).to_csv("rows.csv", index=False)
    assert main(["predict", models["number"][0], "rows.csv", "--id", "=id", "--output", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["'=id"].tolist() == ["'=1+1", "'@SUM(A1)", "-5", "' +cmd", "'\tx", "plain"]
    assert "stay text" in capsys.readouterr().err


def test_a_fault_far_down_leaves_the_earlier_output_whole(models, rows, capsys):
    rows.assign(a=rows["a"].astype(object).mask(rows.index == 2900, "lots")).to_csv("rows.csv", index=False)
    Path("out.csv").write_text("yesterday")
    assert main(["predict", models["number"][0], "rows.csv", "--output", "out.csv"]) == 2
    assert "'lots' in row 2901" in capsys.readouterr().err
    assert Path("out.csv").read_text() == "yesterday"
    assert len(list(Path().iterdir())) == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--id", "kee"], "Did you mean 'key'"),
        (["--id", "prediction"], "also a column of the answer"),
        (["--top", "0"], "at least 1"),
        (["--lowest"], "Add --top"),
        (["--top", "3", "--rank-by", "exceed_9"], "Choose from: prediction"),
        (["--threshold", "0.5"], "takes no threshold"),
    ],
)
def test_bad_flags_are_explained(models, rows, capsys, flags, words):
    assert main(["predict", models["number"][0], "rows.csv", *flags]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs /dev/stdin")
def test_rows_may_come_through_a_pipe(models, rows):
    command = [sys.executable, "-m", "tailwise", "predict", models["number"][0], "/dev/stdin"]
    result = subprocess.run(command, input=Path("rows.csv").read_bytes(), capture_output=True)
    assert len(result.stdout.splitlines()) == 3001, result.stderr
