from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

import tailwise.mlflow
from tailwise import AutoRegressor, BinnedRegressor
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions


def notes(rows, seed):
    """Each of 300 words has an effect, which the word "not" before it turns round for ten of them."""
    rng = np.random.default_rng(seed)
    words, turned, negated = rng.integers(10, 300, (rows, 5)), rng.integers(10, size=rows), rng.random(rows) < 0.5
    effects = np.random.default_rng(0).normal(size=300)
    texts = [
        " ".join([*(f"w{at}" for at in own), *(["not", f"w{last}"] if no else [f"w{last}", "not"])])
        for own, last, no in zip(words, turned, negated, strict=True)
    ]
    y = effects[words].sum(axis=1) + 3 * effects[turned] * np.where(negated, -1, 1) + 0.2 * rng.normal(size=rows)
    return pd.DataFrame({"note": texts, "size": rng.normal(size=rows)}), y


def test_rare_words_and_pairs_of_words_are_learned_and_served(tmp_path):
    (X, y), (fresh, truth) = notes(2500, 1), notes(400, 2)
    model = AutoRegressor(trials=3, cv=2, n_jobs=1).fit(X, y)
    answers = model.predict(fresh)
    assert r2_score(truth, answers) > 0.9
    tailwise.mlflow.save_model(model, tmp_path / "model")
    np.testing.assert_allclose(tailwise.mlflow.load_model(tmp_path / "model").predict(fresh), answers)
    strange = fresh[:3].assign(note=[None, "words that it never saw", " ".join(f"w{at}" for at in range(300))])
    assert np.isfinite(model.predict(strange)).all()


def test_two_texts_keep_their_own_words():
    X, y = notes(1500, 1)
    other, more = notes(1500, 2)
    model = BinnedRegressor("ridge_sparse", max_bins=1, cv=2).fit(
        X.assign(reply=other["note"])[:1300], (y - more)[:1300]
    )
    assert model.score(X.assign(reply=other["note"])[1300:], (y - more)[1300:]) > 0.6


def test_the_digest_of_a_table_with_text_is_what_it_was_without_ngrams(monkeypatch):
    X, y = notes(200, 1)
    now = load_dataset(X.assign(y=y), "y", DataOptions())
    monkeypatch.setattr("tailwise.data.inference.kinds.with_ngrams", lambda column, _: replace(column))
    before = load_dataset(X.assign(y=y), "y", DataOptions())
    assert now.X.shape[1] > before.X.shape[1] and now.digest == before.digest


def test_every_level_has_an_indicator_and_a_new_one_is_average():
    rng = np.random.default_rng(0)
    shops, effects = rng.integers(400, size=4000), rng.normal(size=400)
    X, y = pd.DataFrame({"shop": np.char.add("s", shops.astype(str))}), 5 + effects[shops] + 0.1 * rng.normal(size=4000)
    model = BinnedRegressor("ridge_sparse", max_bins=1, cv=2, literal=True).fit(X, y)
    assert np.abs(model.predict(X) - 5 - effects[shops]).mean() < 0.05
    assert abs(model.predict(pd.DataFrame({"shop": ["new"]}))[0] - 5) < 0.15
