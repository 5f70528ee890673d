"""The user's own metric of classes, made fit to score many candidates."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from tailwise.metrics.classes import LEAST_PROBABILITY
from tailwise.metrics.custom import CustomMetric
from tailwise.metrics.inputs import needs_proba, scikit_learn_keywords, scored_columns
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError

MOST_REBUILT_ROWS = 20_000
MOST_REMEMBERED = 50_000


class CustomClassMetric:
    """Calls the user's function with their own labels.

    As in scikit-learn, a function of probabilities gets those of one class when there are two, its `pos_label` or
    else the second, and rows x classes otherwise.
    """

    def __init__(self, custom: CustomMetric, classes: Array, positive: int) -> None:
        self.custom = custom
        self.classes = classes
        self._keywords = scikit_learn_keywords(custom, classes, positive) if custom.is_scikit_learns else {}
        self._columns = scored_columns(custom, classes, self._keywords)
        is_hinge = custom.is_scikit_learns and custom.name == "hinge_loss"
        self._takes_logits = is_hinge or getattr(custom.function, "needs_logits", False)
        y = np.arange(3 * len(classes)) % len(classes)
        wrong = (y + 1) % len(classes)
        labels = np.array([y, np.where(np.arange(len(y)) < len(classes), wrong, y), wrong])
        shares = (8 * np.eye(len(classes))[labels] + 1) / (len(classes) + 8)
        self.needs_proba = needs_proba(
            custom, lambda: self.of_labels(y, labels[:2], None), lambda: self.of_probabilities(y, shares[:2], None)
        )
        self.honours_weights = self._try_out()
        self._remembered: dict[bytes, float] = {}
        score, answers = (self.of_probabilities, shares) if self.needs_proba else (self.of_labels, labels)
        custom.check_direction(lambda given: score(y, given, None), answers[0], answers[2], answers[1])

    def of_labels(self, y: Array, predicted: Array, weight: Array | None) -> Array:
        """A value for each of candidates x rows."""
        return self._call(y, self.classes[predicted], weight)

    def of_probabilities(self, y: Array, probabilities: Array, weight: Array | None) -> Array:
        """A value for each of candidates x rows x classes."""
        scores = probabilities[..., self._columns]
        if self._takes_logits:
            logs = np.log(np.maximum([scores, 1 - scores], LEAST_PROBABILITY))
            scores = logs[0] - logs[1] if len(self.classes) == 2 else logs[0]
        return self._call(y, scores, weight)

    def of_confusion(self, matrices: Array) -> Array:
        """A value for each confusion matrix, from rows that are rebuilt to give it.

        Any metric of labels depends on this matrix alone. Rounded to whole rows, many candidates share
        one, and the function is called once for them all.
        """
        cells = matrices.reshape(-1, len(self.classes) ** 2)
        if not self.honours_weights:
            cells = cells * min(1.0, MOST_REBUILT_ROWS / cells[0].sum())
        if len(self._remembered) > MOST_REMEMBERED:
            self._remembered.clear()
        # Some candidates call no row positive. They lose, and the user need not hear of them.
        with np.errstate(divide="ignore", invalid="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", UndefinedMetricWarning)
            values = [self._of_counts(counts) for counts in np.rint(cells).astype(np.intp)]
        return np.reshape(values, matrices.shape[:-2])

    def _of_counts(self, counts: Array) -> float:
        key, cells = counts.tobytes(), np.flatnonzero(counts)
        if len(cells) == 0:
            return np.nan
        if key not in self._remembered:
            weight = counts[cells] if self.honours_weights else None
            rows = cells if self.honours_weights else cells.repeat(counts[cells])
            y, predicted = np.divmod(rows, len(self.classes))
            try:
                self._remembered[key] = self.of_labels(y, predicted[None], weight)[0]
            except ZeroDivisionError:
                self._remembered[key] = np.nan
        return self._remembered[key]

    def _call(self, y: Array, answers: Array, weight: Array | None) -> Array:
        weight = np.ones(len(y)) if weight is None else np.asarray(weight, dtype=np.float64)
        return self.custom(self.classes[y], answers, weight, **self._keywords)

    def _try_out(self) -> bool:
        """Call the function on made-up rows, and say whether weighting them equals repeating them.

        A function may well accept `sample_weight` and ignore it.
        """
        n_classes = len(self.classes)
        y, answers = np.divmod(np.arange(n_classes**2), n_classes)
        counts = 1 + np.arange(n_classes**2) ** 2 % 7
        score = self.of_probabilities if self.needs_proba else self.of_labels
        if self.needs_proba:
            answers = (np.eye(n_classes)[answers] + 1) / (n_classes + 1)
        try:
            repeated = score(y.repeat(counts), answers.repeat(counts, axis=0)[None], None)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The metric {self.custom.name} fails on made-up rows of the classes {self.classes.tolist()} "
                f"({type(error).__name__}: {error}). It must score any subset of rows that have these labels."
            ) from error
        try:
            return bool(np.allclose(score(y, answers[None], counts), repeated))
        except InputError:
            return False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_remembered": {}}
