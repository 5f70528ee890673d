"""The short cuts in predicting change nothing, or no more than they say."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from tables import mixed

from tailwise import AutoRegressor, BinnedRegressor
from tailwise.runtime.graph import evaluate, walk
from tailwise.runtime.layers import Fitted, Mixture
from tailwise.runtime.learners.members import Linear


@pytest.mark.parametrize(("gate", "clip"), [("logistic", True), ("random_forest", True), ("random_forest", False)])
def test_experts_are_skipped_where_they_cannot_matter(gate, clip, monkeypatch):
    X, y = mixed(500)
    model = BinnedRegressor("ridge", gate, max_bins=4, clip=clip, cv=2).fit(X, y).model_
    layer = max((node for node in walk(model.root) if isinstance(node, Mixture)), key=lambda node: len(node.inputs))
    rows, experts = model.schema.matrix(X), len(layer.inputs) - 1
    exact = evaluate(replace(layer, negligible=np.full(experts, -1.0)), rows)

    asked, predict = [], Linear.predict
    ridges = [next(at.member for at in walk(expert) if isinstance(at, Fitted)) for expert in layer.inputs[1:]]
    monkeypatch.setattr(Linear, "predict", lambda self, Z: asked.append(len(Z) * (self in ridges)) or predict(self, Z))
    quick = evaluate(layer, rows)
    assert len(X) <= sum(asked) < 0.99 * experts * len(X)
    assert np.abs(quick - exact).max() <= (experts * 1e-3 * y.std() if clip else 1e-12)
    np.testing.assert_allclose([evaluate(layer, rows[[at]])[0] for at in range(40)], quick[:40], rtol=1e-12)


def test_a_row_scores_the_same_alone_in_a_batch_and_from_many_threads():
    X, y = mixed()
    model = AutoRegressor(trials=7, cv=2, n_jobs=1).fit(X, y).model_
    size, params = len(pickle.dumps(model)), {"focus": 0.5, "quantiles": [0.9]}
    with ThreadPoolExecutor(8) as threads:
        alone = np.vstack(list(threads.map(lambda at: model.predict(X[at : at + 1], **params), range(80))))
    np.testing.assert_allclose(alone, model.predict(X, **params)[:80], rtol=1e-9)
    assert len(pickle.dumps(model)) < 1.01 * size  # what members cache stays behind
