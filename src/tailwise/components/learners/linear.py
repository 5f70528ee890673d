"""Linear models and naive Bayes."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LassoCV, LogisticRegression, TweedieRegressor
from sklearn.naive_bayes import GaussianNB

from tailwise.components.learners import sparse_linear
from tailwise.components.learners.signed import fit_glm
from tailwise.components.training import Trained, Training
from tailwise.metrics.formulas import deviance
from tailwise.runtime.arrays import Array
from tailwise.runtime.learners.members import Exponential, Linear, NaiveBayes, in_chunks
from tailwise.runtime.sparse import SparseRows

_GLM_PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3)
_GLM_TUNING_ROWS = 60_000
_WIDEST_FOR_NEWTON = 100


def linear_head(coefficients: Array, intercept: Array | float, classes: int) -> Linear:
    """scikit-learn gives two classes one score; the runtime wants one for each."""
    coefficients = np.atleast_2d(coefficients).T.astype(np.float64)
    intercepts = np.atleast_1d(intercept).astype(np.float64)
    if classes == 2:
        return Linear(np.hstack([np.zeros_like(coefficients), coefficients]), np.r_[0.0, intercepts])
    return Linear(coefficients, intercepts)


def _signed(training: Training, family: float | str, penalty: float) -> Linear:
    return linear_head(
        *fit_glm(training.Z, training.y, training.weights, family, penalty, training.signs), training.classes
    )


def ridge(training: Training, *, folds: int | None = None) -> Trained:
    """The penalty is chosen by leave-one-out, or over `folds`.

    One eigendecomposition serves every penalty. scikit-learn's `RidgeCV` is several times slower on wide tables,
    and over folds it solves for each penalty anew.
    """
    if isinstance(training.Z, SparseRows):
        return Trained(linear_head(*sparse_linear.ridge(training), 0))
    penalties = np.geomspace(1e-3, 1e3, 19) * max(1.0, training.Z.shape[1] / 10)
    whole = _RidgePath(training, penalties)
    if folds is None and len(np.unique(training.units)) == len(training.y):
        errors = whole.leave_one_out()
    else:  # leaving one row out would leave its copies or its group in
        splits = training.inner_folds(folds or 3)
        paths = ((_RidgePath(training.take(fit), penalties), training.take(held)) for fit, held in splits)
        errors = np.sum([path.errors(held) for path, held in paths], axis=0)
    best = [int(np.argmin(errors))]
    if training.signs is not None:
        return Trained(_signed(training, "gaussian", penalties[best[0]]))
    return Trained(Linear(whole.coefficients[:, best], whole.intercepts[best]))


class _RidgePath:
    def __init__(self, training: Training, penalties: Array) -> None:
        self._weight = training.weights
        root = np.sqrt(self._weight)
        centre, mean = np.average(training.Z, 0, self._weight), np.average(training.y, weights=self._weight)
        Z, self._y = training.Z - centre, (training.y - mean) * root
        Z *= root[:, None]
        wide = Z.shape[1] > len(Z)
        spectrum, vectors = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
        self._shrink = 1 / (spectrum.clip(0)[:, None] + penalties)
        self._scores = vectors * np.sqrt(spectrum.clip(0)) if wide else Z @ vectors
        if wide:
            self.coefficients = Z.T @ (vectors @ (self._shrink * (self._y @ vectors)[:, None]))
        else:
            self.coefficients = vectors @ (self._shrink * (self._y @ self._scores)[:, None])
        self.intercepts = mean - centre @ self.coefficients

    def leave_one_out(self) -> Array:
        slopes, own = self._shrink * (self._y @ self._scores)[:, None], self._weight / self._weight.sum()
        errors = np.zeros(slopes.shape[1])
        for at in in_chunks(np.arange(len(own)), len(slopes)):
            leverage = self._scores[at] ** 2 @ self._shrink + own[at, None]
            errors += (((self._y[at, None] - self._scores[at] @ slopes) / np.maximum(1 - leverage, 1e-12)) ** 2).sum(0)
        return errors

    def errors(self, held: Training) -> Array:
        squares = (held.Z @ self.coefficients + self.intercepts - held.y[:, None]) ** 2
        return squares.sum(axis=0) if held.weight is None else held.weight @ squares


def lasso(training: Training, *, folds: int = 3, penalties: int = 16) -> Trained:
    if isinstance(training.Z, SparseRows):
        return Trained(linear_head(*sparse_linear.lasso(training), 0))
    rows, width = training.Z.shape
    model = LassoCV(
        alphas=penalties,
        eps=1e-3 if rows > 10 * width else 0.01 if rows > width else 0.1,
        cv=training.inner_folds(folds),
        tol=1e-3,
        max_iter=300,
        random_state=training.seed,
        precompute=rows > 2 * width,
    )
    model.fit(training.Z.astype(np.float64), training.y, sample_weight=training.weight)
    return Trained(linear_head(model.coef_, model.intercept_, 0))


def logistic(training: Training, *, strength: float = 1.0, reweighted: bool = False) -> Trained:
    if isinstance(training.Z, SparseRows):
        return Trained(linear_head(*sparse_linear.logistic(training, reweighted), training.classes))
    penalty = strength * max(1.0, training.Z.shape[1] / 50)
    if training.signs is not None:
        return Trained(_signed(training, "binomial", penalty))
    model = LogisticRegression(C=1 / penalty, tol=1e-3, max_iter=100)
    model.fit(training.Z, training.y, sample_weight=training.weight)
    return Trained(linear_head(model.coef_, model.intercept_, training.classes))


def naive_bayes(training: Training, *, smoothing: float = 0.01) -> Trained:
    model = GaussianNB(var_smoothing=0).fit(training.Z.astype(np.float64), training.y, training.weight)
    return Trained(NaiveBayes(model.theta_, model.var_ + smoothing, model.class_prior_))


def tweedie(training: Training, *, power: float = 1.5) -> Trained:
    """A GLM with a log link, for a target that is not negative. Its ridge penalty is tuned on inner folds."""
    training = replace(training, Z=training.Z.astype(np.float64))
    solver = "newton-cholesky" if training.Z.shape[1] <= _WIDEST_FOR_NEWTON else "lbfgs"
    sample, errors = training.thinned(_GLM_TUNING_ROWS), np.zeros(len(_GLM_PENALTIES))
    for fit, held in (map(sample.take, pair) for pair in sample.inner_folds(3)):
        model = TweedieRegressor(power=power, link="log", solver=solver, tol=1e-3, max_iter=40, warm_start=True)
        for at, penalty in enumerate(_GLM_PENALTIES if fit.y.any() else ()):
            predicted = model.set_params(alpha=penalty).fit(fit.Z, fit.y, fit.weight).predict(held.Z)
            errors[at] += deviance(held.y, predicted, held.weights, power)
    penalty = _GLM_PENALTIES[int(np.nan_to_num(errors, nan=np.inf).argmin())] * 2 / 3 * len(sample.y) / len(training.y)
    if training.signs is None:
        model = TweedieRegressor(power=power, link="log", alpha=penalty, solver=solver)
        head = linear_head(model.fit(training.Z, training.y, training.weight).coef_, model.intercept_, 0)
    else:
        head = _signed(training, power, penalty * training.weights.sum())
    member = Exponential(head, 0.0, 1.0, float(np.log(training.y.max())), 1.0, 0.0)
    # Only at power 1 does such a GLM reproduce the total by itself.
    total, predicted = (
        np.average(values, weights=training.weight) for values in (training.y, member.predict(training.Z)[:, 0])
    )
    return Trained(replace(member, factor=float(total / predicted)))
