"""Discretizers, balancers, encoders and learners: one table each, so that adding one is one entry."""
