"""From a file or a frame to features, a target and folds."""
