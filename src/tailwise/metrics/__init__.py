"""Relevance, and metrics for targets whose rare values matter most."""

from tailwise.metrics.relevance import Relevance

__all__ = ["Relevance"]
