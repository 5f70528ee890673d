from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from tailwise.ensembles.evolved.losses import Ballots, vote_losses
from tailwise.ensembles.evolved.rows import interest, sample_rows
from tailwise.ensembles.evolved.voting import cross_fit_vote, fit_vote
from tailwise.ensembles.evolved.weightings import VOTE_WEIGHTINGS, Voting
from tailwise.metrics.class_objectives import CLASS_METRICS, class_objective

F1 = class_objective("f1", 2, 1)
QUICK = Voting(population=12, generations=8)
PAPER = Voting(hard=True, guard=False, tune=False, population=30, generations=30)


def draw(rows=400, n_classes=2, seed=0, skills=(2, 2, 2, 0, 0, 0, 0, 0)):
    """Members with independent errors; those of skill 0 are noise."""
    rng = np.random.default_rng(seed)
    shares = np.array([0.85, *np.full(n_classes - 1, 0.15 / (n_classes - 1))])
    y = rng.choice(n_classes, size=rows, p=shares)
    logits = np.multiply.outer(skills, np.eye(n_classes)[y]) + np.log(shares)
    return softmax(logits + 1.5 * rng.normal(size=logits.shape), axis=2).astype(np.float32), y


def plain_f1(y_true, y_pred):
    return 2 * np.sum((y_true == 1) & (y_pred == 1)) / (np.sum(y_true == 1) + np.sum(y_pred == 1))


def brier_loss(y_true, y_prob):
    return np.mean((y_prob - (y_true if y_prob.ndim == 1 else np.eye(3)[y_true])) ** 2)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weighting", VOTE_WEIGHTINGS)
def test_every_weighting_is_repeatable_and_ignores_rows_of_no_weight(weighting, n_classes):
    columns, y = draw(n_classes=n_classes)
    objective, voting = class_objective("f1", n_classes, 1), replace(QUICK, weighting=weighting)
    vote = fit_vote(columns[:, :300], y[:300], objective, voting, seed=0)
    assert vote.weights.sum() == pytest.approx(1) and vote.weights.min() >= 0
    masked = fit_vote(columns, y, objective, voting, seed=0, weight=np.arange(400) < 300)
    np.testing.assert_array_equal(masked.weights, vote.weights)
    assert masked.decision == vote.decision


@pytest.mark.parametrize("weighting", VOTE_WEIGHTINGS)
@pytest.mark.parametrize(("members", "n_rare"), [(1, 3), (3, 0), (3, 1)])
@pytest.mark.filterwarnings("error")
def test_every_weighting_copes_with_members_that_never_see_the_rare_class(weighting, members, n_rare):
    y = (np.arange(30) < n_rare).astype(int)
    columns = np.tile(np.float32([1, 0]), (members, 30, 1))
    voting = replace(QUICK, weighting=weighting, thinning=1.0)
    probabilities, _ = cross_fit_vote(columns, y, np.arange(30) % 2, F1, voting, seed=0)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[:, 1].max() < 0.3


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("metric", [*CLASS_METRICS, "f2", "costs", plain_f1, brier_loss])
def test_evolving_beats_a_uniform_vote_on_new_rows(metric, n_classes, guard):
    if metric == "costs":
        metric = (1 - np.eye(n_classes)) * np.arange(1, 3 * n_classes, 3)[:, None]
    objective = class_objective(metric, n_classes, 1)
    columns, y = draw(600, n_classes)
    new_columns, new_y = draw(5000, n_classes, seed=1)
    evolved, uniform = (
        objective.score(new_y, *fit_vote(columns, y, objective, voting, seed=0).predict(new_columns))
        for voting in (Voting(population=16, generations=16, guard=guard), Voting("uniform"))
    )
    assert evolved > uniform if objective.greater_is_better else evolved < uniform


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("metric", ["f1", "mcc", "macro_f1", "log_loss", "roc_auc"])
def test_a_generation_scores_as_its_individuals_do(metric, n_classes):
    columns, y = draw(n_classes=n_classes)
    rng = np.random.default_rng(0)
    objective, weight, individuals = (
        class_objective(metric, n_classes, 0),
        rng.random(400),
        rng.random((200, 8)),
    )
    losses = vote_losses(Ballots(columns.swapaxes(1, 2), y, weight, objective), tune=False, smooth=False)
    votes = np.tensordot(individuals / individuals.sum(axis=1, keepdims=True), columns, 1)
    scores = np.array([objective.score(y, vote, vote.argmax(axis=1), weight) for vote in votes])
    tolerance = 0.01 if metric == "roc_auc" else 1e-5  # Ranks are counted on a grid.
    np.testing.assert_allclose(losses(individuals), objective.as_losses(scores), atol=tolerance)


def test_the_papers_vote_is_the_class_with_most_weight():
    columns, y = draw()
    vote = fit_vote(columns, y, F1, PAPER, seed=0)
    probabilities, predicted = vote.predict(columns)
    for_rare = vote.weights @ columns.argmax(axis=2)
    np.testing.assert_allclose(probabilities[:, 1], for_rare, atol=1e-6)
    np.testing.assert_array_equal(predicted, for_rare > 0.5)
    assert plain_f1(y, predicted) > max(plain_f1(y, member.argmax(axis=1)) for member in columns)


def test_the_papers_search_finds_a_few_good_members_among_many_that_err_alike():
    good, y = draw(600, skills=(4,) * 6)
    columns = np.concatenate([good, np.tile(draw(600, skills=(1,))[0], (114, 1, 1))])
    voting = replace(PAPER, population=250)
    alone, evolved = (fit_vote(at, y, F1, voting, seed=0).predict(at)[1] for at in (columns[6:7], columns))
    assert plain_f1(y, evolved) > plain_f1(y, alone) + 0.2


def test_the_baselines_match_a_worked_example():
    y = np.repeat([1, 0], [4, 6])
    found_and_false = [(2, 0), (2, 1), (4, 3), (3, 2), (4, 3), (0, 0)]
    called = [np.r_[np.arange(4) < found, np.arange(6) < false] for found, false in found_and_false]
    columns = np.eye(2, dtype=np.float32)[np.array(called, dtype=int)]
    expected = {
        "uniform": [1] * 6,
        "accuracy": [8, 7, 7, 7, 7, 6],
        "f_measure": [4 / 6, 4 / 7, 8 / 11, 6 / 9, 8 / 11, 0],
        "best_member": [0, 0, 1, 0, 0, 0],
        "roc_hull": [1, 0, 1, 0, 0, 0],
    }
    for weighting, weights in expected.items():
        vote = fit_vote(columns, y, F1, replace(PAPER, weighting=weighting), seed=0)
        np.testing.assert_allclose(vote.weights, np.divide(weights, sum(weights)), err_msg=weighting)


def test_stacking_drops_noise_and_keeps_members_fitted_on_balanced_rows():
    columns, y = draw(4000)
    columns[:3] = softmax(np.log(columns[:3]) + np.array([0, 2.5]), axis=2)
    weights = fit_vote(columns, y, F1, Voting("stacked"), seed=0).weights
    assert weights[:3].min() > 0.25 and weights[3:].max() < 0.05


def test_thinning_keeps_the_members_near_the_heaviest_and_tunes_the_decision_for_those():
    columns, y = draw()
    full, thinned, lone = (fit_vote(columns, y, F1, replace(QUICK, thinning=at), seed=0) for at in (0, 0.8, 1))
    kept = full.weights * (full.weights >= 0.8 * full.weights.max())
    np.testing.assert_allclose(thinned.weights, kept / kept.sum())
    assert thinned.decision != full.decision
    assert np.count_nonzero(lone.weights) == 1


def test_a_folds_answers_do_not_depend_on_its_classes():
    columns, y = draw(3500)
    folds = np.arange(len(y)) % 3
    honest, _ = cross_fit_vote(columns, y, folds, F1, QUICK, seed=0)
    flipped, _ = cross_fit_vote(columns, np.where(folds == 0, 1 - y, y), folds, F1, QUICK, seed=0)
    np.testing.assert_array_equal(honest[folds == 0], flipped[folds == 0])
    assert not np.allclose(honest[folds == 1], flipped[folds == 1])


def test_a_single_fold_is_split_into_alternate_rows_of_each_class():
    columns, y = draw()
    columns, y = columns[:, np.argsort(y)], np.sort(y)
    single, _ = cross_fit_vote(columns, y, np.zeros(400), F1, QUICK, seed=0)
    np.testing.assert_array_equal(single, cross_fit_vote(columns, y, np.arange(400) % 2, F1, QUICK, seed=0)[0])


def test_a_sample_keeps_the_rare_rows_and_stands_for_the_rest():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [99_000, 995, 5])
    error, weight = rng.random(len(y)) ** 8, rng.uniform(0.5, 1.5, len(y))
    rows, stands_for = sample_rows(y, interest(y, error, weight), weight, 2000)
    assert len(rows) == len(set(rows)) == 2000
    assert np.sum(y[rows] == 2) == 5
    np.testing.assert_allclose(np.bincount(y[rows], stands_for), np.bincount(y, weight), rtol=0.05)
    assert stands_for @ error[rows] == pytest.approx(weight @ error, rel=0.02)


@pytest.mark.parametrize("metric", [plain_f1, brier_loss])
def test_a_function_without_weights_works_on_a_sample(metric):
    columns, y = draw(5000)
    assert fit_vote(columns, y, class_objective(metric, 2, 1), QUICK, seed=0).weights[:3].sum() > 0.7
