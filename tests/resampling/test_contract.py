"""What every resampler promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from tailwise.metrics import Relevance, regression_scorer
from tailwise.resampling.table import RESAMPLERS
from tailwise.runtime.errors import InputError, TailwiseWarning

pytestmark = pytest.mark.filterwarnings("error")
ROWS = 150


@pytest.fixture(params=RESAMPLERS)
def sampler(request):
    return RESAMPLERS[request.param](random_state=0)


@pytest.fixture
def arrays():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 3))
    return X, np.exp(X[:, 0] + 0.2 * rng.normal(size=ROWS))


@pytest.fixture
def frames(arrays):
    rng, (X, y) = np.random.default_rng(1), arrays
    dates = pd.Timestamp("2020-01-01", tz="Europe/Lisbon") + pd.to_timedelta(rng.integers(999, size=ROWS), "D")
    frame = pd.DataFrame(
        {
            "number": X[:, 0],
            "small": X[:, 1].astype("float32"),
            "count": rng.integers(50, size=ROWS),
            "constant": np.full(ROWS, 7, dtype="int8"),
            "huge": 2**60 + np.arange(ROWS),
            "nullable": pd.array(rng.integers(9, size=ROWS), dtype="Int64"),
            "flag": rng.random(ROWS) < 0.5,
            "text": rng.choice(["a", "b", "c"], ROWS),
            "grade": pd.Categorical(rng.choice(["lo", "hi"], ROWS), ["lo", "mid", "hi"], ordered=True),
            "date": dates,
            "empty": np.nan,
        }
    )
    for name in ("small", "nullable", "text", "grade", "date"):
        frame[name] = frame[name].mask(rng.random(ROWS) < 0.2)
    frame.index = rng.permutation(ROWS) + 1000
    return frame, pd.Series(y, index=frame.index, name="price")


def test_the_rare_share_rises(sampler, arrays):
    X_new, y_new = sampler.fit_resample(*arrays)
    assert len(X_new) == len(y_new) == len(sampler.origin_)
    assert np.isfinite(X_new).all() and np.isfinite(y_new).all()
    assert sampler.relevance_.is_rare(y_new).mean() > 2 * sampler.relevance_.rare_share_


def test_the_seed_decides_the_result(sampler, arrays):
    first = sampler.fit_resample(*arrays)[0]
    assert_array_equal(sampler.fit_resample(*arrays)[0], first)
    assert_array_equal(pickle.loads(pickle.dumps(clone(sampler))).fit_resample(*arrays)[0], first)
    assert not np.array_equal(sampler.set_params(random_state=1).fit_resample(*arrays)[0], first)


def test_rescaling_the_target_changes_nothing(sampler, arrays):
    X, y = arrays
    (X_new, y_new), (X_tiny, y_tiny) = sampler.fit_resample(X, y), sampler.fit_resample(X, y * 1e-10)
    assert_allclose(X_tiny, X_new)
    assert_allclose(y_tiny * 1e10, y_new)


def test_frames_keep_their_types_levels_and_gaps(sampler, frames):
    X, y = frames
    X_new, y_new = sampler.fit_resample(X, y)
    assert list(X_new.columns) == list(X.columns) and y_new.name == "price"
    assert X_new.index.equals(y_new.index) and X_new.index.is_unique
    whole = ["count", "nullable"]
    assert_series_equal(X_new.dtypes.drop(whole), X.dtypes.drop(whole))
    for name in ("constant", "huge", "text", "grade"):
        assert X_new[name].dropna().isin(X[name]).all()
    seeds = X.iloc[sampler.origin_].reset_index(drop=True)
    assert_frame_equal(X_new.isna(), seeds.isna())
    assert_frame_equal(X_new.head(20), seeds.head(20), check_dtype=False, check_exact=True)


def test_a_shuffled_index_is_not_used_as_positions(sampler, frames):
    X, y = frames
    X_new, y_new = sampler.fit_resample(X, y)
    X_reset, y_reset = sampler.fit_resample(X.reset_index(drop=True), y.reset_index(drop=True))
    assert_frame_equal(X_new, X_reset)
    assert_series_equal(y_new, y_reset)


def test_inputs_and_the_global_generator_are_unchanged(sampler, frames):
    X, y = frames
    X_before, y_before, relevance = X.copy(), y.copy(), Relevance()
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    sampler.set_params(random_state=None, relevance=relevance, threshold=0.5).fit_resample(X, y)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002
    assert_frame_equal(X, X_before)
    assert_series_equal(y, y_before)
    assert vars(relevance) == vars(Relevance())


def test_other_containers(sampler, arrays):
    X, y = arrays
    X_new, y_new = sampler.fit_resample(X, y)
    assert_array_equal(sampler.fit_resample(X.tolist(), y.tolist())[0], X_new)
    assert_array_equal(sampler.fit_resample(X, y[:, None])[1], y_new[:, None])
    twins, target = sampler.fit_resample(pd.DataFrame(X, columns=["a", "a", 0]), pd.DataFrame({"y": y}))
    assert_array_equal(twins, X_new)
    assert_frame_equal(target, pd.DataFrame({"y": y_new}))
    mixed = sampler.fit_resample([[row[0], "ab"[int(row[1] > 0)]] for row in X], y)[0]
    assert set(mixed[:, 1]) == {"a", "b"} and all(isinstance(cell, float) for cell in mixed[:, 0])


@pytest.mark.parametrize("mask", [[False, False, True], [False] * 3, [True] * 3])
def test_resample_arrays(sampler, arrays, mask):
    X, y = arrays[0].astype(np.float32), arrays[1]
    X[:, mask] = np.floor(np.abs(X[:, mask]) * 2) * 3
    X[::4, 1:] = np.nan
    X.flags.writeable = y.flags.writeable = False
    X_new, y_new, origin = sampler.resample_arrays(X, y, np.array(mask), 3)
    assert X_new.dtype == np.float32 and len(X_new) == len(y_new) == len(origin)
    assert_array_equal(np.isnan(X_new), np.isnan(X[origin]))
    assert set(np.nan_to_num(X_new[:, mask]).ravel()) <= set(X[:, mask].ravel())
    assert np.corrcoef(y_new, y[origin])[0, 1] > 0.7
    assert_array_equal(sampler.resample_arrays(X, y, np.array(mask), 3)[0], X_new)
    assert not hasattr(sampler, "relevance_")


def test_a_mostly_zero_target(sampler):
    y = np.array([0] * 16 + [1, 2, 5, 20.0])
    _, y_new = sampler.fit_resample(np.arange(20.0)[:, None], y)
    assert np.mean(y_new > 2) >= 0.3 and y_new.min() >= 0


def test_a_lone_rare_row_is_copied(sampler):
    X, y = np.arange(40.0).reshape(20, 2), np.r_[np.zeros(19), 9]
    X_new, y_new = sampler.fit_resample(X, y)
    assert set(y_new) == {0, 9} and (X_new[y_new == 9] == X[-1]).all()


@pytest.mark.parametrize(
    ("y", "points", "message"),
    [
        (np.arange(10), None, "No rare region.*points="),
        (np.ones(10), None, "constant"),
        (np.arange(10), [(0, 1), (1, 1)], "Every row is rare"),
    ],
)
def test_nothing_to_balance_gives_the_data_back(sampler, y, points, message):
    X = np.arange(20).reshape(10, 2)
    with pytest.warns(TailwiseWarning, match=message):
        X_new, y_new = sampler.set_params(relevance=Relevance(points=points)).fit_resample(X, y)
    assert_array_equal(X_new, X, strict=True)
    assert_array_equal(y_new, y, strict=True)


def test_in_a_pipeline_and_a_grid_search(sampler, arrays):
    X, y = arrays
    pipeline = make_pipeline(sampler.set_params(relevance=Relevance()), Ridge())
    name, scorer = pipeline.steps[0][0], regression_scorer("sera", Relevance().fit(y))
    grid = {f"{name}__relevance__tail": ["both", "high"]}
    search = GridSearchCV(pipeline, grid, scoring=scorer, cv=2, error_score="raise").fit(X, y)
    assert search.score(X, y) > scorer(Ridge().fit(X, y), X, y)


def test_bad_input(sampler, arrays):
    X, y = arrays
    for settings, data, message in (
        ({}, (X, y[:-1]), "150 rows but y has 149"),
        ({}, (X[:, 0], y), "rows and columns"),
        ({}, (csr_array(X), y), "toarray"),
        ({}, (X, y * np.nan), "missing"),
        ({"relevance": "boxplot"}, arrays, "must be a Relevance"),
        ({"threshold": 2}, arrays, "at most 1"),
        ({"random_state": "x"}, arrays, "random_state"),
    ):
        with pytest.raises(InputError, match=message):
            clone(sampler).set_params(**settings).fit_resample(*data)


def test_estimator_checks(sampler):
    results = estimator_checks.check_estimator(sampler, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30
