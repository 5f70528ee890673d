import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from tailwise.metrics.class_objectives import CLASS_METRICS, class_objective
from tailwise.metrics.classes import class_scores, confusion
from tailwise.runtime.errors import InputError

Y = np.array([0, 0, 0, 0, 1, 1, 1, 0])
SECOND = np.array([0.1, 0.2, 0.6, 0.3, 0.9, 0.4, 0.3, 0.3])
PROBABILITIES = np.column_stack([1 - SECOND, SECOND])
PREDICTED = PROBABILITIES.argmax(axis=1)
ROWS = (Y, PROBABILITIES, PREDICTED)
WEIGHT = np.array([1, 2, 3, 1, 2, 1, 4, 1])


@pytest.mark.parametrize("name", CLASS_METRICS)
def test_objectives_agree_with_the_reported_scores_and_pickle(name):
    rng = np.random.default_rng(0)
    y, probabilities = rng.integers(3, size=50), rng.dirichlet(np.ones(3), size=50)
    rows, weight = (y, probabilities, probabilities.argmax(axis=1)), rng.random(50)
    objective = pickle.loads(pickle.dumps(class_objective(name, 3, 2)))
    assert objective.score(*rows, weight) == pytest.approx(class_scores(*rows, 2, weight)[name])
    assert objective.greater_is_better == (name != "log_loss")


@pytest.mark.parametrize(("spelled", "name", "beta"), [("F2", "f2", 2), ("f.50", "f0.5", 0.5), ("f1.0", "f1", 1)])
def test_any_f_beta_can_be_spelled(spelled, name, beta):
    objective = class_objective(spelled, 2, 0)
    assert objective.name == name
    assert objective.score(*ROWS) == pytest.approx(metrics.fbeta_score(Y, PREDICTED, beta=beta, pos_label=0))


def test_a_cost_matrix_has_the_truth_in_its_rows():
    objective = class_objective([[0, 1], [10, 0]], 2, 1)
    assert (objective.name, objective.greater_is_better) == ("cost", False)
    assert objective.score(*ROWS) == pytest.approx((1 + 2 * 10) / 8)


@pytest.mark.parametrize("bad", ["r2", "f0", "cost", None, [[0, 1]], [[0, 1], [1]], [[0, np.nan], [1, 0]]])
def test_a_bad_metric_lists_the_choices(bad):
    with pytest.raises(InputError, match="balanced_accuracy"):
        class_objective(bad, 2, 1)


def test_costs_that_prefer_nothing_are_refused():
    with pytest.raises(InputError, match="Give errors a cost"):
        class_objective([[1, 1], [3, 3]], 2, 1)


def test_the_positive_class_must_exist():
    with pytest.raises(InputError, match="positive code 2"):
        class_objective("f1", 2, 2)


def test_a_function_sees_the_users_labels():
    def alarm_loss(y_true, y_pred):
        return np.sum((y_true == "fine") & (y_pred == "fraud"))

    objective = class_objective(alarm_loss, 2, 1, classes=["fine", "fraud"])
    assert (objective.name, objective.greater_is_better, objective.score(*ROWS)) == ("alarm_loss", False, 1)
    with pytest.raises(InputError, match="sample_weight"):
        objective.score(*ROWS, WEIGHT)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(("function", "name"), [("roc_auc_score", "roc_auc"), ("log_loss", "log_loss")])
def test_scikit_learns_functions_of_probabilities_work_for_either_positive(function, name, positive):
    theirs = class_objective(f"sklearn.metrics:{function}", 2, positive)
    ours = class_objective(name, 2, positive)
    assert theirs.score(*ROWS, WEIGHT) == pytest.approx(ours.score(*ROWS, WEIGHT))
    assert theirs.greater_is_better == ours.greater_is_better
    assert theirs.name not in CLASS_METRICS


def test_attributes_set_the_direction_and_the_input():
    def gap(truth, guess):
        return np.abs(truth - guess).max()

    gap.needs_proba, gap.greater_is_better = True, False
    objective = class_objective(gap, 2, 1)
    assert (objective.score(*ROWS), objective.greater_is_better) == (pytest.approx(0.7), False)


@pytest.mark.parametrize(
    "function",
    [
        partial(metrics.fbeta_score, beta=1),
        lambda y_true, y_pred: metrics.f1_score(y_true, y_pred),
        lambda y_true, y_pred, sample_weight=None: metrics.f1_score(y_true, y_pred),
    ],
    ids=["takes weights", "takes none", "ignores them"],
)
def test_a_function_scores_confusion_matrices(function):
    matrices = confusion(Y, np.stack([PREDICTED, Y, 0 * Y]), 2, WEIGHT)
    expected = class_objective("f1", 2, 1).confusion_losses(matrices)
    np.testing.assert_allclose(class_objective(function, 2, 1).confusion_losses(matrices), expected)


def test_a_candidate_that_divides_by_zero_ranks_last():
    def precision(y_true, y_pred):
        return int((y_true * y_pred).sum()) / int(y_pred.sum())

    losses = class_objective(precision, 2, 1).confusion_losses(confusion(Y, np.stack([Y, 0 * Y]), 2))
    assert losses.tolist() == [-1, np.inf]


def test_a_function_that_cannot_score_these_classes_is_refused_at_once():
    with pytest.raises(InputError, match=r"f1_score fails.*multiclass"):
        class_objective(metrics.f1_score, 3, 1)
