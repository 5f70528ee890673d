"""Relevance, and metrics for targets whose rare values matter most."""

from tailwise.metrics.density import dense_weights
from tailwise.metrics.distributional import crps, pinball_loss, tail_crps
from tailwise.metrics.overall import (
    gamma_deviance,
    gini,
    poisson_deviance,
    spearman,
    top_k_enrichment,
    top_k_precision,
    tweedie_deviance,
)
from tailwise.metrics.rare import error_by_region, regression_precision_recall_f1, sera, sera_curve
from tailwise.metrics.relevance import Relevance
from tailwise.metrics.scorers import regression_scorer

__all__ = [
    "Relevance",
    "crps",
    "dense_weights",
    "error_by_region",
    "gamma_deviance",
    "gini",
    "pinball_loss",
    "poisson_deviance",
    "regression_precision_recall_f1",
    "regression_scorer",
    "sera",
    "sera_curve",
    "spearman",
    "tail_crps",
    "top_k_enrichment",
    "top_k_precision",
    "tweedie_deviance",
]
