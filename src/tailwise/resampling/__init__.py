"""Resamplers that shift a regression training set towards its rare targets."""

from tailwise.resampling.selecting import WERCS, RandomOverSampler, RandomUnderSampler
from tailwise.resampling.synthetic import SMOGN, GaussianNoise, SmoteR

__all__ = ["SMOGN", "WERCS", "GaussianNoise", "RandomOverSampler", "RandomUnderSampler", "SmoteR"]
