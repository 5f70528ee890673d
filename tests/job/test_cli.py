import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.metrics import r2_score
from tables import QUICK, mixed, rare_class

from tailwise.cli import main

FIT = ["fit", "train.csv", "--target", "price", "--trials", "1", "--jobs", "1"]


@pytest.fixture
def folder(client, tmp_path):
    X, y = mixed()
    X.assign(price=y, flat=1).to_csv("train.csv", index=False)
    X.assign(price=y)[:8].to_csv("tiny.csv", index=False)
    return tmp_path


def test_fit_predict_and_evaluate_agree(folder, capsys):
    Path("job.yaml").write_text(yaml.safe_dump({"target": "price", "trials": 9, "cv": 3, "space": QUICK}))
    assert main(["fit", "train.csv", "--config", "job.yaml", "--trials", "3", "--jobs", "1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert {"run_id", "study_name", "study_storage", "validation", "test"} <= set(result)
    assert (result["model_uri"], result["task"], result["trials"]) == ("models:/train-price/1", "regression", 3)

    rows = pd.read_csv("train.csv", engine="pyarrow")
    rows[rows.columns[::-1]].to_csv("new.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    assert main(["predict", result["model_uri"], "new.csv"]) == 0
    predicted = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert main(["predict", result["model_uri"], "train.csv", "--output", "out.parquet"]) == 0
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), predicted)
    assert main(["evaluate", result["model_uri"], "new.csv", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)["metrics"]
    assert scores["r2"] == pytest.approx(r2_score(rows["price"], predicted))


def test_predict_takes_focus_quantiles_and_exceedance(folder):
    assert main([*FIT, "--trials", "3", "--space", "{regressor: [ridge], max_bins: [1]}"]) == 0
    predict = ["predict", "models:/train-price/1", "train.csv", "--output"]
    assert main([*predict, "plain.csv"]) == 0
    assert main([*predict, "more.csv", "--focus", "1", "--quantiles", "0.1,0.9", "--exceed", "5"]) == 0
    plain, more = pd.read_csv("plain.csv"), pd.read_csv("more.csv")
    assert list(more) == ["prediction", "quantile_0.1", "quantile_0.9", "exceed_5"]
    assert more["prediction"].mean() > plain["prediction"].mean()


def test_the_summary_gives_scores_and_the_next_commands(folder, capsys):
    assert main(FIT) == 0
    shown = capsys.readouterr()
    assert all(words in shown.out for words in ("sera", "mlflow models serve -m", "tailwise dashboard"))
    assert "'flat'" in shown.err


def test_labels_that_look_like_formulas_stay_text(folder, capsys):
    X, y = rare_class(labels=("ok", "=1+1"))
    X.assign(y=y).to_csv("classes.csv", index=False)
    assert main(["fit", "classes.csv", "--target", "y", "--trials", "1", "--jobs", "1", "--name", "m"]) == 0
    assert "'=1+1'" in capsys.readouterr().err
    assert main(["predict", "models:/m@champion", "classes.csv", "--output", "out.csv"]) == 0
    assert set(pd.read_csv("out.csv")["prediction"]) == {"ok", "'=1+1"}


def test_a_class_without_weight_is_noted(folder, capsys):
    X, y = rare_class()
    X.assign(y=y, w=(y == "ok") * 1.0).to_csv("classes.csv", index=False)
    assert main(["fit", "classes.csv", "--target=y", "--weight=w", "--trials=1", "--jobs=1"]) == 0
    assert "Every row of the class 'fraud' has weight 0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fit", "trian.csv", "--target", "price"], "train.csv"),
        (["fit", "train.csv", "--target", "prise"], "'price'"),
        (["fit", "train.csv", "--target", "flat"], "constant"),
        (["fit", "tiny.csv", "--target", "price"], "too few rows"),
        (["fit", "train.csv"], "--target"),
        (["fit"], "--example"),
        ([*FIT, "--metric", "rsquared"], "Choose from r2"),
        ([*FIT, "--time", "-1"], "above 0"),
        ([*FIT, "--holdout", "1.5"], "below 1"),
        ([*FIT, "--holdout", "0.1", "--test", "train.csv"], "not both"),
        ([*FIT, "--cv", "1"], "cv"),
        ([*FIT, "--name", "a/b"], "model name"),
        ([*FIT, "--config", "none.yaml"], "none.yaml"),
        ([*FIT, "--space", "{regressor: [rigde]}"], "Did you mean 'ridge'"),
        ([*FIT, "--relevance-points", "high"], "1000:0,5000:1"),
        ([*FIT, "--positive", "1"], "regression"),
        ([*FIT, "--storage", "nonsense"], "--storage"),
        (["predict", "models:/none@champion", "train.csv"], "Cannot load the model"),
        (["predict", "models:/m/1", "train.csv", "--output", "train.csv"], "overwrite"),
        (["dashboard"], "no study"),
        (["dashboard", "--run", "nonsense"], "Check the id"),
        (["register", "--study", "s", "--trial", "0"], "no study"),
    ],
)
def test_bad_input_exits_2_with_a_short_message_before_any_run(folder, client, capsys, arguments, words):
    assert main(arguments) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert words in message
    assert len(message) < 600
    assert not client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def test_a_wrong_key_in_a_config_file_is_named(folder, capsys):
    Path("job.toml").write_text("trails = 3")
    assert main([*FIT, "--config", "job.toml"]) == 2
    assert "Did you mean 'trials'" in capsys.readouterr().err


def test_help_loads_no_heavy_library():
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", "tailwise", "fit", "-h"], capture_output=True)
    assert b"--time-column" in result.stdout
    assert not any(name in result.stderr for name in (b"mlflow", b"sklearn", b"optuna", b"pandas"))
