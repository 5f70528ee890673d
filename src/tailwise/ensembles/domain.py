"""Learn what the training rows look like, so that a model can say when a row is unlike them."""

from dataclasses import replace

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.parts.problem import Problem
from tailwise.runtime.domain import Domain
from tailwise.runtime.sparse import ends, have_gaps

_MOST_POINTS = 2000
_MOST_CELLS = 4_000_000
_FAMILIAR_SHARE = 0.99
_LEAST_LIMIT = 0.05  # where nearly all rows are copies of others


def fit_domain(problem: Problem) -> Domain:
    X, seed = problem.X, problem.seed_for("domain")
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(len(X))[: int(np.clip(_MOST_CELLS // X.shape[1], 300, _MOST_POINTS))])
    encoded = fit_encoding(
        VIEWS["smooth"],
        X[rows],
        problem.cardinalities,
        problem.y[rows],
        problem.classes,
        None,
        np.arange(len(rows)),
        seed,
    )
    least, most = (np.nan_to_num(end[encoded.encoding.numbers]) for end in ends(X))
    encoding = replace(encoded.encoding, low=least - (most - least) / 2, high=most + (most - least) / 2)
    width = encoded.Z.shape[1]
    order, signs = rng.permutation(width).astype(np.int32), rng.choice(np.array([-1, 1], np.int8), width)
    complete = np.flatnonzero(~have_gaps(X) & (problem.cardinalities >= 0)).astype(np.int32)
    new_codes = np.where(problem.cardinalities > 0, problem.cardinalities, np.inf)
    domain = Domain(encoding, order, signs, complete, np.empty(0), 1.0, new_codes)
    domain = replace(domain, points=domain.sketch(X[rows]).astype(np.float16))
    own = domain.distances(domain.points.astype(np.float32), skip=1)
    return replace(domain, limit=max(float(np.quantile(own, _FAMILIAR_SHARE)), _LEAST_LIMIT))
