import numpy as np
import pytest
from sklearn import metrics

from tailwise.metrics import classes


def draw(n_classes, seed=0, rows=300):
    """Probabilities with many ties."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=rows)
    counts = rng.integers(1, 4, size=(rows, n_classes)) + np.eye(n_classes)[y]
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    return y, probabilities, probabilities.argmax(axis=1), rng.integers(4, size=rows) * 0.7


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (4, 2)])
def test_scores_equal_scikit_learn(n_classes, positive, weighted):
    y, probabilities, predicted, weight = draw(n_classes)
    weight = weight if weighted else None
    given = {"sample_weight": weight}
    true, called, score = y == positive, predicted == positive, probabilities[:, positive]
    expected = {
        "f1": metrics.f1_score(true, called, **given),
        "precision": metrics.precision_score(true, called, **given),
        "recall": metrics.recall_score(true, called, **given),
        "roc_auc": metrics.roc_auc_score(true, score, **given),
        "average_precision": metrics.average_precision_score(true, score, **given),
        "mcc": metrics.matthews_corrcoef(y, predicted, **given),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, **given),
        "log_loss": metrics.log_loss(y, probabilities, **given),
    }
    if n_classes > 2:
        expected["macro_f1"] = metrics.f1_score(y, predicted, average="macro", **given)
    scores = classes.class_scores(y, probabilities, predicted, positive, weight)
    assert scores == pytest.approx(expected)
    assert {type(value) for value in scores.values()} == {float}


def test_undefined_scores_are_left_out():
    probabilities, none = np.tile([0.8, 0.2], (3, 1)), np.zeros(3, dtype=int)
    assert set(classes.class_scores(none, probabilities, none, 1)) == {"balanced_accuracy", "log_loss"}
    missed = classes.class_scores(np.array([0, 0, 1]), probabilities, none, 1)
    assert "precision" not in missed
    assert (missed["f1"], missed["recall"], missed["mcc"], missed["roc_auc"]) == (0, 0, 0, 0.5)
    assert classes.class_scores(none, probabilities, none, 1, np.zeros(3)) == {}


def test_an_absent_class_does_not_lower_the_means():
    y = np.array([0, 0, 2, 2])
    scores = classes.class_scores(y, np.eye(3)[y], y, 2)
    assert (scores["macro_f1"], scores["balanced_accuracy"]) == (1, 1)


def test_a_certain_error_has_a_finite_log_loss():
    loss = classes.log_loss(np.array([1]), np.array([[1, 0]], dtype=np.float32))
    assert loss == pytest.approx(-np.log(classes.LEAST_PROBABILITY))


@pytest.mark.parametrize("formula", [classes.accuracy, classes.macro_f1, classes.balanced_accuracy, classes.mcc])
def test_a_batch_scores_as_its_members_do(formula):
    y, _, _, weight = draw(3)
    batch = np.random.default_rng(1).integers(3, size=(5, len(y)))
    one_by_one = [formula(classes.confusion(y, predicted, 3, weight)) for predicted in batch]
    np.testing.assert_allclose(formula(classes.confusion(y, batch, 3, weight)), one_by_one)


def test_narrow_codes_do_not_overflow():
    y = np.arange(20, dtype=np.int8)
    np.testing.assert_array_equal(classes.confusion(y, y, 20), np.eye(20))
