"""The resamplers by name."""

from tailwise.resampling.base import Resampler
from tailwise.resampling.selecting import WERCS, RandomOverSampler, RandomUnderSampler
from tailwise.resampling.synthetic import SMOGN, GaussianNoise, SmoteR

RESAMPLERS: dict[str, type[Resampler]] = {
    "smoter": SmoteR,
    "undersample": RandomUnderSampler,
    "oversample": RandomOverSampler,
    "gaussian_noise": GaussianNoise,
    "smogn": SMOGN,
    "wercs": WERCS,
}
