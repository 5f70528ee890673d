import numpy as np
import pytest
from sklearn.metrics import f1_score, r2_score

from tailwise import Relevance
from tailwise.metrics import sera
from tailwise.report.cases import Classes, Numbers
from tailwise.report.comparison import compare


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
