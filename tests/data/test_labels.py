import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import skewed

from tailwise import EvolvedClassifier
from tailwise.data.loading import load_dataset, load_like
from tailwise.data.options import DataOptions
from tailwise.runtime.errors import InputError

KINDS = {"boolean": bool, "bool[pyarrow]": bool, "Int8": int, "Int64": int, "int64[pyarrow]": int, "Float64": float}


def flagged(kind, gaps=False):
    X, y = skewed(80)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=pd.Series(y > 2).astype(KINDS[kind]).astype(kind))
    return frame.assign(y=frame["y"].mask(gaps & (frame.index < 3)))


@pytest.mark.parametrize("kind", KINDS)
def test_an_estimator_answers_with_the_labels_of_a_nullable_column(kind):
    X = flagged(kind)
    y = X.pop("y")
    model = EvolvedClassifier("naive_bayes", cv=2).fit(X, y)
    for labels in (model.classes_, model.predict(X), model.model_.predict(X)["prediction"]):
        assert {type(label) for label in labels.tolist()} == {KINDS[kind]}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("route", ["pandas", "polars", "parquet"])
def test_gaps_do_not_change_the_type_of_a_tables_labels(kind, route, tmp_path):
    frame = flagged(kind, gaps=True)
    frame.to_parquet(path := tmp_path / "rows.parquet")
    source = {"pandas": frame, "polars": pl.from_pandas(frame), "parquet": str(path)}[route]
    dataset = load_dataset(source, "y", DataOptions())
    assert len(dataset) == 77
    assert [type(label) for label in dataset.classes.tolist()] == [KINDS[kind]] * 2


def test_test_rows_of_a_new_class_are_left_out_with_a_note_unless_they_are_most():
    frame = flagged("Int64")
    dataset = load_dataset(frame, "y", DataOptions())
    test = load_like(frame.assign(y=np.where(frame.index < 4, 7, frame["y"])), dataset, DataOptions())
    assert test.rows.tolist() == list(range(4, 80))
    assert test.classes.tolist() == [0, 1]
    assert any("'7' in 4 rows" in note for note in test.notes)
    with pytest.raises(InputError, match="classes that the training rows lack, such as 'A'"):
        load_like(frame.assign(y="A"), dataset, DataOptions())
