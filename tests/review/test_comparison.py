import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, r2_score

from tailwise import Relevance
from tailwise.evaluation.cases import Classes, Numbers
from tailwise.evaluation.comparison import compare
from tailwise.evaluation.own_metric import best_class, best_constant
from tailwise.evaluation.thresholds import match_thresholds
from tailwise.metrics import sera
from tailwise.metrics.class_objectives import class_objective
from tailwise.metrics.objectives import regression_objective
from tailwise.report.figures import picture
from tailwise.report.numbers import predicted_against_actual
from tailwise.report.page import render
from tailwise.report.verdict import verdict_section


def numbers(rows, seed, noise, groups=None, weight=None):
    rng = np.random.default_rng(seed)
    y = rng.lognormal(size=rows)
    answers = {name: y + size * rng.normal(size=rows) for name, size in zip("ab", noise, strict=True)}
    return Numbers(y, weight, groups, Relevance().fit(y), answers)


def test_the_scores_are_the_usual_ones():
    weight = np.random.default_rng(1).uniform(0, 2, 5000)
    cases = numbers(5000, 0, (1, 2), weight=weight)
    scores = compare(cases).scores.set_index(["score", "model"])
    assert scores["value"]["R²", "b"] == pytest.approx(r2_score(cases.y, cases.answers["b"], sample_weight=weight))
    expected = sera(cases.y, cases.answers["a"], cases.relevance, sample_weight=weight)
    assert scores["value"]["SERA", "a"] == pytest.approx(expected)
    assert (scores["low"] < scores["value"]).all() and (scores["value"] < scores["high"]).all()

    true, called = (cases.y > 3).astype(int), (cases.answers["a"] > 3).astype(int)
    of_classes = compare(Classes(true, weight, None, ["no", "yes"], 1, {"a": called}, {})).scores
    assert of_classes["value"][0] == pytest.approx(f1_score(true, called, sample_weight=weight))


@pytest.mark.parametrize(("noise", "verdict", "words"), [((1, 2), "better", "beats"), ((2, 1), "worse", "loses to")])
def test_a_real_lead_is_called_one(noise, verdict, words):
    comparison = compare(numbers(1000, 0, noise))
    assert comparison.gains["verdict"].tolist() == [verdict] * 2
    assert f"a {words} b" in comparison.sentences[0]


def test_equal_models_are_within_noise_about_19_times_in_20():
    verdicts = [compare(numbers(200, seed, (1, 1))).gains["verdict"][0] for seed in range(60)]
    assert 52 <= verdicts.count("within noise") < 60


def test_copies_within_a_group_add_no_certainty():
    cases = numbers(150, 0, (1, 1))
    answers = {name: np.repeat(answer, 20) for name, answer in cases.answers.items()}
    copied = Numbers(np.repeat(cases.y, 20), None, np.arange(3000) // 20, cases.relevance, answers)
    widths = [(at["high"] - at["low"])[0] for at in (compare(cases).gains, compare(copied).gains)]
    assert widths[1] == pytest.approx(widths[0], rel=0.01)


def test_focus_1_meets_only_answers_with_the_same_weights():
    cases = numbers(1000, 0, (1, 1))
    answers = {"a": cases.answers["a"], "b": cases.answers["a"], "constant": np.full(1000, 1.6)}
    comparison = compare(replace(cases, answers=answers, focused={"a": cases.y + 0.1, "constant": np.full(1000, 5.0)}))
    gains = comparison.gains.set_index(["on", "against"])["verdict"]
    assert gains["rare", "b"] == "the same"
    assert gains["rare at focus 1"].to_dict() == {"constant": "better"}
    assert np.isnan(comparison.scores.set_index(["score", "model"])["value"]["SERA at focus 1", "b"])


def with_objectives(cases, metric):
    return replace(cases, objective=regression_objective(metric, cases.relevance))


@pytest.mark.parametrize(("metric", "on"), [("mae", "mae"), ("gini", "gini"), ("sera", "rare"), ("rmse", "overall")])
def test_the_models_own_metric_leads(metric, on):
    gains = compare(with_objectives(numbers(300, 0, (1, 3)), metric)).gains
    assert gains.loc[0, ["on", "verdict"]].tolist() == [on, "better"]


def test_any_metric_draws_whole_groups_and_few_samples_give_a_like_interval():
    cases = with_objectives(numbers(150, 0, (1, 1)), "mae")
    answers = {name: np.repeat(answer, 200) for name, answer in cases.answers.items()}
    copied = replace(cases, y=np.repeat(cases.y, 200), groups=np.arange(30_000) // 200, answers=answers)
    widths = [(at["high"] - at["low"])[0] for at in (compare(cases).gains, compare(copied).gains)]
    assert widths[1] == pytest.approx(widths[0], rel=0.3)


def test_knowing_only_the_exposure_earns_no_gini():
    rng = np.random.default_rng(0)
    years = rng.uniform(0.05, 1, 2000)
    y = rng.poisson(years).astype(float)
    cases = Numbers(y, None, None, Relevance().fit(y), {"one rate": 0.7 * years}, exposure=years)
    assert compare(with_objectives(cases, "gini")).scores["value"][0] == pytest.approx(0)


def test_the_constant_is_the_best_one_for_the_metric():
    y, two = np.arange(101.0) ** 2, np.arange(100) < 10
    assert best_constant(regression_objective("mae", Relevance()), y, None, None) == pytest.approx(2500)
    assert [best_class(class_objective([[0, 1], [cost, 0]], 2, 1), two * 1, None) for cost in (5, 20)] == [0, 1]


def test_a_threshold_alone_wins_nothing():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([8, 1], 3000)
    y, answers = (rng.random(3000) < shares[:, 1]) * 1, {"tuned": (shares[:, 1] > 0.15) * 1, "plain": shares.argmax(1)}
    cases = Classes(y, None, None, ["no", "yes"], 1, answers, dict.fromkeys(answers, shares))
    assert compare(cases).gains["verdict"][0] == "better"
    assert compare(match_thresholds(cases, {"tuned"}, None)[0]).gains["verdict"][0] == "the same"
    assert match_thresholds(cases, {"tuned", "plain"}, None) == (cases, [])


def test_a_constant_that_answers_for_accuracy_meets_the_likeliest_class():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([1, 0.3], 3000)
    y, never = (rng.random(3000) < shares[:, 1]) * 1, np.zeros(3000, int)
    answers = {"tuned": (shares[:, 1] > 0.02) * 1, "constant": never}
    cases = Classes(y, None, None, ["no", "yes"], 1, answers, {"tuned": shares}, {"constant": 1 - never})
    overall = compare(cases).gains.set_index("on").loc["overall"]
    assert (answers["tuned"] == y).mean() < (never == y).mean()
    assert overall["value"] == pytest.approx((shares.argmax(1) == y).mean() - (never == y).mean())
    assert overall["verdict"] == "better"


def test_large_amounts_are_in_words_in_tables_and_on_axes():
    cases = numbers(300, 0, (1, 2))
    y, answers = 1e9 * cases.y, {name: 1e9 * answer for name, answer in cases.answers.items()}
    cases = with_objectives(Numbers(y, None, None, Relevance().fit(y), answers), "mae")
    plot = predicted_against_actual(cases)
    page = render("", "", [verdict_section(compare(cases), cases.relevance.describe())])
    for text in (page.partition("<body>")[2], " ".join(re.findall(r">([^<]*)</text>", picture(plot, "svg").decode()))):
        assert " billion" in text
        assert not re.search(r"\d[kMGT]\b", text) and not re.search(r"e\+[01]\d", text)
