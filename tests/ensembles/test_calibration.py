import json

import numpy as np
import pytest
from scipy.special import softmax

from tailwise.ensembles.evolved.calibration import fit_decision
from tailwise.metrics.class_objectives import class_objective
from tailwise.runtime.decision import Decision
from tailwise.runtime.errors import InputError

F1 = class_objective("f1", 2, 1)


def draw(shares, rows, seed=0):
    """Classes, their true probabilities, and the votes of a model that was fitted on balanced classes."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), size=rows, p=shares)
    evidence = 1.5 * (1.5 * np.eye(len(shares))[y] + rng.normal(size=(rows, len(shares))))
    return y, softmax(evidence + np.log(shares), axis=1), softmax(evidence, axis=1)


def decide(decision, votes):
    probabilities = decision.probabilities(votes)
    return probabilities, decision.choose(probabilities)


@pytest.mark.parametrize("shares", [(0.95, 0.05), (0.85, 0.1, 0.05)])
@pytest.mark.parametrize("rows", [3000, 50_000])
def test_calibration_undoes_balancing(shares, rows):
    y, truth, votes = draw(shares, rows)
    probabilities = fit_decision(votes, y, class_objective("f1", len(shares), 1)).probabilities(votes)
    assert np.abs(probabilities - truth).mean() < 0.012 < 0.1 < np.abs(votes - truth).mean()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_hard_votes_get_the_share_that_was_seen():
    y, _, votes = draw((0.9, 0.1), 3000)
    called = votes.argmax(axis=1)
    probabilities = fit_decision(np.eye(2)[called], y, F1).probabilities(np.eye(2))
    np.testing.assert_allclose(probabilities[:, 1], [y[called == 0].mean(), y[called == 1].mean()], atol=0.01)


@pytest.mark.parametrize("n_rare", [1, 2, 5])
def test_a_few_separable_rows_are_found_without_certainty(n_rare):
    y = (np.arange(200) < n_rare).astype(int)
    probabilities, predicted = decide(fit_decision(np.eye(2)[y], y, F1), np.eye(2)[y])
    np.testing.assert_array_equal(predicted, y)
    assert 0.5 < probabilities[0, 1] < 0.95


def test_calibration_keeps_the_order_even_of_votes_that_mislead():
    y, _, votes = draw((0.8, 0.2), 500)
    grid = np.linspace([1, 0], [0, 1], 50)
    assert (np.diff(fit_decision(votes[:, ::-1], y, F1).probabilities(grid)[:, 1]) > 0).all()


@pytest.mark.parametrize(("metric", "n_classes"), [("f1", 2), ("f1", 3), ("balanced_accuracy", 3), ("mcc", 3)])
def test_an_absent_class_is_not_predicted(metric, n_classes):
    rng = np.random.default_rng(0)
    y, votes = rng.integers(n_classes - 1, size=200), rng.dirichlet(np.ones(n_classes), size=200)
    decision = fit_decision(votes, y, class_objective(metric, n_classes, n_classes - 1))
    assert decide(decision, votes)[1].max() < n_classes - 1


@pytest.mark.parametrize(
    ("metric", "positive", "expected"),
    [([[0, 1], [9, 0]], 1, 0.1), ([[0, 1], [9, 0]], 0, 0.9), ("balanced_accuracy", 1, 0.2)],
)
def test_the_threshold_is_the_one_that_theory_gives(metric, positive, expected):
    y, _, votes = draw((0.8, 0.2), 4000)
    decision = fit_decision(votes, y, class_objective(metric, 2, positive))
    assert decision.threshold == pytest.approx(expected, abs=0.025)


def test_more_weight_on_recall_lowers_the_threshold():
    y, _, votes = draw((0.9, 0.1), 1000)
    names = ("f2", "f1", "roc_auc", "f0.5")
    f2, f1, ranking, half = (fit_decision(votes, y, class_objective(n, 2, 1)).threshold for n in names)
    assert f2 < f1 == ranking < half


def test_on_ten_rare_rows_the_threshold_beats_the_cut_that_fits_them_best():
    new_y, _, new_votes = draw((0.95, 0.05), 20_000, seed=99)
    gains = []
    for seed in range(30):
        y, _, votes = draw((0.95, 0.05), 200, seed)
        cut = max(votes[:, 1], key=lambda cut: F1.score(y, votes, votes[:, 1] >= cut))
        tuned = F1.score(new_y, *decide(fit_decision(votes, y, F1), new_votes))
        gains.append(tuned - F1.score(new_y, new_votes, new_votes[:, 1] >= cut))
    assert np.mean(gains) > 0.01


@pytest.mark.parametrize("metric", ["balanced_accuracy", "macro_f1", [[0, 1, 1], [5, 0, 5], [30, 30, 0]]])
def test_a_rule_over_all_classes_beats_the_likeliest_class(metric):
    objective = class_objective(metric, 3, 2)
    y, _, votes = draw((0.9, 0.07, 0.03), 3000)
    decision = fit_decision(votes, y, objective)
    y, _, votes = draw((0.9, 0.07, 0.03), 20_000, seed=1)
    probabilities, predicted = decide(decision, votes)
    tuned, plain = (objective.score(y, probabilities, p) for p in (predicted, probabilities.argmax(axis=1)))
    assert (tuned > plain) == objective.greater_is_better
    assert (decision.choose(probabilities, 0.0) == 2).all()


def test_weights_move_the_probabilities_but_their_scale_does_not():
    y, _, votes = draw((0.9, 0.1), 2000)
    assert fit_decision(votes, y, F1, np.full(len(y), 4.0)) == fit_decision(votes, y, F1)
    weight = np.where(y == 1, 9.0, 1.0)
    probabilities = fit_decision(votes, y, F1, weight).probabilities(votes)
    assert np.abs(probabilities - votes).mean() < 0.03


@pytest.mark.parametrize("metric", ["f1", "macro_f1"])
def test_a_saved_decision_answers_each_row_as_it_does_the_batch(metric):
    y, _, votes = draw(np.full(10, 0.1), 200)
    decision = fit_decision(votes, y, class_objective(metric, 10, 1))
    loaded = Decision.from_dict(json.loads(json.dumps(decision.to_dict())))
    assert loaded == decision
    alone = zip(*(decide(loaded, row[None]) for row in votes), strict=True)
    for rows, batch in zip(alone, decide(decision, np.asfortranarray(votes)), strict=True):
        np.testing.assert_array_equal(np.concatenate(rows), batch)


def test_the_untuned_decision_takes_the_class_with_most_weight():
    votes = np.array([[0.5, 0.3, 0.2], [0.2, 0.45, 0.35], [0.1, 0.2, 0.7]])
    decision = Decision(positive=2)
    np.testing.assert_allclose(decision.probabilities(votes), votes)
    assert decision.choose(votes).tolist() == [0, 1, 2]
    assert decision.choose(votes, threshold=0.35).tolist() == [0, 2, 2]
    assert decision.choose(votes, threshold=0.9).tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="between 0 and 1"):
        decision.choose(votes, threshold=30)
