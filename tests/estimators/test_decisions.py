"""One model, fitted on one negative in twenty, answers a fraud team's questions about rows at the true rate."""

import json
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from searches import searched
from sklearn.metrics import f1_score, precision_score, recall_score

import tailwise.mlflow
from tailwise import EvolvedClassifier, InputError
from tailwise.cli import main
from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options


def payments(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc")).assign(amount=rng.lognormal(4, 1, rows))
    chance = expit(-8 + 2.2 * X["a"] + 1.5 * X["b"].abs()).to_numpy()
    return X, rng.random(rows) < chance, chance


X, Y, CHANCE = payments(100_000, seed=1)
RATE = CHANCE.mean()


def sampled_down(pool="logistic_ramps", **settings):
    rows, y, _ = payments(60_000, seed=0)
    kept = y | (rows.index % 20 == 0)
    return EvolvedClassifier(pool, cv=3, weighting="stacked", **settings).fit(rows[kept], y[kept])


@pytest.fixture(scope="module")
def model():
    return sampled_down()


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fraud")
    tailwise.mlflow.save_model(model, folder / "model")
    rows = X[:4000].assign(y=Y[:4000], margin=X["amount"][:4000] / 10)
    rows.to_csv(folder / "rows.csv", index=False, sep=";", decimal=",")
    return str(folder / "model"), str(folder / "rows.csv"), rows


@pytest.mark.parametrize("balancing", ["none", "smote", "class_weight", "downsample"])
def test_the_true_base_rate_gives_the_true_count_also_among_the_highest_scores(balancing):
    model = sampled_down(balancing=balancing, level="even")
    as_trained, moved = (model.predict_proba(X, base_rate=rate)[:, 1] for rate in (None, RATE))
    assert as_trained.sum() > 4 * Y.sum()
    assert moved.sum() == pytest.approx(Y.sum(), rel=0.15)
    top = np.argsort(-moved)[:500]
    assert moved[top].sum() == pytest.approx(Y[top].sum(), rel=0.15)


def test_forward_in_time_the_rate_to_move_from_is_the_latest():
    rows, y, _ = payments(120_000, seed=0)
    kept = y | (rows.index % np.where(rows.index < 60_000, 60, 20) == 0)
    options = fit_options({"target": "y", "time_column": "day", "trials": 1, "cv": 3, "jobs": 1, "holdout": 0})
    options = replace(options, space={"pool": ["logistic_ramps"]})
    table = rows.assign(day=rows.index // 1000, y=y)[kept]
    model = searched(load_dataset(table, "y", options), options)[1].model
    answer = model.predict(X.assign(day=120), base_rate=RATE, extrapolate=True)
    assert answer["probability_True"].sum() == pytest.approx(Y.sum(), rel=0.25)


def test_the_training_rate_changes_nothing(model):
    own = model.model_.decision.curve.base_rate
    np.testing.assert_allclose(model.predict_proba(X[:2000], base_rate=own), model.predict_proba(X[:2000]))
    assert (model.predict(X[:2000], base_rate=own) == model.predict(X[:2000])).all()


def test_the_decision_moves_to_what_is_best_at_the_base_rate(model):
    best = max(f1_score(Y, cut < CHANCE) for cut in (0.15, 0.2, 0.25, 0.3))
    assert f1_score(Y, model.predict(X, base_rate=RATE)) > best - 0.02 > f1_score(Y, model.predict(X)) + 0.1


def test_a_cost_matrix_keeps_its_threshold_and_balanced_accuracy_its_decisions():
    model = sampled_down(metric=[[0, 1], [9, 0]])
    assert model.model_.at_base_rate(RATE).decision.threshold == pytest.approx(model.threshold_)
    model.reweight(metric="balanced_accuracy")
    assert (model.predict(X, base_rate=RATE) == model.predict(X)).all()


def test_among_several_classes_the_others_keep_their_odds_and_macro_f1_gains():
    rows, y, _ = payments(60_000, seed=0)
    kept = y | (rows.index % 20 == 0)
    labels, truth = (np.where(flag, "fraud", np.where(at["c"] > 0, "a", "b")) for at, flag in ((rows, y), (X, Y)))
    model = EvolvedClassifier("logistic_ramps", cv=3).fit(rows[kept], labels[kept])
    assert model.model_.about["metric"] == "macro_f1"
    before, after = (model.predict_proba(X, base_rate=rate) for rate in (None, RATE))
    np.testing.assert_allclose(after[:, 0] / after[:, 1], before[:, 0] / before[:, 1])
    assert after[:, 2].sum() == pytest.approx(Y.sum(), rel=0.15)
    moved, unmoved = (f1_score(truth, model.predict(X, base_rate=rate), average="macro") for rate in (RATE, None))
    assert moved > unmoved + 0.03


@pytest.mark.parametrize("level", [0.2, 0.35, 0.5])
def test_new_rows_get_the_precision_or_recall_that_was_asked_for(model, level):
    assert precision_score(Y, model.predict(X, base_rate=RATE, precision=level)) == pytest.approx(level, abs=0.05)
    assert recall_score(Y, flagged := model.predict(X, base_rate=RATE, recall=level)) == pytest.approx(level, abs=0.05)
    threshold = model.threshold_for(recall=level, base_rate=RATE)
    assert (model.predict(X, base_rate=RATE, threshold=threshold) == flagged).all()


def test_costs_by_row_save_more_than_any_one_threshold(model):
    def saving(flagged):
        return (X["amount"] * CHANCE - 10)[flagged].sum()

    chance = model.predict_proba(X, base_rate=RATE)[:, 1]
    flagged = model.predict(X, base_rate=RATE, miss_cost="amount", flag_cost=10)
    assert (flagged == (chance * X["amount"] > 10)).all()
    assert (flagged == model.predict(X, base_rate=RATE, miss_cost=X["amount"], flag_cost=10)).all()
    assert saving(flagged) > 1.1 * max(saving(chance > cut) for cut in np.linspace(0.02, 0.5, 25))


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"base_rate": 2}, "base_rate must be a share"),
        ({"precision": 1.0, "base_rate": 1e-5}, "The most that this model reaches"),
        ({"precision": 0.5, "threshold": 0.5}, "threshold and precision each decide"),
        ({"miss_cost": "amount"}, "needs both sides"),
        ({"flag_cost": 1}, "needs both sides"),
        ({"miss_cost": "amont", "flag_cost": 1}, "no column 'amont'.*'amount'"),
        ({"miss_cost": [1, 2], "flag_cost": 1}, "3 numbers, one a row"),
        ({"miss_cost": [1, None, 2], "flag_cost": 1}, "no number in row 2"),
        ({"miss_cost": 5, "flag_cost": -1}, "flag_cost must be"),
    ],
)
def test_a_question_without_an_answer_is_refused(model, params, words):
    for predict in (model.predict, model.model_.predict):
        with pytest.raises(InputError, match=words):
            predict(X[:3], **params)


def test_a_model_that_is_not_calibrated_takes_no_base_rate():
    with pytest.raises(InputError, match="need a calibrated model"):
        sampled_down(calibrate=False).predict_proba(X[:3], base_rate=RATE)


def test_costs_may_be_in_a_column_that_is_no_feature_by_every_route(model, saved, tmp_path, capsys):
    uri, path, rows = saved
    params = {"base_rate": 0.01, "miss_cost": "amount", "false_alarm_cost": "margin", "flag_cost": 1.0}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in params.items()]
    chance = model.predict_proba(rows, base_rate=0.01)[:, 1]
    expected = chance * rows["amount"] - (1 - chance) * rows["margin"] - 1
    served = mlflow.pyfunc.load_model(uri).predict(rows, params)
    np.testing.assert_allclose(served["expected_saving"], expected)
    assert (served["prediction"] == model.predict(rows, **params)).all()

    assert main(["predict", uri, path, *flags, "--top", "5", "--output", str(tmp_path / "top.csv")]) == 0
    assert pd.read_csv(tmp_path / "top.csv")["row"].tolist() == expected.nlargest(5).index.tolist()
    capsys.readouterr()
    assert main(["evaluate", uri, path, *flags, "--json", "--report", str(tmp_path / "page.html")]) == 0
    found = json.loads(capsys.readouterr().out)
    saving = ((expected > 0) * (np.where(rows["y"], rows["amount"], -rows["margin"]) - 1)).mean()
    assert found["metrics"]["mean_saving"] == pytest.approx(saving)
    assert found["intervals"].keys() == found["metrics"].keys() - {"rare_rows"}
    page = (tmp_path / "page.html").read_text()
    assert all(words in page for words in ("Cumulative gain", "Precision at k", "Each class against the rest"))
