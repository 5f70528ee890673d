import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import precision_recall_fscore_support

from tailwise.evaluation.cases import Classes
from tailwise.evaluation.class_samples import score_intervals
from tailwise.metrics.classes import class_scores
from tailwise.report.classes import class_table
from tailwise.report.flagging import gain, precision_at_k


def drawn(rows, seed, weight=None, groups=None):
    rng, shares = np.random.default_rng(seed), [0.7, 0.2, 0.1]
    y = rng.choice(3, rows, p=shares)
    probabilities = softmax(2 * (2 * np.eye(3)[y] + rng.normal(size=(rows, 3))) + np.log(shares), axis=1)
    if groups is not None:
        y, probabilities = y[groups], probabilities[groups]
    return Classes(y, weight, groups, list("abc"), 2, {"m": probabilities.argmax(axis=1)}, {"m": probabilities})


def test_intervals_hold_the_true_score_about_as_often_as_they_say():
    large = drawn(200_000, seed=99)
    truth = class_scores(large.y, large.probabilities["m"], large.answers["m"], 2)
    found = [score_intervals(drawn(300, seed)) for seed in range(40)]
    assert found[0].keys() == truth.keys()
    held = np.array([[at[name][0] <= value <= at[name][1] for name, value in truth.items()] for at in found])
    assert held.mean(axis=0).min() >= 0.85
    assert held.mean() < 0.99


def test_copies_in_a_group_do_not_narrow_an_interval():
    once, copied = score_intervals(drawn(300, 0)), score_intervals(drawn(300, 0, groups=np.arange(300).repeat(5)))
    assert copied["average_precision"] == pytest.approx(once["average_precision"])


def test_ten_positives_that_were_all_found_leave_room_for_doubt():
    y = (np.arange(200) < 10).astype(int)
    low, high = score_intervals(Classes(y, None, None, ["0", "1"], 1, {"m": y}, {}))["recall"]
    assert (0.6 < low < 0.9, high) == (True, 1)


def test_the_tables_agree_with_a_count_by_hand():
    cases = drawn(500, 0, weight=np.random.default_rng(1).uniform(0.5, 2, 500))
    table = class_table(cases).whole
    expected = precision_recall_fscore_support(cases.y, cases.answers["m"], sample_weight=cases.weight)[:3]
    np.testing.assert_allclose(table[["precision", "recall", "f1"]].T, expected)
    top = np.argsort(-cases.probabilities["m"][:, 2])[:50]
    row = precision_at_k(cases).frame.set_index("k").loc[50]
    assert row["precision"] == pytest.approx(np.average(cases.y[top] == 2, weights=cases.weight[top]))
    assert row["threshold"] == cases.probabilities["m"][top[-1], 2]
    assert gain(cases).data[["share", "recall", "lift"]].iloc[-1].tolist() == pytest.approx([1, 1, 1])
