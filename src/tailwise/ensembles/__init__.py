"""Binned, federated and evolved ensembles. The estimators and the search both run on this code."""
