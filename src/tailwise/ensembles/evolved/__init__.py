"""The classification task: a pool of members, the weights of their vote, and its calibration and threshold."""
