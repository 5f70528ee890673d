"""Folds and holdouts keep their promises on random data."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold

from tailwise.data.arrays import dataset_from_arrays
from tailwise.data.splits import make_folds, split_holdout
from tailwise.runtime.errors import InputError, TailwiseWarning


def dataset(y, task="regression", **fields):
    return replace(dataset_from_arrays(np.zeros((len(y), 1)), y, task=task), **fields)


def every_split(data, seed):
    return [*make_folds(data, 5, seed), split_holdout(data, 0.2, seed)]


@pytest.fixture(params=range(5))
def seed(request):
    return request.param


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


def test_every_fold_gets_its_share_of_the_tail(rng, seed):
    y = rng.lognormal(size=200)
    *folds, holdout = every_split(dataset(y), seed)
    assert sorted(np.concatenate([valid for _, valid in folds])) == list(range(200))
    for train, valid in [*folds, holdout]:
        assert sorted([*train, *valid]) == list(range(200))
        assert (len(valid), np.sum(y[valid] >= np.sort(y)[-10])) == (40, 2)


def test_every_fold_gets_its_share_of_each_class(rng, seed):
    y = rng.permutation(np.repeat([0, 1, 2], [83, 12, 5]))
    for _, valid in every_split(dataset(y, "classification"), seed):
        assert np.abs(np.bincount(y[valid], minlength=3) - np.array([83, 12, 5]) / 5).max() < 1.5


def test_no_group_spans_two_folds_and_folds_are_even(rng, seed):
    groups = rng.integers(0, 100, 1000)
    y = (groups < 10).astype(int)
    for train, valid in every_split(dataset(y, "classification", groups=groups), seed):
        assert not set(groups[train]) & set(groups[valid])
        assert 160 <= len(valid) <= 240
        assert 0.04 < y[valid].mean() < 0.17


def test_no_fold_trains_on_the_future_or_splits_a_tie(rng, seed):
    times = rng.integers(0, 30, 300).astype(float)
    *folds, holdout = every_split(dataset(rng.normal(size=300), times=times), seed)
    assert len(folds) == 5
    assert all(times[train].max() < times[valid].min() for train, valid in [*folds, holdout])
    assert sum(map(len, holdout)) == 300


def test_time_and_group_hold_together(rng, seed):
    groups = rng.integers(0, 60, 300)
    times = groups + rng.uniform(0, 10, 300)
    with pytest.warns(TailwiseWarning, match="neither"):
        splits = every_split(dataset(rng.normal(size=300), times=times, groups=groups), seed)
    for train, valid in splits:
        assert times[train].max() < times[valid].min()
        assert not set(groups[train]) & set(groups[valid])


@pytest.mark.parametrize("count", [2, 3, 5, 10])
def test_the_users_folds_all_survive_the_holdout(count, rng, seed):
    data = dataset(rng.normal(size=120), fold_ids=np.arange(120) % count)
    train, test = split_holdout(data, 0.2, seed)
    assert len(test) == 24
    ids = data.fold_ids[train]
    assert [set(ids[valid]) for _, valid in make_folds(data.take(train), 5, seed)] == [{n} for n in range(count)]


def test_a_rare_class_is_named_and_keeps_a_training_row(seed):
    data = dataset(["a"] * 9 + ["rare"], "classification")
    with pytest.warns(TailwiseWarning, match="'rare'"):
        make_folds(data, 5, seed)
    assert 9 in split_holdout(data, 0.5, seed)[0]


def test_the_count_is_lowered_for_few_rows_or_groups():
    assert len(make_folds(dataset([1.0, 2.0]), 5, 0)) == 2
    with pytest.warns(TailwiseWarning, match="too few groups"):
        assert len(make_folds(dataset(np.arange(30), groups=np.arange(30) % 3), 5, 0)) == 3
    for fields in ({"groups": np.zeros(30, dtype=int)}, {"times": np.zeros(30)}):
        with pytest.raises(InputError, match="`group`"):
            make_folds(dataset(np.arange(30), **fields), 5, 0)


def test_splitters_and_pairs_are_used_as_given():
    data = dataset(np.arange(6), groups=np.arange(6) // 2)
    assert sorted(valid.tolist() for _, valid in make_folds(data, GroupKFold(3), 0)) == [[0, 1], [2, 3], [4, 5]]
    assert make_folds(data, iter([([0, 1], [5])]), 0)[0][1].tolist() == [5]


@pytest.mark.parametrize("cv", [1, "five", 2.5, [], [([0], [0])], [([0], [9])], [([0], [])], [([0.5], [1])], [1]])
def test_bad_folds_are_refused(cv):
    with pytest.raises(InputError, match="cv"):
        make_folds(dataset(np.arange(6)), cv, 0)


def test_the_seed_alone_decides_and_the_global_generator_is_untouched():
    data = dataset(np.arange(50))
    before = np.random.get_state()[1:3]  # noqa: NPY002
    first, again, other = ([valid.tolist() for _, valid in every_split(data, seed)] for seed in (1, 1, 2))
    assert first == again != other
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.mark.parametrize(("years", "within_a_year"), [(3, 0), (5, 0), (4, 1)])
def test_a_book_of_renewals_is_validated_forward_on_groups_that_were_not_learned(years, within_a_year, rng, seed):
    first = np.where(rng.random(400) < 0.95, 0, rng.integers(years, size=400))
    groups, year = np.nonzero(np.arange(years) >= first[:, None])
    times = year + within_a_year * rng.random(400)[groups]
    data = dataset(rng.normal(size=len(groups)), times=times, groups=groups)
    with pytest.warns(TailwiseWarning, match="go on through time|too few"):
        searched, test = split_holdout(data, 0.2, seed)
        folds = [(searched[train], searched[valid]) for train, valid in make_folds(data.take(searched), 5, seed)]
    for train, valid in [*folds, (searched, test)]:
        assert times[train].max() < times[valid].min()
        assert not set(groups[train]) & set(groups[valid])
    validated = np.concatenate([valid for _, valid in folds])
    assert len(set(validated)) == len(validated) > 0.12 * len(data)
    assert len(test) > 0.06 * len(data) and len(searched) > 0.4 * len(data)
    with pytest.warns(TailwiseWarning, match="neither"):
        train, test = split_holdout(data, 0.2, seed, new_groups=True)
    assert set(first[groups[test]]) - {0}


def test_a_splitter_without_a_seed_gets_the_searchs_and_is_not_changed():
    data, cv = dataset(np.arange(50)), KFold(2, shuffle=True)
    first, again, other = (make_folds(data, cv, seed)[0][1].tolist() for seed in (1, 1, 2))
    assert first == again != other and cv.random_state is None
    with pytest.raises(InputError, match="Name the groups"):
        make_folds(data, GroupKFold(2), 0)
