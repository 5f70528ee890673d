"""Learn the distribution of the target around a prediction, from out-of-fold rows."""
