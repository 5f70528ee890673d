"""A user's function gets what it is written for, and a model keeps what it safely can of it."""

import inspect
import json
from functools import partial

import numpy as np
import pytest
from scipy.special import logit
from sklearn import metrics
from sklearn.metrics import roc_auc_score as area

from tailwise import InputError, Relevance
from tailwise.metrics.class_objectives import class_objective
from tailwise.metrics.kept import kept_metric, metric_record
from tailwise.metrics.objectives import regression_objective

RNG = np.random.default_rng(0)
SHARES = RNG.dirichlet([2, 1], 60)
Y = (RNG.random(60) < SHARES[:, 1]).astype(int)
CHOSEN = SHARES.argmax(axis=1)
OF_PROBABILITIES = {
    "log_loss": (metrics.log_loss, False),
    "d2_log_loss_score": (metrics.d2_log_loss_score, True),
    "brier_score_loss": (metrics.brier_score_loss, False),
    "average_precision_score": (metrics.average_precision_score, True),
    "a partial": (partial(metrics.log_loss, normalize=False), False),
    "roc_auc_score": (partial(metrics.roc_auc_score, max_fpr=0.5), True),
    "top_k_accuracy_score": (partial(metrics.top_k_accuracy_score, k=1), True),
}


@pytest.mark.parametrize("name", OF_PROBABILITIES)
def test_scikit_learns_functions_get_probabilities_whatever_they_call_them(name, monkeypatch):
    function, greater = OF_PROBABILITIES[name]
    inner = getattr(function, "func", function)
    first, second, *others = inspect.signature(inner).parameters.values()
    old = [first, second.replace(name="y_pred"), *(at for at in others if at.name != "y_pred")]
    monkeypatch.setattr(inner, "__signature__", inspect.Signature(old), raising=False)
    objective = class_objective(function, 2, 1)
    monkeypatch.undo()
    assert objective.score(Y, SHARES, CHOSEN) == pytest.approx(function(Y, SHARES[:, 1]))
    assert objective.greater_is_better == greater


def by_hand_loss(y_true, y_pred):
    return -np.mean(np.log(np.where(y_true == 1, y_pred, 1 - y_pred)))


def brier_loss(y_true, y_pred):
    return np.mean((y_true - y_pred) ** 2)


@pytest.mark.parametrize(
    ("function", "gets"),
    [
        (lambda y_true, y_pred: -metrics.log_loss(y_true, y_pred), SHARES[:, 1]),
        (lambda y_true, y_pred: 2 * area(y_true, y_pred) - 1, SHARES[:, 1]),
        (lambda truth, probs: -np.abs(truth - probs).mean(), SHARES[:, 1]),
        (by_hand_loss, SHARES[:, 1]),
        (brier_loss, SHARES[:, 1]),
        (metrics.hinge_loss, logit(SHARES[:, 1])),
        (metrics.zero_one_loss, CHOSEN),
        (metrics.cohen_kappa_score, CHOSEN),
        (lambda y_true, y_pred: np.mean(y_true == y_pred), CHOSEN),
        (lambda y_true, y_pred: (y_true * y_pred).sum() / y_pred.sum(), CHOSEN),
        (lambda y_true, y_pred: metrics.f1_score(y_true, y_pred) + area(y_true, y_pred), CHOSEN),
    ],
)
def test_other_functions_get_what_they_are_written_for(function, gets):
    assert class_objective(function, 2, 1).score(Y, SHARES, CHOSEN) == pytest.approx(function(Y, gets))


@pytest.mark.parametrize("classes", [[1, 2], ["fraud", "ok"]])
@pytest.mark.parametrize("positive", [0, 1])
def test_pos_label_is_the_positive_class_unless_the_user_has_set_it(classes, positive):
    def score(metric, positive):
        return class_objective(metric, 2, positive, classes=classes).score(Y, SHARES, CHOSEN)

    for name, function in (("f1", metrics.f1_score), ("average_precision", metrics.average_precision_score)):
        assert score(function, positive) == pytest.approx(score(name, positive))
        assert score(partial(function, pos_label=classes[0]), positive) == pytest.approx(score(name, 0))


def test_rows_that_lack_a_class_can_be_scored():
    rows = (Y, np.random.default_rng(1).dirichlet([1, 1, 1], 60), CHOSEN)
    theirs, ours = (class_objective(at, 3, 2, classes=list("bca")) for at in (metrics.log_loss, "log_loss"))
    assert theirs.score(*rows) == pytest.approx(ours.score(*rows))


@pytest.mark.parametrize(
    "function",
    [
        lambda y_true, y_pred: metrics.mean_poisson_deviance(y_true, y_pred),
        lambda y_true, y_pred: np.mean(y_pred - y_true * np.log(y_pred)),
        lambda y_true, y_pred: abs(y_pred.sum() / y_true.sum() - 1),
    ],
    ids=["fails at 0", "undefined at 0", "blind to order"],
)
def test_a_loss_is_not_maximised_where_the_first_check_cannot_tell(function):
    y = np.random.default_rng(0).poisson(0.5, 200) * 1.1
    with pytest.raises(InputError, match="would be maximised"):
        regression_objective(function, Relevance()).check(y)
    regression_objective(lambda y_true, y_pred: -function(y_true, y_pred), Relevance()).check(y)


@pytest.mark.parametrize("metric", ["f2", [[0, 1], [9, 0]], partial(metrics.fbeta_score, beta=np.float32(3))])
def test_a_kept_metric_scores_as_the_original(metric):
    objective = class_objective(metric, 2, 0)
    about = json.loads(json.dumps(metric_record(objective))) | {"task": "classification"}
    assert class_objective(kept_metric(about), 2, 0).score(Y, SHARES, CHOSEN) == objective.score(Y, SHARES, CHOSEN)


def test_no_other_function_is_kept_or_mistaken_for_a_built_in_one():
    def f2(y_true, y_pred):
        return np.mean(y_true == y_pred)

    assert kept_metric(metric_record(class_objective(f2, 2, 1)) | {"task": "classification"}) is None
    assert kept_metric({"task": "classification", "metric": "cost"}) is None
    assert kept_metric({"metric": "os:getcwd"}) is None
    assert kept_metric({"metric": "x", "metric_source": {"function": "get_scorer", "keywords": {}}}) is None
