"""Tables that are mostly zeros. The size from which they are held sparse is lowered, so that the tests are quick."""

import pickle

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from runs import predictions, serving
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import tailwise
from tailwise import AutoClassifier, AutoRegressor, BinnedRegressor, EvolvedClassifier, InputError
from tailwise.cli import main
from tailwise.data.fingerprints import fingerprints, unseen
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.data.vetting.copies import row_hashes
from tailwise.runtime.sparse import SparseRows, ends, filled_cells, have_gaps

pytestmark = pytest.mark.reports
WIDTH = 600


@pytest.fixture(autouse=True)
def small_tables_stay_sparse(monkeypatch):
    monkeypatch.setattr("tailwise.runtime.sparse.FEWEST_CELLS", 100_000)


def table(rows, seed=0):
    X = sparse.random_array((rows, WIDTH), density=0.02, format="csr", rng=seed)
    X.data = X.data.round(3) + 0.001
    noise = 0.1 * np.random.default_rng(seed).normal(size=rows)
    return X, (X @ np.random.default_rng(7).normal(size=WIDTH) + noise).round(4)


def write_arff(path, X, y, extra="", cells=None):
    lines = ["@relation words", *(f"@attribute w{at} numeric" for at in range(WIDTH)), "@attribute y numeric"]
    lines += [extra, "@data"]
    for at, (row, target) in enumerate(zip(X, y, strict=True)):
        pairs = [f"{column} {value!r}" for column, value in zip(row.indices.tolist(), row.data.tolist(), strict=True)]
        more = [f"{WIDTH + 1} {cells[at]}"] if extra else []
        lines.append("{" + ",".join([*pairs, f"{WIDTH} {target}", *more]) + "}")
    path.write_text("\n".join(lines))
    return str(path)


@pytest.mark.parametrize("seed", range(3))
def test_sparse_rows_answer_as_the_dense_array_does(seed):
    rng = np.random.default_rng(seed)
    dense = rng.normal(size=(30, 8)) * (rng.random((30, 8)) < [0, 0.2, 0.2, 0.2, 0.5, 1, 1, 0.1])
    dense[rng.integers(30), 3] = np.nan
    X, rows, columns = SparseRows(sparse.csr_array(dense)), rng.integers(30, size=9), rng.integers(8, size=4)
    for key in (rows, slice(2, 20, 3), 4, (rows, 3), (slice(None), columns), np.ix_(rows, columns)):
        np.testing.assert_array_equal(np.asarray(X[key]), dense[key])
    for summary in (ends, filled_cells, have_gaps):
        np.testing.assert_array_equal(summary(X), summary(dense))
    X[:, 3] = dense[:, 3] = rng.normal(size=30)
    np.testing.assert_array_equal(X[:, 3], dense[:, 3])
    np.testing.assert_array_equal(np.asarray(pickle.loads(pickle.dumps(X))), dense)


def test_a_sparse_file_is_the_same_data_as_its_dense_twin(tmp_path):
    X, y = table(400)
    kinds = np.random.default_rng(0).choice(["red", "green", "blue"], 400)
    path = write_arff(tmp_path / "words.arff", X, y, "@attribute kind {red,green,blue}", kinds)
    frame = pd.DataFrame(X.toarray()).add_prefix("w").assign(y=y, kind=kinds)
    thin, dense = (load_dataset(source, "y", DataOptions()) for source in (path, frame))
    assert isinstance(thin.X, SparseRows) and isinstance(dense.X, np.ndarray)
    np.testing.assert_array_equal(np.asarray(thin.X), dense.X)
    assert thin.digest == dense.digest
    np.testing.assert_array_equal(row_hashes(thin), row_hashes(dense))


def test_the_default_search_matches_ridge_and_never_makes_the_table_dense(monkeypatch):
    (X, y), (fresh, truth) = table(2500), table(500, seed=1)
    whole = SparseRows.__array__
    monkeypatch.setattr(SparseRows, "__array__", lambda X, *_, **__: whole(X) if len(X) < 1000 else pytest.fail())
    model = AutoRegressor(trials=3, cv=3, n_jobs=1).fit(X, y)
    error = root_mean_squared_error(truth, answers := model.predict(fresh))
    assert error < 1.05 * root_mean_squared_error(truth, Ridge(0.01).fit(X, y).predict(fresh))
    assert error < model.scores_["rmse"] < 1.4 * error
    np.testing.assert_allclose(model.predict(fresh.toarray()), answers, atol=1e-5)
    reasons = model.predict_reasons(fresh[:2], 1)
    effects = fresh[:2].toarray() * np.random.default_rng(7).normal(size=WIDTH)
    named = effects[[0, 1], reasons["reason_1"].str[1:].astype(int)]
    np.testing.assert_allclose([reasons["reason_1_effect"], abs(named)], [named, abs(effects).max(axis=1)], atol=0.1)


def test_classes_are_told_apart_also_by_members_that_need_dense_rows():
    (X, y), (fresh, truth) = table(1500), table(500, seed=1)
    searched = AutoClassifier(trials=4, cv=2, n_jobs=1).fit(X, y > 1)
    assert roc_auc_score(truth > 1, searched.predict_proba(fresh)[:, 1]) > 0.85
    pool = EvolvedClassifier(["logistic_sparse", "naive_bayes"], balancing="smote", level=100, cv=2).fit(X, y > 1)
    assert roc_auc_score(truth > 1, pool.predict_proba(fresh)[:, 1]) > 0.7


def test_a_named_ridge_reads_every_column_in_its_bins_too():
    (X, y), (fresh, truth) = table(2500), table(500, seed=1)
    assert BinnedRegressor("ridge", "logistic", max_bins=2, cv=2).fit(X, y).score(fresh, truth) > 0.99


def test_the_rows_that_a_model_learned_from_are_known_again(tmp_path):
    X, y = table(900)
    rows = load_dataset(write_arff(tmp_path / "words.arff", X, (y > 0).astype(int)), "y", DataOptions())
    is_new = unseen(fingerprints(rows.take(np.arange(600))), rows.take(np.arange(300, 900)))
    assert not is_new[:300].any() and is_new[300:].all()


def test_from_an_svmlight_file_to_every_served_answer(client, tmp_path):
    (X, y), (fresh, truth) = table(2500), table(300, seed=1)
    fresh = fresh @ sparse.diags_array(1.0 * (np.arange(WIDTH) < WIDTH - 5))  # so its file lacks the last columns
    fresh.eliminate_zeros()
    fresh.sort_indices()
    for name, rows, labels in (("train.svm", X, y), ("fresh.svm", fresh, truth)):
        dump_svmlight_file(rows, labels, name)
    result = tailwise.fit("train.svm", "target", trials=3, cv=2, jobs=1, verbose=False)
    assert not [note for note in result.notes if "could not" in note or "failed" in note]
    assert main(["predict", result.model_uri, "fresh.svm", "--output", "answers.csv"]) == 0
    answers = pd.read_csv("answers.csv")["prediction"]
    assert np.corrcoef(answers, truth)[0, 1] > 0.97 and result.test["r2"] > 0.98
    assert not tailwise.monitor(result.model_uri, "train.svm").alarm
    np.testing.assert_allclose(
        mlflow.pyfunc.load_model(result.model_uri).predict(fresh)["prediction"], answers, 0, 1e-5
    )
    records = [dict(zip(map(str, row.indices), row.data, strict=True)) for row in fresh[:3]]
    with serving(result.model_uri, "local") as url:
        served = predictions(requests.post(url, json={"dataframe_records": records}, timeout=60))
        misspelled = requests.post(url, json={"dataframe_records": [{"12": 1.0, "l3": 1.0}]}, timeout=60)
    np.testing.assert_allclose(served["prediction"], answers[:3], atol=1e-5)
    assert misspelled.status_code == 400 and "'l3'" in misspelled.text


def test_an_exposure_and_a_warm_start_go_with_a_sparse_file(client, tmp_path):
    X, y = table(1200)
    years = np.random.default_rng(0).uniform(0.2, 1, 1200).round(2)
    path = write_arff(tmp_path / "words.arff", X, (np.exp(y / 4) * years).round(4), "@attribute years numeric", years)
    given = {"exposure": "years", "trials": 1, "cv": 2, "jobs": 1, "verbose": False}
    first = tailwise.fit(path, "y", space={"regressor": ["ridge_log"], "max_bins": [1]}, **given)
    second = tailwise.fit(path, "y", warm_start=first.model_uri, **given)
    assert first.test["r2"] > 0.8 and second.test["r2"] == pytest.approx(first.test["r2"])
    model = mlflow.pyfunc.load_model(second.model_uri)
    half, whole = model.predict(pd.DataFrame({"w3": 0.5, "years": [0.5, 1.0]}))["prediction"]
    assert half == pytest.approx(whole / 2)
    with pytest.raises(mlflow.MlflowException, match="'years'"):
        model.predict(pd.DataFrame({"w3": [0.5]}))


def test_a_cell_that_a_record_leaves_out_is_zero_in_any_batch_also_in_a_full_column(client):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (300, 3)) * (rng.random((300, 3)) < [0.9, 0.2, 0.2])
    dump_svmlight_file(X, X.sum(axis=1) + 0.1 * rng.normal(size=300), "few.svm", query_id=np.arange(300) // 3)
    result = tailwise.fit("few.svm", "target", group="qid", trials=2, cv=2, jobs=1, verbose=False)
    model, records = mlflow.pyfunc.load_model(result.model_uri), [{"0": 1.5}, {"1": 1.2}, {"2": 1.8}]
    alone = [model.predict([record])["prediction"][0] for record in records]
    np.testing.assert_allclose(model.predict(records)["prediction"], alone)
    np.testing.assert_allclose(alone, [1.5, 1.2, 1.8], atol=0.25)


def test_a_table_that_memory_cannot_hold_is_refused_with_its_need(monkeypatch):
    monkeypatch.setattr("tailwise.utils.memory.room", lambda: 2_000_000_000)
    with pytest.raises(InputError, match=r"about 10\.1 GB of memory, and there are 2\.0 GB\. Use fewer rows"):
        AutoRegressor().fit(np.broadcast_to(1.0, (4_000_000, 100)), np.arange(4_000_000.0))
