import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from tables import skewed

import tailwise.mlflow
from tailwise import BinnedRegressor, EvolvedClassifier, InputError, Relevance
from tailwise.cli import main
from tailwise.metrics import sera


def table(seed):
    X, y = skewed(400, seed)
    return pd.DataFrame(X, columns=list("abcd")), y


def labels(y):
    return np.where(y > 3.5, "=big", "small")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, (X, y) = tmp_path_factory.mktemp("models"), table(0)
    fitted = {
        "linear": LinearRegression().fit(X, y),
        "logistic": LogisticRegression().fit(X, labels(y)),
        "binned": BinnedRegressor("ridge", "logistic", max_bins=4, cv=2).fit(X, y),
        "evolved": EvolvedClassifier("linear", cv=2).fit(X, labels(y)),
    }
    for name, model in fitted.items():
        flavor = tailwise.mlflow if hasattr(model, "model_") else mlflow.sklearn
        flavor.save_model(model, folder / name, pip_requirements=["numpy"], input_example=X[:2])
    return {name: (str(folder / name), model) for name, model in fitted.items()}


def evaluate(model, frame, kind="regressor", evaluators="tailwise", **more):
    return mlflow.models.evaluate(model, frame, targets="y", model_type=kind, evaluators=evaluators, **more)


@pytest.mark.parametrize(
    ("name", "given", "from_training"),
    [("linear", "auto", False), ("binned", "auto", True), ("linear", "targets", True), ("linear", "fitted", True)],
)
def test_any_regressor_gets_sera_and_plots(client, models, name, given, from_training):
    (uri, model), (X, y), trained = models[name], table(1), table(0)[1]
    relevance = {"auto": "auto", "targets": trained, "fitted": Relevance().fit(trained)}[given]
    with mlflow.start_run() as run:
        result = evaluate(uri, X.assign(y=y), evaluator_config={"relevance": relevance})
    expected = sera(y, model.predict(X), Relevance().fit(trained if from_training else y))
    assert result.metrics["sera"] == pytest.approx(expected)
    assert client.get_run(run.info.run_id).data.metrics == pytest.approx(result.metrics)
    assert {"r2", "rare_rmse", "rare_f1", "rare_recall"} <= set(result.metrics)
    assert result.artifacts["tailwise_ser_curve"].content.size[0] > 500


@pytest.mark.parametrize("name", ["logistic", "evolved"])
def test_any_classifier_gets_its_rare_class_scores(client, models, name):
    (uri, model), (X, y) = models[name], table(1)
    scores = evaluate(uri, X.assign(y=labels(y)), "classifier", evaluator_config={"relevance": "auto"}).metrics
    assert scores["rare_f1"] == pytest.approx(f1_score(labels(y), model.predict(X), pos_label="=big"))
    assert scores["rare_average_precision"] == pytest.approx(
        average_precision_score(y > 3.5, model.predict_proba(X)[:, 0])
    )


def test_ready_predictions_and_functions_are_scored_and_bad_settings_explained(client):
    X, y = table(1)
    frame = pd.DataFrame({"y": (y > 3.5).astype(int), "said": (X["a"] > 1).astype(float)})
    scores = evaluate(None, frame, "classifier", predictions="said", evaluator_config={"positive": 0}).metrics
    assert scores["rare_f1"] == pytest.approx(f1_score(frame["y"], frame["said"], pos_label=0))
    assert "rare_roc_auc" not in scores
    assert (
        evaluate(lambda rows: np.exp(rows["a"]), X.assign(y=y), evaluator_config={"relevance": "auto"}).metrics["r2"]
        > 0.4
    )
    with pytest.raises(InputError, match="not among the labels"):
        evaluate(None, frame, "classifier", predictions="said", evaluator_config={"positive": 7})
    with pytest.raises(InputError, match="'auto', the training targets"):
        evaluate(None, frame, predictions="said", evaluator_config={"relevance": "high"})


def test_it_stays_out_of_calls_without_its_key(client, models):
    (uri, _), (X, y) = models["linear"], table(1)
    config = {"log_model_explainability": False}
    assert "sera" not in evaluate(uri, X.assign(y=y), evaluators=None, evaluator_config=config).metrics
    both = evaluate(uri, X.assign(y=y), evaluators=None, evaluator_config=config | {"relevance": "auto"}).metrics
    assert {"sera", "r2_score"} <= set(both)


def test_the_shell_compares_two_models_on_one_file(client, models, capsys):
    X, y = table(1)
    X.assign(y=np.where(np.arange(400) == 5, np.nan, y)).to_csv("new.csv", index=False)
    ours, theirs = models["binned"][0], models["linear"][0]
    assert main(["evaluate", ours, "new.csv", "--against", theirs, "--json", "--report", "page.html"]) == 0
    result = json.loads(capsys.readouterr().out)
    kept, relevance = np.arange(400) != 5, Relevance().fit(table(0)[1])
    assert result["against"]["metrics"]["sera"] == pytest.approx(
        sera(y[kept], models["linear"][1].predict(X[kept]), relevance)
    )
    assert (result["rows"], result["against"]["gains"][0]["verdict"]) == (399, "better")
    assert "beats" in Path("page.html").read_text()

    X.assign(y=labels(y)).to_csv("classes.csv", index=False)
    assert main(["evaluate", models["logistic"][0], "classes.csv", "--target", "y"]) == 0
    assert "average_precision" in capsys.readouterr().out
    for arguments, words in [
        ([theirs, "new.csv"], "--target"),
        ([ours, "new.csv", "--against", ours], "another version"),
        ([models["evolved"][0], "classes.csv", "--focus", "1"], "takes no focus"),
        ([ours, "new.csv", "--task", "classification"], "leave --task out"),
        ([theirs, "classes.csv", "--target", "y"], "not with labels"),
        ([ours, "new.csv", "--positive", "1"], "regression"),
    ]:
        assert main(["evaluate", *arguments]) == 2
        assert words in capsys.readouterr().err
