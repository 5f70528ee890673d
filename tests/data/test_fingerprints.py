import numpy as np
import pandas as pd
import pytest
from tables import labelled

from tailwise.data import fingerprints as module
from tailwise.data.fingerprints import fingerprints, unseen
from tailwise.data.loading import load_dataset, load_for
from tailwise.data.options import DataOptions
from tailwise.runtime import storage
from tailwise.runtime.model import Model


def new_among(train, test):
    dataset = load_dataset(train, "y", DataOptions(task="regression"))
    model = Model(dataset.schema, None, {"target": "y"})
    return unseen(fingerprints(dataset), load_for(model, test, DataOptions()))


def coarse(rows, seed, levels=4, amounts=False):
    """Few enough different rows that many are equal by chance. With `amounts`, only those whose target is 0 are."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(levels, size=(rows, 4)), columns=list("abcd"))
    return X.assign(y=(rng.random(rows) < 0.1 + 0.3 * X["a"] / levels) * (rng.gamma(2, 500, rows) if amounts else 1))


@pytest.mark.parametrize("repeats", [1, 2])
def test_copies_are_found_in_a_file_that_was_saved_again(repeats, tmp_path):
    train, fresh = labelled(600), labelled(300, seed=1)
    test = pd.concat([train[200:400], fresh]).iloc[::-1, ::-1]
    test.to_csv(tmp_path / "test.csv", index=False, sep=";", decimal=",", float_format="%.7g")
    assert new_among(pd.concat([train] * repeats), tmp_path / "test.csv").tolist() == [True] * 300 + [False] * 200


@pytest.mark.parametrize("shape", [{"levels": 2}, {"levels": 6}, {"levels": 20}, {"amounts": True}], ids=str)
def test_rows_that_are_equal_by_chance_count_as_new(shape):
    for seed in range(3):
        assert new_among(coarse(2000, seed, **shape), coarse(1000, seed + 10, **shape)).mean() > 0.99


@pytest.mark.parametrize("shape", [{"levels": 7}, {"amounts": True}], ids=str)
def test_no_row_is_sure_where_copies_hide_among_rows_that_are_equal_by_chance(shape):
    train = coarse(2000, 0, **shape)
    assert not new_among(train, pd.concat([train[:500], coarse(500, 1, **shape)])).any()


def test_the_training_table_itself_is_known_though_every_row_has_twins():
    assert not new_among(coarse(2000, 0, 2), coarse(2000, 0, 2)[::-1]).any()


def test_a_large_table_keeps_a_sample_and_no_copy_gets_through(monkeypatch, tmp_path):
    monkeypatch.setattr(module, "_MOST_ROWS", 2000)
    train, fresh = labelled(8000), labelled(1000, seed=1)
    assert new_among(train, fresh).all()
    found = new_among(train, pd.concat([train[:500], fresh]))
    assert not found[:500].any() and 200 < found.sum() < 300
    storage.save(fingerprints(load_dataset(train, "y", DataOptions())), tmp_path / "record.zip")
    assert (tmp_path / "record.zip").stat().st_size < 2000 * 4
